"""The codec's own key frames, for a fast scan."""

from collections.abc import Iterator
from typing import NamedTuple

import av

from vidfilter.media.clock import MAX_FRAME_RATE
from vidfilter.media.conversion import FrameConverter
from vidfilter.media.demuxing import Demuxer
from vidfilter.media.integrity.slice_headers import HeaderChecker
from vidfilter.media.keyframes import (
    FRAMES_PER_S,
    DecodedKeyframe,
    FullReadRequired,
    KeyframeReader,
)
from vidfilter.media.middle_frame import TOLERANCE_S
from vidfilter.media.video import Video

_SPACING_S = 5.0
_MAX_GAP_S = 12.0  # x264's and x265's defaults leave up to 10.4 s
_MIN_KEY_FRAMES = 3


class _KeyPacket(NamedTuple):
    time_s: float
    number: int
    packet: av.Packet

    def seconds_after(self, earlier: "_KeyPacket") -> float:
        return max(self.time_s - earlier.time_s, (self.number - earlier.number) / FRAMES_PER_S)


class FastReader(KeyframeReader):
    """Decodes only key frames. Raises FullReadRequired at damage, or at unusable timestamps."""

    def _read(self, video: Video) -> Iterator[DecodedKeyframe]:
        if video.source.track and video.source.track.with_alpha:
            raise FullReadRequired
        converter = FrameConverter(video)
        shown: DecodedKeyframe | None = None
        for time_s, _, packet in self._thinned(video):
            if shown:
                yield shown._replace(end_s=time_s)
            image = converter.for_keyframe(_decode_alone(video, packet))
            if self._observer:
                self._observer.add_picture(time_s, image)
            shown = DecodedKeyframe(
                self.frames, time_s if shown else 0.0, time_s, None, time_s, image
            )
            self.frames += 1
        if shown is None or self.frames < _MIN_KEY_FRAMES:
            raise FullReadRequired
        yield shown._replace(end_s=self.duration_s)

    def _thinned(self, video: Video) -> Iterator[_KeyPacket]:
        declared_s = (video.container.duration or 0) / av.time_base
        spacing_s = min(max(declared_s / 6, 1.0), _SPACING_S) if declared_s else _SPACING_S
        long_s = 0.8 * spacing_s  # a key frame that stands for this long is never thinned out
        taken: _KeyPacket | None = None
        skipped: _KeyPacket | None = None
        for key in self._key_packets(video):
            if skipped and key.seconds_after(skipped) >= long_s:
                taken = skipped
                yield skipped
            skipped = key
            if taken is None or key.seconds_after(taken) >= spacing_s - TOLERANCE_S:
                taken, skipped = key, None
                yield key
        if skipped and self.duration_s - skipped.time_s >= long_s:
            yield skipped

    def _key_packets(self, video: Video) -> Iterator[_KeyPacket]:
        demuxer = Demuxer(video)
        tick_s = video.tick_s
        origin: int | None = None
        key_s, key_number = -1.0, 0
        headers = HeaderChecker(video)
        for number, packet in enumerate(demuxer):
            if demuxer.damage or not headers.is_valid(packet):
                raise FullReadRequired
            stamp = packet.dts if video.format == "avi" else packet.pts
            if packet.is_discard or stamp is None:
                continue
            if origin is None:
                # An edit list may begin between key frames; the stream's start is then its own.
                trimmed = video.format == "mov" and not packet.is_keyframe
                if not (trimmed or packet.is_keyframe):
                    raise FullReadRequired
                origin = video.stream.start_time if trimmed else stamp
            if origin is None:
                raise FullReadRequired
            time_s = round((stamp - origin) * tick_s, 6)
            end_s = round(time_s + max((packet.duration or 0) * tick_s, 1e-3), 6)
            self.duration_s = max(self.duration_s, end_s)
            frames = number - key_number
            if max(time_s - max(key_s, 0), frames / FRAMES_PER_S) > _MAX_GAP_S:
                raise FullReadRequired
            if packet.is_keyframe:
                if time_s <= key_s + frames / MAX_FRAME_RATE:  # the clock restarts, or is stuck
                    raise FullReadRequired
                key_s, key_number = time_s, number
                yield _KeyPacket(time_s, number, packet)
        if demuxer.damage:
            raise FullReadRequired
        self.holds_items = demuxer.holds_items


def _decode_alone(video: Video, packet: av.Packet) -> av.VideoFrame:
    codec = video.decoder
    try:
        frames = [*codec.decode(packet), *codec.decode(None)]
    except av.FFmpegError:
        raise FullReadRequired from None
    codec.flush_buffers()
    if not frames or frames[0].is_corrupt:
        raise FullReadRequired
    return frames[0]
