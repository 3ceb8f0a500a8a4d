"""Decoding packets into frames with times, past errors."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import av

from vidfilter.errors import UnreadableError
from vidfilter.media.clock import Clock
from vidfilter.media.decoder_threads import until_drained
from vidfilter.media.ffmpeg_log import capture_errors
from vidfilter.media.integrity.lost_frames import FrameAccounting
from vidfilter.media.source import TOO_LARGE, Source
from vidfilter.text import clock

# From these sizes, scaling a keyframe down hides the block edges that the loop filter smooths.
_UNFILTERED_PIXELS = {"h264": 1280 * 720, "hevc": 1440 * 1080}
_JPEG_ERRORS = ("overread", "error y=")  # its decoder fills in the rest and carries on


def skip_loop_filter(source: Source) -> None:
    """Decode large H.264 and HEVC faster, and less exactly. Call it before the first packet."""
    decoder = source.stream.codec_context
    is_large = decoder.width * decoder.height >= _UNFILTERED_PIXELS.get(decoder.name, math.inf)
    if is_large and not source.is_still:
        decoder.options["skip_loop_filter"] = "all"


class TimedFrame(NamedTuple):
    number: int
    time_s: float
    frame: av.VideoFrame


class Decoder:
    """`damage` holds the first sign that a frame was lost or corrupt."""

    def __init__(self, source: Source, start_s: float = 0.0) -> None:
        self.count = 0
        self.end_s = start_s
        self.damage: str | None = None
        self._source = source
        self._clock = Clock(source, start_s)

    def frames(self, packets: Iterable[av.Packet]) -> Iterator[TimedFrame]:
        accounting = FrameAccounting(self._source)

        def numbered() -> Iterator[av.Packet]:
            for packet in packets:
                accounting.number(packet, self.end_s)
                yield packet

        for packet in until_drained(self._source.stream.codec_context, numbered()):
            for frame in self._decode(packet):
                accounting.match(frame)
                if frame.is_corrupt:
                    self._report_loss(self.end_s)
                yield self._timed(frame)
        accounting.finish()
        if accounting.first_loss_s is not None:
            self._report_loss(accounting.first_loss_s)
        if not self.count:
            self._source.file.raise_read_error()
            raise UnreadableError(f"no picture can be decoded: it is damaged, or {TOO_LARGE}")

    def _decode(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        try:
            with capture_errors(self._source.format == "jpeg_pipe") as log:
                frames = self._source.stream.codec_context.decode(packet)
        except av.FFmpegError:
            self._report_loss(self.end_s)
            return []
        if any(text.startswith(_JPEG_ERRORS) for _, _, text in log):
            self.damage = self.damage or "the picture is cut short or damaged"
        return frames

    def _timed(self, frame: av.VideoFrame) -> TimedFrame:
        # AVI stores the order of decoding alone.
        time_s = self._clock.advance(frame.dts if self._source.format == "avi" else frame.pts)
        shown_s = frame.duration * self._source.tick_s
        self.end_s = round(time_s + (shown_s if shown_s > 0.002 else self._clock.step_s), 6)
        self.count += 1
        return TimedFrame(self.count - 1, time_s, frame)

    def _report_loss(self, time_s: float) -> None:
        self.damage = self.damage or f"some frames cannot be decoded, from {clock(time_s)}"
