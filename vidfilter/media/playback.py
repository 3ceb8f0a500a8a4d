"""Decoding for playback, from any start time."""

from collections.abc import Generator, Iterator
from itertools import chain

import av
import numpy as np

from vidfilter.errors import UnreadableError
from vidfilter.media.clock import MAX_FRAME_RATE, Clock
from vidfilter.media.conversion import FrameConverter
from vidfilter.media.decoding import Decoder, TimedFrame
from vidfilter.media.demuxing import Demuxer
from vidfilter.media.formats import PICTURE, format_of
from vidfilter.media.middle_frame import TOLERANCE_S
from vidfilter.media.pictures.reader import shown_from
from vidfilter.media.source import Source
from vidfilter.media.video import Video, open_video

_INDEXED_FORMATS = ("asf", "avi", "flv", "matroska", "mov")
_MAX_GOP = 3000  # packets


def frames_from(
    source: Source, start_s: float, *, long_side: int
) -> Generator[tuple[float, np.ndarray], None, None]:
    """(Time, upright RGB) from the frame on show at `start_s`. Raises UnreadableError."""
    if format_of(source).reader == PICTURE:
        yield from shown_from(source, start_s, long_side=long_side)
        return
    try:
        for method in (_by_seeking, _by_reading):
            with open_video(source) as video:
                frames = method(video, start_s)
                if frames is None:
                    continue
                converter = FrameConverter(video)
                for _, time_s, frame in _starting_at(frames, start_s):
                    yield time_s, converter.for_display(frame, long_side)
                return
    except av.FFmpegError as error:
        raise UnreadableError(f"it cannot be decoded: {error.strerror}") from error


def _starting_at(frames: Iterator[TimedFrame], start_s: float) -> Iterator[TimedFrame]:
    shown: list[TimedFrame] = []
    for timed in frames:
        if timed.time_s > start_s + TOLERANCE_S:
            shown.append(timed)
            break
        shown = [timed]
    while shown:
        yield shown.pop(0)
    yield from frames


def _by_seeking(video: Video, start_s: float) -> Iterator[TimedFrame] | None:
    stream = video.stream
    if video.format not in _INDEXED_FORMATS or not stream.time_base or start_s < 1:
        return None
    # Times are not those of the index if the clock was stuck.
    declared_s = (video.container.duration or 0) / av.time_base
    if start_s > declared_s or stream.frames > declared_s * MAX_FRAME_RATE:
        return None
    origin = stream.start_time or 0
    try:
        video.container.seek(origin + int(start_s / stream.time_base), stream=stream)
    except av.FFmpegError:
        return None
    packets = iter(Demuxer(video, read_log=False))
    first = next(packets, None)
    stamp = first and (first.dts if video.format == "avi" else first.pts)
    if first is None or not isinstance(stamp, int) or not first.is_keyframe:
        return None
    landed_s = float((stamp - origin) * stream.time_base)
    if not 0 <= landed_s <= start_s + TOLERANCE_S:
        return None
    return Decoder(video, landed_s).frames(chain([first], packets))


def _by_reading(video: Video, start_s: float) -> Iterator[TimedFrame]:
    """Skip packets undecoded: MPEG streams overshoot a seek, and their clocks may restart."""
    packets = iter(Demuxer(video, read_log=False))
    clock, group_s = Clock(video), 0.0
    group: list[av.Packet] = []
    first_delay: int | None = None
    first_pts = video.stream.start_time
    for packet in packets:
        # Packets come in the order of decoding; each is shown this much later.
        delay = 0 if packet.pts is None or packet.dts is None else packet.pts - packet.dts
        first_delay = delay if first_delay is None else first_delay
        # Matroska's first packets have no dts, and those that follow count from the first pts.
        stamp = first_pts if packet.dts is None and video.format == "matroska" else packet.dts
        time_s = clock.advance(stamp) + (delay - first_delay) * video.tick_s
        placed = packet.pts is not None or not first_delay
        if packet.is_keyframe and placed and 1 <= time_s <= start_s + TOLERANCE_S:
            group, group_s = [], time_s
        group.append(packet)
        if clock.now_s > start_s or len(group) > _MAX_GOP:
            break
    return Decoder(video, group_s).frames(chain(group, packets))
