"""Giving a library's keyframes embeddings, from their thumbnails."""

from collections.abc import Callable
from typing import NamedTuple

from vidfilter.extractors.embedding import EMBEDDER
from vidfilter.library import Library, vectors
from vidfilter.library.search_index import build_index
from vidfilter.library.settings import set_setting
from vidfilter.scan.from_thumbnails import compute_from_thumbnails
from vidfilter.scan.needs import Needs

_KEYFRAMES_PER_TASK = 8  # each task's vectors are stored at once, so a stop loses little


class EmbedReport(NamedTuple):
    keyframes: int  # embedded now
    videos_left: int  # that still lack embeddings, for want of thumbnails that can be read


def set_embedding(library: Library, on: bool) -> None:
    """Say whether later scans of this library embed what they read."""
    set_setting(library, "embed", on)


def embed_library(
    library: Library,
    *,
    checkpoint: Callable[[], None] = lambda: None,
    on_progress: Callable[[float], None] = lambda fraction: None,
) -> EmbedReport:
    """Embed every keyframe that has a thumbnail and no embedding, and have later scans go on."""
    set_embedding(library, True)
    lacking, done = vectors.keyframes_lacking(library, EMBEDDER), 0
    groups = [
        lacking[start : start + _KEYFRAMES_PER_TASK]
        for start in range(0, len(lacking), _KEYFRAMES_PER_TASK)
    ]
    needs = Needs(extractors=[EMBEDDER])
    for keyframes, outputs in compute_from_thumbnails(library, needs, groups, checkpoint):
        vectors.record_vectors(library, EMBEDDER.key, keyframes, outputs[EMBEDDER.key])
        done += len(keyframes)
        on_progress(done / len(lacking))
    build_index(library, EMBEDDER)
    return EmbedReport(done, vectors.count_videos_lacking(library, EMBEDDER))
