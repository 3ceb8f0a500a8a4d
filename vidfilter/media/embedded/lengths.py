"""Where a file that begins inside another ends, by its own structure."""

from collections.abc import Callable
from functools import partial

from vidfilter.media.embedded.jpeg import jpeg_end
from vidfilter.media.embedded.signatures import kind_at
from vidfilter.media.embedded.transport_stream import stride_at, unbroken
from vidfilter.media.integrity.gif_blocks import gif_extent
from vidfilter.media.integrity.mp4_boxes import boxes
from vidfilter.media.integrity.padding import TS_BYTES, Peek, ends_flv_tag

ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
_FLV_TAGS = (8, 9, 18)
_BLOCK_BYTES = 1 << 16


def end_of(kind: str | None, peek: Peek, start: int, size: int) -> int | None:
    """None if it does not tell, or is cut short by the end of the data at `size`."""
    measure = _ENDS.get(kind or "")
    end = measure(peek, start, size) if measure else None
    return end if end and start < end <= size else None


def size_before_next_file(peek: Peek, size: int) -> int:
    """Where to stop a demuxer that would read on into an appended file and take it for damage."""
    kind = "mpegts" if stride_at(peek, 0) or stride_at(peek, 4) else kind_at(peek, 0)
    if kind == "mpegts":
        last = max(size - 4 * TS_BYTES, 0)
        if any(stride_at(peek, max(last - spare, 0)) for spare in (0, 12, 64)):
            return size
    elif kind == "flv" and ends_flv_tag(peek, size):  # FFmpeg itself reads joined FLV files
        return size
    start = 4 if kind == "mpegts" and not stride_at(peek, 0) else 0
    end = end_of(kind, peek, start, size) if kind in _READING_ON else None
    return end if end and kind_at(peek, end) else size


def _mp4(peek: Peek, start: int, size: int) -> int | None:
    end, kinds = None, set()
    for box in boxes(peek, start, size):
        end = box.end
        kinds.add(box.kind)
    return end if kinds & {b"moov", b"meta", b"jp2c"} else None


def _matroska(peek: Peek, start: int, size: int) -> int | None:
    head = peek(start, 256)
    at = head.find(_MATROSKA_SEGMENT) + 4
    if not 4 <= at < len(head) or not head[at]:
        return None
    width = 9 - head[at].bit_length()
    unknown = (1 << 7 * width) - 1
    length = int.from_bytes(head[at : at + width]) & unknown
    return None if length in (0, unknown) else start + at + width + length


def _riff(peek: Peek, start: int, size: int) -> int | None:
    end = start
    while end == start or ((head := peek(end, 12))[:4], head[8:]) == (b"RIFF", b"AVIX"):
        end += 8 + int.from_bytes(peek(end + 4, 4), "little")
        end += (end - start) % 2 and peek(end, 1) == b"\0"
    return end if end > start + 12 else None


def _asf(peek: Peek, start: int, size: int) -> int | None:
    head = peek(start, _BLOCK_BYTES)
    at = head.find(ASF_FILE_PROPERTIES)
    if at < 0 or len(head) < at + 100 or head[at + 88] & 1:  # a broadcast declares no size
        return None
    return start + int.from_bytes(head[at + 40 : at + 48], "little")


def _flv(peek: Peek, start: int, size: int) -> int | None:
    end = start + 13
    while len(head := peek(end, 4)) == 4 and head[0] in _FLV_TAGS:
        end += 15 + int.from_bytes(head[1:])
    return end if end == size or kind_at(peek, end) else None


def _mpegts(peek: Peek, start: int, size: int) -> int | None:
    if not (stride := stride_at(peek, start)):
        return None
    end = max((run.end for run in unbroken(peek, start, size, stride)), default=start)
    end -= 4 if stride == 192 else 0  # its four further bytes come before a packet
    while end > start and kind_at(peek, end - stride) == "gif":  # which begins with a G as well
        end -= stride
    return end if end == size or kind_at(peek, end) else None


def _png(peek: Peek, start: int, size: int) -> int | None:
    end = start + 8
    while len(head := peek(end, 8)) == 8 and head[4:].isalpha():
        end += 12 + int.from_bytes(head[:4])
        if head[4:] == b"IEND":
            return end
    return None


def _gif(peek: Peek, start: int, size: int) -> int | None:
    return gif_extent(peek, start).end


def _stated_at(offset: int, peek: Peek, start: int, size: int) -> int:
    return start + int.from_bytes(peek(start + offset, 4), "little")


_READING_ON = ("asf", "avi", "flv", "matroska", "mpegts")
_ENDS: dict[str, Callable[[Peek, int, int], int | None]] = {
    "asf": _asf,
    "avi": _riff,
    "bmp": partial(_stated_at, 2),
    "flv": _flv,
    "gif": _gif,
    "jpeg": jpeg_end,
    "jpeg2000": _mp4,
    "matroska": _matroska,
    "mp4": _mp4,
    "mpegts": _mpegts,
    "png": _png,
    "quicktime": _mp4,
    "quicktime_index": _mp4,
    "webp": _riff,
}
