"""What a window needs from a library of any size."""

import os
import struct
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from vidfilter.library.database import Library
from vidfilter.results import Status
from vidfilter.rules import Verdict, Vote

_SUMMARIES = """
SELECT path, scores, files.sha256, coalesce(status, 'failed'), coalesce(failure, message), verdict,
    duration_s, fast, videos.model, threshold, vote
FROM files
LEFT JOIN verdicts ON verdicts.sha256 = files.sha256
LEFT JOIN videos ON videos.sha256 = files.sha256 AND failure IS NULL
LEFT JOIN scores ON scores.video = videos.id AND scores.model = videos.model
"""


class Summary(NamedTuple):
    """A file's result without its keyframes. The last five are None for a failed file."""

    path: str
    scores: tuple[float, ...]
    sha256: str | None
    status: Status
    message: str | None
    verdict: Verdict | None
    duration_s: float | None
    fast: int | None  # 0 or 1
    model: int | None
    threshold: float | None
    vote: Vote | None


def summaries(library: Library, paths: Iterable[Path] | None = None) -> list[Summary]:
    """Every file's summary, or those of the `paths` that the library holds."""
    with library.reading() as db:
        if paths is None:
            db.execute("PRAGMA cache_size = -32000")  # in KB; hashes lead all over their index
            rows = db.execute(f"{_SUMMARIES} ORDER BY path").fetchall()
        else:
            one = f"{_SUMMARIES} WHERE path = ?"
            rows = [row for path in paths for row in db.execute(one, (os.fsencode(path),))]
    return [Summary(os.fsdecode(path), _unpack(packed), *rest) for path, packed, *rest in rows]


def _unpack(packed: bytes | None) -> tuple[float, ...]:
    return struct.unpack(f"<{len(packed) // 8}d", packed) if packed else ()


def thumbnail(library: Library, sha256: str, keyframe_index: int) -> bytes | None:
    """A keyframe as JPEG, unless it was scanned without thumbnails or is no longer stored."""
    with library.reading() as db:
        row = db.execute(
            """SELECT jpeg FROM thumbnails WHERE keyframe = (
                SELECT keyframes.id FROM videos JOIN keyframes ON video = videos.id
                WHERE sha256 = ? ORDER BY keyframes.id LIMIT 1 OFFSET ?)""",
            (sha256, keyframe_index),
        ).fetchone()
    return row[0] if row else None


def recent_models(library: Library) -> list[tuple[int, str]]:
    """The id and name of the current model and the one before it, without loading either."""
    with library.reading() as db:
        return db.execute(  # a cancelled rescore leaves a model that was never used
            "SELECT id, name FROM models WHERE last_use > 0 ORDER BY last_use DESC LIMIT 2"
        ).fetchall()


def change_mark(library: Library) -> int:
    """A number that differs from this connection's last one if another has written since."""
    with library.reading() as db:
        return int(db.execute("PRAGMA data_version").fetchone()[0])
