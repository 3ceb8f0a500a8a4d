"""Perceptual hashes of a few frames a second."""

import cv2
import numpy as np

from vidfilter.extractors.hash_track import CUT, ENTRY, SAMPLE, TICKS_PER_S, key_words
from vidfilter.features.pdq import SIDE, pdq_hashes, pdq_qualities
from vidfilter.media.box import Box
from vidfilter.media.conversion import FrameConverter
from vidfilter.media.shots import ShotFrame

_MIN_QUALITY = 30
_CROP = 0.05  # from each side
_DARK, _MAX_DARK = 26, 0.12
_EARLY_S = 0.02  # a frame this long before a tick is as near to it as the next
_MAX_WAITING = 64
_MAX_HOLD_TICKS = 12 * TICKS_PER_S
_LAST_TICK = 2**31


class FrameHasher:
    """A FrameObserver. Frames wait for their span's keyframe, whose borders they are cropped by."""

    def __init__(self) -> None:
        self._ticks: list[int] = []
        self._flags: list[int] = []
        self._hashes: list[np.ndarray] = []
        self._words: list[np.ndarray] = []
        self._waiting: list[np.ndarray] = []
        self._converter: FrameConverter | None = None
        self._borders: tuple[Box, Box] | None = None
        self._next_s, self._cut, self._took_last = -np.inf, False, False

    def add_frame(self, frame: ShotFrame, converter: FrameConverter) -> None:
        if converter.keyframe_borders is not self._borders:
            # The frame before this one ended the keyframe's span, and belongs to the next.
            self._borders = converter.keyframe_borders
            self._hash_waiting(len(self._waiting) - self._took_last, self._borders)
        self._converter = converter
        self._cut |= frame.starts_shot
        self._took_last = self._take(frame.timed.time_s, CUT * self._cut)
        if self._took_last:
            self._cut = False
            self._waiting.append(converter.for_hashing(frame.timed.frame))
            if len(self._waiting) > _MAX_WAITING:
                self._hash_waiting(_MAX_WAITING, converter.borders(frame.timed.frame))

    def add_picture(self, time_s: float, rgb: np.ndarray) -> None:
        if self._take(time_s, SAMPLE):
            self._waiting.append(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY))
            self._hash_waiting(1, None)

    def packed(self) -> bytes:
        """The track. Call it when the reader has finished."""
        if self._converter:
            self._hash_waiting(len(self._waiting), self._converter.keyframe_borders)
        if not self._ticks:
            return b""
        track = np.zeros(len(self._ticks), ENTRY)
        track["tick"], track["flags"] = self._ticks, self._flags
        gaps = np.diff(self._ticks).tolist()
        last = sorted(gaps)[(len(gaps) - 1) // 2] if gaps else 1
        track["ticks"] = np.minimum([*gaps, last], _MAX_HOLD_TICKS)
        track["hashes"] = np.concatenate(self._hashes).view("<u8")
        track["words"] = np.concatenate(self._words)
        return track.tobytes()

    def _take(self, time_s: float, flags: int) -> bool:
        if time_s < self._next_s:
            return False
        tick = max(
            int((time_s + _EARLY_S) * TICKS_PER_S), self._ticks[-1] + 1 if self._ticks else 0
        )
        if tick > _LAST_TICK:
            return False
        self._next_s = (tick + 1) / TICKS_PER_S - _EARLY_S
        self._ticks.append(tick)
        self._flags.append(flags)
        return True

    def _hash_waiting(self, count: int, borders: tuple[Box, Box] | None) -> None:
        if count <= 0:
            return
        squares = np.empty((2, count, SIDE, SIDE), np.uint8)
        large, shape = np.empty((2 * SIDE, 2 * SIDE), np.uint8), None
        for grey, whole, cropped in zip(self._waiting, *squares, strict=False):
            if grey.shape != shape:
                shape, (box, inner) = grey.shape, _boxes(grey, borders)
                inner = inner.rescaled(box, Box.around(large))
            # Two steps are ten times as quick as averaging over areas of any size.
            cv2.resize(box.cut(grey), large.shape, large)
            cv2.resize(large, whole.shape, whole)
            cv2.resize(inner.cut(large), cropped.shape, cropped)
        hashes = pdq_hashes(squares).swapaxes(0, 1)
        hashes[pdq_qualities(squares[0]) < _MIN_QUALITY] = 0
        self._hashes.append(hashes)
        self._words.append(key_words(squares).swapaxes(0, 1))
        del self._waiting[:count]


def _boxes(grey: np.ndarray, borders: tuple[Box, Box] | None) -> tuple[Box, Box]:
    """The picture in a frame, and what is left of it when the frame is cropped."""
    frame = Box.around(grey)
    box = borders[0].rescaled(borders[1], frame) if borders else frame
    if box.height < frame.height:
        top, bottom = _dark_ends(box.cut(grey), axis=1)
        box = box._replace(top=box.top + top, bottom=box.bottom - bottom)
    if box.width < frame.width:
        left, right = _dark_ends(box.cut(grey), axis=0)
        box = box._replace(left=box.left + left, right=box.right - right)
    x, y = round(_CROP * frame.width), round(_CROP * frame.height)
    inner = Box(*map(max, box[:2], (x, y)), *map(min, box[2:], (frame.right - x, frame.bottom - y)))
    return box, inner if min(inner.width, inner.height) > 0 else box


def _dark_ends(grey: np.ndarray, axis: int) -> tuple[int, int]:
    """How many lines of a border were left at each end, as the ringing of a coarse copy does."""
    lit = cv2.reduce(grey, axis, cv2.REDUCE_AVG).ravel() > _DARK
    first, last = int(lit.argmax()), int(lit[::-1].argmax())
    return first * (first < _MAX_DARK * len(lit)), last * (last < _MAX_DARK * len(lit))
