"""Every frame that can be got out of some packets, with its time."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import av

from vidfilter.errors import UnreadableError
from vidfilter.text import clock
from vidfilter.video.clock import Clock
from vidfilter.video.source import TOO_LARGE, Source

# More than reordering, threads and interlaced fields can hold back between them.
_SILENT_PACKETS = 48
_EMPTY_PACKET_BYTES = 16  # up to this, a packet only says "repeat the last frame"


class TimedFrame(NamedTuple):
    number: int
    time_s: float
    frame: av.VideoFrame


class Decoder:
    """Decodes past errors, and keeps the first in `damage`."""

    def __init__(self, source: Source, start_s: float = 0.0) -> None:
        self.count = 0
        self.end_s = start_s
        self.damage: str | None = None
        self._source = source
        self._clock = Clock(source, start_s)

    def frames(self, packets: Iterable[av.Packet]) -> Iterator[TimedFrame]:
        codec = self._source.stream.codec_context
        silent = headless = 0
        for packet in chain(packets, [None]):
            try:
                frames = codec.decode(packet)
            except av.FFmpegError:
                self._note()
                continue
            if packet is not None and not packet.is_discard:
                silent += packet.size > _EMPTY_PACKET_BYTES
                if not self.count and silent == 1 and not packet.is_keyframe:
                    headless = True
            if silent > _SILENT_PACKETS:
                self._note()
            for frame in frames:
                if frame.is_corrupt or (headless and not self.count and frame.key_frame):
                    self._note()
                silent = 0
                yield self._timed(frame)
        if not self.count:
            self._source.file.check()
            raise UnreadableError(f"no picture can be decoded: it is damaged, or {TOO_LARGE}")

    def _timed(self, frame: av.VideoFrame) -> TimedFrame:
        # AVI stores the order of decoding alone.
        time_s = self._clock.advance(frame.dts if self._source.format == "avi" else frame.pts)
        shown_s = frame.duration * float(self._source.stream.time_base or 0)
        self.end_s = round(time_s + (shown_s if shown_s > 0.002 else self._clock.step_s), 6)
        self.count += 1
        return TimedFrame(self.count - 1, time_s, frame)

    def _note(self) -> None:
        self.damage = self.damage or f"some frames cannot be decoded, from {clock(self.end_s)}"
