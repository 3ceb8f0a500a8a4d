"""Comparing queries with every stored vector.

Reading half a million rows takes seconds, so embeddings are also kept in blocks, at 8 bits a value.
That moves a cosine by about 0.001. Triggers drop a block when one of its vectors changes.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vidfilter.extractors.protocol import Extractor
from vidfilter.extractors.signature import SIGNATURE
from vidfilter.library.database import Library
from vidfilter.library.vectors import vectors_between

BLOCK_KEYFRAMES = 256  # the triggers in the schema hold the same number


class Cosines(NamedTuple):
    keyframes: np.ndarray  # ids
    values: np.ndarray  # to the nearest query
    progress: float


def cosines(library: Library, extractor: Extractor, queries: np.ndarray) -> Iterator[Cosines]:
    """A block at a time. The queries, like the stored vectors, have unit length."""
    columns, blocks = queries.astype(np.float32).T, _blocks(library)
    for done, block in enumerate(blocks, 1):
        if extractor is SIGNATURE:  # these are too large to keep twice
            keyframes, rows = vectors_between(library, extractor, _ids(block))
            scales = np.ones(len(rows), np.float32)
        else:
            packed = _packed_block(library, extractor, block)
            keyframes, rows, scales = packed["keyframe"].copy(), packed["values"], packed["scale"]
        best = (rows.astype(np.float32) @ columns).max(axis=1)
        yield Cosines(keyframes, np.minimum(best * scales, 1), done / len(blocks))


def build_index(library: Library, extractor: Extractor) -> None:
    """Make the blocks that the next search would otherwise have to."""
    for block in _blocks(library):
        _packed_block(library, extractor, block)


def _blocks(library: Library) -> range:
    with library.reading() as db:
        first, last = db.execute(
            "SELECT (SELECT min(id) FROM keyframes), (SELECT max(id) FROM keyframes)"
        ).fetchone()
    return range(first // BLOCK_KEYFRAMES, last // BLOCK_KEYFRAMES + 1) if last else range(0)


def _ids(block: int) -> range:
    return range(block * BLOCK_KEYFRAMES, (block + 1) * BLOCK_KEYFRAMES)


def _packed_block(library: Library, extractor: Extractor, block: int) -> np.ndarray:
    layout = np.dtype([("keyframe", "<i8"), ("scale", "<f4"), ("values", "i1", extractor.size)])
    key = (block, extractor.key)
    with library.reading() as db:
        query = "SELECT packed FROM search_blocks WHERE block = ? AND extractor = ?"
        if row := db.execute(query, key).fetchone():
            return np.frombuffer(row[0], layout)
    with library.writing() if library.writable else library.reading() as db:
        keyframes, vectors = vectors_between(library, extractor, _ids(block))
        rows, packed = vectors.astype(np.float32), np.empty(len(keyframes), layout)
        packed["keyframe"], packed["scale"] = keyframes, np.abs(rows).max(axis=1) / 127
        packed["values"] = np.rint(rows / packed["scale"][:, None])
        if library.writable:
            db.execute("REPLACE INTO search_blocks VALUES (?, ?, ?)", (*key, packed.tobytes()))
    return packed
