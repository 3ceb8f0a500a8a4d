"""Lists of known files' hashes, and the three hashes of each content by which they are matched."""

import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from vidfilter.checkpoint import checkpoint
from vidfilter.errors import VidfilterError
from vidfilter.fs.files import sqlite_uri
from vidfilter.fs.hashes import Hashes
from vidfilter.library.database import Database
from vidfilter.rules import Verdict
from vidfilter.text import timestamp

LISTED_SAFE = "SELECT list FROM digests JOIN lists ON id = list WHERE verdict = 'safe'"
# An explicit list outranks a safe one.
_DECIDING = """(SELECT id FROM lists WHERE size NOT NULL AND EXISTS (SELECT 1 FROM listed
    WHERE list = id AND hash IN (unhex(sha256), unhex(md5), unhex(sha1))) ORDER BY verdict, id)"""
# Each is a transaction, so that other programs can write meanwhile.
_SHARES = [(bytes([first]), bytes([first + 3]) + b"\xff" * 32) for first in range(0, 256, 4)]


class HashList(NamedTuple):
    name: str
    verdict: Verdict
    added_at: str
    size: int
    matches: int  # the files and items in the library that it decides on


class Lists(Database):
    def record_hashes(self, hashes: Hashes) -> None:
        with self.writing() as db:
            if db.execute(
                """INSERT INTO digests VALUES (?, ?, ?, NULL) ON CONFLICT (sha256)
                DO UPDATE SET md5 = ?2, sha1 = ?3 WHERE md5 IS NULL""",
                hashes,
            ).rowcount and self._match("sha256 = ?", hashes.sha256):
                self._cover_items("container = ?", hashes.sha256)
                self._cover_items("sha256 = ?", hashes.sha256)

    def has_all_hashes(self, sha256: str) -> bool:
        return bool(self._value("SELECT md5 FROM digests WHERE sha256 = ?", sha256))

    def is_listed_safe(self, sha256: str) -> bool:
        return bool(self._value(f"{LISTED_SAFE} AND sha256 = ?", sha256))

    def has_safe_list(self) -> bool:
        return bool(self._value("SELECT 1 FROM lists WHERE verdict = 'safe'"))

    def count_lacking_hashes(self) -> int:
        """The files that have only a SHA-256."""
        return self._value(
            """SELECT count(*) FROM files LEFT JOIN digests USING (sha256)
            WHERE sha256 NOT NULL AND md5 IS NULL"""
        )

    def hash_lists(self) -> list[HashList]:
        with self.reading() as db:
            rows = db.execute(
                """SELECT name, verdict, added_at, size,
                    (SELECT count(*) FROM digests CROSS JOIN files USING (sha256) WHERE list = id)
                    + (SELECT count(*) FROM digests CROSS JOIN items USING (sha256)
                        WHERE digests.list = id)
                FROM lists WHERE size NOT NULL ORDER BY id"""
            )
            return [HashList(*row) for row in rows]

    def add_list(self, name: str, verdict: Verdict, hashes: Iterable[bytes]) -> None:
        """It counts only once it is whole. The hashes are sorted on disk, beside the library."""
        self.require_writable()
        if self._value("SELECT size NOT NULL FROM lists WHERE name = ?", name):
            raise VidfilterError(f"there is a list named {name}; remove it, or give another name")
        with self.temp_files_beside():
            with self._transaction("BEGIN") as db:
                db.execute("CREATE TEMP TABLE new (hash BLOB)")
                db.executemany("INSERT INTO new VALUES (?)", zip(hashes))
                db.execute("CREATE INDEX temp.new_in_order ON new (hash)")
            try:
                self._load(name, verdict)
            finally:
                with self._transaction("BEGIN") as db:
                    db.execute("DROP TABLE temp.new")

    def _load(self, name: str, verdict: Verdict) -> None:
        self._drop_lists(self._column("SELECT id FROM lists WHERE name = ?", name))  # after a kill
        with self.writing():
            insert = "INSERT INTO lists VALUES (NULL, ?, ?, ?, NULL) RETURNING id"
            (id,), size = self._column(insert, name, verdict, timestamp()), 0
        for share in _SHARES:
            checkpoint()
            with self.writing() as db:
                size += db.execute(
                    """INSERT OR IGNORE INTO listed
                    SELECT ?, hash FROM new WHERE hash BETWEEN ? AND ? ORDER BY hash""",
                    (id, *share),
                ).rowcount
        with self.writing() as db:
            if not db.execute("UPDATE lists SET size = ? WHERE id = ?", (size, id)).rowcount:
                raise VidfilterError(f"another program has added a list named {name} meanwhile")
            self._apply_lists()

    def remove_list(self, name: str) -> None:
        with self.writing():
            ids = self._column("UPDATE lists SET size = NULL WHERE name = ? RETURNING id", name)
            if not ids:
                raise VidfilterError(f"there is no list named {name}")
            self._apply_lists()
        self._drop_lists(ids)

    def _drop_lists(self, ids: Collection[int]) -> None:
        for id in ids:
            for share in _SHARES:
                self._write(
                    "DELETE FROM listed WHERE list = ? AND hash BETWEEN ? AND ?", id, *share
                )
            self._write("DELETE FROM lists WHERE id = ?", id)

    def _apply_lists(self) -> None:
        self._write(
            """INSERT OR IGNORE INTO digests (sha256)
            SELECT sha256 FROM readings UNION ALL SELECT sha256 FROM places WHERE sha256 NOT NULL"""
        )
        self._match("1")
        uncover = "UPDATE items SET list = NULL WHERE list NOT NULL RETURNING sha256"
        self._touched.contents.update(self._column(uncover))
        self._cover_items("1")

    def _match(self, condition: str, *values: object) -> bool:
        changed = self._column(
            f"""UPDATE digests SET list = {_DECIDING}
            WHERE {condition} AND list IS NOT {_DECIDING} RETURNING sha256""",
            *values,
        )
        self._touched.contents.update(changed)
        return bool(changed)

    def _cover_items(self, condition: str, *values: object) -> None:
        """What lies in a container on a safe list is on it too, since it would not be opened.

        The condition chooses the items to look at, and the inner containers.
        """
        if not self.has_safe_list():
            return
        touch, cover = self._touched.contents.update, "UPDATE items SET list = {} RETURNING sha256"
        of_container = f"({LISTED_SAFE} AND sha256 = container)"
        whole = f"{of_container} WHERE {condition} AND {of_container} NOT NULL"
        touch(self._column(cover.format(whole), *values))
        with self.reading() as db:
            query = f"""SELECT ({LISTED_SAFE} AND sha256 = items.sha256) AS safe, container, name
                FROM items WHERE {condition} AND sha256 IN (SELECT sha256 FROM containers)
                AND safe NOT NULL"""
            inside = "? WHERE container = ? AND name > ?3 || '/' AND name < ?3 || '0'"
            for row in db.execute(query, values).fetchall():
                touch(self._column(cover.format(inside), *row))


def nsrl_hashes(path: Path) -> Iterator[str]:
    """The SHA-256 of each file in one of NIST's Reference Data Sets, of version 3."""
    try:
        with closing(sqlite3.connect(sqlite_uri(path, "immutable=1"), uri=True)) as db:
            # In a full set, FILE is a view that sorts METADATA.
            tables = {name.upper() for (name,) in db.execute("SELECT name FROM sqlite_master")}
            table = "METADATA" if {"METADATA", "FILE"} <= tables else "FILE"
            yield from (str(value) for (value,) in db.execute(f"SELECT sha256 FROM {table}"))
    except sqlite3.Error as error:
        raise VidfilterError(f"{path} cannot be read as NSRL's database: {error}") from error
