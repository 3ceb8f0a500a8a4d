"""Reading one file: its keyframes, their vectors and their scores."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from vidfilter.errors import NotMediaError, NoVideoError, UnreadableError
from vidfilter.extractors.frame_hashes import FrameHasher
from vidfilter.media.containers.archives import archive_format
from vidfilter.media.containers.parts import holds_parts, wrapped
from vidfilter.media.conversion import thumbnail
from vidfilter.media.fast_keyframes import FastReader
from vidfilter.media.keyframes import FullReadRequired, KeyframeReader
from vidfilter.media.pictures import PictureReader, picture_format
from vidfilter.results import Analysis, KeyframePosition, ReadSettings
from vidfilter.scan.needs import Needs

_BATCH_KEYFRAMES = 4
_INDEXED_ARCHIVES = (  # their index, without which they are unread, comes last
    *("ZIP archive", "7z archive", "Office document", "OpenDocument document", "PDF document"),
)


def read_file(
    path: Path,
    needs: Needs,
    settings: ReadSettings,
    *,
    threads: int = 1,
    on_progress: Callable[[float], None] = lambda fraction: None,
) -> Analysis:
    """Decode a file once, and compute what is needed for each keyframe.

    The caller hashes it, and reads its items.
    """
    fraction = 0.0
    format: str | None = None

    def report(now: float | None = None) -> None:
        nonlocal fraction
        on_progress(fraction := fraction if now is None else now)

    def read(kind: Callable[..., KeyframeReader | PictureReader]) -> Analysis:
        hasher = FrameHasher()
        reader = kind(path, max_shot=settings.max_shot, observer=hasher, on_progress=report)
        keyframes, positions, thumbnails, batches = iter(reader), [], [], []
        while batch := list(islice(keyframes, _BATCH_KEYFRAMES)):
            positions += [KeyframePosition(*keyframe[:5]) for keyframe in batch]
            images = [keyframe.image for keyframe in batch]
            thumbnails += [thumbnail(image.rgb) for image in images if settings.thumbnails]
            batches.append(needs.compute(images, report))
        analysis = Analysis(
            status="partial" if reader.damage else "ok",
            message=reader.damage,
            frames=reader.frames,
            duration_s=reader.duration_s,
            fast=kind is FastReader,
            keyframes=positions,
            thumbnails=thumbnails,
            outputs={key: np.concatenate([one[key] for one in batches]) for key in batches[0]},
            frame_hashes=hasher.packed(),
            states_length=reader.states_length,
        )
        if isinstance(reader, KeyframeReader):
            return replace(analysis, format=reader.format, holds_items=reader.holds_parts)
        holds_items = holds_parts(path, report, shown=reader.sketch)
        return replace(analysis, format=format, holds_items=holds_items)

    try:
        if format := picture_format(path):
            return read(PictureReader)
        if format := archive_format(path):
            message = "it holds no video or picture"
            analysis = Analysis(status="no_video", message=message, format=format, holds_items=True)
            return replace(analysis, states_length=format in _INDEXED_ARCHIVES)
        if settings.fast:
            with suppress(FullReadRequired):
                return read(FastReader)
        with suppress(FullReadRequired):
            return read(partial(KeyframeReader, threads=threads))
        return read(KeyframeReader)
    except NotMediaError as error:
        if not (held := wrapped(path, report)):
            return Analysis(status="failed", message=str(error))
        return Analysis(
            status="no_video" if held.is_all else "failed",
            message="it holds no video or picture" if held.is_all else str(error),
            format=held.format,
            holds_items=True,
        )
    except UnreadableError as error:
        no_video = isinstance(error, NoVideoError)
        return Analysis(
            status="no_video" if no_video else "failed",
            message=str(error),
            format="sound" if no_video else format or "video",
            holds_items=holds_parts(path, report),
        )
