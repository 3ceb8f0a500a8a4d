"""A source's video packets, and the signs that some are missing."""

from collections.abc import Callable, Iterator

import av
from av.stream import Disposition

from vidfilter.video.clock import Clock
from vidfilter.video.endings import Tally, asf_sizes, falls_short
from vidfilter.video.ffmpeg_log import errors_logged
from vidfilter.video.source import Source

_RETRIES = 200
_INDEX_BYTES_PER_PACKET = 48
_LOST = "some of its data is missing or damaged"


def reports_in_log(source: Source) -> bool:
    """Whether this kind of file may lose data with no sign but a line in FFmpeg's log."""
    return source.format not in ("mov", "mpeg", "mpegts")


class Demuxer:
    """Iterate it once; `damage` then holds the first sign that the file was not read whole."""

    def __init__(
        self, source: Source, on_progress: Callable[[float], None], *, listen: bool = True
    ) -> None:
        self.damage: str | None = None
        self._source, self._on_progress = source, on_progress
        self._listen = listen and reports_in_log(source)
        self._tally = Tally(len(source.stream.index_entries))
        self._ticks_s = [float(stream.time_base or 0) for stream in source.container.streams]
        self._step_s = Clock(source).step_s
        paddings = {"mpegts": 8192, "asf": 2 * asf_sizes(source)[1]}
        self._padding_bytes = paddings.get(source.format)
        self._packets = self._bytes_since_video = 0
        self._end_byte = self._video_start_byte = self._video_end_byte = 0
        self._other_video_starts: dict[int, int] = {}

    def __iter__(self) -> Iterator[av.Packet]:
        source = self._source
        for packet in self._past_errors():
            self._count(packet)
            self._on_progress(self._end_byte / source.size)
            if packet.stream is source.stream:
                yield packet
        if falls_short(source, self._tally):
            self.damage = "the file is cut short, or has a hole"
        source.file.check()
        self._note(self._unread_part())

    def _past_errors(self) -> Iterator[av.Packet]:
        container, file = self._source.container, self._source.file
        packets, stalls, position = container.demux(), 0, -1
        while stalls < _RETRIES:
            try:
                with errors_logged(self._listen) as log:
                    packet = next(packets, None)
            except av.FFmpegError as error:
                self._note(f"its container is damaged ({error.strerror})")
                stalls = stalls + 1 if file.tell() <= position else 0
                packets, position = container.demux(), max(position, file.tell())
                continue
            except IndexError:  # PyAV trips at the end over a stream that began midway
                return
            for _, origin, text in log:
                if origin == container.format.name:
                    self._note(f"its container is damaged or cut short ({text.strip()})")
            if packet is None:
                return
            if packet.size:
                yield packet

    def _count(self, packet: av.Packet) -> None:
        stream, start, tally = packet.stream, packet.pos, self._tally
        self._packets += 1
        if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
            end_s = (stamp + (packet.duration or 0)) * self._ticks_s[packet.stream_index]
            tally.end_s = max(tally.end_s, end_s)
        if start is not None:
            self._end_byte = max(self._end_byte, start + packet.size)
        if stream is self._source.stream:
            if packet.is_corrupt or self._follows_hole(packet):
                self._note(_LOST)
            tally.video_packets += 1
            tally.last_video_dts = packet.dts or tally.last_video_dts
            self._video_end_byte = self._end_byte
            if start is not None:
                self._video_start_byte, self._bytes_since_video = start, 0
        elif stream.type == "video" and not stream.disposition & Disposition.attached_pic:
            self._other_video_starts.setdefault(stream.index, start or 0)
        self._bytes_since_video += packet.size

    def _follows_hole(self, packet: av.Packet) -> bool:
        """A leap in both time and bytes: ASF skips zeros, and MPEG-TS's counter can miss a hole."""
        if not (self._padding_bytes and self._tally.video_packets and packet.dts and packet.pos):
            return False
        gap_s = (packet.dts - self._tally.last_video_dts) * self._ticks_s[packet.stream_index]
        unexplained = packet.pos - self._video_start_byte - 2 * self._bytes_since_video
        return unexplained > self._padding_bytes and gap_s > 3 * self._step_s

    def _unread_part(self) -> str | None:
        source, streams = self._source, self._source.container.streams
        if source.is_heif and len(streams.video) > 1:
            return "it holds several pictures or tiles, and one was read"
        if source.is_still:
            return None
        if any(start >= self._video_end_byte for start in self._other_video_starts.values()):
            return "a second video follows the first, and was not read"
        covers = any(s.disposition & Disposition.attached_pic for s in streams.video)
        if not self._end_byte or covers or streams.attachments:
            return None
        unread = source.size - self._end_byte - _INDEX_BYTES_PER_PACKET * self._packets
        if unread > max(source.size / 10, 1 << 15):
            return f"the last {unread / source.size:.0%} of the file is not part of its video"
        return None

    def _note(self, damage: str | None) -> None:
        self.damage = self.damage or damage
