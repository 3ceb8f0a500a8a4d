"""Stored vectors, by keyframe and extractor."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vidfilter.extractors.protocol import VECTOR_TYPE, Extractor
from vidfilter.extractors.signature import SIGNATURE
from vidfilter.library.database import Library

BATCH_KEYFRAMES = 1024


class Batch(NamedTuple):
    keyframes: tuple[int, ...]  # ids
    videos: tuple[int, ...]  # ids; a video's keyframes are together and in order
    vectors: np.ndarray
    progress: float  # how far through the library this batch ends


class KeyframeLocation(NamedTuple):
    path: Path
    sha256: str
    keyframe_index: int
    time_s: float


def _table(key: str) -> str:
    """SQL for one extractor's (keyframe, vector) rows, given its key as the parameter :key."""
    if key == SIGNATURE.key:
        return "signatures"
    return "(SELECT keyframe, vector FROM vectors WHERE extractor = :key)"


def _matrix(extractor: Extractor, blobs: Sequence[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join(blobs), VECTOR_TYPE).reshape(len(blobs), extractor.size)


def record_vectors(
    library: Library, key: str, keyframes: Sequence[int], vectors: np.ndarray
) -> None:
    """Store a row of `vectors` for each of the keyframes that still exists."""
    target = "signatures SELECT id," if key == SIGNATURE.key else "vectors SELECT id, :key,"
    rows = zip(keyframes, np.asarray(vectors, VECTOR_TYPE), strict=bool(keyframes))
    with library.writing() as db:
        db.executemany(
            f"INSERT OR REPLACE INTO {target} :vector FROM keyframes WHERE id = :id",
            ({"id": keyframe, "key": key, "vector": row.tobytes()} for keyframe, row in rows),
        )


def has_vectors(library: Library, extractor: Extractor, video: int) -> bool:
    """Whether every keyframe of a reading has the extractor's vector."""
    with library.reading() as db:
        lacking = db.execute(
            f"""SELECT 1 FROM keyframes WHERE video = :video
            AND NOT EXISTS (SELECT 1 FROM {_table(extractor.key)} WHERE keyframe = id)""",
            {"key": extractor.key, "video": video},
        )
        return lacking.fetchone() is None


def vectors_at(library: Library, extractor: Extractor, keyframes: Sequence[int]) -> np.ndarray:
    """A row for each keyframe id. Enclose this and the query for the ids in one `reading`."""
    vectors = np.empty((len(keyframes), extractor.size), VECTOR_TYPE)
    query = f"SELECT vector FROM {_table(extractor.key)} WHERE keyframe = :id"
    with library.reading() as db:
        for row, keyframe in zip(vectors, keyframes, strict=True):
            blobs = db.execute(query, {"key": extractor.key, "id": keyframe}).fetchone()
            row[:] = _matrix(extractor, blobs)[0]
    return vectors


def unscored_vectors(library: Library, extractor: Extractor, model: int) -> Iterator[Batch]:
    """Those of the current readings for which a model has no stored scores."""
    scored = "SELECT 1 FROM scores WHERE scores.video = videos.id AND scores.model = :model"
    return _batches(library, extractor, f"NOT EXISTS ({scored})", model=model)


def vectors_with_paths(library: Library, extractor: Extractor) -> Iterator[Batch]:
    """Those of the current readings whose content some path holds."""
    return _batches(library, extractor, "EXISTS (SELECT 1 FROM files WHERE sha256 = videos.sha256)")


def _batches(
    library: Library, extractor: Extractor, condition: str, **values: int
) -> Iterator[Batch]:
    # A transaction for each batch lets the caller write, and the log be folded in, meanwhile.
    last = 0
    while True:
        with library.reading() as db:
            first, final = db.execute(
                "SELECT (SELECT min(id) FROM keyframes), (SELECT max(id) FROM keyframes)"
            ).fetchone()
            rows = db.execute(
                f"""SELECT keyframes.id, video, vector
                FROM keyframes CROSS JOIN videos ON videos.id = video
                CROSS JOIN {_table(extractor.key)} ON keyframe = keyframes.id
                WHERE keyframes.id > :last AND {condition} ORDER BY keyframes.id LIMIT :size""",
                {"key": extractor.key, "last": last, "size": BATCH_KEYFRAMES, **values},
            ).fetchall()
            if not rows:
                return
            keyframes, videos, blobs = zip(*rows, strict=True)
            vectors, last = _matrix(extractor, blobs), keyframes[-1]
        yield Batch(keyframes, videos, vectors, (last - first + 1) / (final - first + 1))


def keyframe_ids(library: Library, video: int) -> list[int]:
    with library.reading() as db:
        rows = db.execute("SELECT id FROM keyframes WHERE video = ? ORDER BY id", (video,))
        return [keyframe for (keyframe,) in rows]


def keyframe_id(library: Library, sha256: str, keyframe_index: int) -> int | None:
    with library.reading() as db:
        row = db.execute(
            """SELECT keyframes.id FROM videos JOIN keyframes ON video = videos.id
            WHERE sha256 = ? ORDER BY keyframes.id LIMIT 1 OFFSET ?""",
            (sha256, keyframe_index),
        ).fetchone()
    return row[0] if row else None


def locate_keyframe(library: Library, keyframe: int) -> KeyframeLocation | None:
    """Where a keyframe is, by the first of the paths that hold its video."""
    with library.reading() as db:
        row = db.execute(
            """SELECT path, sha256,
                (SELECT count(*) FROM keyframes WHERE video = this.video AND id < this.id), time_s
            FROM keyframes AS this JOIN videos ON videos.id = video JOIN files USING (sha256)
            WHERE this.id = ? ORDER BY failure IS NOT NULL, path LIMIT 1""",
            (keyframe,),
        ).fetchone()
        return KeyframeLocation(Path(os.fsdecode(row[0])), *row[1:]) if row else None
