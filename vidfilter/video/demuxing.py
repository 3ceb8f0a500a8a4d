"""A source's video packets, and the signs that some are missing."""

import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

import av
import av.logging
from av.stream import Disposition

from vidfilter.text import clock
from vidfilter.video.source import Source

_RETRIES = 200
_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_AVI_UNKNOWN_LENGTH = 1 << 30
_INDEX_BYTES_PER_PACKET = 48
_LOG_LOCK = threading.Lock()


class Demuxer:
    """Iterate it once; `damage` then holds the first sign that the file was not read whole."""

    def __init__(
        self, source: Source, on_progress: Callable[[float], None], *, listen: bool = True
    ) -> None:
        """`listen` to FFmpeg's log only while no decoder runs threads, which would deadlock."""
        self._listen = listen and reports_in_log(source)
        self.damage: str | None = None
        self._source, self._on_progress = source, on_progress
        self._indexed = len(source.stream.index_entries)
        self._video_packets = self._all_packets = 0
        self._last_dts = 0
        self._end_s = 0.0
        self._end_byte = self._video_end_byte = 0
        self._other_video_starts: dict[int, int] = {}

    def __iter__(self) -> Iterator[av.Packet]:
        source = self._source
        for packet in self._past_errors():
            self._count(packet)
            self._on_progress(self._end_byte / source.size)
            if packet.stream_index == source.stream.index:
                if packet.is_corrupt:
                    self._note("some of its data is missing or damaged")
                yield packet
        source.file.check()
        self._note(self._shortfall() or self._unread_part())

    def _past_errors(self) -> Iterator[av.Packet]:
        container, file = self._source.container, self._source.file
        packets, stalls, position = container.demux(), 0, -1
        while stalls < _RETRIES:
            try:
                with _errors_logged() if self._listen else nullcontext([]) as log:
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
        stream, start = packet.stream, packet.pos
        self._all_packets += 1
        if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
            base = packet.time_base
            end_s = (stamp + (packet.duration or 0)) * base.numerator / base.denominator
            self._end_s = max(self._end_s, end_s)
        if start is not None:
            self._end_byte = max(self._end_byte, start + packet.size)
        if stream is self._source.stream:
            self._video_packets += 1
            self._last_dts = packet.dts or self._last_dts
            self._video_end_byte = self._end_byte
        elif stream.type == "video" and not stream.disposition & Disposition.attached_pic:
            self._other_video_starts.setdefault(stream.index, start or 0)

    def _shortfall(self) -> str | None:
        """Compare with what the file declares, in the formats where that can be trusted.

        Matroska's demuxer reports this itself, and MPEG streams declare nothing.
        """
        source, stream = self._source, self._source.stream
        listed = len(stream.index_entries) if source.format == "mov" else self._indexed
        if source.format in ("mov", "avi") and self._video_packets < listed:
            return f"cut short or damaged: {self._video_packets} of its {listed} frames are there"
        # FFmpeg scales an AVI's duration down when the file is smaller than its header says.
        if source.format == "avi" and (stream.duration or 0) < stream.frames < _AVI_UNKNOWN_LENGTH:
            if self._last_dts + 2 < stream.frames:
                return f"cut short: {self._last_dts + 1} of its {stream.frames} frames are there"
        elif source.format == "asf" and source.size < _declared_asf_size(source.head):
            return "cut short: the file is smaller than its header says"
        elif source.format in ("flv", "mxf", "rm"):
            declared_s = (source.container.duration or 0) / av.time_base
            if self._end_s < declared_s - 0.5:
                return f"cut short: it ends at {clock(self._end_s)} of {clock(declared_s)}"
        return None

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
        unread = source.size - self._end_byte - _INDEX_BYTES_PER_PACKET * self._all_packets
        if unread > max(source.size / 10, 1 << 15):
            return f"the last {unread / source.size:.0%} of the file is not part of its video"
        return None

    def _note(self, damage: str | None) -> None:
        self.damage = self.damage or damage


def reports_in_log(source: Source) -> bool:
    """Whether this kind of file may lose data with no sign but a line in FFmpeg's log."""
    return source.format not in ("mov", "mpeg", "mpegts")


def _declared_asf_size(head: bytes) -> int:
    start = head.find(_ASF_FILE_PROPERTIES)
    if start < 0 or len(head) < start + 92:
        return 0
    size, flags = struct.unpack_from("<Q40xI", head, start + 40)
    return 0 if flags & 1 else int(size)  # a broadcast declares no size


@contextmanager
def _errors_logged() -> Iterator[list[tuple[int, str, str]]]:
    with _LOG_LOCK, av.logging.Capture() as log:
        level, skipping = av.logging.get_level(), av.logging.get_skip_repeated()
        av.logging.set_level(av.logging.ERROR)
        av.logging.set_skip_repeated(False)
        try:
            yield log
        finally:
            av.logging.set_level(level)
            av.logging.set_skip_repeated(skipping)
