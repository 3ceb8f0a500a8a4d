"""Reading one file: its keyframes, their vectors and their scores."""

from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np

from vidfilter.errors import NoVideoError, UnreadableError
from vidfilter.media.conversion import thumbnail
from vidfilter.media.fast_keyframes import FastReader
from vidfilter.media.keyframes import FullReadRequired, KeyframeReader
from vidfilter.results import Analysis, KeyframePosition, ReadSettings
from vidfilter.scan.needs import Needs

_BATCH_KEYFRAMES = 4


def read_file(
    path: Path,
    needs: Needs,
    settings: ReadSettings,
    *,
    threads: int = 1,
    on_progress: Callable[[float], None] = lambda fraction: None,
) -> Analysis:
    """Decode a file once, and compute what is needed for each keyframe. The caller hashes it."""
    fraction = 0.0

    def report(now: float | None = None) -> None:
        nonlocal fraction
        on_progress(fraction := fraction if now is None else now)

    def read(kind: type[KeyframeReader], threads: int) -> Analysis:
        reader = kind(path, max_shot=settings.max_shot, threads=threads, on_progress=report)
        keyframes, positions, thumbnails, batches = iter(reader), [], [], []
        while batch := list(islice(keyframes, _BATCH_KEYFRAMES)):
            positions += [KeyframePosition(*keyframe[:5]) for keyframe in batch]
            images = [keyframe.image for keyframe in batch]
            thumbnails += [thumbnail(image.rgb) for image in images if settings.thumbnails]
            batches.append(needs.compute(images, report))
        return Analysis(
            status="partial" if reader.damage else "ok",
            message=reader.damage,
            frames=reader.frames,
            duration_s=reader.duration_s,
            fast=kind is FastReader,
            keyframes=positions,
            thumbnails=thumbnails,
            outputs={key: np.concatenate([one[key] for one in batches]) for key in batches[0]},
        )

    try:
        if settings.fast:
            with suppress(FullReadRequired):
                return read(FastReader, 1)
        with suppress(FullReadRequired):
            return read(KeyframeReader, threads)
        return read(KeyframeReader, 1)
    except UnreadableError as error:
        no_video = isinstance(error, NoVideoError)
        return Analysis(status="no_video" if no_video else "failed", message=str(error))
