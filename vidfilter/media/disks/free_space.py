"""Carving the ranges of a disk that no file explains. A find's name says where it lies."""

import re
from collections.abc import Iterator

from vidfilter.media.carving import base64_text
from vidfilter.media.carving.carver import IS_PIECE, Find, finds_in
from vidfilter.media.containers.item import Item, refused
from vidfilter.media.formats import CARVED, PIECE
from vidfilter.media.source import Source

_SECTOR = 512
# A TAR would take all that follows it, and its members are found as they lie.
_SOUGHT = {*base64_text.FORMATS, *(one for one in CARVED if one.name != "TAR archive")}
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
    """Some formats take all that follows them. Here they end where a sector begins another file."""
    while start < end:
        for find in finds_in(disk, start, end, only=_SOUGHT):
            if find.end == end:
                later = finds_in(disk, find.start + _SECTOR, end, bare=False, only=_SOUGHT)
                starts = (one.start for one in later if one.start % _SECTOR == 0)
                is_open = find.format.name in ("RAR archive", "Microsoft compound document")
                yield find._replace(end=(start := next(starts, end) if is_open else end))
                break
            yield find
        else:
            return
