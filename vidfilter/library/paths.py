"""Which paths hold which content."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from vidfilter.fs.files import Stamp
from vidfilter.library.database import Library


class StoredPath(NamedTuple):
    path: Path
    stamp: Stamp | None
    volume: str | None


def unchanged_hash(library: Library, path: Path, stamp: Stamp) -> str | None:
    """The hash of a file that has not changed since it was scanned."""
    with library.reading() as db:
        row = db.execute(
            "SELECT sha256 FROM files WHERE path = ? AND stamp = ?", (os.fsencode(path), str(stamp))
        ).fetchone()
    return row[0] if row else None


def known_paths(library: Library, paths: Iterable[str]) -> set[str]:
    """Those that have a record."""
    with library.reading() as db:
        query = "SELECT 1 FROM files WHERE path = ?"
        return {path for path in paths if db.execute(query, (os.fsencode(path),)).fetchone()}


def paths_with(library: Library, sha256: str) -> list[StoredPath]:
    return _paths(library, "sha256 = ?", sha256)


def unread_paths(library: Library) -> list[StoredPath]:
    """The failed paths of which no reading is stored."""
    read = "SELECT 1 FROM readings WHERE sha256 = files.sha256"
    return _paths(library, f"failure IS NOT NULL AND NOT EXISTS ({read})")


def _paths(library: Library, condition: str, *values: str) -> list[StoredPath]:
    with library.reading() as db:
        rows = db.execute(f"SELECT path, stamp, volume FROM files WHERE {condition}", values)
        return [
            StoredPath(Path(os.fsdecode(path)), stamp and Stamp.parse(stamp), volume)
            for path, stamp, volume in rows
        ]
