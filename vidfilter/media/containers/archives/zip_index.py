"""A ZIP's headers, read one at a time. zipfile holds them all, and needs all to be intact."""

import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from vidfilter.errors import UnreadableError
from vidfilter.media.containers.archives.unpacking import TRUNCATED, ArchiveFile

LOCAL, _CENTRAL, END = b"PK\x03\x04", b"PK\x01\x02", b"PK\x05\x06"
_END_64, _LOCATOR_64 = b"PK\x06\x06", b"PK\x06\x07"
_LOCAL_HEADER = struct.Struct("<4s2xHH4xIIIHH")
_CENTRAL_HEADER = struct.Struct("<4sxB2xHH4xIIIHHHH2xII")
_END_RECORD = struct.Struct("<4sH4xHIIH")
_END_RECORD_64 = struct.Struct("<4s12xI12xQQQ")
_IN_ZIP_64 = 0xFFFFFFFF
_UNIX, _LINK = 3, 0o12


class Directory(NamedTuple):
    """`shift` turns a stated offset into a place in the file. `end` is after the comment."""

    start: int
    size: int
    members: int
    shift: int
    disk: int
    end: int
    comment_size: int


class Entry(NamedTuple):
    name: str
    flags: int
    method: int
    crc: int
    packed_size: int
    size: int
    offset: int
    header_size: int
    disk: int = 0
    is_link: bool = False

    @property
    def is_encrypted(self) -> bool:
        return bool(self.flags & 1)

    @property
    def has_sizes_after(self) -> bool:
        return bool(self.flags & 8)


def find_directory(file: ArchiveFile) -> Directory | None:
    start = max(0, file.size - _END_RECORD.size - 0xFFFF)
    tail = file.read_at(start, file.size)
    at = len(tail) - _END_RECORD.size + len(END)
    while (at := tail.rfind(END, 0, max(at, 0))) >= 0:
        if directory := directory_ending_at(file, start + at):
            return directory
    return None


def directory_ending_at(file: ArchiveFile, after: int) -> Directory | None:
    """The directory, if there is one before the end record that starts here."""
    if len(record := file.read_at(after, _END_RECORD.size)) < _END_RECORD.size:
        return None
    _, disk, members, size, offset, comment = _END_RECORD.unpack(record)
    end = min(after + _END_RECORD.size + comment, file.size)
    comment = end - after - _END_RECORD.size
    if file.read_at(after - 20, 4) == _LOCATOR_64:
        after -= 20 + _END_RECORD_64.size
        record = file.read_at(after, _END_RECORD_64.size)
        if not record.startswith(_END_64):
            return None
        _, disk, members, size, offset = _END_RECORD_64.unpack(record)
    if file.read_at(after - size, 4) == _CENTRAL or after == size == members == 0:
        return Directory(after - size, size, members, after - size - offset, disk, end, comment)
    return None


def listed_entries(file: ArchiveFile, directory: Directory) -> Iterator[tuple[int, Entry]]:
    """Each with the place of its header in the directory, up to the first that is damaged."""
    at = directory.start
    while at < directory.start + directory.size and (entry := listed_entry(file, directory, at)):
        yield at, entry
        at += entry.header_size


def listed_entry(file: ArchiveFile, directory: Directory, at: int) -> Entry | None:
    header = file.read_at(at, _CENTRAL_HEADER.size)
    if len(header) < _CENTRAL_HEADER.size or not header.startswith(_CENTRAL):
        return None
    _, system, flags, method, crc, packed, size, named, extra, comment, disk, mode, offset = (
        _CENTRAL_HEADER.unpack(header)
    )
    rest = file.read_at(at + len(header), named + extra)
    fields = _extra_fields(rest[named:])
    size, packed, offset = _widened(fields, size, packed, offset)
    name, length = _name(rest[:named], fields), len(header) + named + extra + comment
    is_link = system == _UNIX and mode >> 28 == _LINK and size <= 4096
    offset += directory.shift
    return Entry(name, flags, method, crc, packed, size, offset, length, disk, is_link)


def local_entry(file: ArchiveFile, at: int) -> Entry:
    header = file.read_at(at, _LOCAL_HEADER.size)
    if len(header) < _LOCAL_HEADER.size:
        raise UnreadableError(TRUNCATED)
    magic, flags, method, crc, packed, size, named, extra = _LOCAL_HEADER.unpack(header)
    if magic != LOCAL:
        raise UnreadableError("damaged: its header is missing")
    rest = file.read_at(at + len(header), named + extra)
    fields = _extra_fields(rest[named:])
    size, packed = _widened(fields, size, packed)
    name = _name(rest[:named], fields)
    return Entry(name, flags, method, crc, packed, size, at, len(header) + named + extra)


def _extra_fields(extra: bytes) -> dict[int, bytes]:
    fields, at = {}, 0
    while at + 4 <= len(extra):
        kind, size = struct.unpack_from("<HH", extra, at)
        fields[kind] = extra[at + 4 : at + 4 + size]
        at += 4 + size
    return fields


def _widened(fields: dict[int, bytes], *values: int) -> list[int]:
    data = fields.get(1, b"")
    wide = (int.from_bytes(data[at : at + 8], "little") for at in range(0, len(data), 8))
    return [next(wide, value) if value == _IN_ZIP_64 else value for value in values]


def _name(raw: bytes, fields: dict[int, bytes]) -> str:
    """Many programs write UTF-8 without setting its flag, so the flag is not asked."""
    unicode_path = fields.get(0x7075, b"")
    if unicode_path[1:5] == zlib.crc32(raw).to_bytes(4, "little"):
        raw = unicode_path[5:]
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("cp437")
