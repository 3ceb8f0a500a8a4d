"""Showing the network a region of a picture, and placing what it finds there."""

from typing import NamedTuple

import numpy as np

from vidfilter.media.box import Box
from vidfilter.media.keyframe_image import fitted
from vidfilter.scorers.starter.blockiness import deblocked
from vidfilter.scorers.starter.low_light import restored
from vidfilter.scorers.starter.network import run_network

# Boxes are kept on this grid, so that they fit a picture at any size.
GRID = Box(0, 0, 10_000, 10_000)
HINT = 0.02  # the least score that may be more than noise
DEBLOCK_SCALE = 0.7  # shrinking by this after a blur hides the coarsest blocks
_MOST_FINDINGS = 3


class View(NamedTuple):
    """A region of the picture, and the long side to which it is scaled for the network."""

    region: Box
    side: int
    deblock: bool = False
    mirror: bool = False
    restore: bool = False

    def of(self, picture: np.ndarray) -> np.ndarray:
        rgb = self.region.rescaled(GRID, Box.around(picture)).cut(picture)
        height, width = rgb.shape[:2]
        if self.deblock:
            side = min(max(width, height, self.side), round(self.side / DEBLOCK_SCALE))
            rgb = deblocked(fitted(rgb, width, height, side))
        rgb = fitted(rgb, width, height, self.side)
        rgb = restored(rgb) if self.restore else rgb
        return rgb[:, ::-1] if self.mirror else rgb


class Finding(NamedTuple):
    score: float
    part: str
    box: Box
    view: View

    @property
    def shares(self) -> tuple[float, ...]:
        return tuple(edge / GRID.width for edge in self.box)


def look(view: View, picture: np.ndarray, parts: tuple[str, ...]) -> list[Finding]:
    """The surest few boxes that do not overlap, surest first; at least one."""
    rgb = view.of(picture)
    boxes, scores = run_network(rgb, parts)
    seen, best = Box.around(rgb), scores.max(axis=1)
    if view.mirror:
        boxes[:, [0, 2]] = seen.width - boxes[:, [2, 0]]
    findings: list[Finding] = []
    for index in np.argsort(-best)[: max(np.count_nonzero(best >= HINT), 1)]:
        box = Box(*np.clip(boxes[index], 0, seen[2:] * 2).tolist()).rescaled(seen, view.region)
        if not any(box.shared(other.box) for other in findings):
            findings.append(Finding(float(best[index]), parts[scores[index].argmax()], box, view))
        if len(findings) == _MOST_FINDINGS:
            break
    return findings
