"""Files whose format explains nothing, and which the carver has to itself."""

from collections.abc import Iterator

from vidfilter.errors import UnreadableError
from vidfilter.media.carving.carver import as_items, carve, finds_in
from vidfilter.media.containers.item import Allowance, Item, no_reader
from vidfilter.media.source import Source

# A version, the type "bitmap", a width and a height of which one is 48 or more, and "not a file".
_PLUS_PIXELS = (
    rb"[\x01\x02]\x10\xc0\xdb\x01\0\0\0(?![\0-\x2f]\0\0\0[\0-\x2f]\0)(..\0\0){2}"
    rb".{5}[\x01-\x40]..\0{4}"
)


def carved_items(source: Source, allowance: Allowance) -> Iterator[Item]:
    return as_items(source, finds_in(source))


def metafile(source: Source, allowance: Allowance) -> Iterator[Item]:
    """Its bitmaps have headers that the carver finds, but for the bare pixels of EMF+."""
    yield from carve(source)
    if source.find(_PLUS_PIXELS, 0) < source.size:
        raise UnreadableError(no_reader("bare pixels in EMF+"))


def wide_text(source: Source, allowance: Allowance) -> Iterator[Item]:
    """UTF-16 without its zeros keeps all ASCII, and so any Base64."""
    yield Item("text", (chunk.replace(b"\0", b"") for chunk in source.chunks(2)), role="structure")
    yield from carve(source)
