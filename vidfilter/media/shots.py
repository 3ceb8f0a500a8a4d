"""Shot boundaries, from PySceneDetect's adaptive detector."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple
from unittest.mock import patch

import av
import cv2
import numpy as np

from vidfilter.features.compiled import compiled
from vidfilter.media.borders import content_box
from vidfilter.media.box import Box
from vidfilter.media.decoding import TimedFrame

# Importing it runs whatever program is called ffmpeg, to see whether there is one.
with patch("subprocess.call", side_effect=OSError):
    from scenedetect import AdaptiveDetector, FrameTimecode

_MIN_SHOT_MS = 200
_SLIDE_S = 0.45
_MIN_CHROMA = 8
_BORDER_CHECK_FRAMES = 16


class ShotFrame(NamedTuple):
    timed: TimedFrame
    starts_shot: bool
    small: np.ndarray


class CutDetector(AdaptiveDetector):
    """AdaptiveDetector with a faster computation of the same frame score.

    `gap` is how many frames the next one lies after the last, where some are skipped.
    """

    adaptive_threshold: float

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.change, self.gap = 0.0, 1
        self._previous: np.ndarray | None = None
        self._ratio = self.adaptive_threshold
        self._recent: deque[tuple[float, int]] = deque(maxlen=2 * self.window_width + 1)

    def _calculate_frame_score(self, timecode: FrameTimecode, frame_img: np.ndarray) -> float:
        hsv = cv2.cvtColor(frame_img, cv2.COLOR_BGR2HSV)
        previous, self._previous = self._previous, hsv
        if previous is not None:
            self.change = cv2.norm(hsv, previous, cv2.NORM_L1) / hsv.size
        # Motion grows by about the root of a gap, and a cut does not, so it stands out less.
        self._recent.append((self.change, self.gap))
        around = [one for at, one in enumerate(self._recent) if at != self.window_width]
        if seen := sum(change for change, _ in around):
            unskipped = sum(change / gap**0.5 for change, gap in around)
            self.adaptive_threshold = self._ratio * (unskipped / seen)
        return self.change


def mark_cuts(
    frames: Iterable[TimedFrame], downscale: Callable[[av.VideoFrame], np.ndarray]
) -> Iterator[ShotFrame]:
    """The frames, marked where a shot starts. They are delayed by the detector's look-ahead."""
    detector = CutDetector(min_scene_len=_MIN_SHOT_MS)
    least_change = detector.min_content_val
    waiting: deque[ShotFrame] = deque()
    lit: Box | None = None
    for seen, timed in enumerate(frames):
        small = downscale(timed.frame)
        if seen % _BORDER_CHECK_FRAMES == 0 and (box := content_box(small)):
            # Black borders dilute the change that a cut makes, so ask for that much less.
            lit = box.union(lit or box)
            share = lit.width * lit.height / (small.shape[0] * small.shape[1])
            detector.min_content_val = least_change * max(share, 0.05)
        detector.gap = timed.number - waiting[-1].timed.number if waiting else 1
        # The detector only subtracts and compares times, which is slow with its own FrameTimecode.
        time_ms: Any = round(timed.time_s * 1000)
        is_cut = detector.process_frame(time_ms, desaturate_near_grey(np.ascontiguousarray(small)))
        # Where every frame is another slide, no change stands out from its neighbours.
        was_held = bool(waiting) and timed.time_s - waiting[-1].timed.time_s >= _SLIDE_S
        is_slide = was_held and detector.change >= detector.min_content_val
        waiting.append(ShotFrame(timed, is_slide, small))
        if len(waiting) > detector.event_buffer_length:
            decided = waiting.popleft()
            yield decided._replace(starts_shot=True) if is_cut else decided
    yield from waiting


@compiled
def desaturate_near_grey(bgr: np.ndarray) -> np.ndarray:
    """Near-grey pixels made grey: their hue is noise, which passes for a cut at a key frame."""
    result = np.empty_like(bgr)
    source, target = bgr.reshape(-1), result.reshape(-1)
    for pixel in range(len(source) // 3):  # without branches, so that it vectorises
        blue, green, red = source[3 * pixel], source[3 * pixel + 1], source[3 * pixel + 2]
        top = max(blue, green, red)
        is_grey = np.uint8(top - min(blue, green, red)) < _MIN_CHROMA
        target[3 * pixel] = top if is_grey else blue
        target[3 * pixel + 1] = top if is_grey else green
        target[3 * pixel + 2] = top if is_grey else red
    return result
