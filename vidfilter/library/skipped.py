"""The files that scans passed over."""

import os
from collections.abc import Generator, Iterable
from pathlib import Path
from typing import NamedTuple

from vidfilter.fs.extensions import SKIP_REASONS
from vidfilter.fs.volumes import is_deleted
from vidfilter.fs.walk import OtherFile
from vidfilter.library.database import Library
from vidfilter.text import timestamp


class Skipped(NamedTuple):
    """`reason` is in words, and `seen_at` is when a scan first passed it over for that reason."""

    path: str
    size: int | None
    reason: str
    seen_at: str


def record_skipped(library: Library, files: Iterable[OtherFile]) -> None:
    """Add files, except those that an earlier scan read and that are of the same size still."""
    now = timestamp()
    with library.writing() as db:
        db.executemany(
            """INSERT INTO skipped SELECT ?1, ?2, ?3, ?4
            WHERE NOT EXISTS (SELECT 1 FROM files WHERE path = ?1 AND coalesce(size, ?2) IS ?2)
            ON CONFLICT (path) DO UPDATE SET size = ?2, reason = ?3, seen_at = ?4
            WHERE size IS NOT ?2 OR reason != ?3""",
            ((os.fsencode(path), size, reason, now) for path, size, reason in files),
        )


def drop_deleted(library: Library, root: Path) -> None:
    """Remove the files under a folder that are no longer there."""
    prefix = os.fsencode(root / "_")[:-1]
    with library.reading() as db:
        rows = db.execute(
            "SELECT path FROM skipped WHERE path > ? AND path < ?",
            (prefix, prefix[:-1] + bytes([prefix[-1] + 1])),
        )
        absent = [path for (path,) in rows if not os.path.lexists(path)]
    deleted = [(path,) for path in absent if is_deleted(Path(os.fsdecode(path)), None)]
    with library.writing() as db:
        db.executemany("DELETE FROM skipped WHERE path = ?", deleted)


def all_skipped(library: Library) -> Generator[Skipped, None, None]:
    """In order of path, one at a time, since there may be millions."""
    with library.reading() as db:
        for path, size, reason, seen_at in db.execute("SELECT * FROM skipped ORDER BY path"):
            yield Skipped(os.fsdecode(path), size, SKIP_REASONS.get(reason, reason), seen_at)
