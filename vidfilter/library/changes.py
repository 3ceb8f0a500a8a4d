"""When each file's record last changed.

Triggers note in `touched` what a transaction may have changed. Before it commits, each such file's
state is compared with the stored one.
"""

import hashlib
import os
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path

from vidfilter.errors import VidfilterError
from vidfilter.library.database import Library, checked
from vidfilter.library.lookup import Summary, summaries
from vidfilter.library.scores import unpack_scores
from vidfilter.rules import decide
from vidfilter.text import timestamp

_BATCH = 1000  # files whose summaries are in memory at once


def changed_since(library: Library, timestamp: str | None) -> list[Path]:
    """The files whose record changed after this time, or ever, the earliest change first."""
    with library.reading() as db:
        query = "SELECT path FROM changes WHERE changed_at > ? ORDER BY changed_at, path"
        return [Path(os.fsdecode(path)) for (path,) in db.execute(query, (timestamp or "",))]


def latest_change(library: Library) -> str | None:
    """The highest `changed_at` so far. Every later commit gives a higher one."""
    with library.reading() as db:
        return checked(db.execute("SELECT * FROM latest_change").fetchone()[0], str | None)


def record_first_states(library: Library) -> None:
    """Note the state of the records from version 1, which have no `changed_at` until it changes."""
    with library.writing() as db:
        paths = [path for (path,) in db.execute("SELECT path FROM files")]
        db.executemany("INSERT OR IGNORE INTO changes VALUES (?, NULL, ?)", _states(library, paths))


def refresh(library: Library) -> None:
    """Called before each commit."""
    with library.writing() as db:
        if not db.execute("SELECT 1 FROM touched LIMIT 1").fetchone():
            return
        db.execute(
            """DELETE FROM changes WHERE path IN (SELECT path FROM touched)
            AND NOT EXISTS (SELECT 1 FROM files WHERE path = changes.path)"""
        )
        now = _next_time(library)
        stamped = db.executemany(
            """INSERT INTO changes VALUES (?2, ?1, ?3)
            ON CONFLICT (path) DO UPDATE SET changed_at = ?1, state = ?3 WHERE state IS NOT ?3""",
            [(now, *row) for row in _states(library, _touched_paths(library))],
        )
        if stamped.rowcount > 0:
            db.execute("UPDATE latest_change SET changed_at = ?", (now,))
        db.execute("DELETE FROM touched")


def _next_time(library: Library) -> str:
    """Now, unless the clock has stood still or gone back since the latest change."""
    now, latest = timestamp(), latest_change(library)
    if latest is None or now > latest:
        return now
    with library.reading():
        return timestamp(datetime.fromisoformat(latest) + timedelta(microseconds=1))


def _touched_paths(library: Library) -> list[bytes]:
    with library.reading() as db:
        rows = db.execute("SELECT DISTINCT path, sha256 FROM touched WHERE low IS NULL").fetchall()
        paths = {path for path, _ in rows if path is not None}
        contents = {sha256 for _, sha256 in rows if sha256 is not None}
        moved_thresholds = db.execute(
            """SELECT sha256, low, high, scores FROM touched CROSS JOIN videos USING (sha256)
            CROSS JOIN scores ON video = id AND scores.model = videos.model WHERE low NOT NULL"""
        )
        for sha256, low, high, packed in moved_thresholds:
            if any(low <= score <= high for score in unpack_scores(packed)):
                contents.add(sha256)
        containers: set[str] = set()
        for sha256 in contents:
            query = "SELECT container FROM items WHERE sha256 = ?"
            containers.update(container for (container,) in db.execute(query, (sha256,)))
        for sha256 in contents | containers:
            query = "SELECT path FROM files WHERE sha256 = ?"
            paths.update(path for (path,) in db.execute(query, (sha256,)))
        return sorted(paths)


def _states(
    library: Library, paths: Sequence[bytes], batch: int = _BATCH
) -> Iterator[tuple[bytes, bytes | None]]:
    """A damaged record has no state. It is reported where it is read, and stops no write."""
    for start in range(0, len(paths), batch):
        some = paths[start : start + batch]
        try:
            with library.reading():
                found = summaries(library, (Path(os.fsdecode(path)) for path in some))
                states = [(os.fsencode(one.path), _state(one)) for one in found]
        except VidfilterError:
            yield from _states(library, some, 1) if some[1:] else [(some[0], None)]
        else:
            yield from states


def _state(file: Summary) -> bytes:
    fields = (file.sha256, file.status, file.label, file.verdict, *decide(file), file.copy_of)
    return hashlib.blake2b(repr(fields).encode(), digest_size=8).digest()
