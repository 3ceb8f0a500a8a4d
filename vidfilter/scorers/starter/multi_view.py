"""Choosing which views of a keyframe the network sees, and checking what it finds there."""

from collections.abc import Iterator
from functools import cached_property, reduce

import numpy as np

from vidfilter.media.box import Box
from vidfilter.media.keyframe_image import WORKING_SIDE, KeyframeImage
from vidfilter.media.picture_in_picture import find_windows
from vidfilter.scorers.starter.blockiness import BLOCKY, VERY_BLOCKY, blockiness
from vidfilter.scorers.starter.low_light import is_low_light
from vidfilter.scorers.starter.views import DEBLOCK_SCALE, GRID, HINT, Finding, View, look

_RESTORED = View(GRID, WORKING_SIDE, restore=True)
_SURE = 0.7  # no other view is tried
_WORTH_CHECKING = 0.2  # in a close-up
# Each further view is another chance of a fluke. So a small subject scores this share of the
# median of three: the view that hinted at it, its close-up, and that close-up mirrored.
_DISCOUNT = 0.85
_FOUND = 0.4  # it follows no threshold, so that stored scores serve them all
_SEEN_NEARBY = 0.3  # lower, since a real subject's score wavers from frame to frame

_DETAIL_SIDE, _LAYOUT_SIDE = 2560, 640
_SMALL_SUBJECT, _SMALLEST_SUBJECT = 32, 12  # pixels: of the keyframe, and of the file's own frame
_CLOSE_UPS, _CLOSE_UP_SIDE, _CONTEXT = 3, 160, 3.5
_WINDOWS, _WINDOW_SIDE = 6, 160
_SHEET_SHARE, _CELL_SIDE, _SHEET_SIDE = 0.25, 128, 1280


class Search:
    """The search of one keyframe. Most take a single run of the network."""

    def __init__(self, image: KeyframeImage, parts: tuple[str, ...]) -> None:
        self._image, self._parts = image, parts
        level = blockiness(image.rgb)
        self._blocky = level >= BLOCKY
        # A small video's blocks are wider at the working size, and measure less than they harm.
        is_enlarged = self._blocky and max(image.render(WORKING_SIDE).shape) < 0.8 * WORKING_SIDE
        scale = DEBLOCK_SCALE if level >= VERY_BLOCKY or is_enlarged else 1
        self._whole = View(GRID, round(scale * WORKING_SIDE), self._blocky)
        self.is_moving = bool(image.nearby)

    @cached_property
    def findings(self) -> list[Finding]:
        """The best of the whole picture, and what close-ups show; the surest first."""
        first = self._look(self._whole, self._image.rgb)
        findings = first[:1]
        if first[0].score < _SURE and is_low_light(self._image.rgb):
            findings += self._look(_RESTORED, self._image.rgb)[:1]
        if max(findings).score < _SURE:
            findings += self._close_ups(first)
        return sorted(findings, reverse=True)

    def confirmed(self) -> Finding:
        """The best finding, once positive ones that another view does not bear out are lowered."""
        best = self.findings[0]._replace(score=0.0)
        # Or a weaker fluke would count for more.
        least = _SEEN_NEARBY if self.is_moving or self._image.is_look else _FOUND
        for finding in self.findings:
            if finding.score > best.score:
                best = max(best, self._checked(finding) if finding.score >= least else finding)
        return best

    def _checked(self, finding: Finding) -> Finding:
        looks: Iterator[list[Finding]]
        is_whole = finding.view in (self._whole, _RESTORED)
        if self.is_moving:
            side = WORKING_SIDE if is_whole else _DETAIL_SIDE
            looks = (self._look(finding.view, render(side)) for render in self._image.nearby)
            enough = _SEEN_NEARBY
        elif is_whole and finding.score < _SURE:
            close_up, mirrored = self._close_up(finding.box), finding.view._replace(mirror=True)
            looks = map(self._look, (mirrored, close_up), (self._image.rgb, self._detail))
            enough = _FOUND
        else:
            return finding  # a sure one, or a close-up, which has been seen mirrored already
        # Each look is another chance of a fluke, so it scores no more than its best check.
        score, enough = 0.0, finding.score if self._image.is_look else enough
        for other, *_ in looks:
            if other.score >= enough:
                return finding
            score = max(score, other.score)
        return finding._replace(score=score)

    def _close_ups(self, first: list[Finding]) -> Iterator[Finding]:
        keyframe = Box.around(self._image.rgb)
        hints = [
            hint
            for hint in first
            if self._blocky or _long_side(hint.box.rescaled(GRID, keyframe)) < _SMALL_SUBJECT
        ]
        for view in self._window_views():
            hints += self._look(view, self._detail)
        seen: list[Box] = []
        for hint in sorted(hints, reverse=True):
            if hint.score < HINT or len(seen) == _CLOSE_UPS:
                return
            if self._pixels(hint.box) < _SMALLEST_SUBJECT or any(map(hint.box.shared, seen)):
                continue
            seen.append(hint.box)
            view = self._close_up(hint.box)
            found = self._look(view, self._detail)[0]
            if _DISCOUNT * max(hint.score, found.score) > max(_WORTH_CHECKING, first[0].score):
                mirrored = self._look(view._replace(mirror=True), self._detail)[0]
                _, median, best = sorted([hint, found, mirrored])
                yield best._replace(score=_DISCOUNT * median.score, view=view)

    def _close_up(self, box: Box) -> View:
        """A square around a box, or as much of one as its window or the picture holds."""
        frame = Box.around(self._detail)
        around = [window for window in self._windows if window.shared(box) >= 0.8 * box.area]
        bounds = max(around, key=_long_side, default=GRID).rescaled(GRID, frame)
        box = box.rescaled(GRID, frame)
        side = round(_CONTEXT * _long_side(box))
        width, height = min(side, bounds.width), min(side, bounds.height)
        left = min(max((box.left + box.right - width) // 2, bounds.left), bounds.right - width)
        top = min(max((box.top + box.bottom - height) // 2, bounds.top), bounds.bottom - height)
        square = Box(left, top, left + width, top + height)
        return self._view(square.rescaled(frame, GRID), _CLOSE_UP_SIDE, self._blocky)

    def _window_views(self) -> list[View]:
        """One view for each of a few windows, or one large view of a sheet of many."""
        windows = self._windows
        sheet = reduce(Box.union, windows) if len(windows) > _WINDOWS else None
        if not sheet or sum(box.area for box in windows) < _SHEET_SHARE * sheet.area:
            return [self._view(box, _WINDOW_SIDE) for box in windows[:_WINDOWS]]
        cell = np.median([self._pixels(box) for box in windows])
        side = self._pixels(sheet) * min(_CELL_SIDE / cell, 1.5)
        return [View(sheet, min(round(side), _SHEET_SIDE))]

    def _view(self, region: Box, side: int, blocky: bool = False) -> View:
        """A window may be blocky in a picture that is not."""
        view = View(region, side)
        return view._replace(deblock=blocky or blockiness(view.of(self._detail)) >= VERY_BLOCKY)

    def _pixels(self, box: Box) -> int:
        """A box's long side in the most detailed picture."""
        return _long_side(box.rescaled(GRID, Box.around(self._detail)))

    @cached_property
    def _windows(self) -> list[Box]:
        """Those that are small in the first view, if the file holds more detail than that."""
        layout = self._image.render(_LAYOUT_SIDE)
        frame = Box.around(layout)
        if _long_side(frame) < 1.25 * WORKING_SIDE:
            return []
        small = (box for box in find_windows(layout) if 2 * _long_side(box) < _long_side(frame))
        return [box.rescaled(frame, GRID) for box in small]

    @cached_property
    def _detail(self) -> np.ndarray:
        return self._image.render(_DETAIL_SIDE)

    def _look(self, view: View, picture: np.ndarray) -> list[Finding]:
        return look(view, picture, self._parts)


def _long_side(box: Box) -> int:
    return max(box.width, box.height)
