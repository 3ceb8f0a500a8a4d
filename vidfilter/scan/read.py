"""Reading one source: its keyframes, their vectors and their scores."""

from array import array
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import islice

import numpy as np

from vidfilter.errors import NoVideoError, UnreadableError
from vidfilter.extractors.frame_hashes import FrameHasher
from vidfilter.media.containers.item import Allowance, has_any
from vidfilter.media.conversion import thumbnail
from vidfilter.media.fast_keyframes import FastReader
from vidfilter.media.formats import PICTURE, VIDEO, Format, format_of
from vidfilter.media.items import describe_nothing, holds_nothing, items_of
from vidfilter.media.keyframes import FullReadRequired, KeyframeReader
from vidfilter.media.pictures.reader import PictureReader
from vidfilter.media.source import Source
from vidfilter.results import Analysis, KeyframePosition, ReadSettings
from vidfilter.scan.needs import Needs

_BATCH_KEYFRAMES = 4
_INDEXED_ARCHIVES = (  # their index, without which they are unread, comes last
    *("ZIP archive", "7z archive", "Office document", "OpenDocument document", "PDF document"),
)


def read_source(
    source: Source, needs: Needs, settings: ReadSettings, *, threads: int = 1
) -> Analysis:
    """Decode it once, and compute what is needed for each keyframe. The caller reads its items."""

    def read(kind: Callable[..., KeyframeReader | PictureReader]) -> Analysis:
        hasher = FrameHasher() if settings.hashes else None
        reader = kind(source, max_shot=settings.max_shot, observer=hasher)
        keyframes, positions, votes, thumbnails, batches = iter(reader), [], [], [], []
        while batch := list(islice(keyframes, _BATCH_KEYFRAMES)):
            positions += [KeyframePosition(*keyframe[:5]) for keyframe in batch]
            votes += [keyframe.votes for keyframe in batch]
            images = [keyframe.image for keyframe in batch]
            thumbnails += [thumbnail(image.rgb) for image in images if settings.thumbnails]
            batches.append(needs.compute(images, source.on_progress))
        placed, starts = dict(enumerate(positions)), list[float]()
        if isinstance(reader, KeyframeReader) and reader.looks:
            placed, starts = reader.looks.arranged(positions, votes)
        keys, rows = batches[0] if batches else (), list(placed)
        return Analysis(
            status="partial" if reader.damage else "ok",
            message=reader.damage,
            frames=reader.frames,
            duration_s=reader.duration_s,
            fast=kind is FastReader,
            keyframes=list(placed.values()),
            passage_starts=array("d", starts).tobytes(),
            votes=b"" if all(votes) else bytes(votes[row] for row in rows),
            thumbnails=[thumbnails[row] for row in rows if thumbnails],
            outputs={key: np.concatenate([one[key] for one in batches])[rows] for key in keys},
            frame_hashes=hasher.packed() if hasher else b"",
            format=reader.format,
            holds_items=reader.holds_items,
            states_length=reader.states_length,
        )

    if (format := format_of(source)).reader not in (PICTURE, VIDEO):
        return _container(source, format)
    try:
        if format.reader == PICTURE:
            return read(PictureReader)
        if settings.fast:
            with suppress(FullReadRequired):
                return read(FastReader)
        in_full = partial(KeyframeReader, looks=settings.looks)
        with suppress(FullReadRequired):
            return read(partial(in_full, threads=threads, skip=True))
        return read(in_full)
    except UnreadableError as error:
        no_video = isinstance(error, NoVideoError)
        return Analysis(
            status="no_video" if no_video else "failed",
            message=str(error),
            format="sound" if no_video else format.name,
            holds_items=has_any(items_of(source, format, Allowance.for_file(source.size))),
        )


def _container(source: Source, format: Format) -> Analysis:
    if format.is_plain and (reason := holds_nothing(source, format)):
        return Analysis(status="failed", message=describe_nothing(source, format, reason))
    return Analysis(
        status="no_video",
        message="it holds no video or picture",
        format=format.name,
        holds_items=True,
        states_length=format.name in _INDEXED_ARCHIVES,
    )
