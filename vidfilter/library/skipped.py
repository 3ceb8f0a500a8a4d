"""The files that scans passed over."""

import os
from collections.abc import Generator, Iterable
from typing import NamedTuple

from vidfilter.fs.extensions import SKIP_REASONS
from vidfilter.library.database import Library
from vidfilter.text import timestamp


class Skipped(NamedTuple):
    """`reason` is in words, and `seen_at` is when a scan first passed it over for that reason."""

    path: str
    size: int | None
    reason: str
    seen_at: str


def record_skipped(library: Library, files: Iterable[tuple[bytes, int | None, str]]) -> None:
    """Add (path, size, key of SKIP_REASONS), except for paths that have a result."""
    now = timestamp()
    with library.writing() as db:
        db.executemany(
            """INSERT INTO skipped SELECT ?1, ?2, ?3, ?4
            WHERE NOT EXISTS (SELECT 1 FROM files WHERE path = ?1)
            ON CONFLICT (path) DO UPDATE SET size = ?2, reason = ?3, seen_at = ?4
            WHERE size IS NOT ?2 OR reason != ?3""",
            ((*file, now) for file in files),
        )


def all_skipped(library: Library) -> Generator[Skipped, None, None]:
    """In order of path, one at a time, since there may be millions."""
    with library.reading() as db:
        for path, size, reason, seen_at in db.execute("SELECT * FROM skipped ORDER BY path"):
            yield Skipped(os.fsdecode(path), size, SKIP_REASONS.get(reason, reason), seen_at)


def skipped_counts(library: Library) -> dict[str, int]:
    """How many there are for each reason."""
    with library.reading() as db:
        rows = db.execute("SELECT reason, count(*) FROM skipped GROUP BY reason")
        return {SKIP_REASONS.get(reason, reason): count for reason, count in rows}
