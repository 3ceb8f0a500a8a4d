"""Opening the library, and its transactions."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Self
from urllib.parse import quote

import platformdirs

from vidfilter.errors import LibraryError
from vidfilter.fs.private import (
    create_private_file,
    create_private_folder,
    make_private,
    share_permissions,
)
from vidfilter.library import schema

_LOCK_WAIT_S = 300
_CAUSES = {
    sqlite3.SQLITE_NOTADB: "it is not a vidfilter library",
    sqlite3.SQLITE_CORRUPT: "it is damaged",
    sqlite3.SQLITE_READONLY: "it, or its folder, is read-only",
    sqlite3.SQLITE_CANTOPEN: "it cannot be opened; check its permissions and its folder's",
    sqlite3.SQLITE_FULL: "the disk is full; what was stored before is intact",
    sqlite3.SQLITE_IOERR: "the disk is full or failing; what was stored before is intact",
    sqlite3.SQLITE_BUSY: "another program keeps it locked",
}


def library_path(given: Path | None = None) -> Path:
    named = given or os.environ.get("VIDFILTER_DB")
    folder = platformdirs.user_data_path("vidfilter", appauthor=False)
    return (Path(named) if named else folder / "library.db").absolute()


def sqlite_uri(path: Path, options: str) -> str:
    """With every slash escaped, since SQLite refuses the host in a UNC path's usual URI."""
    return f"file:{quote(os.fsencode(path), safe='')}?{options}"


def require_sqlite() -> None:
    if sqlite3.sqlite_version_info < (3, 35):
        raise LibraryError(
            f"vidfilter needs SQLite 3.35 or later, and this Python has {sqlite3.sqlite_version};"
            " install vidfilter into a Python that has a newer one"
        )


class Library:
    """A connection, for the thread that made it. Any number may use one file at once.

    The queries are functions in this package's other modules.
    """

    def __init__(self, path: Path | None = None, *, create: bool = False) -> None:
        require_sqlite()
        self.path = library_path(path)
        with self._explained():
            if not self.path.exists():
                if not create:
                    raise self._error("it does not exist; scan something first")
                create_private_folder(self.path.parent)
                with suppress(FileExistsError):
                    create_private_file(self.path)
            if not self.path.is_file():
                raise self._error(_CAUSES[sqlite3.SQLITE_NOTADB])
            self._open()

    def _open(self) -> None:
        logged = Path(f"{self.path.resolve()}-wal").exists()
        writable = all(os.access(p, os.W_OK) for p in (self.path, self.path.resolve().parent))
        if logged:  # closing a writable connection would fold the log into a foreign file
            with closing(self._connect("mode=ro")) as onlooker:
                self._version(onlooker)
        # Without a log there is no writer, and a read-only folder has no room for lock files.
        self._connection = self._connect("mode=rw" if writable or logged else "immutable=1")
        try:
            if self._version(self._connection) < len(schema.MIGRATIONS):
                self._migrate()
            if writable:
                _patiently(self._connection, "PRAGMA journal_mode = WAL").fetchall()
                self._version(self._connection)  # reading makes the side files
                share_permissions(self.path)
            for setting in ("foreign_keys = ON", "secure_delete = ON", "synchronous = NORMAL"):
                self._connection.execute(f"PRAGMA {setting}")
        except BaseException:
            self.close()
            raise

    def _connect(self, options: str) -> sqlite3.Connection:
        # SQLite's own wait cannot be interrupted, so it is short and `_patiently` repeats it.
        uri = sqlite_uri(self.path, options)
        return sqlite3.connect(uri, uri=True, isolation_level=None, timeout=0.5)

    def _version(self, connection: sqlite3.Connection) -> int:
        owner, version, tables = _patiently(
            connection,
            """SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)
            FROM pragma_application_id, pragma_user_version""",
        ).fetchone()
        # SQLite takes a file of one byte for an empty one.
        blank = not (owner or version or tables) and self.path.stat().st_size != 1
        if owner != schema.APPLICATION_ID and not blank:
            raise self._error(_CAUSES[sqlite3.SQLITE_NOTADB])
        if version > len(schema.MIGRATIONS):
            raise self._error(f"it is from a newer vidfilter (format {version}); please upgrade")
        return int(version)

    def _migrate(self) -> None:
        while True:
            with self.writing() as db:
                version = self._version(db)  # another program may have got here first
                if version == len(schema.MIGRATIONS):
                    return
                if version == 0:
                    make_private(self.path)
                for statement in schema.MIGRATIONS[version].split(";\n"):
                    db.execute(statement)
                db.execute(f"PRAGMA application_id = {schema.APPLICATION_ID}")
                db.execute(f"PRAGMA user_version = {version + 1}")

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One consistent view, which holds up no writer."""
        with self._transaction("BEGIN") as db:
            yield db

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """All or nothing. It may enclose other transactions, but not stand inside a `reading`."""
        with self._transaction("BEGIN IMMEDIATE") as db:
            yield db

    @contextmanager
    def writing_durably(self) -> Iterator[sqlite3.Connection]:
        """As `writing`, and slower, but it outlasts a power cut. It stands in no other."""
        self._connection.execute("PRAGMA synchronous = FULL")
        try:
            with self.writing() as db:
                yield db
        finally:
            self._connection.execute("PRAGMA synchronous = NORMAL")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        db = self._connection
        with self._explained((sqlite3.Error,)):
            if db.in_transaction:
                yield db
                return
            _patiently(db, begin)
            try:
                yield db
                _patiently(db, "COMMIT")
            finally:
                with suppress(sqlite3.ProgrammingError):  # a generator outlived the connection
                    db.rollback()

    @contextmanager
    def temp_files_beside(self) -> Iterator[None]:
        """Keep SQLite's temporary files, which hold the library's pages, in the library's folder.

        The pragma is deprecated and holds for the whole process, but nothing else moves them.
        """
        folder = str(self.path.resolve().parent).replace("'", "''")
        with self._explained((sqlite3.Error,)):
            try:
                self._connection.execute(f"PRAGMA temp_store_directory = '{folder}'")
            except UnicodeEncodeError:  # SQL cannot name this folder
                self._connection.execute("PRAGMA temp_store = MEMORY")
        try:
            yield
        finally:
            self._connection.execute("PRAGMA temp_store_directory = ''")

    def compact(self) -> None:
        """Rewrite the file and empty its log, so that nothing deleted lingers in either."""
        with self._explained(), self.temp_files_beside():
            _patiently(self._connection, "VACUUM")
            for _ in range(60):
                busy, *_ = self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
                if not busy:
                    return
        raise self._error("another program is reading it, so deleted data lingers until that ends")

    @contextmanager
    def _explained(
        self, kinds: tuple[type[Exception], ...] = (sqlite3.Error, OSError)
    ) -> Iterator[None]:
        try:
            yield
        except kinds as error:
            cause = _CAUSES.get(_code(error)) or getattr(error, "strerror", None) or str(error)
            raise self._error(cause) from error

    def _error(self, cause: str) -> LibraryError:
        return LibraryError(f"cannot use the library {self.path}: {cause}")

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _patiently(db: sqlite3.Connection, statement: str) -> sqlite3.Cursor:
    deadline = time.monotonic() + _LOCK_WAIT_S
    while True:
        try:
            return db.execute(statement)
        except sqlite3.OperationalError as error:
            if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
