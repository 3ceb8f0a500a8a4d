"""Whether keyframes show the same scene as others, by their stored vectors."""

from collections.abc import Iterator, Sequence

import numpy as np

from vidfilter.extractors.embedding import EMBEDDER
from vidfilter.extractors.protocol import Extractor
from vidfilter.extractors.signature import SIGNATURE
from vidfilter.library.database import Library
from vidfilter.library.vectors import vectors_at

# No two stand-ins of different classes come this close; see benchmarks/resemblance.py.
LEAST_COSINE = {EMBEDDER.key: 0.95, SIGNATURE.key: 0.98}
_KEYFRAMES_AT_ONCE = 4096


def resembling(library: Library, keyframes: Sequence[int], others: Sequence[int]) -> set[int]:
    """The ids among `keyframes` that resemble one of `others`.

    A keyframe is compared by its embedding if it has one, and otherwise by its signature.
    """
    found: set[int] = set()
    for extractor in (EMBEDDER, SIGNATURE):
        compared: set[int] = set()
        for ids, rows in _batches(library, extractor, keyframes):
            for _, columns in _batches(library, extractor, others):
                close = (rows @ columns.T).max(axis=1) >= LEAST_COSINE[extractor.key]
                found.update(ids[close].tolist())
            compared.update(ids.tolist())
        keyframes = [one for one in keyframes if one not in compared]
    return found


def _batches(
    library: Library, extractor: Extractor, keyframes: Sequence[int]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for start in range(0, len(keyframes), _KEYFRAMES_AT_ONCE):
        ids = keyframes[start : start + _KEYFRAMES_AT_ONCE]
        if ids := ids if extractor is SIGNATURE else _embedded(library, ids):
            yield np.array(ids), vectors_at(library, extractor, ids).astype(np.float32)


def _embedded(library: Library, keyframes: Sequence[int]) -> list[int]:
    marks = ", ".join("?" * len(keyframes))
    with library.reading() as db:
        query = f"SELECT keyframe FROM vectors WHERE extractor = ? AND keyframe IN ({marks})"
        return [keyframe for (keyframe,) in db.execute(query, (EMBEDDER.key, *keyframes))]
