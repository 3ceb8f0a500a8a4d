"""Files whose format explains nothing, and which the carver has to itself."""

from collections.abc import Iterator

from vidfilter.media.carving.carver import as_items, carve, find_files
from vidfilter.media.containers.item import Allowance, Item
from vidfilter.media.source import Source


def carved_items(source: Source, allowance: Allowance) -> Iterator[Item]:
    return as_items(source, find_files(source))


def wide_text(source: Source, allowance: Allowance) -> Iterator[Item]:
    """UTF-16 without its zeros keeps all ASCII, and so any Base64."""
    yield Item("text", (chunk.replace(b"\0", b"") for chunk in source.chunks(2)), role="structure")
    yield from carve(source)
