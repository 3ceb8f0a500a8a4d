"""Every frame that can be got out of some packets, with its time."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import av

from vidfilter.errors import UnreadableError
from vidfilter.media.clock import Clock
from vidfilter.media.ffmpeg_log import errors_logged
from vidfilter.media.source import TOO_LARGE, Source
from vidfilter.text import clock

# More than reordering, threads and interlaced fields can hold back between them.
_SILENT_PACKETS = 48
_EMPTY_PACKET_BYTES = 16  # up to this, a packet only says "repeat the last frame"
_JPEG_COMPLAINTS = ("overread", "error y=")  # its decoder fills in the rest and carries on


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
        silent = 0
        opening: av.Packet | None = None
        for packet in chain(packets, [None]):
            if packet is not None and not packet.is_discard:
                silent += packet.size > _EMPTY_PACKET_BYTES
                opening = packet if opening is None else opening
            if silent > _SILENT_PACKETS:
                self._note()
            for frame in self._decode(packet):
                if frame.is_corrupt or (not self.count and _skipped_start(opening, frame)):
                    self._note()
                silent = 0
                yield self._timed(frame)
        if not self.count:
            self._source.file.check()
            raise UnreadableError(f"no picture can be decoded: it is damaged, or {TOO_LARGE}")

    def _decode(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        try:
            with errors_logged(self._source.format == "jpeg_pipe") as log:
                frames = self._source.stream.codec_context.decode(packet)
        except av.FFmpegError:
            if not (self.count and self._source.format == "png_pipe"):  # bytes after its end
                self._note()
            return []
        if any(text.startswith(_JPEG_COMPLAINTS) for _, _, text in log):
            self.damage = self.damage or "the picture is cut short or damaged"
        return frames

    def _timed(self, frame: av.VideoFrame) -> TimedFrame:
        # AVI stores the order of decoding alone.
        time_s = self._clock.advance(frame.dts if self._source.format == "avi" else frame.pts)
        shown_s = frame.duration * self._source.tick_s
        self.end_s = round(time_s + (shown_s if shown_s > 0.002 else self._clock.step_s), 6)
        self.count += 1
        return TimedFrame(self.count - 1, time_s, frame)

    def _note(self) -> None:
        self.damage = self.damage or f"some frames cannot be decoded, from {clock(self.end_s)}"


def _skipped_start(opening: av.Packet | None, first: av.VideoFrame) -> bool:
    """A recording that begins between key frames loses those up to the next one."""
    if opening is None or opening.is_keyframe or opening.pts is None or first.pts is None:
        return False
    return first.key_frame and first.pts > opening.pts
