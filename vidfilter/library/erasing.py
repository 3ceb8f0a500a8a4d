"""Every path that the library mentions, and removing paths and content for good."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from vidfilter.library.database import Library

_BY_CONTENT = ("readings", "verdicts", "keyframe_verdicts", "former_files", "history")


def current_paths(library: Library) -> Iterator[tuple[Path, str | None]]:
    """Each path that has a record, with the hash of what it held when it was scanned."""
    return _pairs(library, "SELECT path, sha256 FROM files")


def former_paths(library: Library) -> Iterator[tuple[Path, str | None]]:
    """Paths at which some content once lay, with that content's hash."""
    query = (
        "SELECT path, sha256 FROM former_files UNION ALL SELECT first_path, sha256 FROM readings"
    )
    return _pairs(library, query)


def _pairs(library: Library, query: str) -> Iterator[tuple[Path, str | None]]:
    with library.reading() as db:
        for path, sha256 in db.execute(query):
            yield Path(os.fsdecode(path)), sha256


def knows_content(library: Library, sha256: str) -> bool:
    with library.reading() as db:
        found = db.execute(
            """SELECT 1 FROM videos WHERE sha256 = :hash
            UNION ALL SELECT 1 FROM files WHERE sha256 = :hash
            UNION ALL SELECT 1 FROM items WHERE sha256 = :hash""",
            {"hash": sha256},
        )
        return found.fetchone() is not None


def erase(library: Library, sha256: str | None, paths: Collection[Path]) -> Path | None:
    """Remove these paths of some content, and the content too unless another path holds it.

    Returns such a path. The bytes linger in the log until `Library.compact`.
    """
    rows = [(os.fsencode(path), sha256) for path in paths]
    with library.writing() as db:
        for table in ("files", "former_files"):  # in this order: the first feeds the second
            db.executemany(f"DELETE FROM {table} WHERE path = ? AND sha256 IS ?", rows)
        holder = db.execute("SELECT min(path) FROM files WHERE sha256 = ?", (sha256,)).fetchone()[0]
        if holder is None:
            for table in _BY_CONTENT:
                db.execute(f"DELETE FROM {table} WHERE sha256 = ?", (sha256,))
            return None
        db.executemany(
            "UPDATE readings SET first_path = ? WHERE first_path = ? AND sha256 = ?",
            [(holder, *row) for row in rows],
        )
    return Path(os.fsdecode(holder))
