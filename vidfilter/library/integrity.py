"""Checking a library without changing or upgrading it."""

import sqlite3
from contextlib import closing
from pathlib import Path

from vidfilter.errors import LibraryError
from vidfilter.library.database import sqlite_uri
from vidfilter.library.schema import APPLICATION_ID


def check_integrity(path: Path) -> int:
    """The library's format version. Raises LibraryError for the first fault found."""
    if not path.is_file():
        raise LibraryError(f"there is no library at {path}")
    # A plain read-only connection would leave side files behind.
    options = "mode=ro" if Path(f"{path.resolve()}-wal").exists() else "immutable=1"
    try:
        with closing(sqlite3.connect(sqlite_uri(path, options), uri=True)) as db:
            if db.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
                raise LibraryError(f"{path} is not a vidfilter library")
            (finding,) = db.execute("PRAGMA integrity_check(1)").fetchone()
            if finding != "ok":
                raise LibraryError(f"{path} is damaged: {finding.splitlines()[-1]}")
            if orphan := db.execute("PRAGMA foreign_key_check").fetchone():
                raise LibraryError(f"{path} is damaged: {orphan[0]} refers to missing {orphan[2]}")
            return int(db.execute("PRAGMA user_version").fetchone()[0])
    except sqlite3.Error as error:
        raise LibraryError(f"{path} cannot be read: {error}") from error


def sqlite_version() -> str:
    return sqlite3.sqlite_version
