"""The header before each member of a ZIP, which is all that is left when its index is lost."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from vidfilter.media.source import Source

LOCAL = b"PK\x03\x04"
_HEADER = struct.Struct("<4sBxHH4xIIIHH")
_DESCRIPTOR = b"PK\x07\x08"
_SIZES_AFTER, _IN_ZIP_64 = 8, 0xFFFFFFFF


class Entry(NamedTuple):
    """Its data lies from `start` to `data_end`. Without a `size`, that was not stated."""

    name: bytes
    flags: int
    method: int
    crc: int | None
    size: int | None
    start: int
    data_end: int
    end: int


def data_start(source: Source, at: int) -> int | None:
    if len(header := source.read_at(at, _HEADER.size)) < _HEADER.size or header[:4] != LOCAL:
        return None
    return at + _HEADER.size + sum(_HEADER.unpack(header)[-2:])


def local_entries(source: Source, at: int) -> Iterator[Entry]:
    """Those that follow each other from here. The last may end past the source's end."""
    while start := data_start(source, at):
        header = source.read_at(at, start - at)
        _, version, flags, method, crc, packed, size, named, _ = _HEADER.unpack_from(header)
        name, extra = header[_HEADER.size :][:named], header[_HEADER.size + named :]
        if version > 99 or method > 99 or not name or min(name) < 0x20:
            return
        if packed == _IN_ZIP_64 and (wide := extra.find(b"\x01\0\x10\0")) >= 0:
            size, packed = struct.unpack("<QQ", extra[wide + 4 : wide + 20].ljust(16))
        at = end = start + packed
        if flags & _SIZES_AFTER:
            end = _descriptor(source, start)
            after = source.read_at(end, 28)
            crc = int.from_bytes(after[4:8], "little") if after else None
            size, at = None, end + (24 if after[16:18] != b"PK" and after[24:26] == b"PK" else 16)
        yield Entry(name, flags, method, crc, size, start, end, at)


def _descriptor(source: Source, start: int) -> int:
    """Where the record stands that states the size of the data from `start`."""
    at = start
    while (at := source.find(_DESCRIPTOR, at)) < source.size:
        if int.from_bytes(source.read_at(at + 8, 4), "little") == (at - start) % (1 << 32):
            return at
        at += 1
    return source.size + 1
