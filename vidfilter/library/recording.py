"""Writing what scans find."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from vidfilter.fs.files import Stamp, size_and_dates
from vidfilter.fs.volumes import volume_of
from vidfilter.library.copies import record_frame_hashes
from vidfilter.library.database import Library
from vidfilter.library.models import model_id
from vidfilter.library.readings import keyframe_positions
from vidfilter.library.scores import record_scores
from vidfilter.library.vectors import keyframe_ids, record_vectors
from vidfilter.results import READER_VERSION, Analysis, ReadSettings, detections_key
from vidfilter.rules import Rule
from vidfilter.text import printable, timestamp


def record_analysis(
    library: Library,
    path: Path,
    sha256: str,
    analysis: Analysis,
    settings: ReadSettings,
    model: int,
    rule: Rule,
) -> int:
    """Store a reading of some content as its current one, and return its id.

    It adds to an earlier reading that has the same keyframes. One that has other keyframes stays
    if it holds the scores of a model that has not scored this one.
    """
    fields: dict[str, object] = {
        "status": analysis.status,
        "message": analysis.message and printable(analysis.message),
        "frames": analysis.frames,
        "duration_s": analysis.duration_s,
        "reader_version": READER_VERSION,
        "max_shot": settings.max_shot,
        "fast": analysis.fast,
        "format": analysis.format,
        "holds_items": analysis.holds_items,
    }
    with library.writing() as db:
        earlier = db.execute("SELECT id FROM readings WHERE sha256 = ?", (sha256,)).fetchall()
        positions = list(analysis.keyframes)
        reading_id = next(
            (id for (id,) in earlier if keyframe_positions(library, id) == positions), 0
        )
        if reading_id:
            changes = ", ".join(f"{name} = ?" for name in fields)
            db.execute(
                f"UPDATE readings SET {changes} WHERE id = ?", (*fields.values(), reading_id)
            )
        else:
            fields |= {"sha256": sha256, "first_path": os.fsencode(path), "shots": analysis.shots}
            fields |= {"has_thumbnails": False, "model": model, **vars(rule)}
            names, marks = ", ".join(fields), ", ".join("?" * len(fields))
            insert = f"INSERT INTO readings ({names}) VALUES ({marks}) RETURNING id"
            (reading_id,) = db.execute(insert, [*fields.values()]).fetchone()
            db.executemany(
                """INSERT INTO keyframes (video, shot, start_s, end_s, frame, time_s)
                VALUES (?, ?, ?, ?, ?, ?)""",
                [(reading_id, *position) for position in positions],
            )
        if settings.thumbnails:
            thumbnails = zip(keyframe_ids(library, reading_id), analysis.thumbnails, strict=False)
            db.executemany("INSERT OR REPLACE INTO thumbnails VALUES (?, ?)", thumbnails)
            db.execute("UPDATE readings SET has_thumbnails = 1 WHERE id = ?", (reading_id,))
        if not positions:
            record_scores(library, reading_id, model, ())
        record_outputs(library, reading_id, analysis.outputs)
        record_frame_hashes(library, sha256, analysis.frame_hashes, fast=analysis.fast)
        label_with(library, reading_id, model, rule)
        db.execute(
            """DELETE FROM readings WHERE sha256 = :sha256 AND id != :video AND NOT EXISTS (
                SELECT model FROM scores WHERE video = readings.id
                EXCEPT SELECT model FROM scores WHERE video = :video)""",
            {"sha256": sha256, "video": reading_id},
        )
    return reading_id


def record_outputs(library: Library, reading_id: int, outputs: Mapping[str, Any]) -> None:
    """Store scores by the fingerprint of a model that the library knows, and vectors by key."""
    with library.writing():
        for key in outputs.keys() - map(detections_key, outputs):
            rows = outputs[key]
            if (model := model_id(library, key)) is not None:
                record_scores(
                    library, reading_id, model, rows, outputs.get(detections_key(key), ())
                )
            else:
                record_vectors(library, key, keyframe_ids(library, reading_id), rows)


def label_with(library: Library, reading_id: int, model: int, rule: Rule) -> None:
    """Make a reading its content's current one, labelled by a model whose scores it has."""
    with library.writing() as db:
        db.execute(
            """UPDATE readings SET is_current = 0 WHERE is_current AND id != :video
            AND sha256 = (SELECT sha256 FROM readings WHERE id = :video)""",
            {"video": reading_id},
        )
        db.execute(
            """UPDATE readings SET is_current = 1, model = :model, threshold = :threshold,
            vote = :vote, review_threshold = :review_threshold WHERE id = :video""",
            {"model": model, "video": reading_id, **vars(rule)},
        )


def record_file(
    library: Library,
    path: Path,
    stamp: Stamp | None,
    sha256: str | None,
    failure: str | None = None,
) -> None:
    """Say what content a path holds, or why it could not be read."""
    row = {
        "path": os.fsencode(path),
        "stamp": stamp and str(stamp),
        "sha256": sha256,
        "failure": failure and printable(failure),
        "volume": volume_of(path.parent),
        "now": timestamp(),
        **size_and_dates(path)._asdict(),
    }
    with library.writing() as db:
        db.execute(
            """INSERT OR REPLACE INTO files VALUES (
                :path, :stamp, :sha256, :failure, :volume, :size, :modified_at, :created_at,
                coalesce((SELECT arrived_at FROM files WHERE path = :path AND sha256 IS :sha256),
                    :now))""",
            row,
        )
        db.execute("DELETE FROM skipped WHERE path = :path", row)


def drop_paths(library: Library, paths: Sequence[Path]) -> None:
    """Remove paths. What is known of their content stays."""
    with library.writing() as db:
        db.executemany("DELETE FROM files WHERE path = ?", [(os.fsencode(p),) for p in paths])
