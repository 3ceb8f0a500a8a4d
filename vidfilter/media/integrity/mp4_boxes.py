"""What an MP4 file's boxes declare about its length."""

import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

from vidfilter.media.integrity.padding import Peek

_LONGEST_INDEX = 40 + 12 * 0xFFFF


class Box(NamedTuple):
    kind: bytes
    start: int  # of its content
    end: int


def boxes(peek: Peek, offset: int, end: int) -> Iterator[Box]:
    """The boxes from `offset` on, until they give way to something else."""
    first = offset + (12 if peek(offset + 4, 4) == b"jP  " else 0)  # JPEG 2000's signature
    while offset + 8 <= end:
        header = peek(offset, 16).ljust(16, b"\0")
        short_size, kind, long_size = struct.unpack(">I4sQ", header)
        size = {0: end - offset, 1: long_size}.get(short_size, short_size)
        fits = 8 <= size <= end - offset or (size and kind == b"mdat")
        if not (fits and re.fullmatch(rb"[ -~]{4}", kind)) or (offset > first and kind == b"ftyp"):
            return
        yield Box(kind, offset + (16 if short_size == 1 else 8), offset + size)
        offset += size


def is_fragmented(peek: Peek, size: int) -> bool:
    return any(box.kind == b"moov" and child(peek, box, b"mvex") for box in boxes(peek, 0, size))


def lacks_fragments(peek: Peek, size: int, end_s: float) -> bool:
    """Whether a segment index, or the duration declared for all fragments, reaches past the end."""
    indexed_end = end = 0
    declared_s = 0.0
    for box in boxes(peek, 0, size):
        end = box.end
        try:
            if box.kind == b"sidx":
                indexed_end = max(indexed_end, _indexed_end(peek, box))
            elif box.kind == b"moov":
                declared_s = _fragments_duration_s(peek, box)
        except struct.error:
            return True
    return indexed_end > end or end_s < declared_s - 0.5


def _indexed_end(peek: Peek, sidx: Box) -> int:
    data = _content(peek, sidx)
    header = struct.Struct(">20xQ2xH" if data[:1] == b"\1" else ">16xI2xH")
    gap, count = header.unpack_from(data)
    sizes = struct.unpack_from(">" + "I8x" * count, data, header.size)
    return int(sidx.end + gap + sum(size & 0x7FFFFFFF for size in sizes))


def _fragments_duration_s(peek: Peek, moov: Box) -> float:
    mvhd, mvex = child(peek, moov, b"mvhd"), child(peek, moov, b"mvex")
    mehd = mvex and child(peek, mvex, b"mehd")
    if not (mvhd and mehd):
        return 0.0
    movie, extends = _content(peek, mvhd), _content(peek, mehd)
    (scale,) = struct.unpack_from(">20xI" if movie[:1] == b"\1" else ">12xI", movie)
    (duration,) = struct.unpack_from(">4xQ" if extends[:1] == b"\1" else ">4xI", extends)
    return duration / scale if scale and duration not in (2**32 - 1, 2**64 - 1) else 0.0


def child(peek: Peek, parent: Box, kind: bytes) -> Box | None:
    return next((box for box in boxes(peek, parent.start, parent.end) if box.kind == kind), None)


def _content(peek: Peek, box: Box) -> bytes:
    return peek(box.start, min(max(box.end - box.start, 0), _LONGEST_INDEX))
