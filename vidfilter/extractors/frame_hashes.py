"""Perceptual hashes of a few frames a second, and of the windows in them."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import cv2
import numpy as np

from vidfilter.extractors.hash_track import (
    BETWEEN,
    CUT,
    ENTRY,
    INSET,
    PAGE,
    PLACE_SHIFT,
    PLACES,
    SAMPLE,
    TICKS_PER_S,
    WHOLE,
    WINDOW,
    distance,
    key_words,
)
from vidfilter.features.pdq import SIDE, pdq_hashes, pdq_qualities
from vidfilter.media.box import Box
from vidfilter.media.conversion import FrameConverter
from vidfilter.media.keyframe_image import KeyframeImage
from vidfilter.media.picture_in_picture import FRAMED, ON_PAGE, pasted_pictures, photo_area
from vidfilter.media.shots import ShotFrame
from vidfilter.media.side_bars import grey_of, shading

_MIN_QUALITY = 30
_CROP = 0.05  # from each side
_DARK, _DARK_IN_STILL, _MAX_DARK = 26, 12, 0.12  # black is 16 in video
_EARLY_S = 0.02  # a frame this long before a tick is as near to it as the next
_MAX_WAITING = 64
_MAX_HOLD_TICKS = 12 * TICKS_PER_S
_LAST_TICK = 2**31

_MIN_STEP_S = 0.03  # between the frames of fast action
_MOVED, _NEW_BITS = 0.5, 36  # one is hashed if it has moved so far, and kept if its hash is new

_POOLED = 4  # frames in which windows are sought together
_PAGE_BLANK, _PAGE_SIDE = 0.5, 960
# A window is the subject if it has so much of what looks like a photo, or moves and is so large.
_SUBJECT_SHADING, _SUBJECT_AREA = 0.75, 0.2


class _Sample(NamedTuple):
    tick: int
    flags: int
    grey: np.ndarray


class FrameHasher:
    """A FrameObserver. Frames wait for their span's keyframe, whose borders they are cropped by."""

    def __init__(self) -> None:
        self._entries: list[np.ndarray] = []
        self._waiting: list[_Sample] = []
        self._between: list[_Sample] = []
        self._converter: FrameConverter | None = None
        self._borders: tuple[Box, Box] | None = None
        self._tick, self._cut, self._took_last = -1, False, False
        self._last: ShotFrame | None = None
        self._detail = 0.0

    def add_frame(self, frame: ShotFrame, converter: FrameConverter) -> None:
        if converter.keyframe_borders is not self._borders:
            # The frame before this one ended the keyframe's span, and belongs to the next.
            self._borders = converter.keyframe_borders
            self._hash_waiting(len(self._waiting) - self._took_last, self._borders)
        self._converter = converter
        self._cut |= frame.starts_shot
        self._took_last = self._take(frame.timed.time_s)
        if not (self._took_last or self._has_moved(frame)):
            return
        self._last = frame
        self._detail = cv2.norm(frame.small[2:, 2:], frame.small[:-2, :-2], cv2.NORM_L1)
        sample = _Sample(self._tick, CUT * self._cut, converter.for_hashing(frame.timed.frame))
        (self._waiting if self._took_last else self._between).append(sample)
        self._cut &= not self._took_last
        if len(self._waiting) > _MAX_WAITING:
            self._hash_waiting(_MAX_WAITING, converter.borders(frame.timed.frame))

    def add_picture(self, time_s: float, image: KeyframeImage) -> None:
        if self._take(time_s):
            sample = _Sample(self._tick, SAMPLE, grey_of(image.rgb))
            whole = _hashed([sample], Box.around(sample.grey), WHOLE)
            if whole["hashes"].any() and _is_blank(sample.grey):  # the photos on a page are small
                sample = sample._replace(grey=grey_of(image.render(_PAGE_SIDE)))
            self._entries += [whole, *_windows([sample], Box.around(sample.grey), whole)]

    def packed(self) -> bytes:
        """The track. Call it when the reader has finished."""
        if self._converter:
            self._hash_waiting(len(self._waiting), self._converter.keyframe_borders)
        if not self._entries:
            return b""
        track = np.concatenate(self._entries)
        ticks = track["tick"][track["layer"] == WHOLE]
        gaps = np.diff(ticks).tolist()
        last = sorted(gaps)[(len(gaps) - 1) // 2] if gaps else 1
        held = np.minimum([*gaps, last], _MAX_HOLD_TICKS)
        track["ticks"] = held[ticks.searchsorted(track["tick"])]
        return track[track["layer"].argsort(kind="stable")].tobytes()

    def _take(self, time_s: float) -> bool:
        tick = max(int((time_s + _EARLY_S) * TICKS_PER_S), 0)
        if is_new := self._tick < tick <= _LAST_TICK:
            self._tick = tick
        return is_new

    def _has_moved(self, frame: ShotFrame) -> bool:
        """Since the last frame taken, compared with a shift of that frame by two pixels."""
        return (
            self._last is not None
            and _MIN_STEP_S <= frame.timed.time_s - self._last.timed.time_s < 1
            and cv2.norm(frame.small, self._last.small, cv2.NORM_L1) > _MOVED * self._detail
        )

    def _hash_waiting(self, count: int, borders: tuple[Box, Box] | None) -> None:
        for shape, group in groupby(self._waiting[:count], lambda sample: sample.grey.shape):
            samples = list(group)
            box = _picture(samples[0].grey, borders)
            whole = _hashed(samples, box, WHOLE)
            self._entries += [whole, *_windows(samples, box, whole)]
            if between := [sample for sample in self._between if sample.grey.shape == shape]:
                self._entries.append(_unlike(_hashed(between, box, BETWEEN), whole))
        del self._waiting[:count]
        self._between.clear()


def _hashed(samples: list[_Sample], box: Box, layer: int) -> np.ndarray:
    """The entries for a box in each sample, and for what is left of it when cropped."""
    frame = box if layer >= WINDOW else Box.around(samples[0].grey)
    x, y = round(_CROP * frame.width), round(_CROP * frame.height)
    left_over = frame.left + x, frame.top + y, frame.right - x, frame.bottom - y
    inner = Box(*map(max, box[:2], left_over[:2]), *map(min, box[2:], left_over[2:]))
    squares = np.empty((len(samples), 2, SIDE, SIDE), np.uint8)
    large = np.empty((2 * SIDE, 2 * SIDE), np.uint8)
    inner = (inner if min(inner.width, inner.height) > 0 else box).rescaled(box, Box.around(large))
    for sample, (whole, cropped) in zip(samples, squares, strict=True):
        # Two steps are ten times as quick as averaging over areas of any size.
        cv2.resize(box.cut(sample.grey), large.shape, large)
        cv2.resize(large, whole.shape, whole)
        cv2.resize(inner.cut(large), cropped.shape, cropped)
    entries = np.zeros(len(samples), ENTRY)
    entries["tick"], entries["flags"], _ = zip(*samples, strict=True)
    entries["layer"], entries["words"] = layer, key_words(squares)
    entries["hashes"] = pdq_hashes(squares).view("<u8")
    entries["hashes"][pdq_qualities(squares[:, 0]) < _MIN_QUALITY] = 0
    return entries


def _unlike(entries: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Those that are near neither a known hash nor the last one kept, two to an entry."""
    hashes, ticks = entries["hashes"][:, 0], entries["tick"]
    is_new = distance(hashes[:, None], known["hashes"][:, 0]).min(axis=1) > _NEW_BITS
    pairs: list[tuple[int, int]] = []
    for at in np.flatnonzero(is_new & hashes.any(axis=1)).tolist():
        if not pairs or np.bitwise_count(hashes[at] ^ hashes[pairs[-1][1]]).sum() > _NEW_BITS:
            is_near = pairs and ticks[at] <= ticks[pairs[-1][0]] + 1
            pairs.append((pairs.pop()[0] if is_near and len(set(pairs[-1])) == 1 else at, at))
    chosen = entries[np.array(pairs, int).reshape(-1, 2)]
    for field in ("hashes", "words"):
        chosen[field][:, 0, 1] = chosen[field][:, 1, 0]
    return chosen[:, 0]


def _windows(samples: list[_Sample], box: Box, whole: np.ndarray) -> Iterator[np.ndarray]:
    """The entries of each window in the box. Those of the whole are flagged if it is a page."""
    if not (samples := [samples[at] for at in np.flatnonzero(whole["hashes"].any(axis=(1, 2)))]):
        return
    pooled = [box.cut(sample.grey) for sample in samples[:: -(-len(samples) // _POOLED)]]
    grey = pooled[len(pooled) // 2]
    photos = photo_area(grey)  # a page has more of the sharp edges of text
    is_page = _is_blank(grey) and np.count_nonzero(shading(grey, 48, 255)) > 2 * photos
    whole["flags"] |= np.uint8(PAGE * is_page)
    windows = pasted_pictures(pooled, ON_PAGE if is_page else FRAMED)
    is_photo = samples[0].flags & SAMPLE and not is_page
    if is_photo and (lit := _trimmed(grey, box, _DARK_IN_STILL)) != box:
        windows.append(lit)  # as the frame of a video is, from which a still may have been taken
    for layer, window in enumerate(windows, WINDOW):
        entries = _hashed(samples, window.placed_in(box), layer)
        place = window.rescaled(Box.around(grey), Box(0, 0, PLACES, PLACES))
        entries["words"][:, :, :2] |= np.reshape(place, (2, 2)) << PLACE_SHIFT
        moves = distance(entries["hashes"], entries["hashes"][0]).max() > _NEW_BITS
        is_all = photo_area(window.cut(grey)) > _SUBJECT_SHADING * photos
        is_alone = is_page and all(map(window.shared, windows))
        if not (is_all or is_alone or (moves and window.area >= _SUBJECT_AREA * box.area)):
            entries["flags"] |= INSET
        yield entries


def _is_blank(grey: np.ndarray) -> bool:
    return bool(np.count_nonzero(shading(grey, 0, 1)) >= _PAGE_BLANK * grey.size)


def _picture(grey: np.ndarray, borders: tuple[Box, Box] | None) -> Box:
    frame = Box.around(grey)
    box = borders[0].rescaled(borders[1], frame) if borders else frame
    return _trimmed(grey, box, _DARK, box.height < frame.height, box.width < frame.width)


def _trimmed(grey: np.ndarray, box: Box, dark: int, rows: bool = True, columns: bool = True) -> Box:
    """Without the lines of a border that were left, as the ringing of a coarse copy leaves some."""
    if rows:
        top, bottom = _dark_ends(box.cut(grey), dark, axis=1)
        box = box._replace(top=box.top + top, bottom=box.bottom - bottom)
    if columns:
        left, right = _dark_ends(box.cut(grey), dark, axis=0)
        box = box._replace(left=box.left + left, right=box.right - right)
    return box


def _dark_ends(grey: np.ndarray, dark: int, axis: int) -> tuple[int, int]:
    lit = cv2.reduce(grey, axis, cv2.REDUCE_AVG).ravel() > dark
    first, last = int(lit.argmax()), int(lit[::-1].argmax())
    return first * (first < _MAX_DARK * len(lit)), last * (last < _MAX_DARK * len(lit))
