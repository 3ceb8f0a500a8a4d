"""The quarantine's journal: which file went where."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from vidfilter.errors import LibraryError
from vidfilter.fs.files import Stamp
from vidfilter.library.database import Library, checked
from vidfilter.library.recording import record_file


class Entry(NamedTuple):
    original: Path
    quarantined: Path
    sha256: str
    mount: Path  # where the quarantine's file system was mounted
    source_mount: Path | None  # the same for the original; release 1 did not record it
    temp_name: str | None = None  # set from the start of a move until it is cleaned up


def entries(library: Library) -> list[Entry]:
    """The newest first."""
    with library.reading() as db:
        rows = db.execute(
            """SELECT original, quarantined, sha256, mount, source_mount, partial
            FROM moves ORDER BY id DESC"""
        )
        return [
            Entry(
                _path(old),
                _path(new),
                sha256,
                _path(mount),
                source and _path(source),
                checked(temp_name, str | None),
            )
            for old, new, sha256, mount, source, temp_name in rows
        ]


def _path(name: bytes) -> Path:
    return Path(os.fsdecode(name))


def record_start(library: Library, entry: Entry) -> None:
    """Note that a file is about to move, either way, so that the note outlasts a power cut."""
    with library.writing_durably() as db:
        db.execute(
            """INSERT INTO moves (original, quarantined, sha256, mount, source_mount, partial)
            VALUES (?, ?, ?, ?, ?, ?)
            ON CONFLICT (quarantined) DO UPDATE SET partial = excluded.partial""",
            [os.fsencode(value) if isinstance(value, Path) else value for value in entry],
        )


def record_end(library: Library, entry: Entry, path: Path, stamp: Stamp | None = None) -> None:
    """The file is at `path`, one of the entry's two. Without a stamp, the next scan hashes it."""
    with library.writing():
        if path == entry.quarantined:
            _move_record(library, entry.sha256, entry.original, path, stamp)
            update(library, entry, entry._replace(temp_name=None))
        else:
            _move_record(library, entry.sha256, entry.quarantined, path, stamp)
            drop_entry(library, entry)


def update(library: Library, old: Entry, new: Entry) -> None:
    """Change an entry's quarantined path, that path's mount, or its temporary name."""
    with library.writing() as db:
        db.execute(
            "UPDATE moves SET partial = ?, quarantined = ?, mount = ? WHERE quarantined = ?",
            (new.temp_name, *map(os.fsencode, (new.quarantined, new.mount, old.quarantined))),
        )
        if new.quarantined != old.quarantined:
            _move_record(library, old.sha256, old.quarantined, new.quarantined, None)


def _move_record(library: Library, sha256: str, old: Path, new: Path, stamp: Stamp | None) -> None:
    with library.writing() as db:
        row = db.execute(
            """DELETE FROM files WHERE path = ? AND sha256 = ?
            RETURNING failure, size, modified_at, created_at, arrived_at""",
            (os.fsencode(old), sha256),
        ).fetchone()
        if row:
            failure, *as_found = row
            record_file(library, new, None if failure else stamp, sha256, failure)
            db.execute(
                """UPDATE files SET size = ?, modified_at = ?, created_at = ?, arrived_at = ?
                WHERE path = ?""",
                (*as_found, os.fsencode(new)),
            )


def drop_entry(library: Library, entry: Entry) -> None:
    with library.writing() as db:
        db.execute("DELETE FROM moves WHERE quarantined = ?", (os.fsencode(entry.quarantined),))


@contextmanager
def move_lock(library: Library) -> Iterator[None]:
    """One command at a time, since another would take a move in progress for a killed one.

    The lock is SQLite's, on an empty file: it works on every system and dies with its process.
    """
    library.require_writable()
    lock = Path(f"{library.path.resolve()}-lock")
    try:
        connection = sqlite3.connect(lock, isolation_level=None, timeout=0.5)
    except sqlite3.Error as error:
        raise LibraryError(f"cannot make the lock file {lock}: {error}") from error
    with closing(connection):
        try:
            connection.execute("PRAGMA journal_mode = OFF")
            connection.execute("BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
            cause = "another quarantine, restore or forget is at work" if busy else error
            raise LibraryError(f"cannot lock the library {library.path}: {cause}") from error
        yield
