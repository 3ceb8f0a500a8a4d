"""Each model's scores for a reading, stored as one value."""

import json
import struct
from collections.abc import Iterable
from typing import Any

from vidfilter.library.database import Library
from vidfilter.results import SCORE_DECIMALS, Detection


def record_scores(
    library: Library,
    reading_id: int,
    model: int,
    scores: Iterable[float],
    detections: Iterable[Any] = (),
) -> None:
    """Store a model's scores beside other models', unless the reading has since been dropped."""
    rounded = [round(float(score), SCORE_DECIMALS) for score in scores]
    seen = {index: [part, *box] for index, (part, box) in enumerate(detections) if part}
    with library.writing() as db:
        db.execute(
            "INSERT OR REPLACE INTO scores (video, model, scores, detections)"
            " SELECT id, ?, ?, ? FROM readings WHERE id = ?",
            (
                model,
                struct.pack(f"<{len(rounded)}d", *rounded),
                json.dumps(seen) if seen else None,
                reading_id,
            ),
        )


def unpack_scores(packed: bytes | None) -> tuple[float, ...]:
    return struct.unpack(f"<{len(packed) // 8}d", packed) if packed else ()


def detections(library: Library, sha256: str) -> dict[int, Detection]:
    """What the model that labels a video saw, by keyframe index. Only a detector stores any."""
    with library.reading() as db:
        row = db.execute(
            """SELECT detections FROM videos JOIN scores ON video = id
            WHERE sha256 = ? AND scores.model = videos.model AND detections IS NOT NULL""",
            (sha256,),
        ).fetchone()
    return {int(i): Detection(*seen) for i, seen in json.loads(row[0]).items()} if row else {}


def has_scores(library: Library, reading_id: int, model: int) -> bool:
    with library.reading() as db:
        found = db.execute(
            "SELECT 1 FROM scores WHERE video = ? AND model = ?", (reading_id, model)
        )
        return found.fetchone() is not None


def scores_of(library: Library, reading_id: int, model: int | None) -> tuple[float, ...]:
    """Empty if the model has not scored the reading."""
    with library.reading() as db:
        found = db.execute(
            "SELECT scores FROM scores WHERE video = ? AND model = ?", (reading_id, model)
        )
        return next((unpack_scores(packed) for (packed,) in found), ())


def unscored_videos(library: Library, model: int) -> list[int]:
    """The current readings for which a model has no stored scores."""
    with library.reading() as db:
        rows = db.execute(
            """SELECT id FROM videos
            WHERE NOT EXISTS (SELECT 1 FROM scores WHERE video = videos.id AND scores.model = ?)
            ORDER BY id""",
            (model,),
        )
        return [reading_id for (reading_id,) in rows]
