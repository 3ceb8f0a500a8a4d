"""The quarantine's journal: which file went where."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from vidfilter.errors import LibraryError
from vidfilter.fs.files import Stamp
from vidfilter.library.database import checked
from vidfilter.library.places import Places


class JournalEntry(NamedTuple):
    original: Path
    quarantined: Path
    sha256: str
    mount: Path  # where the quarantine's file system was mounted
    source_mount: Path | None  # the same for the original; library version 1 did not record it
    temp_name: str | None = None  # set from the start of a move until it is cleaned up


def _path(name: bytes) -> Path:
    return Path(os.fsdecode(name))


class Journal(Places):
    def journal(self) -> list[JournalEntry]:
        """The newest first."""
        with self.reading() as db:
            return [
                JournalEntry(
                    *(_path(old), _path(new), sha256, _path(mount), source and _path(source)),
                    temp_name=checked(temp_name, str | None),
                )
                for old, new, sha256, mount, source, temp_name in db.execute(
                    """SELECT original, quarantined, sha256, mount, source_mount, partial
                    FROM moves ORDER BY id DESC"""
                )
            ]

    def start_move(self, entry: JournalEntry) -> None:
        """Note that a file is about to move, either way, so that the note outlasts a power cut."""
        with self.writing_durably() as db:
            db.execute(
                """INSERT INTO moves (original, quarantined, sha256, mount, source_mount, partial)
                VALUES (?, ?, ?, ?, ?, ?)
                ON CONFLICT (quarantined) DO UPDATE SET partial = excluded.partial""",
                [os.fsencode(value) if isinstance(value, Path) else value for value in entry],
            )

    def end_move(self, entry: JournalEntry, path: Path, stamp: Stamp | None = None) -> None:
        """The file is at `path`, one of the entry's two. Without a stamp, a scan will hash it."""
        with self.writing():
            if path == entry.quarantined:
                self._move_record(entry.sha256, entry.original, path, stamp)
                self.update_move(entry, entry._replace(temp_name=None))
            else:
                self._move_record(entry.sha256, entry.quarantined, path, stamp)
                self.drop_move(entry)

    def update_move(self, old: JournalEntry, new: JournalEntry) -> None:
        """Change an entry's quarantined path, that path's mount, or its temporary name."""
        with self.writing() as db:
            db.execute(
                "UPDATE moves SET partial = ?, quarantined = ?, mount = ? WHERE quarantined = ?",
                (new.temp_name, *map(os.fsencode, (new.quarantined, new.mount, old.quarantined))),
            )
            if new.quarantined != old.quarantined:
                self._move_record(old.sha256, old.quarantined, new.quarantined, None)

    def drop_move(self, entry: JournalEntry) -> None:
        self._write("DELETE FROM moves WHERE quarantined = ?", os.fsencode(entry.quarantined))

    def _move_record(self, sha256: str, old: Path, new: Path, stamp: Stamp | None) -> None:
        as_found = "size, modified_at, created_at, arrived_at, metadata"
        with self.writing() as db:
            query = f"SELECT failure, {as_found} FROM files WHERE path = ? AND sha256 = ?"
            if row := db.execute(query, (os.fsencode(old), sha256)).fetchone():
                self.drop_paths([old])
                self.record_file(new, stamp, sha256, row[0])
                update = f"UPDATE files SET ({as_found}) = (?, ?, ?, ?, ?) WHERE path = ?"
                db.execute(update, (*row[1:], os.fsencode(new)))

    @contextmanager
    def move_lock(self) -> Iterator[None]:
        """One command at a time, since another would take a move in progress for a killed one.

        The lock is SQLite's, on an empty file: it works on every system and dies with its process.
        """
        self.require_writable()
        lock = Path(f"{self.path.resolve()}-lock")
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
                raise LibraryError(f"cannot lock the library {self.path}: {cause}") from error
            yield
