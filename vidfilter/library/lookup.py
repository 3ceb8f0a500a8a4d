"""Reading results back."""

import os
import sqlite3
import struct
from bisect import bisect_right
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from vidfilter.fs.files import Stamp
from vidfilter.fs.walk import FoundFile
from vidfilter.library.database import Library
from vidfilter.results import READER_VERSION, Keyframe, ReadSettings, VideoResult
from vidfilter.rules import Rule, Verdict

_RESULTS = """
SELECT path, files.sha256, failure, verdict, videos.id, status, message, frames, shots, duration_s,
    fast, coalesce(name, (SELECT name FROM models ORDER BY last_use DESC LIMIT 1)),
    threshold, vote, scores
FROM files
LEFT JOIN verdicts ON verdicts.sha256 = files.sha256
LEFT JOIN videos ON videos.sha256 = files.sha256 AND failure IS NULL
LEFT JOIN models ON models.id = videos.model
LEFT JOIN scores ON scores.video = videos.id AND scores.model = videos.model
"""
_THOROUGH_ENOUGH = "reader_version = ? AND max_shot = ? AND fast <= ? AND has_thumbnails >= ?"


def _thoroughness(reading: ReadSettings) -> tuple[object, ...]:
    return READER_VERSION, reading.max_shot, reading.fast, reading.thumbnails


class KnownVideo(NamedTuple):
    id: int
    scored: bool  # by the model asked about
    labelled_by: tuple[int, Rule]


def result_for(library: Library, path: Path) -> VideoResult | None:
    with library.reading() as db:
        row = db.execute(f"{_RESULTS} WHERE path = ?", (os.fsencode(path),)).fetchone()
        return _result(db, path, row) if row else None


def standing_result(
    library: Library, found: FoundFile, reading: ReadSettings, model: int, rule: Rule
) -> VideoResult | None:
    """The result of an unchanged file that is already labelled this way, in one query."""
    file, labelling = (
        (os.fsencode(found.path), str(found.stamp)),
        (model, rule.threshold, rule.vote),
    )
    with library.reading() as db:
        row = db.execute(
            f"""{_RESULTS} WHERE path = ? AND stamp = ? AND {_THOROUGH_ENOUGH}
            AND videos.model = ? AND threshold = ? AND vote = ?""",
            (*file, *_thoroughness(reading), *labelling),
        ).fetchone()
        return _result(db, found.path, row) if row else None


def all_results(library: Library) -> Generator[VideoResult, None, None]:
    """Every file's result in order of path, one at a time."""
    with library.reading() as db:
        for row in db.execute(f"{_RESULTS} ORDER BY path"):
            yield _result(db, Path(os.fsdecode(row[0])), row)


def _result(db: sqlite3.Connection, path: Path, row: Sequence[Any]) -> VideoResult:
    _, sha256, failure, verdict, video, status, message, *rest = row
    frames, shots, duration_s, fast, model, threshold, vote, packed = rest
    common = {"path": path, "sha256": sha256, "verdict": verdict, "model": model}
    if video is None:
        return VideoResult(**common, status="failed", message=failure, rule=Rule(1.0))
    spans = db.execute(
        "SELECT shot, start_s, end_s, frame, time_s FROM keyframes WHERE video = ? ORDER BY id",
        (video,),
    ).fetchall()
    scores = struct.unpack(f"<{len(spans)}d", packed)
    own = keyframe_verdicts(db, sha256, [span[1] for span in spans])
    keyframes = [
        Keyframe(*span, score, own.get(index))  # type: ignore[call-arg]
        for index, (span, score) in enumerate(zip(spans, scores, strict=True))
    ]
    return VideoResult(
        **common,
        status=status,
        message=message,
        rule=Rule(threshold, vote),
        keyframes=keyframes,
        frames=frames,
        shots=shots,
        duration_s=duration_s,
        fast=bool(fast),
    )


def keyframe_verdicts(
    db: sqlite3.Connection, sha256: str, starts: Sequence[float]
) -> dict[int, Verdict]:
    """Verdicts by the index of the keyframe whose span holds their time.

    A rescan with other settings can bring two into one span; then explicit wins.
    """
    rows = db.execute(
        "SELECT time_s, verdict FROM keyframe_verdicts WHERE sha256 = ? ORDER BY verdict DESC",
        (sha256,),
    )
    return {max(bisect_right(starts, time_s) - 1, 0): verdict for time_s, verdict in rows}


def unchanged_hash(library: Library, path: Path, stamp: Stamp) -> str | None:
    """The hash of a file that has not changed since it was scanned."""
    with library.reading() as db:
        row = db.execute(
            "SELECT sha256 FROM files WHERE path = ? AND stamp = ?", (os.fsencode(path), str(stamp))
        ).fetchone()
    return row[0] if row else None


def known_video(
    library: Library, sha256: str, reading: ReadSettings, model: int
) -> KnownVideo | None:
    """Stored content that was read at least as thoroughly as `reading` asks."""
    with library.reading() as db:
        row = db.execute(
            f"""SELECT id, EXISTS (SELECT 1 FROM scores WHERE video = id AND scores.model = ?),
                model, threshold, vote
            FROM videos WHERE sha256 = ? AND {_THOROUGH_ENOUGH}""",
            (model, sha256, *_thoroughness(reading)),
        ).fetchone()
    return KnownVideo(row[0], bool(row[1]), (row[2], Rule(*row[3:]))) if row else None


def scored_in_full(library: Library, sha256: str, model: int) -> bool:
    with library.reading() as db:
        row = db.execute(
            """SELECT 1 FROM videos JOIN scores ON video = id
            WHERE sha256 = ? AND scores.model = ? AND NOT fast""",
            (sha256, model),
        ).fetchone()
    return row is not None


def paths_with(library: Library, sha256: str) -> dict[Path, Stamp | None]:
    with library.reading() as db:
        rows = db.execute("SELECT path, stamp FROM files WHERE sha256 = ?", (sha256,))
        return {Path(os.fsdecode(path)): stamp and Stamp.parse(stamp) for path, stamp in rows}


def failed_paths(library: Library) -> list[Path]:
    with library.reading() as db:
        rows = db.execute("SELECT path FROM files WHERE failure IS NOT NULL")
        return [Path(os.fsdecode(path)) for (path,) in rows]


def signatures_of(library: Library, video: int) -> list[bytes]:
    """One vector of VECTOR_TYPE for each keyframe, in order."""
    with library.reading() as db:
        rows = db.execute(
            """SELECT vector FROM keyframes JOIN signatures ON keyframe = id
            WHERE video = ? ORDER BY id""",
            (video,),
        )
        return [vector for (vector,) in rows]
