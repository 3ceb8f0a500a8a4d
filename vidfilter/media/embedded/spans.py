"""Whole files that lie in the bytes which another file does not use."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from vidfilter.errors import UnreadableError
from vidfilter.media.embedded.jpeg import has_scan
from vidfilter.media.embedded.lengths import end_of
from vidfilter.media.embedded.signatures import ALL, PICTURES, kind_at, search
from vidfilter.media.embedded.transport_stream import stride_at
from vidfilter.media.integrity.padding import Peek

MAX_SPANS = 1000
_MAX_TRIES = 64
_WRAPPED_VIDEOS = ("asf", "avi", "flv", "matroska", "mp4")  # FFmpeg itself finds MPEG streams


class Region(NamedTuple):
    """Bytes to search for these kinds. With `follows_file`, weak signatures count at its start."""

    start: int
    end: int
    kinds: frozenset[str]
    follows_file: bool = False


class Span(NamedTuple):
    kind: str
    start: int
    end: int

    @property
    def name(self) -> str:
        return f"appended at byte {self.start}"


def find_spans(
    peek: Peek,
    size: int,
    regions: Iterable[Region],
    on_progress: Callable[[], None],
    known: Sequence[bytes] = (),
) -> Iterator[Span]:
    """In order, without the files that are `known`. Raises UnreadableError past MAX_SPANS.

    A file of unknown length takes the rest of its region, and is searched in its own turn.
    """
    done = tried = 0
    for region in sorted(regions, key=lambda region: region.start):
        follows_file = region.follows_file and done <= region.start
        done = max(done, region.start)
        while found := _next_signature(peek, region, done, follows_file, on_progress):
            start, kind = found
            if (tried := tried + 1) > MAX_SPANS + len(known):
                raise UnreadableError(f"it holds over the limit of {MAX_SPANS:,} appended files")
            follows_file = False
            stride = stride_at(peek, start) if kind == "mpegts" else None
            if length := _known_length(peek, start, known):
                done = start + length
            elif (kind == "mpegts" and not stride) or (
                kind == "jpeg" and not has_scan(peek, start, size)
            ):
                done = start + 1
            else:
                end = end_of(kind, peek, start, size)
                while stride and start - stride >= done and peek(start - stride, 1) == b"G":
                    start -= stride  # its programme table need not come first
                done, follows_file = end or region.end, bool(end)
                yield Span(kind, start, done)


def wrapped_file(peek: Peek, size: int, end: int, on_progress: Callable[[], None]) -> Span | None:
    """In data of no known format, the first whole video, or a picture that is most of the data.

    It begins before `end`. Smaller pictures are the icons of programs and the like.
    """
    for start, kind in islice(search(peek, 1, min(end, size), on_progress), _MAX_TRIES):
        on_progress()
        is_large = kind in PICTURES and 2 * start < size
        if kind in _WRAPPED_VIDEOS or (
            is_large and (kind != "jpeg" or has_scan(peek, start, size))
        ):
            stop = end_of(kind, peek, start, size)
            if stop and (kind in _WRAPPED_VIDEOS or 2 * (stop - start) > size):
                return Span(kind, start, stop)
    return None


def _next_signature(
    peek: Peek, region: Region, start: int, follows_file: bool, on_progress: Callable[[], None]
) -> tuple[int, str] | None:
    kind = kind_at(peek, start) if follows_file and start < region.end else None
    if kind and kind not in ALL - region.kinds:
        return start, kind
    found = search(peek, start, region.end, on_progress)
    return next(((offset, kind) for offset, kind in found if kind in region.kinds), None)


def _known_length(peek: Peek, start: int, known: Sequence[bytes]) -> int:
    """How much of a known file lies ahead, if this is its start or a place inside it."""
    head = peek(start, 64)
    for data in known:
        if (at := data.find(head[: len(data)])) >= 0 and peek(start - at, len(data)) == data:
            return len(data) - at
    return 0
