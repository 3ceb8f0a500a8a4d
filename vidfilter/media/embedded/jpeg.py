"""Where a JPEG picture ends, and which of the pictures after it merely belong to it."""

import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

from vidfilter.media.integrity.padding import Peek

_MARKER = re.compile(rb"\xff[^\0\xd0-\xd7\xff]")
_SCAN, _END, _APP1, _APP2 = 0xDA, 0xD9, 0xE1, 0xE2
_WITH_LENGTH = {*range(0xC0, 0xD0), *range(0xDA, 0xF0), 0xFE}
_MAX_SEGMENTS = 4096
_BLOCK_BYTES = 1 << 18
_MP_ENTRIES = 0xB002
_XMP_ITEM = re.compile(rb"<\w+:Item\b[^<>]{0,1000}>")
_XMP_MAP = re.compile(rb'Semantic="(?:GainMap|Depth|Confidence)|URI="[\w/]*(?:depth|confidence)map')
_XMP_LENGTH = re.compile(rb'Length="(\d{1,12})"')


class _Segment(NamedTuple):
    marker: int
    start: int  # of its content
    end: int


def _segments(peek: Peek, offset: int, end: int) -> Iterator[_Segment]:
    offset += 2
    for _ in range(_MAX_SEGMENTS):
        offset = _next_marker(peek, offset, end)
        _, marker, length = struct.unpack(">BBH", peek(offset, 4).ljust(4, b"\0"))
        if offset >= end or marker not in (_END, *_WITH_LENGTH):
            return
        start, offset = offset + 4, offset + 2 + (0 if marker == _END else length)
        yield _Segment(marker, start, offset)
        if marker == _END:
            return


def _next_marker(peek: Peek, offset: int, end: int) -> int:
    size = 16
    while offset < end:
        if found := _MARKER.search(peek(offset, size + 1)):
            return offset + found.start()
        offset, size = offset + size, min(size * 16, _BLOCK_BYTES)
    return end


def has_scan(peek: Peek, start: int, end: int) -> bool:
    """Whether the segments here lead without a gap to picture data."""
    offset = start + 2
    for segment in _segments(peek, start, min(end, start + (1 << 24))):
        if segment.start - offset > 64 or segment.marker == _SCAN:
            return segment.start - offset <= 64
        offset = segment.end
    return False


def jpeg_end(peek: Peek, start: int, end: int) -> int | None:
    return next((one.end for one in _segments(peek, start, end) if one.marker == _END), None)


class Companions:
    """The previews, depth maps and gain maps that a file's first picture declares."""

    def __init__(self, peek: Peek, end: int) -> None:
        has_index = False
        self._starts: set[int] = set()
        self._sizes: set[int] = set()
        for marker, start, stop in _segments(peek, 0, end):
            if marker == _SCAN:
                break
            if marker == _APP2 and not has_index and peek(start, 4) == b"MPF\0":
                has_index = True
                try:
                    self._read_index(peek(start + 4, max(stop - start - 4, 0)), start + 4)
                except struct.error:  # an index lists at least the picture that comes next
                    self._starts.add(jpeg_end(peek, 0, end) or 0)
            elif marker == _APP1 and peek(start, 4) == b"http":
                items = _XMP_ITEM.findall(peek(start, max(stop - start, 0)))
                for item in filter(_XMP_MAP.search, items):
                    self._sizes.update(map(int, _XMP_LENGTH.findall(item)))

    def _read_index(self, index: bytes, origin: int) -> None:
        order = "<" if index.startswith(b"II") else ">"
        (table,) = struct.unpack_from(f"{order}I", index, 4)
        (count,) = struct.unpack_from(f"{order}H", index, table)
        tags = struct.iter_unpack(f"{order}H2xII", index[table + 2 : table + 2 + 12 * count])
        length, at = next(((n, at) for tag, n, at in tags if tag == _MP_ENTRIES), (0, 0))
        for size, offset in struct.iter_unpack(f"{order}4xII4x", index[at + 16 : at + length]):
            self._starts.add(origin + offset)
            self._sizes.add(size)

    def include(self, start: int, end: int) -> bool:
        return start in self._starts or end - start in self._sizes
