"""The keyframes nearest to a chosen one."""

import heapq
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vidfilter.errors import VidfilterError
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
        keyframes = vectors.keyframe_ids(library, sha256)
        if not 0 <= keyframe_index < len(keyframes):
            raise VidfilterError("that keyframe is no longer in the library")
        chosen = keyframes[keyframe_index]
        query = vectors.signatures_at(library, [chosen])[0].astype(np.float32)
    best: list[tuple[float, int]] = []
    for batch in vectors.signatures_with_paths(library):
        checkpoint()
        cosines = np.vecdot(batch.signatures.astype(np.float32), query)  # all have unit length
        pairs = zip(cosines.tolist(), batch.keyframes, strict=True)
        best = heapq.nlargest(limit, [*best, *(pair for pair in pairs if pair[1] != chosen)])
        on_progress(batch.progress)
    return [
        Match(*place, min(cosine, 1.0))
        for cosine, keyframe in best
        if (place := vectors.place_of(library, keyframe))
    ]
