"""A source's video packets, and the signs that some are missing."""

from collections.abc import Callable, Iterator

import av
from av.stream import Disposition

from vidfilter.media.clock import Clock
from vidfilter.media.ffmpeg_log import Log, errors_logged
from vidfilter.media.integrity.trailing_data import unread_part
from vidfilter.media.integrity.truncation import Tally, asf_sizes, falls_short
from vidfilter.media.source import Source
from vidfilter.media.stills import refuse_unsupported

_RETRIES = 200
_LONGEST_LOOK = 1 << 22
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
        self._bytes_since_video = 0

    def __iter__(self) -> Iterator[av.Packet]:
        source = self._source
        refuse_unsupported(source)
        if source.format in ("flv", "matroska", "ogg"):  # opening reads ahead, at times to the end
            self._heed(source.opening_log)
        for packet in self._past_errors():
            self._count(packet)
            self._on_progress(self._tally.end_byte / source.size)
            if packet.stream is source.stream:
                yield packet
        if falls_short(source, self._tally):
            self.damage = "the file is cut short, or has a hole"
        self._note(unread_part(source, self._tally, lambda: self._on_progress(1.0)))
        source.file.check()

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
            self._heed(log)
            if packet is None:
                return
            if packet.size:
                yield packet

    def _heed(self, log: Log) -> None:
        for _, origin, text in log:
            if origin == self._source.container.format.name:
                self._note(f"its container is damaged or cut short ({text.strip()})")

    def _count(self, packet: av.Packet) -> None:
        stream, start, tally = packet.stream, packet.pos, self._tally
        tally.packets += 1
        if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
            end_s = (stamp + (packet.duration or 0)) * self._ticks_s[packet.stream_index]
            tally.end_s = max(tally.end_s, end_s)
        if start is not None:
            tally.end_byte = max(tally.end_byte, start + packet.size)
        if stream is self._source.stream:
            if packet.is_corrupt or self._follows_hole(packet):
                self._note(_LOST)
            tally.video_packets += 1
            tally.last_video_dts = packet.dts or tally.last_video_dts
            if start is not None:
                tally.last_video_start, self._bytes_since_video = start, 0
        elif stream.type == "video" and stream.disposition & Disposition.attached_pic:
            tally.cover_bytes += packet.size
        elif stream.type == "video":
            tally.other_video_starts.setdefault(stream.index, start or 0)
        self._bytes_since_video += packet.size

    def _follows_hole(self, packet: av.Packet) -> bool:
        """A leap in both time and bytes: ASF skips zeros, and MPEG-TS's counter can miss a hole."""
        source, tally = self._source, self._tally
        if source.format not in ("asf", "mpegts") or not tally.video_packets:
            return False
        if not (packet.dts and packet.pos):
            return False
        if (packet.dts - tally.last_video_dts) * source.tick_s <= 3 * self._step_s:
            return False
        leap = packet.pos - tally.last_video_start
        if source.format == "asf":
            return leap > 2 * (self._bytes_since_video + asf_sizes(source)[1])
        between = source.file.peek(tally.last_video_start, min(max(leap, 0), _LONGEST_LOOK))
        return any(len(run) > 204 for run in between.split(b"G"))  # every packet starts with a G

    def _note(self, damage: str | None) -> None:
        self.damage = self.damage or damage
