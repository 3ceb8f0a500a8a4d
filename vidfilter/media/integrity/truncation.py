"""Whether a file is shorter than it declares, in formats whose demuxer reports no error."""

import struct
from collections.abc import Callable
from dataclasses import dataclass

import av

from vidfilter.media.carving.extents import ASF_FILE_PROPERTIES
from vidfilter.media.clock import Clock
from vidfilter.media.integrity.mp4_boxes import is_fragmented, lacks_fragments
from vidfilter.media.video import Video, stated_end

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


def is_truncated(video: Video, stats: PacketStats) -> bool:
    """Call it after the last packet. Declared durations are trusted only where named here."""
    check = _CHECKS.get(video.format)
    return bool(check and check(video, stats))


def states_length(video: Video) -> bool:
    """Whether it says how much it holds, so that no part of it could pass for the whole."""
    if video.format == "mov":
        return not is_fragmented(video.peek, video.size)
    return 0 < (stated_end(video.source) or 0) <= video.size


def _mov(video: Video, stats: PacketStats) -> bool:
    lists = [stream.index_entries for stream in video.container.streams]
    ends = [entries[-1].pos + entries[-1].size for entries in lists if len(entries)]
    missing = stats.video_packets < len(video.stream.index_entries)
    if missing or max(ends, default=0) > video.size:
        return True
    return lacks_fragments(video.peek, video.size, stats.end_s)


def _matroska(video: Video, stats: PacketStats) -> bool:
    """FFmpeg says nothing of a cut between two clusters."""
    return (stated_end(video.source) or 0) > video.size


def _avi(video: Video, stats: PacketStats) -> bool:
    stream = video.stream
    # FFmpeg scales the duration down when the file is smaller than its header says.
    shrunk = (stream.duration or 0) < stream.frames < _AVI_UNKNOWN_LENGTH
    early = stats.last_video_dts + 2 < stream.frames
    return stats.video_packets < stats.indexed_packets or (shrunk and early)


def asf_sizes(video: Video) -> tuple[int, int]:
    """The bytes that an ASF header declares for the file and for a packet; 0 if it does not."""
    start = video.head.find(ASF_FILE_PROPERTIES)
    if start < 0 or len(video.head) < start + 100:
        return 0, 0
    size, flags, packet_size = struct.unpack_from("<Q40xI4xI", video.head, start + 40)
    return 0 if flags & 1 else size, packet_size  # a broadcast declares no size


def _asf(video: Video, stats: PacketStats) -> bool:
    """FFmpeg skips zeros, so the last packet of the data, which follows the header, is checked."""
    size, packet_size = asf_sizes(video)
    if not size or video.size < size:
        return bool(size)
    start = int.from_bytes(video.head[16:24], "little")
    length = int.from_bytes(video.peek(min(start, size) + 16, 8), "little")
    last_packet = min(start + length, size) - packet_size
    return length > packet_size > 0 and not any(video.peek(last_packet, 16))


def _swf(video: Video, stats: PacketStats) -> bool:
    size = int.from_bytes(video.head[4:8], "little")  # before compression, if there is any
    return video.head.startswith(b"FWS") and video.size < size != _SWF_UNKNOWN_SIZE


def _by_duration(video: Video, stats: PacketStats) -> bool:
    declared_s = (video.container.duration or 0) / av.time_base
    return stats.end_s < declared_s - 0.5 - Clock(video).step_s


def _mxf(video: Video, stats: PacketStats) -> bool:
    return stats.video_packets < (video.stream.duration or 0)


def _tail(video: Video) -> bytes:
    return video.peek(max(video.size - _TAIL_BYTES, 0), _TAIL_BYTES)


def _mpegts(video: Video, stats: PacketStats) -> bool:
    """It declares no length, but a cut seldom falls between two of its fixed-size packets."""
    tail = _tail(video).rjust(204)
    return b"G"[0] not in (tail[-188], tail[-204])


def _ogg(video: Video, stats: PacketStats) -> bool:
    _, _, last_page = _tail(video).rpartition(b"OggS\0")
    return not (last_page and last_page[0] & 4)  # the end-of-stream flag


_CHECKS: dict[str, Callable[[Video, PacketStats], bool]] = {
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
