"""The carver: every picture, video and archive in some bytes, at any offset."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from vidfilter.errors import UnreadableError
from vidfilter.media.carving import base64_text
from vidfilter.media.carving.extents import UNSTATED, Extent
from vidfilter.media.carving.search import Anchors
from vidfilter.media.containers.item import Item
from vidfilter.media.formats import FORMATS, HEAD_BYTES, PATTERNS, PIECE, Carving, Format, format_of
from vidfilter.media.source import Source

IS_PIECE = f"it is a {PIECE}, or holds one, which cannot be decoded by itself"
_BLOCK_BYTES = 1 << 20
_FREE_READS, _BYTES_PER_READ = 200_000, 64
_SOUGHT = [
    (anchor, one.carving, one, PATTERNS.get(one.signature) or base64_text.PATTERNS[one.signature])
    for one in (*FORMATS, *base64_text.FORMATS)
    if one.carving
    for anchor in one.carving.anchors
]
_ANCHORS = Anchors([anchor for anchor, *_ in _SOUGHT])
_BEFORE = max(carving.offset for _, carving, *_ in _SOUGHT)


class Find(NamedTuple):
    format: Format
    start: int
    end: int


def finds_in(
    source: Source,
    start: int = 0,
    end: int | None = None,
    *,
    bare: bool = True,
    only: Collection[Format] | None = None,
) -> Iterator[Find]:
    """Those in a range, in order. One that states no length lasts until another kind begins."""
    data = source if end is None else source.part(0, end)
    done, unended, metered = start, None, None
    for block_start in range(start, data.size, _BLOCK_BYTES):
        if done >= block_start + _BLOCK_BYTES:
            continue
        origin = max(block_start - _BEFORE, 0)
        first = block_start - origin
        block = data.read_at(origin, first + _BLOCK_BYTES + HEAD_BYTES)
        for place, number in _ANCHORS.find(block, first, min(first + _BLOCK_BYTES, len(block))):
            _, carving, format, pattern = _SOUGHT[number]
            place -= carving.offset
            if origin + place < done or not pattern.match(block, place, place + HEAD_BYTES):
                continue
            if (carving.is_bare and not bare) or (only is not None and format not in only):
                continue
            if unended and _runs_on(unended.format, format):
                continue
            metered = metered or _Metered(data)
            if not (extent := metered.measure(carving, origin + place)):
                continue
            begin, stop = extent if isinstance(extent, tuple) else (origin + place, extent)
            find = Find(format, max(begin, done), stop)
            if unended:
                yield unended._replace(end=find.start)
            if stop == UNSTATED or stop > data.size:
                done, unended = origin + place + 1, find
            else:
                done, unended = stop, None
                yield find
    if unended:
        yield unended._replace(end=data.size)


class _Metered:
    """False starts that each lead a long way would make the cost grow with the square."""

    def __init__(self, source: Source) -> None:
        def read(start: int, size: int) -> bytes:
            self._reads += 1 + size // HEAD_BYTES
            return source.read(start, size)

        self._source = replace(source, read=read)
        self._reads, self._most_reads = 0, _FREE_READS + source.size // _BYTES_PER_READ

    def measure(self, carving: Carving, start: int) -> Extent:
        before = self._reads
        extent = carving.extent(self._source, start)
        if isinstance(extent, tuple) or (extent and start < extent <= self._source.size):
            self._reads = before  # the search goes on after it
        elif self._reads > self._most_reads:
            raise UnreadableError("it holds too many damaged headers to be searched")
        return extent


def _runs_on(unended: Format, met: Format) -> bool:
    """Whether a file of no stated length is built from what was met, as a video is."""
    is_bare = bool(met.carving and met.carving.is_bare)
    if not unended.name.endswith("video") or not met.name.endswith("video"):
        return False
    return (is_bare and unended.name != PIECE) or (met is unended and "MPEG" in met.name)


def may_hold(value: bytes) -> bool:
    """For a table's values. Or the text of a large one would be over the limit on items."""
    return not format_of(blob := Source.of(value)).is_plain or any(finds_in(blob))


def gaps(explained: Iterable[tuple[int, int]], size: int) -> Iterator[tuple[int, int]]:
    """The ranges that these leave out."""
    done = 0
    for start, end in [*sorted(explained), (size, size)]:
        if min(start, size) > done:
            yield done, min(start, size)
        done = max(done, end)


def as_items(
    source: Source,
    finds: Iterable[Find],
    name: Callable[[Find], str] = lambda find: f"data at byte {find.start}",
) -> Iterator[Item]:
    """Raises UnreadableError after the last, if one was a piece of a video."""
    has_piece, encoded = False, 0
    for find in finds:
        format, start, end = find
        if format in base64_text.FORMATS:
            chunks = base64_text.decoded(source.chunks(start, end))
            yield Item(f"embedded {(encoded := encoded + 1)}", chunks, role="carved")
        elif format.name == PIECE:
            has_piece = True
        else:
            yield Item(name(find), place=source.part(start, end), role="carved")
    if has_piece:
        raise UnreadableError(IS_PIECE)


def carve(source: Source, explained: Iterable[tuple[int, int]] = ()) -> Iterator[Item]:
    """The items in all that a container has not explained."""
    ranges = gaps(explained, source.size)
    return as_items(source, (find for one in ranges for find in finds_in(source, *one)))
