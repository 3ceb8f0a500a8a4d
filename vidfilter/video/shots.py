"""Where shots begin, by PySceneDetect's adaptive detector."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple

import av
import cv2
import numpy as np
from scenedetect import AdaptiveDetector, FrameTimecode
from scenedetect.common import Timecode

from vidfilter.video.borders import Box, content_box
from vidfilter.video.decoding import TimedFrame

_MIN_SHOT_S = 0.2
_MICROSECOND = Fraction(1, 1_000_000)
_RATE = Fraction(25)  # required, but times are real timestamps
_FAINTEST_COLOUR = 8
_BORDER_CHECK_FRAMES = 16


class ShotFrame(NamedTuple):
    timed: TimedFrame
    starts_shot: bool
    glimpse: np.ndarray


def mark_cuts(
    frames: Iterable[TimedFrame], glimpse: Callable[[av.VideoFrame], np.ndarray]
) -> Iterator[ShotFrame]:
    """The frames, each held back until the detector has made up its mind about it."""
    detector = AdaptiveDetector(min_scene_len=_MIN_SHOT_S)
    least_change = detector.min_content_val
    waiting: deque[ShotFrame] = deque()
    lit: Box | None = None
    for timed in frames:
        small = glimpse(timed.frame)
        if timed.number % _BORDER_CHECK_FRAMES == 0 and (box := content_box(small)):
            # Black borders dilute the change that a cut makes, so ask for that much less.
            lit = _union(lit or box, box)
            share = lit.width * lit.height / (small.shape[0] * small.shape[1])
            detector.min_content_val = least_change * max(share, 0.05)
        waiting.append(ShotFrame(timed, False, small))
        when = FrameTimecode(Timecode(round(timed.time_s * 1e6), _MICROSECOND), _RATE)
        is_cut = bool(detector.process_frame(when, _without_tints(small)))
        if len(waiting) > detector.event_buffer_length:
            yield waiting.popleft()._replace(starts_shot=is_cut)
    yield from waiting


def _without_tints(bgr: np.ndarray) -> np.ndarray:
    """Near-grey pixels made grey: their hue is noise, which passes for a cut at a key frame."""
    blue, green, red = cv2.split(bgr)
    top, bottom = cv2.max(cv2.max(blue, green), red), cv2.min(cv2.min(blue, green), red)
    faint = (top - bottom < _FAINTEST_COLOUR).view(np.uint8)
    return cv2.copyTo(cv2.cvtColor(top, cv2.COLOR_GRAY2BGR), faint, bgr.copy())


def _union(a: Box, b: Box) -> Box:
    return Box(
        min(a.left, b.left), min(a.top, b.top), max(a.right, b.right), max(a.bottom, b.bottom)
    )
