"""What a media file holds besides its own picture."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from vidfilter.errors import UnreadableError
from vidfilter.fs.files import open_regular
from vidfilter.media.containers.destination import Destination
from vidfilter.media.containers.parts.photos import first_page, parts_of_picture, sequence_patches
from vidfilter.media.containers.parts.tracks import TrackSurvey, unpack_tracks
from vidfilter.media.containers.parts.unshown import Unshown, unshown_pictures, write_unshown
from vidfilter.media.embedded.contents import Contents
from vidfilter.media.embedded.signatures import ALL, PICTURES, RECURRING
from vidfilter.media.embedded.spans import Region, Span, find_spans, wrapped_file
from vidfilter.media.pictures import picture_format
from vidfilter.media.source import FileAdapter, open_media, shown_stream

_BLOCK_BYTES = 1 << 20
_WRAPPER_BYTES = 1 << 16


class Wrapped(NamedTuple):
    """`is_all` means that the rest is a mere header and trailer."""

    format: str
    is_all: bool


class _Found(NamedTuple):
    file: FileAdapter
    spans: Iterable[tuple[str, Span]]
    contents: Contents | None = None
    survey: TrackSurvey | None = None
    sequence: dict[int, bytes] | None = None
    unshown: Iterable[Unshown] = ()


def holds_parts(
    path: Path, on_progress: Callable[[], None] = lambda: None, *, shown: np.ndarray | None = None
) -> bool:
    """For a file that no KeyframeReader has read whole: a picture, sound, or a damaged file.

    `shown` is a PictureReader's sketch, which spares decoding the picture again.
    """
    with suppress(UnreadableError), _searched(path, on_progress, shown) as found:
        if found.contents is not None and (found.contents.attachments or found.contents.tracks):
            return True
        try:
            return (
                any(found.spans) or any(found.unshown) or bool(found.sequence or found.file.error)
            )
        except UnreadableError:
            return True  # unpacking will say why
    return False


def wrapped(
    path: Path, on_progress: Callable[[], None] = lambda: None, *, near_start: bool = False
) -> Wrapped | None:
    """The video or picture in a file of no known format, if it holds one."""
    with suppress(UnreadableError), open_regular(path) as stream:
        file = FileAdapter(stream)
        end = _WRAPPER_BYTES if near_start else file.size
        if span := wrapped_file(file.peek, file.size, end, on_progress):
            length = span.end - span.start
            format = "wrapped picture" if span.kind in PICTURES else "wrapped video"
            return Wrapped(format, is_all=file.size - length <= min(length, _WRAPPER_BYTES))
    return None


def unpack_parts(path: Path, destination: Destination) -> None:
    """Raises UnreadableError for what is wrong with it as a whole; members before that count."""
    with _searched(path, destination.progress) as found:
        file, spans, contents, survey, sequence, unshown = found
        if contents is not None and survey:
            unpack_tracks(path, contents.tracks, survey, destination)
            for name, data, is_cover in contents.attachments:
                if member := destination.member(name, is_cover=is_cover):
                    with member as target:
                        target.write(data)
        if sequence and (member := destination.member("image sequence")):
            with member as target:
                _copy(file, 0, file.size, target)
                for offset, data in sequence.items():
                    target.seek(offset)
                    target.write(data)
        for name, span in spans:
            if member := destination.member(name):
                with member as target:
                    _copy(file, span.start, span.end, target)
        for name, image in unshown:
            write_unshown(destination, name, image)
        file.raise_read_error()


def _copy(file: FileAdapter, start: int, end: int, target: BinaryIO) -> None:
    for offset in range(start, end, _BLOCK_BYTES):
        target.write(file.peek(offset, min(_BLOCK_BYTES, end - offset)))
    file.raise_read_error()


@contextmanager
def _searched(
    path: Path, on_progress: Callable[[], None], shown: np.ndarray | None = None
) -> Iterator[_Found]:
    with ExitStack() as stack:
        media = None
        if not (picture := picture_format(path)):
            with suppress(UnreadableError):
                media = stack.enter_context(open_media(path))
        if media:
            own = shown_stream(media.container)
            survey = TrackSurvey(media, on_progress)
            contents = Contents(media, own, survey.places, on_progress)
            yield _Found(media.whole_file, _named(contents.find_spans()), contents, survey)
            return
        file = FileAdapter(stream := stack.enter_context(open_regular(path)))
        if picture:
            sketch = cache(lambda: first_page(stream, on_progress) if shown is None else shown)
            yield _Found(
                file,
                parts_of_picture(stream, file, picture, sketch, on_progress),
                sequence=sequence_patches(file.peek, file.size),
                unshown=unshown_pictures(stream, picture, sketch, on_progress),
            )
        else:  # a wrapped file, or a damaged video, whose own frames may be pictures
            kinds = ALL.difference(*RECURRING.values())
            span = wrapped_file(file.peek, file.size, file.size, on_progress)
            is_wrapped_picture = span and span.kind in PICTURES
            region = Region(1, file.size, kinds if is_wrapped_picture else kinds - PICTURES)
            yield _Found(file, _named(find_spans(file.peek, file.size, [region], on_progress)))


def _named(spans: Iterable[Span]) -> Iterator[tuple[str, Span]]:
    return ((span.name, span) for span in spans)
