"""The bitmaps in Windows metafiles, as which Office keeps pasted pictures and previews."""

import struct
from collections.abc import Iterator
from itertools import chain

from vidfilter.errors import UnreadableError
from vidfilter.media.containers.archives.unpacking import (
    TRUNCATED,
    ArchiveFile,
    ChunkReader,
    Chunks,
    drain,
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
_PLUS_OBJECT, _PLUS_IMAGE, _PLUS_METAFILE = 0x4008, 5, 2
_OTHER_FORMATS = b"GDIC\x04\x00\x00\x40"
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
    at, kind, plus = 0, 0, _PlusPictures(file)
    while kind != _EMF_END:
        kind, size = _fields(file, at, "<II")
        _check_record(file, destination, at, size, 8)
        if kind in _EMF_BITMAPS and size >= MIN_BITMAP_BYTES:
            header, _, pixels, length = _fields(file, at + _EMF_BITMAPS[kind], "<4I")
            yield _bitmap(file, at + header, at + pixels, at + min(size, pixels + length))
        elif kind == _EMF_COMMENT and file.read_at(at + 12, 4) == b"EMF+":
            yield from plus.in_comment(at + 16, at + size)
        elif kind == _EMF_COMMENT and file.read_at(at + 12, 8) == _OTHER_FORMATS:
            yield from _other_formats(file, at + 12, at + size)
        at += size
    yield from plus.finish()


def _other_formats(file: ArchiveFile, start: int, end: int) -> Iterator[Chunks]:
    """A comment may hold the drawing again, as EMF, PDF or PostScript."""
    for number in range(min(_fields(file, start + 24, "<I")[0], 16)):
        size, offset = _fields(file, start + 36 + 16 * number, "<II")
        yield file.chunks(start + offset, min(start + offset + size, end))


class _PlusPictures:
    """The pictures in EMF+ records, which lie in comments. One may run on through several."""

    def __init__(self, file: ArchiveFile) -> None:
        self._file = file
        self._spans: list[tuple[int, int]] = []
        self._size = 0

    def in_comment(self, at: int, end: int) -> Iterator[Chunks | None]:
        while at + 12 <= end:
            kind, flags, length, size = _fields(self._file, at, "<HHII")
            if length < 12 or at + length > end:
                raise UnreadableError(TRUNCATED)
            if kind == _PLUS_OBJECT and flags >> 8 & 0x7F == _PLUS_IMAGE:
                is_part = flags >> 15
                start = at + 12 + 4 * is_part
                self._spans.append((start, at + 12 + size))
                self._size += at + 12 + size - start
                if not is_part or self._size >= _fields(self._file, at + 12, "<I")[0]:
                    yield from self.finish()
            at += length

    def finish(self) -> Iterator[Chunks | None]:
        spans, size, self._spans, self._size = self._spans, self._size, [], 0
        if size < MIN_BITMAP_BYTES:
            return
        data = ChunkReader(chain.from_iterable(self._file.chunks(*span) for span in spans))
        if data.read(8)[4] == _PLUS_METAFILE:
            data.read(8)
            if data.peek(26)[22:] == b"\0\0\1\0":  # a placeable header, padded to 24 bytes
                data.read(24)
            yield data.rest()
            return
        width, height, stride, layout, is_file = struct.unpack("<3i2I", data.read(20))
        bits = layout >> 8 & 0xFF
        if is_file:
            yield data.rest()
        elif bits in (24, 32) and stride == (width * bits + 31) // 32 * 4:
            header = struct.pack("<IiiHH24x", 40, width, -height, 1, bits)
            yield as_bmp(ChunkReader(chain([header], data.rest())))
        else:
            yield None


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
    size = _header_size(file.read_at(start, 40))
    pixels = start + size if pixels is None else pixels
    if max(start + size, pixels) > end:
        raise UnreadableError(TRUNCATED)
    chunks = chain(file.chunks(start, start + size), file.chunks(pixels, end))
    yield from as_bmp(ChunkReader(chunks), size + end - pixels)


def as_bmp(bitmap: ChunkReader, length: int | None = None) -> Chunks:
    """A device-independent bitmap as a BMP file, unless it holds a JPEG or PNG file."""
    size = _header_size(header := bitmap.peek(40))
    if header[16] in (_JPEG, _PNG):
        drain(bitmap.take(size))
    else:
        yield struct.pack("<2sI4xI", b"BM", 14 + length if length else 0, 14 + size)
    yield from bitmap.rest()


def _header_size(header: bytes) -> int:
    size, bits, method, colours = struct.unpack_from("<I10xHI12xI", header)
    colours = colours or (1 << bits if 0 < bits <= 8 else 0)
    return int(size + 4 * colours + (12 if method == _BIT_FIELDS and size == 40 else 0))
