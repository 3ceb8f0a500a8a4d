"""Stored signatures as matrices, a bounded batch at a time."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vidfilter.extractors.protocol import VECTOR_TYPE
from vidfilter.extractors.signature import SIGNATURE
from vidfilter.library.database import Library

BATCH_KEYFRAMES = 1024


class Batch(NamedTuple):
    keyframes: tuple[int, ...]  # ids
    videos: tuple[int, ...]  # ids; a video's keyframes are together and in order
    signatures: np.ndarray
    progress: float  # how far through the library this batch ends


class Place(NamedTuple):
    path: Path
    sha256: str
    keyframe_index: int
    time_s: float


def unscored_signatures(library: Library, model: int) -> Iterator[Batch]:
    """Those of the videos for which a model has no stored scores."""
    scored = "SELECT 1 FROM scores WHERE scores.video = keyframes.video AND model = ?"
    return _batches(library, f"NOT EXISTS ({scored})", model)


def signatures_with_paths(library: Library) -> Iterator[Batch]:
    """Those of the videos that some path holds."""
    held = """SELECT 1 FROM videos JOIN files USING (sha256)
        WHERE videos.id = keyframes.video AND failure IS NULL"""
    return _batches(library, f"EXISTS ({held})")


def _batches(library: Library, condition: str, *values: int) -> Iterator[Batch]:
    # A transaction for each batch lets the caller write, and the log be folded in, meanwhile.
    last = 0
    while True:
        with library.reading() as db:
            first, final = db.execute(
                "SELECT (SELECT min(id) FROM keyframes), (SELECT max(id) FROM keyframes)"
            ).fetchone()
            rows = db.execute(
                f"""SELECT id, video, vector FROM keyframes CROSS JOIN signatures ON keyframe = id
                WHERE id > ? AND {condition} ORDER BY id LIMIT ?""",
                (last, *values, BATCH_KEYFRAMES),
            ).fetchall()
        if not rows:
            return
        keyframes, videos, vectors = zip(*rows, strict=True)
        last = keyframes[-1]
        signatures = np.frombuffer(b"".join(vectors), VECTOR_TYPE).reshape(len(rows), -1)
        yield Batch(keyframes, videos, signatures, (last - first + 1) / (final - first + 1))


def signatures_at(library: Library, keyframes: Sequence[int]) -> np.ndarray:
    """A row for each keyframe id. Enclose this and the query for the ids in one `reading`."""
    signatures = np.empty((len(keyframes), SIGNATURE.size), VECTOR_TYPE)
    with library.reading() as db:
        for row, keyframe in zip(signatures, keyframes, strict=True):
            found = db.execute("SELECT vector FROM signatures WHERE keyframe = ?", (keyframe,))
            row[:] = np.frombuffer(found.fetchone()[0], VECTOR_TYPE)
    return signatures


def keyframe_ids(library: Library, sha256: str) -> list[int]:
    with library.reading() as db:
        rows = db.execute(
            """SELECT keyframes.id FROM videos JOIN keyframes ON video = videos.id
            WHERE sha256 = ? ORDER BY keyframes.id""",
            (sha256,),
        )
        return [keyframe for (keyframe,) in rows]


def place_of(library: Library, keyframe: int) -> Place | None:
    """Where a keyframe is, by the first of the paths that hold its video."""
    with library.reading() as db:
        row = db.execute(
            """SELECT path, sha256,
                (SELECT count(*) FROM keyframes WHERE video = this.video AND id < this.id), time_s
            FROM keyframes AS this JOIN videos ON videos.id = video JOIN files USING (sha256)
            WHERE this.id = ? AND failure IS NULL ORDER BY path LIMIT 1""",
            (keyframe,),
        ).fetchone()
    return Place(Path(os.fsdecode(row[0])), *row[1:]) if row else None
