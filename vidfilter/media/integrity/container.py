"""Damage that shows while demuxing: logged errors, corrupt packets, holes and a wrong length."""

from collections.abc import Callable

import av
from av.stream import Disposition

from vidfilter.errors import UnreadableError
from vidfilter.media.clock import Clock
from vidfilter.media.embedded.contents import Contents, PacketPlaces
from vidfilter.media.ffmpeg_log import Log
from vidfilter.media.integrity.trailing_data import describe_unread_data
from vidfilter.media.integrity.truncation import PacketStats, asf_sizes, is_truncated
from vidfilter.media.source import Source

_MAX_GAP_BYTES = 1 << 22  # how much of a gap is searched for a hole
_HOLES_UNREPORTED = ("asf", "ivf", "mpegts", "nut", "rm")
_MIN_HOLE_BYTES = 256


def logs_damage(source: Source) -> bool:
    """Whether this kind of file may lose data with no sign but a line in FFmpeg's log."""
    return source.format not in ("mov", "mpeg", "mpegts")


class ContainerCheck:
    """Give it the packets of every stream. `damage` holds the first sign of damage."""

    def __init__(self, source: Source) -> None:
        self.damage: str | None = None
        self.stats = PacketStats(len(source.stream.index_entries))
        self.holds_parts = False
        self._source, self._places = source, PacketPlaces()
        self._ticks_s = [float(stream.time_base or 0) for stream in source.container.streams]
        self._step_s = Clock(source).step_s
        self._bytes_since_video = 0
        if source.format in ("flv", "matroska", "ogg"):  # opening reads ahead, at times to the end
            self.add_log(source.opening_log)

    def report(self, damage: str | None) -> None:
        self.damage = self.damage or damage

    def add_log(self, log: Log) -> None:
        for _, origin, text in log:
            if origin == self._source.container.format.name:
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
        if stream is self._source.stream:
            if packet.is_corrupt or self._follows_hole(packet):
                self.report("some of its data is missing or damaged")
            stats.video_packets += 1
            stats.last_video_dts = packet.dts or stats.last_video_dts
            if start is not None:
                stats.last_video_start, self._bytes_since_video = start, 0
        elif stream.type == "video" and stream.disposition & Disposition.attached_pic:
            stats.cover_bytes += packet.size
        self._bytes_since_video += packet.size

    def finish(self, on_progress: Callable[[], None]) -> None:
        if is_truncated(self._source, self.stats):
            self.damage = "the file is cut short, or has a hole"
        contents = Contents(self._source, self._source.stream, self._places, on_progress)
        try:
            self.holds_parts = bool(contents.spans or contents.attachments or contents.tracks)
        except UnreadableError:
            self.holds_parts = True  # unpacking will say why
        else:
            self.report(describe_unread_data(self._source, self.stats, contents.spans))

    def _follows_hole(self, packet: av.Packet) -> bool:
        """A gap in both time and bytes: demuxers skip zeros, and MPEG-TS may miscount."""
        source, stats = self._source, self.stats
        if source.format not in _HOLES_UNREPORTED or not stats.video_packets:
            return False
        if not (packet.dts and packet.pos):
            return False
        if (packet.dts - stats.last_video_dts) * source.tick_s <= 3 * self._step_s:
            return False
        gap = packet.pos - stats.last_video_start
        if source.format == "asf":
            return gap > 2 * (self._bytes_since_video + asf_sizes(source)[1])
        between = source.file.peek(stats.last_video_start, min(max(gap, 0), _MAX_GAP_BYTES))
        if source.format != "mpegts":  # more zeros than the packets there could hold
            return bytes(min(self._bytes_since_video, _MAX_GAP_BYTES) + _MIN_HOLE_BYTES) in between
        return any(len(run) > 204 for run in between.split(b"G"))  # every packet starts with a G
