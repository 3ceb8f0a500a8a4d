"""Each model's scores for a reading, stored as one value."""

import struct
from collections.abc import Iterable

from vidfilter.library.database import Library
from vidfilter.results import SCORE_DECIMALS


def record_scores(library: Library, video: int, model: int, scores: Iterable[float]) -> None:
    """Store a model's scores beside other models', unless the reading has since been dropped."""
    rounded = [round(float(score), SCORE_DECIMALS) for score in scores]
    with library.writing() as db:
        db.execute(
            "INSERT OR REPLACE INTO scores (video, model, scores)"
            " SELECT id, ?, ? FROM readings WHERE id = ?",
            (model, struct.pack(f"<{len(rounded)}d", *rounded), video),
        )


def unpack_scores(packed: bytes | None) -> tuple[float, ...]:
    return struct.unpack(f"<{len(packed) // 8}d", packed) if packed else ()


def has_scores(library: Library, video: int, model: int) -> bool:
    with library.reading() as db:
        found = db.execute("SELECT 1 FROM scores WHERE video = ? AND model = ?", (video, model))
        return found.fetchone() is not None


def scores_of(library: Library, video: int, model: int | None) -> tuple[float, ...]:
    """Empty if the model has not scored the reading."""
    with library.reading() as db:
        found = db.execute(
            "SELECT scores FROM scores WHERE video = ? AND model = ?", (video, model)
        )
        return next((unpack_scores(packed) for (packed,) in found), ())
