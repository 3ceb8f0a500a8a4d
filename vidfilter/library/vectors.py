"""Stored vectors, by keyframe and extractor."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vidfilter.extractors.protocol import VECTOR_TYPE, Extractor
from vidfilter.extractors.signature import SIGNATURE
from vidfilter.library.database import Library
from vidfilter.library.scores import unscored_videos

BATCH_KEYFRAMES = 1024


class Batch(NamedTuple):
    """The vectors of some whole readings."""

    reading_ids: Sequence[int]  # one for each row
    vectors: np.ndarray
    progress: float  # how far through the library this batch ends


class KeyframeLocation(NamedTuple):
    path: Path
    sha256: str
    keyframe_index: int
    time_s: float
    item: str | None


def _table(key: str) -> str:
    """SQL for one extractor's (keyframe, vector) rows, given its key as the parameter :key."""
    if key == SIGNATURE.key:
        return "signatures"
    return "(SELECT keyframe, vector FROM vectors WHERE extractor = :key)"


def _lacks(extractor: Extractor) -> str:
    return f"NOT EXISTS (SELECT 1 FROM {_table(extractor.key)} WHERE keyframe = keyframes.id)"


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


def has_vectors(library: Library, extractor: Extractor, reading_id: int) -> bool:
    """Whether every keyframe of a reading has the extractor's vector."""
    with library.reading() as db:
        lacking = db.execute(
            f"SELECT 1 FROM keyframes WHERE video = :video AND {_lacks(extractor)}",
            {"key": extractor.key, "video": reading_id},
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


def has_any_vector(library: Library, extractor: Extractor) -> bool:
    with library.reading() as db:
        found = db.execute(f"SELECT 1 FROM {_table(extractor.key)}", {"key": extractor.key})
        return found.fetchone() is not None


def keyframes_lacking(library: Library, extractor: Extractor) -> list[int]:
    """The keyframes of current readings that have a thumbnail but no vector."""
    with library.reading() as db:
        rows = db.execute(
            f"""SELECT keyframes.id FROM keyframes JOIN videos ON videos.id = video
            WHERE has_thumbnails AND {_lacks(extractor)} ORDER BY keyframes.id""",
            {"key": extractor.key},
        )
        return [keyframe for (keyframe,) in rows]


def count_videos_lacking(library: Library, extractor: Extractor) -> int:
    with library.reading() as db:
        return db.execute(
            f"""SELECT count(DISTINCT video) FROM keyframes CROSS JOIN videos ON videos.id = video
            WHERE {_lacks(extractor)}""",
            {"key": extractor.key},
        ).fetchone()[0]


def unscored_vectors(library: Library, extractor: Extractor, model: int) -> Iterator[Batch]:
    """Those of the current readings that have all their vectors, and no scores from a model."""
    unscored = unscored_videos(library, model)
    reading_ids: list[int] = []
    blobs: list[bytes] = []
    for done, reading_id in enumerate(unscored, 1):
        # Short transactions let the caller write, and the log be folded in, meanwhile.
        with library.reading() as db:
            found = db.execute(
                f"""SELECT (SELECT vector FROM {_table(extractor.key)} WHERE keyframe = id)
                FROM keyframes WHERE video = :video ORDER BY id""",
                {"key": extractor.key, "video": reading_id},
            ).fetchall()
            if (None,) not in found:
                reading_ids += [reading_id] * len(found)
                blobs += [blob for (blob,) in found]
            if not blobs or (len(blobs) < BATCH_KEYFRAMES and done < len(unscored)):
                continue
            batch = Batch(reading_ids, _matrix(extractor, blobs), done / len(unscored))
        reading_ids, blobs = [], []
        yield batch


def vectors_between(
    library: Library, extractor: Extractor, keyframes: range
) -> tuple[np.ndarray, np.ndarray]:
    """The ids in a range that have a vector, and those vectors."""
    with library.reading() as db:
        rows = db.execute(
            f"SELECT * FROM {_table(extractor.key)} WHERE keyframe >= :start AND keyframe < :stop",
            {"key": extractor.key, "start": keyframes.start, "stop": keyframes.stop},
        ).fetchall()
        return np.array([row[0] for row in rows], int), _matrix(extractor, [row[1] for row in rows])


def current_reading(library: Library, sha256: str | None) -> int | None:
    with library.reading() as db:
        row = db.execute("SELECT id FROM videos WHERE sha256 = ?", (sha256,)).fetchone()
    return row[0] if row else None


def keyframe_ids(library: Library, reading_id: int) -> list[int]:
    with library.reading() as db:
        rows = db.execute("SELECT id FROM keyframes WHERE video = ? ORDER BY id", (reading_id,))
        return [keyframe for (keyframe,) in rows]


def locate_keyframe(library: Library, keyframe: int) -> KeyframeLocation | None:
    """Where a keyframe is, by the first of the paths that hold its video."""
    with library.reading() as db:
        row = db.execute(
            """SELECT sha256,
                (SELECT count(*) FROM keyframes WHERE video = this.video AND id < this.id), time_s
            FROM keyframes AS this JOIN videos ON videos.id = video WHERE this.id = ?""",
            (keyframe,),
        ).fetchone()
        place = (
            row
            and db.execute(
                """SELECT path, item FROM places WHERE sha256 = ?
            ORDER BY failure IS NOT NULL, item IS NOT NULL, path LIMIT 1""",
                row[:1],
            ).fetchone()
        )
        if not place:
            return None
        return KeyframeLocation(Path(os.fsdecode(place[0])), row[0], row[1], row[2], place[1])
