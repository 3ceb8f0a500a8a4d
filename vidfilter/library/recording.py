"""Writing what scans find."""

import os
import struct
from collections.abc import Sequence
from pathlib import Path

from vidfilter.extractors.signature import SIGNATURE
from vidfilter.fs.files import Stamp
from vidfilter.library.database import Library
from vidfilter.results import READER_VERSION, SCORE_DECIMALS, Analysis, ReadSettings
from vidfilter.rules import Rule
from vidfilter.text import printable


def record_analysis(
    library: Library,
    path: Path,
    sha256: str,
    analysis: Analysis,
    reading: ReadSettings,
    model: int,
    rule: Rule,
) -> None:
    """Store what was read from some content, in place of any earlier reading of it."""
    result = analysis
    with library.writing() as db:
        db.execute("DELETE FROM videos WHERE sha256 = ?", (sha256,))
        (video,) = db.execute(
            """INSERT INTO videos (sha256, first_path, status, message, frames, shots, duration_s,
                reader_version, max_shot, fast, has_thumbnails, model, threshold, vote)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id""",
            (
                *(sha256, os.fsencode(path), result.status),
                result.message and printable(result.message),
                *(result.frames, result.shots, result.duration_s),
                *(READER_VERSION, reading.max_shot, result.fast, reading.thumbnails),
                *(model, rule.threshold, rule.vote),
            ),
        ).fetchone()
        rows = [
            db.execute(
                """INSERT INTO keyframes (video, shot, start_s, end_s, frame, time_s)
                VALUES (?, ?, ?, ?, ?, ?)""",
                (video, k.shot, k.start_s, k.end_s, k.frame, k.time_s),
            ).lastrowid
            for k in result.keyframes
        ]
        signatures = zip(rows, map(bytes, analysis.outputs.get(SIGNATURE.key, ())), strict=True)
        db.executemany("INSERT INTO signatures VALUES (?, ?)", signatures)
        thumbnails = zip(rows, analysis.thumbnails, strict=False)
        db.executemany("INSERT INTO thumbnails VALUES (?, ?)", thumbnails)
        (key,) = db.execute("SELECT fingerprint FROM models WHERE id = ?", (model,)).fetchone()
        record_scores(library, video, model, list(map(float, analysis.outputs.get(key, ()))))


def record_scores(library: Library, video: int, model: int, scores: Sequence[float]) -> None:
    """Store a model's scores beside other models', unless the video has since been read again."""
    packed = struct.pack(f"<{len(scores)}d", *(round(s, SCORE_DECIMALS) for s in scores))
    with library.writing() as db:
        db.execute(
            "INSERT OR REPLACE INTO scores SELECT id, ?, ? FROM videos WHERE id = ?",
            (model, packed, video),
        )


def label_with(library: Library, video: int, model: int, rule: Rule) -> None:
    """Label a video by a model whose scores for it are stored."""
    with library.writing() as db:
        db.execute(
            "UPDATE videos SET model = ?, threshold = ?, vote = ? WHERE id = ?",
            (model, rule.threshold, rule.vote, video),
        )


def record_file(library: Library, path: Path, stamp: Stamp, sha256: str) -> None:
    """Tie a path to stored content."""
    with library.writing() as db:
        row = (os.fsencode(path), str(stamp), sha256)
        db.execute("INSERT OR REPLACE INTO files VALUES (?, ?, ?, NULL)", row)


def record_failure(library: Library, path: Path, sha256: str | None, cause: str) -> None:
    with library.writing() as db:
        row = (os.fsencode(path), sha256, printable(cause))
        db.execute("INSERT OR REPLACE INTO files VALUES (?, NULL, ?, ?)", row)


def drop_paths(library: Library, paths: Sequence[Path]) -> None:
    """Remove names that no longer hold; what is known of their content stays."""
    with library.writing() as db:
        db.executemany("DELETE FROM files WHERE path = ?", [(os.fsencode(p),) for p in paths])
