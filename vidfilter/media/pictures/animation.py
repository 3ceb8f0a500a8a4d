"""Which frames of an animation become keyframes."""

from collections.abc import Iterator

import cv2
import numpy as np

from vidfilter.media.pictures.picture import Frame

SHORT_FRAMES = 64  # in an animation of no more, every frame that differs is a keyframe
_LONGEST_S, _LONGEST_FRAMES = 1.0, 25  # in a longer one, how long a change may go unscored
_GRID = (96, 96)
_NOISE = 8  # levels by which dithering and compression move a cell of the grid
_CUT = 30.0  # a mean change that starts a new shot
_JUMP = 1.0  # the least by which a sudden change exceeds twice the one before it


class FrameChooser:
    """Call `is_keyframe` for each frame in turn. `shot` is that of the latest."""

    def __init__(self, frames: int, max_shot: float) -> None:
        self.shot = 0
        self._is_short = frames <= SHORT_FRAMES
        self._longest_s = min(max_shot or _LONGEST_S, _LONGEST_S)
        self._last = frames - 1
        self._key: tuple[int, float, list[np.ndarray]] | None = None
        self._previous: list[np.ndarray] = []
        self._step = 0.0

    def is_keyframe(self, frame: Frame) -> bool:
        grids = [
            cv2.resize(view.at_least(_GRID[0]), _GRID, interpolation=cv2.INTER_AREA)
            for view in frame.views
        ]
        step = max((change.mean() for change in _changes(grids, self._previous)), default=0.0)
        is_sudden = step > min(2 * self._step + _JUMP, _CUT)
        self._previous, self._step = grids, step
        if self._key:
            number, start_s, key_grids = self._key
            is_due = (
                frame.start_s - start_s >= self._longest_s
                or frame.number - number >= _LONGEST_FRAMES
                or frame.number == self._last
            )
            changes = list(_changes(grids, key_grids))
            differs = len(grids) > len(key_grids) or any(one.max() > _NOISE for one in changes)
            is_new = any(one.mean() > _CUT for one in changes)
            if not (differs and (self._is_short or is_sudden or is_due or is_new)):
                return False
        self.shot += bool(step > _CUT)
        self._key = frame.number, frame.start_s, grids
        return True


def _changes(grids: list[np.ndarray], others: list[np.ndarray]) -> Iterator[np.ndarray]:
    return map(cv2.absdiff, grids, others)
