"""Finding the middle frame of a shot in one pass, with bounded memory."""

from collections import deque
from collections.abc import Callable

import av

from vidfilter.media.decoding import TimedFrame

# Frames are held as decoded, which costs no time, up to the first figure; shrunk up to the second;
# and thinned out past it. The first fits 1080p at 30 frames a second and the default --max-shot.
_AS_DECODED_BYTES = 160_000_000
_HELD_BYTES = 230_000_000
_HELD_FRAMES = 2_000
TOLERANCE_S = 0.002  # containers round their timestamps to milliseconds
_NEAR_S = 0.2 + TOLERANCE_S  # a passage of half a second reaches this far to one side of any frame


class MiddleFrameBuffer:
    """The candidates for the middle frame of a shot, or a piece of one, whose end is not known."""

    def __init__(self, start_s: float, longest_s: float) -> None:
        self.start_s = start_s
        self.first_number: int | None = None
        self._latest_middle_s = start_s + longest_s / 2 + TOLERANCE_S
        self._held: deque[tuple[TimedFrame, int]] = deque()
        self._bytes = 0
        self._added, self._stride = 0, 1
        self._last: TimedFrame | None = None

    def add(self, timed: TimedFrame, shrink: Callable[[av.VideoFrame], av.VideoFrame]) -> None:
        self._last = timed
        self._drop_before((self.start_s + timed.time_s) / 2 - _NEAR_S)
        self.first_number = timed.number if self.first_number is None else self.first_number
        self._added += 1
        if (self._added - 1) % self._stride:
            return
        if self._held and self._held[-1][0].time_s > self._latest_middle_s + _NEAR_S:
            return
        size = frame_bytes(timed.frame)
        if self._held and self._bytes + size > _AS_DECODED_BYTES:
            timed = timed._replace(frame=shrink(timed.frame))
            size = frame_bytes(timed.frame)
        self._held.append((timed, size))
        self._bytes += size
        if len(self._held) > 4 and (self._bytes > _HELD_BYTES or len(self._held) > _HELD_FRAMES):
            self._stride *= 2
            self._held = deque(list(self._held)[::2])
            self._bytes = sum(size for _, size in self._held)

    def middle(self, end_s: float) -> TimedFrame:
        """The frame on show halfway to `end_s`."""
        middle_s = (self.start_s + end_s) / 2
        if self._last and self._last.time_s <= middle_s + TOLERANCE_S:
            return self._last
        shown = [timed for timed, _ in self._held if timed.time_s <= middle_s + TOLERANCE_S]
        return shown[-1] if shown else self._held[0][0]

    def near(self, time_s: float) -> list[av.VideoFrame]:
        """The frames a fifth of a second before and after, or less far; none unless both exist."""
        near = [timed for timed, _ in self._held if abs(timed.time_s - time_s) <= _NEAR_S]
        around = near and near[0].time_s < time_s < near[-1].time_s
        return [near[0].frame, near[-1].frame] if around else []

    def _drop_before(self, middle_s: float) -> None:
        while len(self._held) > 1 and self._held[1][0].time_s <= middle_s + TOLERANCE_S:
            self._bytes -= self._held.popleft()[1]


def frame_bytes(frame: av.VideoFrame) -> int:
    return frame.width * frame.height * frame.format.padded_bits_per_pixel // 8
