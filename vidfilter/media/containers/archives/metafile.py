"""The bitmaps in Windows metafiles, as which Office keeps pasted pictures and previews."""

import struct
from collections.abc import Iterator

from vidfilter.errors import UnreadableError
from vidfilter.media.containers.archives.unpacking import (
    TRUNCATED,
    ArchiveFile,
    Chunks,
    no_reader,
    write_member,
)
from vidfilter.media.containers.destination import Destination

MIN_BITMAP_BYTES = 1024
_EMF_END, _EMF_COMMENT = 14, 70
# By type of record: where it states the offsets and sizes of a bitmap's header and pixels.
_EMF_BITMAPS = {76: 84, 77: 84, 78: 84, 79: 96, 80: 48, 81: 48, 94: 16, 114: 84, 116: 84}
# By type of record: where its bitmap starts.
_WMF_BITMAPS = {0x0142: 10, 0x0940: 22, 0x0B41: 26, 0x0D33: 24, 0x0F43: 28}
_WMF_DEVICE_BITMAPS = (0x01F9, 0x0922, 0x0B23)
_PLUS_OBJECT, _PLUS_IMAGE = 0x4008, 5
_BIT_FIELDS, _JPEG, _PNG = 3, 4, 5


def unpack(file: ArchiveFile, destination: Destination) -> None:
    is_enhanced = file.read_at(40, 4) == b" EMF"
    bitmaps = (_emf_bitmaps if is_enhanced else _wmf_bitmaps)(file, destination)
    unread = False
    for number, bitmap in enumerate(bitmaps, 1):
        if bitmap:
            write_member(destination, f"picture {number}", bitmap)
        unread |= bitmap is None
    if unread:
        raise no_reader("one kind of picture that this metafile holds")


def _emf_bitmaps(file: ArchiveFile, destination: Destination) -> Iterator[Chunks | None]:
    at = kind = 0
    while kind != _EMF_END:
        kind, size = _fields(file, at, "<II")
        _check_record(file, destination, at, size, 8)
        if kind in _EMF_BITMAPS and size >= MIN_BITMAP_BYTES:
            header, _, pixels, length = _fields(file, at + _EMF_BITMAPS[kind], "<4I")
            yield _bitmap(file, at + header, at + pixels, at + min(size, pixels + length))
        elif kind == _EMF_COMMENT and size >= MIN_BITMAP_BYTES and _has_picture(file, at, size):
            yield None
        at += size


def _has_picture(file: ArchiveFile, start: int, size: int) -> bool:
    """Whether a comment holds an EMF+ picture, or the drawing in other formats."""
    if file.read_at(start + 12, 4) != b"EMF+":
        return file.read_at(start + 12, 8) == b"GDIC\x04\x00\x00\x40"
    at = start + 16
    while at + 12 <= start + size:
        kind, flags, length = _fields(file, at, "<HHI")
        if length < 12 or (kind == _PLUS_OBJECT and flags >> 8 & 0x7F == _PLUS_IMAGE):
            return True
        at += length
    return False


def _wmf_bitmaps(file: ArchiveFile, destination: Destination) -> Iterator[Chunks | None]:
    at, kind = 40 if file.read_at(0, 1) == b"\xd7" else 18, -1
    while kind:
        words, kind = _fields(file, at, "<IH")
        _check_record(file, destination, at, size := 2 * words, 6)
        if kind in _WMF_BITMAPS and size >= MIN_BITMAP_BYTES:
            yield _bitmap(file, at + _WMF_BITMAPS[kind], None, at + size)
        elif kind in _WMF_DEVICE_BITMAPS and size >= MIN_BITMAP_BYTES:
            yield None
        at += size


def _check_record(
    file: ArchiveFile, destination: Destination, at: int, size: int, least: int
) -> None:
    if not least <= size <= file.size - at:
        raise UnreadableError(TRUNCATED)
    destination.progress(at / file.size)


def _fields(file: ArchiveFile, at: int, layout: str) -> tuple[int, ...]:
    data = file.read_at(at, struct.calcsize(layout))
    if len(data) < struct.calcsize(layout):
        raise UnreadableError(TRUNCATED)
    return struct.unpack(layout, data)


def _bitmap(file: ArchiveFile, start: int, pixels: int | None, end: int) -> Chunks:
    """As a BMP file, unless it holds a JPEG or PNG file."""
    size, bits, method, colours = _fields(file, start, "<I10xHI12xI")
    colours = colours or (1 << bits if 0 < bits <= 8 else 0)
    size += 4 * colours + (12 if method == _BIT_FIELDS and size == 40 else 0)
    pixels = start + size if pixels is None else pixels
    if max(start + size, pixels) > end:
        raise UnreadableError(TRUNCATED)
    if method not in (_JPEG, _PNG):
        yield struct.pack("<2sI4xI", b"BM", 14 + size + end - pixels, 14 + size)
        yield from file.chunks(start, start + size)
    yield from file.chunks(pixels, end)
