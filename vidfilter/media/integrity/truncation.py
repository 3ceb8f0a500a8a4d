"""Whether a file is shorter than it declares, in formats whose demuxer reports no error."""

import struct
import sys
from collections.abc import Callable
from dataclasses import dataclass

import av

from vidfilter.media.clock import Clock
from vidfilter.media.embedded.lengths import ASF_FILE_PROPERTIES, end_of
from vidfilter.media.integrity.mp4_boxes import is_fragmented, lacks_fragments
from vidfilter.media.source import Source

_AVI_UNKNOWN_LENGTH = 1 << 30
_SWF_UNKNOWN_SIZE = 100 << 20  # what FFmpeg writes to a pipe
_TAIL_BYTES = 1 << 16


@dataclass
class PacketStats:
    """Counts and positions of the packets read so far."""

    indexed_packets: int
    packets: int = 0
    video_packets: int = 0
    cover_bytes: int = 0
    end_byte: int = 0
    last_video_start: int = 0
    last_video_dts: int = 0
    end_s: float = 0.0  # of any stream: sound may outlast the picture


def is_truncated(source: Source, stats: PacketStats) -> bool:
    """Call it after the last packet. Declared durations are trusted only where named here."""
    check = _CHECKS.get(source.format)
    return bool(check and check(source, stats))


def states_length(source: Source) -> bool:
    """Whether it says how much it holds, so that no part of it could pass for the whole."""
    kind, peek = source.format, source.file.peek
    if kind == "mov":
        return not is_fragmented(peek, source.size)
    return kind in ("asf", "avi", "matroska") and bool(end_of(kind, peek, 0, source.size))


def _mov(source: Source, stats: PacketStats) -> bool:
    lists = [stream.index_entries for stream in source.container.streams]
    ends = [entries[-1].pos + entries[-1].size for entries in lists if len(entries)]
    missing = stats.video_packets < len(source.stream.index_entries)
    if missing or max(ends, default=0) > source.size:
        return True
    return lacks_fragments(source.file.peek, source.size, stats.end_s)


def _matroska(source: Source, stats: PacketStats) -> bool:
    """FFmpeg says nothing of a cut between two clusters."""
    return (end_of("matroska", source.file.peek, 0, sys.maxsize) or 0) > source.size


def _avi(source: Source, stats: PacketStats) -> bool:
    stream = source.stream
    # FFmpeg scales the duration down when the file is smaller than its header says.
    shrunk = (stream.duration or 0) < stream.frames < _AVI_UNKNOWN_LENGTH
    early = stats.last_video_dts + 2 < stream.frames
    return stats.video_packets < stats.indexed_packets or (shrunk and early)


def asf_sizes(source: Source) -> tuple[int, int]:
    """The bytes that an ASF header declares for the file and for a packet; 0 if it does not."""
    start = source.head.find(ASF_FILE_PROPERTIES)
    if start < 0 or len(source.head) < start + 100:
        return 0, 0
    size, flags, packet_size = struct.unpack_from("<Q40xI4xI", source.head, start + 40)
    return 0 if flags & 1 else size, packet_size  # a broadcast declares no size


def _asf(source: Source, stats: PacketStats) -> bool:
    """FFmpeg skips zeros, so the last packet of the data, which follows the header, is checked."""
    size, packet_size = asf_sizes(source)
    if not size or source.size < size:
        return bool(size)
    start = int.from_bytes(source.head[16:24], "little")
    length = int.from_bytes(source.file.peek(min(start, size) + 16, 8), "little")
    last_packet = min(start + length, size) - packet_size
    return length > packet_size > 0 and not any(source.file.peek(last_packet, 16))


def _swf(source: Source, stats: PacketStats) -> bool:
    size = int.from_bytes(source.head[4:8], "little")  # before compression, if there is any
    return source.head.startswith(b"FWS") and source.size < size != _SWF_UNKNOWN_SIZE


def _by_duration(source: Source, stats: PacketStats) -> bool:
    declared_s = (source.container.duration or 0) / av.time_base
    return stats.end_s < declared_s - 0.5 - Clock(source).step_s


def _mxf(source: Source, stats: PacketStats) -> bool:
    return stats.video_packets < (source.stream.duration or 0)


def _tail(source: Source) -> bytes:
    return source.file.peek(max(source.size - _TAIL_BYTES, 0), _TAIL_BYTES)


def _mpegts(source: Source, stats: PacketStats) -> bool:
    """It declares no length, but a cut seldom falls between two of its fixed-size packets."""
    tail = _tail(source).rjust(204)
    return b"G"[0] not in (tail[-188], tail[-204])


def _ogg(source: Source, stats: PacketStats) -> bool:
    _, _, last_page = _tail(source).rpartition(b"OggS\0")
    return not (last_page and last_page[0] & 4)  # the end-of-stream flag


_CHECKS: dict[str, Callable[[Source, PacketStats], bool]] = {
    "asf": _asf,
    "avi": _avi,
    "flv": _by_duration,
    "matroska": _matroska,
    "mov": _mov,
    "mpegts": _mpegts,
    "mxf": _mxf,
    "ogg": _ogg,
    "rm": _by_duration,
    "swf": _swf,
}
