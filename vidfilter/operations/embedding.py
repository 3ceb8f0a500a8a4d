"""Giving a library's keyframes embeddings, from their thumbnails."""

from collections.abc import Callable
from typing import NamedTuple

from vidfilter.extractors.embedding import EMBEDDER
from vidfilter.library import Library
from vidfilter.scan.from_thumbnails import compute_from_thumbnails
from vidfilter.scan.needs import Needs

_KEYFRAMES_PER_TASK = 8  # each task's vectors are stored at once, so a stop loses little


class EmbedReport(NamedTuple):
    keyframes: int  # embedded now
    videos_left: int  # that still lack embeddings, for want of thumbnails that can be read


def embed_library(
    library: Library,
    *,
    jobs: int | None = None,
    checkpoint: Callable[[], None] = lambda: None,
    on_progress: Callable[[float], None] = lambda fraction: None,
) -> EmbedReport:
    """Embed every keyframe that has a thumbnail and no embedding, and have later scans go on."""
    library.set_setting("embed", True)
    lacking, done = library.keyframes_lacking(EMBEDDER), 0
    groups = [
        lacking[start : start + _KEYFRAMES_PER_TASK]
        for start in range(0, len(lacking), _KEYFRAMES_PER_TASK)
    ]
    needs = Needs(extractors=[EMBEDDER])
    for keyframes, outputs in compute_from_thumbnails(library, needs, groups, jobs, checkpoint):
        library.record_vectors(EMBEDDER.key, keyframes, outputs[EMBEDDER.key])
        done += len(keyframes)
        on_progress(done / len(lacking))
    library.build_index(EMBEDDER)
    return EmbedReport(done, library.count_readings_lacking(EMBEDDER))
