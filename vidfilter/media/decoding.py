"""Decoding packets into frames with times, past errors."""

import math
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

import av

from vidfilter.errors import UnreadableError
from vidfilter.media.clock import Clock
from vidfilter.media.decoder_threads import until_drained
from vidfilter.media.integrity.lost_frames import FrameAccounting
from vidfilter.media.pictures.picture import TOO_LARGE
from vidfilter.media.pictures.transparency import on_background
from vidfilter.media.skipping import Skipper, can_skip
from vidfilter.media.video import Video
from vidfilter.text import clock

# From these sizes, scaling a keyframe down hides the block edges that the loop filter smooths.
_UNFILTERED_PIXELS = {"h264": 1280 * 720, "hevc": 1440 * 1080}
# A video's frames may have so many pixels together, and more for each byte that it has.
_FREE_PIXELS, _PIXELS_PER_BYTE = 10**10, 200_000


def skip_loop_filter(video: Video) -> None:
    """Decode large H.264 and HEVC faster, and less exactly. Call it before the first packet."""
    decoder = video.decoder
    if decoder.width * decoder.height >= _UNFILTERED_PIXELS.get(decoder.name, math.inf):
        decoder.options["skip_loop_filter"] = "all"


class TimedFrame(NamedTuple):
    number: int
    time_s: float
    frame: av.VideoFrame


class Decoder:
    """`damage` holds the first sign that a frame was lost or corrupt.

    With `skip`, some frames are counted and not decoded. Once one is, `damage` is not exact.
    """

    def __init__(self, video: Video, start_s: float = 0.0, *, skip: bool = False) -> None:
        self.count = 0
        self.has_skipped = False
        self.end_s = start_s
        self.damage: str | None = None
        self._video = video
        self._clock = Clock(video, start_s)
        self._skipper = Skipper(video, self._clock.step_s) if skip and can_skip(video) else None

    def frames(self, packets: Iterable[av.Packet]) -> Iterator[TimedFrame]:
        accounting, track = FrameAccounting(self._video), self._video.source.track
        with_alpha = bool(track and track.with_alpha)
        pixels_left = _FREE_PIXELS + _PIXELS_PER_BYTE * self._video.size

        def numbered() -> Iterator[av.Packet]:
            for packet, following in pairwise(chain(packets, [None])):
                assert packet is not None
                # Only decoding the last shows whether the file is cut inside it.
                skipper = None if following is None else self._skipper
                if is_skipped := bool(skipper and skipper.skips(packet)):
                    self.has_skipped = True
                # It is still sent, for any parameter sets that it holds.
                self._video.decoder.skip_frame = "NONREF" if is_skipped else "DEFAULT"
                accounting.number(packet, self.end_s, is_skipped=is_skipped)
                yield packet

        for packet in until_drained(self._video.decoder, numbered()):
            for frame in self._decode(packet):
                accounting.match(frame)
                if frame.is_corrupt:
                    self._report_loss(self.end_s)
                timed = self._timed(frame)
                yield timed._replace(frame=_composited(frame)) if with_alpha else timed
                if (pixels_left := pixels_left - frame.width * frame.height) < 0:
                    self.damage = (
                        f"its frames are over the limit of {_FREE_PIXELS // 10**9} billion pixels"
                        f" plus {_PIXELS_PER_BYTE:,} for each of its bytes"
                    )
                    return
        self._count_skipped(None)
        accounting.finish()
        if accounting.first_loss_s is not None:
            self._report_loss(accounting.first_loss_s)
        if not self.count:
            self._video.file.raise_read_error()
            raise UnreadableError(f"no picture can be decoded: it is damaged, or {TOO_LARGE}")

    def _decode(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        try:
            return self._video.decoder.decode(packet)
        except av.FFmpegError:
            self._report_loss(self.end_s)
            return []

    def _timed(self, frame: av.VideoFrame) -> TimedFrame:
        self._count_skipped(frame.pts)
        # AVI stores the order of decoding alone.
        time_s = self._count(
            frame.dts if self._video.format == "avi" else frame.pts, frame.duration
        )
        return TimedFrame(self.count - 1, time_s, frame)

    def _count_skipped(self, until: int | None) -> None:
        for stamp, duration in self._skipper.shown_before(until) if self._skipper else ():
            self._count(stamp, duration)

    def _count(self, stamp: int | None, duration: int) -> float:
        time_s, shown_s = self._clock.advance(stamp), duration * self._video.tick_s
        self.end_s = round(time_s + (shown_s if shown_s > 0.002 else self._clock.step_s), 6)
        self.count += 1
        return time_s

    def _report_loss(self, time_s: float) -> None:
        self.damage = self.damage or f"some frames cannot be decoded, from {clock(time_s)}"


def _composited(frame: av.VideoFrame) -> av.VideoFrame:
    return av.VideoFrame.from_ndarray(on_background(frame.to_ndarray(format="rgba")), "rgb24")
