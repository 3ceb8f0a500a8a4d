"""The headers of RAR 4 and RAR 5."""

import struct
import zlib
from collections.abc import Iterator
from io import BytesIO
from typing import NamedTuple

from vidfilter.errors import UnreadableError
from vidfilter.media.containers.archives.unpacking import PASSWORD, TRUNCATED, ArchiveFile

SPLIT = "it is in part of a split archive, and the parts are not joined"
_RAR_4, _RAR_5 = b"Rar!\x1a\x07\x00", b"Rar!\x1a\x07\x01\x00"
_BAD_HEADER = "damaged: a member's header cannot be read"
_MAX_HEADER = 2 << 20


class Entry(NamedTuple):
    name: str
    start: int
    end: int
    size: int
    crc: int | None
    is_stored: bool
    is_content: bool
    failure: str | None


def entries(file: ArchiveFile, start: int) -> Iterator[Entry | int]:
    """The members, and last of all the place where the archive ends."""
    if file.read_at(start, len(_RAR_5)) == _RAR_5:
        return _entries_5(file, start + len(_RAR_5))
    return _entries_4(file, start + len(_RAR_4))


def _entries_4(file: ArchiveFile, at: int) -> Iterator[Entry | int]:
    kind = 0
    while kind != 0x7B:
        crc, kind, flags, length = struct.unpack("<HBHH", _exactly(file, at, 7))
        header = _exactly(file, at, max(length, 7))
        if length < 7 or zlib.crc32(header[2:]) & 0xFFFF != crc:
            raise UnreadableError(_BAD_HEADER)
        if kind == 0x73 and flags & 0x80:
            raise UnreadableError(PASSWORD)
        start = at + length
        at = start + (int.from_bytes(header[7:11], "little") if flags & 0x8000 else 0)
        if kind != 0x74:
            continue
        size, crc, method, named = struct.unpack_from("<IxI5xBH", header, 11)
        high_packed, high = struct.unpack_from("<II", header, 32) if flags & 0x100 else (0, 0)
        at, size = at + (high_packed << 32), size + (high << 32)
        # After a zero comes the name again, in an encoding of RAR's own.
        name = header[40 if flags & 0x100 else 32 :][:named].partition(b"\0")[0]
        failure = PASSWORD if flags & 4 else SPLIT if flags & 3 else None
        text, is_folder = name.decode(errors="replace").replace("\\", "/"), flags & 0xE0 == 0xE0
        yield Entry(text, start, at, size, crc, method == 0x30, not is_folder, failure)
    yield at


def _entries_5(file: ArchiveFile, at: int) -> Iterator[Entry | int]:
    kind = 0
    while kind != 5:
        fields = BytesIO(_exactly(file, at + 4, 4))
        length = 4 + _number(fields) + fields.tell()
        header = _exactly(file, at, min(length, _MAX_HEADER))
        if zlib.crc32(header[4:]) != int.from_bytes(header[:4], "little"):
            raise UnreadableError(_BAD_HEADER)
        fields = BytesIO(header[4:])
        _, kind, flags = _number(fields), _number(fields), _number(fields)
        extra_size = _number(fields) if flags & 1 else 0
        start = at + length
        at = start + (_number(fields) if flags & 2 else 0)
        if kind == 4:
            raise UnreadableError(PASSWORD)
        if kind != 2:
            continue
        file_flags, size, _ = _number(fields), _number(fields), _number(fields)
        fields.read(4 if file_flags & 2 else 0)
        crc = int.from_bytes(fields.read(4), "little") if file_flags & 4 else None
        method, _ = _number(fields) >> 7 & 7, _number(fields)
        name = fields.read(_number(fields)).decode(errors="replace")
        extras = _extra_kinds(header[len(header) - extra_size :])
        failure = PASSWORD if 1 in extras else SPLIT if flags & 0x18 else None
        is_content = not (file_flags & 1 or 5 in extras)  # a folder, or a link
        yield Entry(name, start, at, size, crc, method == 0, is_content, failure)
    yield at


def _extra_kinds(extra: bytes) -> set[int]:
    fields, kinds = BytesIO(extra), set()
    while fields.tell() < len(extra):
        kinds.add(_number(BytesIO(fields.read(_number(fields)))))
    return kinds


def _number(fields: BytesIO) -> int:
    value = 0
    for shift in range(0, 70, 7):
        if not (byte := fields.read(1)):
            break
        value |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            return value
    raise UnreadableError(_BAD_HEADER)


def _exactly(file: ArchiveFile, start: int, size: int) -> bytes:
    data = file.read_at(start, size)
    if len(data) < size:
        raise UnreadableError(TRUNCATED)
    return data
