"""The directories of a TIFF file, where Pillow does not look."""

import re
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, BinaryIO

from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import ImageFileDirectory_v2 as Directory

from vidfilter.errors import UnreadableError
from vidfilter.media.containers.decompression import ChunkReader, deflate
from vidfilter.media.pictures.picture import decoding
from vidfilter.media.source import Source

_MAX_SUBDIRECTORIES, _MAX_PAGES = 16, 10_000
_REDUCED_OR_MASK = 0b101
_SENSOR_DATA = (32803, 34892)  # the photometric interpretations "CFA" and "linear raw"
_DEFLATE = (8, 32946)
_PIXELS = ((Tag.StripOffsets, Tag.StripByteCounts), (Tag.TileOffsets, Tag.TileByteCounts))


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


def _subdirectories(file: BinaryIO, tags: Directory) -> list[Directory]:
    return [directory(file, at) for at in _values(tags, Tag.SubIFDs)[:_MAX_SUBDIRECTORIES]]


def has_picture_below(file: BinaryIO, tags: Directory) -> bool:
    """Whether a page's subdirectories hold more than its reduced copies and masks."""
    with suppress(UnreadableError), decoding():
        return any(
            Tag.ImageWidth in below and not below.get(Tag.NewSubfileType, 0) & _REDUCED_OR_MASK
            for below in _subdirectories(file, tags)
        )
    return False


def is_stack(tags: Directory) -> bool:
    """ImageJ and tifffile may describe further pictures, and give them no directory."""
    description = str(tags.get(Tag.ImageDescription))
    return bool(re.search(r'(?s)\AImageJ=.*\nimages=(?!1\n)|"truncated": true', description))


def holds_sensor_data(source: Source) -> bool:
    """Whether a TIFF file is a raw file, whose first picture may be a mere thumbnail."""
    with suppress(UnreadableError), decoding():
        first = directory(file := source.file())
        below = _subdirectories(file, first)
        if any(tags.get(Tag.PhotometricInterpretation) in _SENSOR_DATA for tags in (first, *below)):
            return True
        is_preview = Tag.ImageWidth not in first or (
            first.get(Tag.NewSubfileType) == 1 and bool(below)
        )
        return Tag.DNGVersion in first or (Tag.Make in first and is_preview)
    return False


def used_ranges(source: Source) -> list[tuple[int, int]]:
    """Where its strips and tiles lie, and where its tags end. Empty if it has no pixels."""
    ranges, offset, seen, tags_end = list[tuple[int, int]](), None, set[int | None](), 0

    def read(start: int, size: int) -> bytes:
        nonlocal tags_end
        tags_end = max(tags_end, start + size)
        return source.read(start, size)

    file = replace(source, read=read).file(buffered=False)
    with suppress(UnreadableError), decoding():
        while offset not in seen and len(seen) < _MAX_PAGES:
            seen.add(offset)
            page = directory(file, offset)
            for tags in (page, *_subdirectories(file, page)):
                ranges += _pixel_ranges(tags)
            offset = page.next or None
    return ranges and [*ranges, (tags_end, tags_end)]


def _pixel_ranges(tags: Mapping[int, Any]) -> list[tuple[int, int]]:
    return [
        (int(at), int(at + size))
        for offsets, lengths in (_PIXELS if Tag.ImageWidth in tags else ())
        for at, size in zip(_values(tags, offsets), _values(tags, lengths), strict=False)
        if size
    ]


def has_wrong_checksum(source: Source, tags: Mapping[int, Any]) -> bool:
    """libtiff stops once a strip is full, which a damaged one may be before its checksum."""
    if tags.get(Tag.Compression) not in _DEFLATE:
        return False
    # Far more than its pixels can fill, with the padding of tiles.
    room = 64 * (tags[Tag.ImageWidth] + 1024) * (tags[Tag.ImageLength] + 1024)
    try:
        for start, end in set(_pixel_ranges(tags)):
            for chunk in deflate(ChunkReader(source.chunks(start, end)), zlib.MAX_WBITS):
                if (room := room - len(chunk)) < 0:
                    return True
    except (zlib.error, UnreadableError):
        return True
    return False


def _values(tags: Mapping[int, Any], tag: int) -> tuple[int, ...]:
    values = tags.get(tag, ())
    return values if isinstance(values, tuple) else (values,)
