"""The quarantine's journal: which file went where."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from vidfilter.errors import LibraryError
from vidfilter.fs.files import Stamp
from vidfilter.library.database import Library


class Entry(NamedTuple):
    original: Path
    quarantined: Path
    sha256: str
    mount: Path  # where the quarantine's file system was mounted
    partial: str | None  # the name for an unfinished copy, while the file is on its way


def entries(library: Library) -> list[Entry]:
    """The newest first."""
    with library.reading() as db:
        rows = db.execute(
            "SELECT original, quarantined, sha256, mount, partial FROM moves ORDER BY id DESC"
        )
        return [
            Entry(_path(original), _path(quarantined), sha256, _path(mount), partial)
            for original, quarantined, sha256, mount, partial in rows
        ]


def _path(name: bytes) -> Path:
    return Path(os.fsdecode(name))


def record_departure(library: Library, entry: Entry) -> None:
    """Note that a file is about to move, either way, so that the note outlasts a power cut."""
    original, quarantined, mount = map(
        os.fsencode, (entry.original, entry.quarantined, entry.mount)
    )
    with library.writing_durably() as db:
        db.execute(
            """INSERT INTO moves (original, quarantined, sha256, mount, partial)
            VALUES (?, ?, ?, ?, ?)
            ON CONFLICT (quarantined) DO UPDATE SET partial = excluded.partial""",
            (original, quarantined, entry.sha256, mount, entry.partial),
        )


def record_arrival(library: Library, entry: Entry, place: Path, stamp: Stamp | None) -> None:
    """The file lies at `place`, one of the entry's two paths; its result follows it there.

    Without a stamp, the next scan hashes the file again.
    """
    held = place == entry.quarantined
    left = os.fsencode(entry.original if held else entry.quarantined)
    with library.writing() as db:
        row = db.execute(
            "DELETE FROM files WHERE path = ? AND sha256 = ? RETURNING failure",
            (left, entry.sha256),
        ).fetchone()
        if row:
            (failure,) = row
            known = str(stamp) if stamp and not failure else None
            values = (os.fsencode(place), known, entry.sha256, failure)
            db.execute("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, NULL)", values)
        change = "UPDATE moves SET partial = NULL" if held else "DELETE FROM moves"
        db.execute(f"{change} WHERE quarantined = ?", (os.fsencode(entry.quarantined),))


def drop_entry(library: Library, entry: Entry) -> None:
    with library.writing() as db:
        db.execute("DELETE FROM moves WHERE quarantined = ?", (os.fsencode(entry.quarantined),))


@contextmanager
def move_lock(library: Library) -> Iterator[None]:
    """Keep out other movers, which would take a move in progress for an interrupted one.

    The lock is SQLite's, on an empty file: it works on every system and dies with its process.
    """
    with library.writing() as db:
        db.execute("DELETE FROM moves WHERE 0")  # fails if the library is read-only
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
