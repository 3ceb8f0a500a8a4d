"""Stored vectors, by keyframe and extractor, and comparing them.

Reading half a million rows takes seconds, so embeddings are also kept in blocks, at 8 bits a value.
That moves a cosine by about 0.001. Triggers drop a block when one of its vectors changes.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from vidfilter.extractors.embedding import EMBEDDER
from vidfilter.extractors.protocol import VECTOR_TYPE, Extractor
from vidfilter.extractors.signature import SIGNATURE
from vidfilter.library.readings import Readings

BATCH_KEYFRAMES = 1024
BLOCK_KEYFRAMES = 256  # the triggers in the schema hold the same number
# No two stand-ins of different classes come this close; see benchmarks/second_opinions.py.
LEAST_COSINE = {EMBEDDER.key: 0.95, SIGNATURE.key: 0.98}
_COMPARED_AT_ONCE = 4096


class Batch(NamedTuple):
    """The vectors of some whole readings."""

    reading_ids: Sequence[int]  # one for each row
    vectors: np.ndarray
    progress: float  # how far through the library this batch ends


class Cosines(NamedTuple):
    keyframes: np.ndarray  # ids
    values: np.ndarray  # to the nearest query
    progress: float


def _table(extractor: Extractor) -> str:
    """SQL for one extractor's (keyframe, vector) rows."""
    if extractor.key == SIGNATURE.key:
        return "signatures"
    return f"(SELECT keyframe, vector FROM vectors WHERE extractor = '{extractor.key}')"


def _lacks(extractor: Extractor) -> str:
    return f"NOT EXISTS (SELECT 1 FROM {_table(extractor)} WHERE keyframe = keyframes.id)"


def _matrix(extractor: Extractor, blobs: Sequence[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join(blobs), VECTOR_TYPE).reshape(len(blobs), extractor.size)


class Vectors(Readings):
    def record_vectors(self, key: str, keyframes: Sequence[int], vectors: np.ndarray) -> None:
        """Store a row of `vectors` for each of the keyframes that still exists."""
        target = "signatures SELECT id," if key == SIGNATURE.key else "vectors SELECT id, :key,"
        rows = zip(keyframes, np.asarray(vectors, VECTOR_TYPE), strict=bool(keyframes))
        owner = """SELECT sha256 FROM keyframes JOIN readings ON readings.id = reading
            WHERE keyframes.id = ?"""
        with self.writing() as db:
            db.executemany(
                f"INSERT OR REPLACE INTO {target} :vector FROM keyframes WHERE id = :id",
                ({"id": keyframe, "key": key, "vector": row.tobytes()} for keyframe, row in rows),
            )
            for keyframe in keyframes if key == EMBEDDER.key else ():
                self._touched.opinions.update(self._column(owner, keyframe))

    def has_vectors(self, extractor: Extractor, reading: int) -> bool:
        """Whether every keyframe of a reading has the extractor's vector."""
        lacking = f"SELECT 1 FROM keyframes WHERE reading = ? AND {_lacks(extractor)}"
        return not self._value(lacking, reading)

    def has_any_vector(self, extractor: Extractor) -> bool:
        return bool(self._value(f"SELECT 1 FROM {_table(extractor)}"))

    def vectors_at(self, extractor: Extractor, keyframes: Sequence[int]) -> np.ndarray:
        """A row for each keyframe id. Enclose this and the query for the ids in one `reading`."""
        vectors = np.empty((len(keyframes), extractor.size), VECTOR_TYPE)
        query = f"SELECT vector FROM {_table(extractor)} WHERE keyframe = ?"
        with self.reading() as db:
            for row, keyframe in zip(vectors, keyframes, strict=True):
                row[:] = _matrix(extractor, db.execute(query, (keyframe,)).fetchone())[0]
        return vectors

    def keyframes_lacking(self, extractor: Extractor) -> list[int]:
        """The keyframes of current readings that have a thumbnail but no vector."""
        return self._column(
            f"""SELECT keyframes.id FROM keyframes JOIN readings ON readings.id = reading
            WHERE is_current AND has_thumbnails AND {_lacks(extractor)} ORDER BY keyframes.id"""
        )

    def count_readings_lacking(self, extractor: Extractor) -> int:
        return self._value(
            f"""SELECT count(DISTINCT reading) FROM keyframes
            CROSS JOIN readings ON readings.id = reading WHERE is_current AND {_lacks(extractor)}"""
        )

    def unscored_vectors(self, extractor: Extractor, model: int) -> Iterator[Batch]:
        """Those of the current readings that have all their vectors, and no scores from a model."""
        query = f"""SELECT (SELECT vector FROM {_table(extractor)} WHERE keyframe = id)
            FROM keyframes WHERE reading = ? ORDER BY id"""
        unscored, readings, blobs = self.unscored_readings(model), list[int](), list[bytes]()
        for done, reading in enumerate(unscored, 1):
            # Short transactions let the caller write, and the log be folded in, meanwhile.
            with self.reading():
                if None not in (found := self._column(query, reading)):
                    readings += [reading] * len(found)
                    blobs += found
                if not blobs or (len(blobs) < BATCH_KEYFRAMES and done < len(unscored)):
                    continue
                batch = Batch(readings, _matrix(extractor, blobs), done / len(unscored))
            readings, blobs = [], []
            yield batch

    def resembling(self, keyframes: Sequence[int], others: Sequence[int]) -> set[int]:
        """The ids among `keyframes` that show the same scene as one of `others`.

        A keyframe is compared by its embedding if it has one, and otherwise by its signature.
        """
        found: set[int] = set()
        for extractor in (EMBEDDER, SIGNATURE) if others else ():
            compared: set[int] = set()
            for ids, rows in self._batches(extractor, keyframes):
                for _, columns in self._batches(extractor, others):
                    close = (rows @ columns.T).max(axis=1) >= LEAST_COSINE[extractor.key]
                    found.update(ids[close].tolist())
                compared.update(ids.tolist())
            keyframes = [one for one in keyframes if one not in compared]
        return found

    def _batches(
        self, extractor: Extractor, keyframes: Sequence[int]
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for start in range(0, len(keyframes), _COMPARED_AT_ONCE):
            ids = keyframes[start : start + _COMPARED_AT_ONCE]
            found = self._vectors_where(extractor, f"keyframe IN ({','.join(map(str, ids))})")
            if len(found[0]):
                yield found

    def _vectors_where(self, extractor: Extractor, condition: str) -> tuple[np.ndarray, np.ndarray]:
        """Keyframe ids, and their vectors in single precision."""
        with self.reading() as db:
            rows = db.execute(f"SELECT * FROM {_table(extractor)} WHERE {condition}").fetchall()
            vectors = _matrix(extractor, [row[1] for row in rows]).astype(np.float32)
            return np.array([row[0] for row in rows], int), vectors

    def cosines(self, extractor: Extractor, queries: np.ndarray) -> Iterator[Cosines]:
        """A block at a time. The queries, like the stored vectors, have unit length."""
        columns, blocks = queries.astype(np.float32).T, self._blocks()
        for done, block in enumerate(blocks, 1):
            if extractor is SIGNATURE:  # these are too large to keep twice
                keyframes, rows = self._block(extractor, block)
                best = (rows @ columns).max(axis=1)
            else:
                packed = self._packed_block(extractor, block)
                keyframes, rows = packed["keyframe"].copy(), packed["values"].astype(np.float32)
                best = (rows @ columns).max(axis=1) * packed["scale"]
            yield Cosines(keyframes, np.minimum(best, 1), done / len(blocks))

    def build_index(self, extractor: Extractor) -> None:
        """Make the blocks that the next search would otherwise have to."""
        for block in self._blocks():
            self._packed_block(extractor, block)

    def _blocks(self) -> range:
        first, last = (self._value(f"SELECT {end}(id) FROM keyframes") for end in ("min", "max"))
        return range(first // BLOCK_KEYFRAMES, last // BLOCK_KEYFRAMES + 1) if first else range(0)

    def _block(self, extractor: Extractor, block: int) -> tuple[np.ndarray, np.ndarray]:
        first = block * BLOCK_KEYFRAMES
        ids = f"keyframe BETWEEN {first} AND {first + BLOCK_KEYFRAMES - 1}"
        return self._vectors_where(extractor, ids)

    def _packed_block(self, extractor: Extractor, block: int) -> np.ndarray:
        layout = np.dtype([("keyframe", "<i8"), ("scale", "<f4"), ("values", "i1", extractor.size)])
        key = (block, extractor.key)
        with self.reading():
            query = "SELECT packed FROM search_blocks WHERE block = ? AND extractor = ?"
            if (stored := self._value(query, *key)) is not None:
                return np.frombuffer(stored, layout)
        with self.writing() if self.writable else self.reading() as db:
            keyframes, rows = self._block(extractor, block)
            packed = np.empty(len(keyframes), layout)
            packed["keyframe"], packed["scale"] = keyframes, np.abs(rows).max(axis=1) / 127
            packed["values"] = np.rint(rows / packed["scale"][:, None])
            if self.writable:
                db.execute("REPLACE INTO search_blocks VALUES (?, ?, ?)", (*key, packed.tobytes()))
        return packed
