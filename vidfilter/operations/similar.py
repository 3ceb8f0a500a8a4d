"""The keyframes nearest to a chosen one."""

import heapq
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vidfilter.errors import VidfilterError
from vidfilter.extractors.signature import SIGNATURE
from vidfilter.library import Library, vectors


class Match(NamedTuple):
    path: Path
    sha256: str
    keyframe_index: int
    time_s: float
    similarity: float  # the cosine between the two signatures, from 0 to 1


def find_similar(
    library: Library,
    sha256: str,
    keyframe_index: int,
    *,
    limit: int = 60,
    checkpoint: Callable[[], None] = lambda: None,
    on_progress: Callable[[float], None] = lambda fraction: None,
) -> list[Match]:
    """The nearest first, without the keyframe itself. Identical files count once."""
    with library.reading():
        chosen = vectors.keyframe_id(library, sha256, keyframe_index)
        if chosen is None:
            raise VidfilterError("that keyframe is no longer in the library")
        query = vectors.vectors_at(library, SIGNATURE, [chosen])[0].astype(np.float32)
    best: list[tuple[float, int]] = []
    for batch in vectors.vectors_with_paths(library, SIGNATURE):
        checkpoint()
        cosines = np.vecdot(batch.vectors.astype(np.float32), query)  # all have unit length
        pairs = zip(cosines.tolist(), batch.keyframes, strict=True)
        best = heapq.nlargest(limit, [*best, *(pair for pair in pairs if pair[1] != chosen)])
        on_progress(batch.progress)
    return [
        Match(*place, min(cosine, 1.0))
        for cosine, keyframe in best
        if (place := vectors.locate_keyframe(library, keyframe))
    ]
