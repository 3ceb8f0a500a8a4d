"""Damage that shows while demuxing: logged errors, corrupt packets, holes and a wrong length."""

from contextlib import suppress

import av
from av.stream import Disposition

from vidfilter.errors import UnreadableError
from vidfilter.media.clock import Clock
from vidfilter.media.containers.item import WRONG_CHECKSUM, has_any
from vidfilter.media.containers.video import Contents, PacketPlaces
from vidfilter.media.ffmpeg_log import Log
from vidfilter.media.integrity.matroska_clusters import has_wrong_checksum
from vidfilter.media.integrity.trailing_data import describe_unread_data
from vidfilter.media.integrity.truncation import PacketStats, asf_sizes, is_truncated
from vidfilter.media.video import Video

_MAX_GAP_BYTES = 1 << 22  # how much of a gap is searched for a hole
_HOLES_UNREPORTED = ("asf", "ivf", "mpegts", "nut", "rm")
_MIN_HOLE_BYTES = 256


def logs_damage(video: Video) -> bool:
    """Whether this kind of file may lose data with no sign but a line in FFmpeg's log."""
    return video.format not in ("mov", "mpeg", "mpegts")


class ContainerCheck:
    """Give it the packets of every stream. `damage` holds the first sign of damage."""

    def __init__(self, video: Video) -> None:
        self.damage: str | None = None
        self.stats = PacketStats(len(video.stream.index_entries))
        self.holds_items = False
        self._video, self._places = video, PacketPlaces()
        self._ticks_s = [float(stream.time_base or 0) for stream in video.container.streams]
        self._step_s = Clock(video).step_s
        self._bytes_since_video = 0
        if video.format in ("flv", "matroska", "ogg"):  # opening reads ahead, at times to the end
            self.add_log(video.opening_log)

    def report(self, damage: str | None) -> None:
        self.damage = self.damage or damage

    def add_log(self, log: Log) -> None:
        for _, origin, text in log:
            if origin == self._video.container.format.name:
                self.report(f"its container is damaged or cut short ({text.strip()})")

    def add_packet(self, packet: av.Packet) -> None:
        stream, start, stats = packet.stream, packet.pos, self.stats
        stats.packets += 1
        self._places.add(packet)
        if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
            end_s = (stamp + (packet.duration or 0)) * self._ticks_s[packet.stream_index]
            stats.end_s = max(stats.end_s, end_s)
        if start is not None:
            stats.end_byte = max(stats.end_byte, start + packet.size)
        if stream is self._video.stream:
            if packet.is_corrupt or self._follows_hole(packet):
                self.report("some of its data is missing or damaged")
            stats.video_packets += 1
            stats.last_video_dts = packet.dts or stats.last_video_dts
            if start is not None:
                stats.last_video_start, self._bytes_since_video = start, 0
        elif stream.type == "video" and stream.disposition & Disposition.attached_pic:
            stats.cover_bytes += packet.size
        self._bytes_since_video += packet.size

    def finish(self) -> None:
        video = self._video
        if is_truncated(video, self.stats):
            self.damage = "the file is cut short, or has a hole"
        if not video.source.track:  # the file's own reading lists all that it holds
            first_packet = int(self._places.bounds.min(initial=video.size))
            if video.format == "matroska" and has_wrong_checksum(video.source, first_packet):
                self.report(WRONG_CHECKSUM)
            contents = Contents(video, video.stream, self._places)
            self.holds_items = has_any(contents.items())
            with suppress(UnreadableError):  # unpacking will say why
                self.report(describe_unread_data(video, self.stats, contents.finds))

    def _follows_hole(self, packet: av.Packet) -> bool:
        """A gap in both time and bytes: demuxers skip zeros, and MPEG-TS may miscount."""
        video, stats = self._video, self.stats
        if video.format not in _HOLES_UNREPORTED or not stats.video_packets:
            return False
        if not (packet.dts and packet.pos):
            return False
        if (packet.dts - stats.last_video_dts) * video.tick_s <= 3 * self._step_s:
            return False
        gap = packet.pos - stats.last_video_start
        if video.format == "asf":
            return gap > 2 * (self._bytes_since_video + asf_sizes(video)[1])
        between = video.peek(stats.last_video_start, min(max(gap, 0), _MAX_GAP_BYTES))
        if video.format != "mpegts":  # more zeros than the packets there could hold
            return bytes(min(self._bytes_since_video, _MAX_GAP_BYTES) + _MIN_HOLE_BYTES) in between
        return any(len(run) > 204 for run in between.split(b"G"))  # every packet starts with a G
