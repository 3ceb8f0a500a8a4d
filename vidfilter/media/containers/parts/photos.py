"""The files that a picture carries."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import filterfalse, islice
from typing import BinaryIO

import numpy as np

from vidfilter.errors import UnreadableError
from vidfilter.media.embedded.jpeg import Companions
from vidfilter.media.embedded.lengths import end_of
from vidfilter.media.embedded.signatures import ALL, PICTURES, RECURRING, VIDEOS, kind_at
from vidfilter.media.embedded.spans import MAX_SPANS, Region, Span, find_spans
from vidfilter.media.integrity.mp4_boxes import boxes
from vidfilter.media.integrity.padding import Peek
from vidfilter.media.pictures import jpeg
from vidfilter.media.pictures.formats import BARE_PIXELS
from vidfilter.media.pictures.frames import PictureFile
from vidfilter.media.pictures.likeness import adds_nothing, sketch
from vidfilter.media.pictures.picture import decoding
from vidfilter.media.pictures.tiff import pixels_end
from vidfilter.media.source import FileAdapter

_VIDEOS = VIDEOS - RECURRING["mov"]
_IN_METADATA = _VIDEOS | {"jpeg", "zip", "sevenzip", "rar"}
_THUMBNAIL_BYTES = 1 << 16


def parts_of_picture(
    stream: BinaryIO,
    file: FileAdapter,
    format: str,
    shown: Callable[[], np.ndarray],
    on_progress: Callable[[], None],
) -> Iterator[tuple[str, Span]]:
    """Each after its name. `shown` gives the picture's sketch."""
    peek, size = file.peek, file.size
    kind = "jpeg" if peek(0, 3) == jpeg.START else kind_at(peek, 0)
    end = end_of(kind, peek, 0, size)
    sketch_at = cache(partial(_whole_jpeg, stream))

    def repeats_picture(span: Span) -> bool:
        if span.kind != "jpeg" or span.end - span.start > _THUMBNAIL_BYTES:
            return False
        thumbnail = sketch_at(span.start)
        return thumbnail is not None and adds_nothing(thumbnail, shown())

    if kind == "jpeg":
        searched = header.data if (header := jpeg.header_at(stream, 0)) else 1
    else:
        searched = end if end and kind in ("png", "gif", "webp") else 1
    for span in find_spans(peek, size, [Region(1, searched, _IN_METADATA)], on_progress):
        if span.kind != "jpeg":
            yield span.name, span
        elif not repeats_picture(span) and sketch_at(span.start) is not None:
            yield f"thumbnail at byte {span.start}", span
    if end is None:
        kinds, own = ALL - RECURRING["mov"], _own_pictures_end(stream, format, size)
        unlike_pixels = kinds - PICTURES - ({"xz"} if format == "TIFF picture" else set())
        regions = [Region(searched, own, unlike_pixels), Region(own, size, kinds)]
    else:
        regions = [*_inner_regions(peek, kind, searched, end), Region(end, size, ALL, True)]
    spans = find_spans(peek, size, regions, on_progress)
    if kind == "jpeg" and end != size:
        spans = _without_companions(spans, stream, file)
    elif kind == "tiff":  # whose metadata may follow its pixels
        spans = filterfalse(repeats_picture, spans)
    for span in spans:
        is_motion = kind in ("jpeg", "mp4") and _is_clip(peek, span)
        yield "motion photo" if is_motion else span.name, span


def sequence_patches(peek: Peek, size: int) -> dict[int, bytes]:
    """What to overwrite, by offset, to make a video of a HEIF picture that has tracks as well."""
    if peek(4, 4) != b"ftyp" or peek(8, 4) in (b"avis", b"crx "):  # read as an animation; raw
        return {}
    starts = {box.kind: box.start for box in boxes(peek, 0, size)}
    if b"moov" not in starts:
        return {}
    return {8: b"isom"} | ({starts[b"meta"] - 4: b"free"} if b"meta" in starts else {})


def _is_clip(peek: Peek, span: Span) -> bool:
    return span.kind == "mp4" and peek(span.start + 8, 4) not in (b"avif", b"heic", b"mif1")


def _without_companions(
    spans: Iterable[Span], stream: BinaryIO, file: FileAdapter
) -> Iterator[Span]:
    companions, pages = Companions(file.peek, file.size), set()
    with suppress(Exception):  # Pillow's; a picture that was not read as a page is then a part
        pages = set(islice(jpeg.picture_starts(stream), MAX_SPANS))
    return (
        span
        for span in spans
        if span.kind != "jpeg" or not (span.start in pages or companions.include(*span[1:]))
    )


def _whole_jpeg(stream: BinaryIO, start: int) -> np.ndarray | None:
    """Its sketch. A preview that a camera has split over several segments does not decode."""
    damage: list[str] = []
    with suppress(UnreadableError), decoding():
        picture = jpeg.read(stream, start, damage.append)
        return None if damage else sketch(picture)
    return None


def first_page(stream: BinaryIO, on_progress: Callable[[], None]) -> np.ndarray:
    """Its sketch, or a blank one if it does not decode."""
    with suppress(UnreadableError):
        return sketch(next(PictureFile(stream, "", lambda _: on_progress()).frames()).views[0])
    return np.zeros((1, 1), np.uint8)


def _own_pictures_end(stream: BinaryIO, format: str, size: int) -> int:
    """In a file of unknown length. The pictures before it may be previews, tiles or icons."""
    name = format.removesuffix(" picture")
    return pixels_end(stream) if name == "TIFF" else 1 if name in BARE_PIXELS else size


def _inner_regions(peek: Peek, kind: str | None, start: int, end: int) -> Iterator[Region]:
    if kind == "mp4":
        for box in boxes(peek, 0, end):
            yield Region(box.start, box.end, ALL if box.kind in (b"free", b"skip") else _VIDEOS)
    elif kind != "jpeg":
        yield Region(start, end, _VIDEOS)
