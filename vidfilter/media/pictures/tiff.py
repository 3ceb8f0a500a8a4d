"""The directories of a TIFF file, where Pillow does not look."""

import io
from contextlib import suppress
from operator import add
from typing import BinaryIO

from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import ImageFileDirectory_v2 as Directory

from vidfilter.errors import UnreadableError
from vidfilter.media.pictures.picture import decoding

_MAX_SUBDIRECTORIES, _MAX_PAGES = 16, 10_000
_REDUCED_OR_MASK = 0b101
_PIXELS = (
    (Tag.StripOffsets, Tag.StripByteCounts),
    (Tag.TileOffsets, Tag.TileByteCounts),
    (Tag.JpegIFOffset, Tag.JpegIFByteCount),
)


def directory(file: BinaryIO, offset: int | None = None, base: int = 0) -> Directory:
    """By default the first. Some cameras change the header's magic number."""
    file.seek(base)
    head = file.read(16)
    is_big = head.startswith(b"II+\0")
    magic = b"II*\0" if head[:2] == b"II" else b"MM\0*"
    tags = Directory(head if is_big else magic + head[4:8])
    file.seek(base + (offset or tags.next))
    tags.load(file)
    return tags


def subdirectories(file: BinaryIO, tags: Directory) -> list[Directory]:
    return [directory(file, at) for at in _values(tags, Tag.SubIFDs)[:_MAX_SUBDIRECTORIES]]


def has_picture_below(file: BinaryIO, tags: Directory) -> bool:
    """Whether a page's subdirectories hold more than its reduced copies and masks."""
    with suppress(UnreadableError), decoding():
        return any(
            Tag.ImageWidth in below and not below.get(Tag.NewSubfileType, 0) & _REDUCED_OR_MASK
            for below in subdirectories(file, tags)
        )
    return False


def pixels_end(file: BinaryIO) -> int:
    """The offset after the last strip or tile, or the file's size if that cannot be told."""
    size, end, offset = file.seek(0, io.SEEK_END), 1, None
    with suppress(UnreadableError), decoding():
        for _ in range(_MAX_PAGES):
            page = directory(file, offset)
            for tags in (page, *subdirectories(file, page)):
                for offsets, lengths in _PIXELS:
                    end = max([end, *map(add, _values(tags, offsets), _values(tags, lengths))])
            if not (offset := page.next):
                return min(int(end), size) if end > 1 else size
    return size


def _values(tags: Directory, tag: int) -> tuple[int, ...]:
    values = tags.get(tag, ())
    return values if isinstance(values, tuple) else (values,)
