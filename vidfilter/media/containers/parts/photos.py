"""The files that a picture carries."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import BinaryIO

from vidfilter.media.embedded.jpeg import Companions
from vidfilter.media.embedded.lengths import end_of
from vidfilter.media.embedded.signatures import ALL, PICTURES, RECURRING, VIDEOS, kind_at
from vidfilter.media.embedded.spans import MAX_SPANS, Region, Span, find_spans
from vidfilter.media.integrity.mp4_boxes import boxes
from vidfilter.media.integrity.padding import Peek
from vidfilter.media.pictures.jpeg import picture_starts


def spans_in_picture(
    stream: BinaryIO, peek: Peek, size: int, on_progress: Callable[[], None]
) -> Iterator[Span]:
    kind = _kind(peek)
    end = end_of(kind, peek, 0, size)
    spans = find_spans(peek, size, _regions(peek, kind, end, size), on_progress)
    if kind != "jpeg" or end == size:
        return spans
    companions, pages = Companions(peek, size), set()
    with suppress(Exception):  # Pillow's; a picture that was not read as a page is then a part
        pages = set(islice(picture_starts(stream), MAX_SPANS))
    return (
        span
        for span in spans
        if span.kind != "jpeg" or not (span.start in pages or companions.include(*span[1:]))
    )


def sequence_patches(peek: Peek, size: int) -> dict[int, bytes]:
    """What to overwrite, by offset, to make a video of a HEIF picture that has tracks as well."""
    if peek(4, 4) != b"ftyp" or peek(8, 4) in (b"avis", b"crx "):  # read as an animation; raw
        return {}
    starts = {box.kind: box.start for box in boxes(peek, 0, size)}
    if b"moov" not in starts:
        return {}
    return {8: b"isom"} | ({starts[b"meta"] - 4: b"free"} if b"meta" in starts else {})


def name_of(peek: Peek, span: Span) -> str | None:
    is_clip = span.kind == "mp4" and peek(span.start + 8, 4) not in (b"avif", b"heic", b"mif1")
    return "motion photo" if is_clip and _kind(peek) in ("jpeg", "mp4") else None


def _kind(peek: Peek) -> str | None:
    return "jpeg" if peek(0, 3) == b"\xff\xd8\xff" else kind_at(peek, 0)


def _regions(peek: Peek, kind: str | None, end: int | None, size: int) -> Iterator[Region]:
    """The pictures within a picture's own bytes are its thumbnails, previews and tiles."""
    videos = VIDEOS - RECURRING["mov"]
    if end is None:
        yield Region(1, size, ALL - PICTURES - RECURRING["mov"])
        return
    if kind == "mp4":
        for box in boxes(peek, 0, end):
            yield Region(box.start, box.end, ALL if box.kind in (b"free", b"skip") else videos)
    elif kind != "jpeg":
        yield Region(1, end, videos)
    yield Region(end, size, ALL, follows_file=True)
