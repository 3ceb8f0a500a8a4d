"""Carving the ranges of a disk that no file explains. A find's name says where it lies."""

import re
from collections.abc import Iterator

from vidfilter.media.carving import base64_text
from vidfilter.media.carving.carver import IS_PIECE, Find, finds_in
from vidfilter.media.containers.item import Item, refused
from vidfilter.media.formats import CARVED, PIECE
from vidfilter.media.source import Source

_SECTOR, _BLANK_BYTES = 512, 1 << 16
# A TAR would take all that follows it, and its members are found as they lie.
_SOUGHT = {*base64_text.FORMATS, *(one for one in CARVED if one.name != "TAR archive")}
_WITH_HEADER = {one for one in CARVED if one in _SOUGHT and one.carving and not one.carving.is_bare}
# These would run on to the next find, or to the end of the range.
_STREAMS = ("MPEG video", "Ogg video", "RealMedia video", "H.264 video")
_ARCHIVES = ("RAR archive", "Microsoft compound document")
_NAME = re.compile(
    r"(?:partition \d+/)?(?:deleted|found) (\d+) bytes( of Base64)? at byte (\d+)(?=/|\Z)"
)


def carved(disk: Source, folder: str, start: int, end: int, deleted: bool) -> Iterator[Item]:
    after_piece = False
    for format, first, last in _finds(disk, start, end):
        size = f"{last - first} bytes" + " of Base64" * (format in base64_text.FORMATS)
        name = f"{folder}{'deleted' if deleted else 'found'} {size} at byte {first}"
        if format.name != PIECE:
            yield from named(disk, name)
        elif not after_piece:
            yield refused(name, IS_PIECE)
        after_piece = format.name == PIECE


def named(disk: Source, name: str) -> Iterator[Item]:
    """The find that has this name, or holds an item that has, if it is such a name."""
    if found := _NAME.match(name):
        place = disk.part(int(found[3]), int(found[3]) + int(found[1]))
        if found[2]:
            yield Item(found[0], base64_text.decoded(place.chunks()), role="carved")
        else:
            yield Item(found[0], place=place, role="carved")


def _finds(disk: Source, start: int, end: int) -> Iterator[Find]:
    """A file may have been written over the end of another, so each is searched for later ones."""
    while start < end and (find := _first(disk, start, end)):
        while find:
            is_repeated = "MPEG" in find.format.name  # each of its packets has a header
            inside = finds_in(disk, find.start + _SECTOR, max(start, find.end), only=_WITH_HEADER)
            others = (one for one in inside if not (one.format is find.format and is_repeated))
            later = next((one.start for one in others if one.start % _SECTOR == 0), None)
            if find.format.name in _STREAMS:
                find = find._replace(end=_until_blank(disk.part(0, find.end), find.start))
            elif find.format.name in _ARCHIVES:
                find = find._replace(end=later or find.end)
            yield find
            start, find = max(start, find.end), _first(disk, later, end) if later else None


def _first(disk: Source, start: int, end: int) -> Find | None:
    return next(finds_in(disk, start, end, only=_SOUGHT), None)


def _until_blank(data: Source, at: int) -> int:
    while (at := data.find(rb"\0{1024}", at + 1)) < data.size:
        if not data.read_at(at, _BLANK_BYTES).strip(b"\0"):
            break
        at = data.find(rb"[^\0]", at)
    return at
