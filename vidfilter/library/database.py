"""Opening and upgrading the library's file, and its transactions."""

import os
import sqlite3
import struct
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from types import UnionType
from typing import Any, Self

import platformdirs

from vidfilter.errors import LibraryError
from vidfilter.fs.files import sqlite_uri
from vidfilter.fs.private import (
    create_private_file,
    create_private_folder,
    make_private,
    share_permissions,
)
from vidfilter.library import schema

_LOCK_WAIT_S = 300
_LOG_BYTES = 4 << 20  # past this, the log is folded into the file
_WITHOUT_LOCKS = f"mode=ro&vfs={'win32' if sys.platform == 'win32' else 'unix'}-none"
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


def checked(value: Any, kind: type | UnionType) -> Any:
    """A stored value, if it is of this type. Call it inside `Library.reading`."""
    if not isinstance(value, kind):
        raise TypeError("a value is of the wrong type")
    return value


def require_sqlite() -> str:
    """Its version."""
    if sqlite3.sqlite_version_info < (3, 35):
        raise LibraryError(
            f"vidfilter needs SQLite 3.35 or later, and this Python has {sqlite3.sqlite_version};"
            " install vidfilter into a Python that has a newer one"
        )
    return sqlite3.sqlite_version


def check_integrity(path: Path) -> int:
    """The library's format version. Raises LibraryError for the first fault found."""
    if not path.is_file():
        raise LibraryError(f"there is no library at {path}")
    # A plain read-only connection would leave side files behind.
    options = "mode=ro" if Path(f"{path.resolve()}-wal").exists() else "immutable=1"
    try:
        with closing(sqlite3.connect(sqlite_uri(path, options), uri=True)) as db:
            if db.execute("PRAGMA application_id").fetchone() != (schema.APPLICATION_ID,):
                raise LibraryError(f"{path} is not a vidfilter library")
            (finding,) = db.execute("PRAGMA integrity_check(1)").fetchone()
            if finding != "ok":
                raise LibraryError(f"{path} is damaged: {finding.splitlines()[-1]}")
            if orphan := db.execute("PRAGMA foreign_key_check").fetchone():
                raise LibraryError(f"{path} is damaged: {orphan[0]} refers to missing {orphan[2]}")
            return int(db.execute("PRAGMA user_version").fetchone()[0])
    except sqlite3.Error as error:
        raise LibraryError(f"{path} cannot be read: {error}") from error


@dataclass
class Touched:
    """What the open transaction has changed, so that what follows from it can be worked out."""

    contents: set[str] = field(default_factory=set)  # whose decision may differ
    opinions: set[str] = field(default_factory=set)  # whose second opinion may
    footage: set[str] = field(default_factory=set)  # whose copies may
    containers: set[str] = field(default_factory=set)  # whose items are all to be decided
    grown: set[str] = field(default_factory=set)  # whose new items are
    paths: set[bytes] = field(default_factory=set)

    def add(self, sha256: str) -> None:
        for hashes in (self.contents, self.opinions, self.footage):
            hashes.add(sha256)


class Database:
    """A connection, for the thread that made it. Any number may use one file at once."""

    def __init__(
        self,
        path: Path | None = None,
        *,
        create: bool = False,
        read_only: bool = False,
        in_memory: bool = False,
        image: bytes = b"",  # what one in memory begins with
    ) -> None:
        require_sqlite()
        self.path, self._touched, self._begun = library_path(path), Touched(), ""
        self.in_memory = in_memory
        if in_memory:
            self.path = self._log = Path(os.devnull)
            self.writable, self._connection = True, self._connect("mode=memory")
            if image:
                self._connection.deserialize(image)
            else:
                with self._transaction("BEGIN") as db:
                    schema.migrate(db, 0)
            self._connection.execute("PRAGMA foreign_keys = ON")
            return
        with self._as_library_errors():
            if not self.path.exists():
                if not create:
                    raise self._error("it does not exist; scan something first")
                create_private_folder(self.path.parent)
                with suppress(FileExistsError):
                    create_private_file(self.path)
            if not self.path.is_file():
                raise self._error(_CAUSES[sqlite3.SQLITE_NOTADB])
            self._open(read_only)

    def _open(self, read_only: bool) -> None:
        real = self.path.resolve()
        self._log = Path(f"{real}-wal")
        permitted = all(os.access(path, os.W_OK) for path in (real, real.parent))
        self.writable = permitted and not read_only
        logged, indexed = (Path(f"{real}-{suffix}").exists() for suffix in ("wal", "shm"))
        if self.writable:
            if logged:  # closing a writable connection would fold the log into a foreign file
                with closing(self._connect("mode=ro")) as probe:
                    self._version(probe)
            options = "mode=rw"
        elif permitted:  # with locks, since another program may write meanwhile
            options = "mode=ro"
        elif logged:  # without the log's index nobody is writing, and locks cannot be made
            options = "mode=ro" if indexed else _WITHOUT_LOCKS
        else:
            options = "immutable=1"
        self._connection = self._connect(options)
        try:
            version = self._version(self._connection)
            if version < len(schema.MIGRATIONS) and self.writable:
                self._migrate()
            elif version < len(schema.MIGRATIONS):
                self._migrate_in_memory(options, version)
            if self.writable:
                _retry_while_locked(self._connection, "PRAGMA journal_mode = WAL").fetchall()
                self._version(self._connection)  # reading makes the side files
                share_permissions(self.path)
                self._connection.execute(f"PRAGMA journal_size_limit = {_LOG_BYTES}")
            for setting in ("foreign_keys = ON", "synchronous = NORMAL"):
                self._connection.execute(f"PRAGMA {setting}")
        except BaseException:
            self.close()
            raise

    def _connect(self, options: str, *, in_memory: bool = False) -> sqlite3.Connection:
        """With `in_memory`, an empty database to which the file is attached as `stored`."""
        uri = sqlite_uri(self.path, options)
        # SQLite's own wait cannot be interrupted, so it is short and is repeated.
        db = sqlite3.connect(
            "file::memory:" if in_memory else uri,
            uri=True,
            isolation_level=None,
            timeout=0.5,
        )
        if options == _WITHOUT_LOCKS:  # this keeps the log's index in memory
            db.execute("PRAGMA locking_mode = EXCLUSIVE")
        db.execute("PRAGMA secure_delete = ON")
        db.execute("PRAGMA wal_autocheckpoint = 0")  # see _fold_log
        db.create_function("unhex", 1, lambda text: text and bytes.fromhex(text))  # from 3.41 on
        if in_memory:
            db.execute("ATTACH ? AS stored", (uri,))
        return db

    def _version(self, connection: sqlite3.Connection) -> int:
        owner, version, tables = _retry_while_locked(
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
        with self._transaction("BEGIN IMMEDIATE") as db:
            version = self._version(db)  # another program may have got here first
            if version == 0:
                make_private(self.path)
            if version < len(schema.MIGRATIONS):
                schema.migrate(db, version)
                self._finish_upgrade()

    def _migrate_in_memory(self, options: str, version: int) -> None:
        self._connection.close()
        self._connection = self._connect(options, in_memory=True)
        with self._transaction("BEGIN DEFERRED") as db:
            schema.migrate_in_memory(db, version)
            self._finish_upgrade()
        db.execute("PRAGMA query_only = ON")

    def _finish_upgrade(self) -> None:
        """Work out what the new tables lack, in the upgrade's own transaction."""
        raise NotImplementedError

    def refresh(self) -> None:
        """Bring up to date what follows from the transaction's changes. Each commit does so."""
        raise NotImplementedError

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One consistent view, which holds up no writer. Parse stored values inside it."""
        try:
            with self._transaction("BEGIN") as db:
                yield db
        except (TypeError, ValueError, struct.error) as error:  # SQLite checks no values
            raise self._error(f"{_CAUSES[sqlite3.SQLITE_CORRUPT]} ({error})") from error

    def require_writable(self) -> None:
        if not self.writable:
            raise self._error(_CAUSES[sqlite3.SQLITE_READONLY])

    def change_count(self) -> int:
        """A number that differs from the last one if another connection has written since."""
        with self.reading() as db:
            return int(db.execute("PRAGMA data_version").fetchone()[0])

    def _column(self, query: str, *values: object) -> list[Any]:
        with self.reading() as db:
            return [value for (value,) in db.execute(query, values)]

    def _value(self, query: str, *values: object) -> Any:
        """That of the first row, or None if there is none."""
        with self.reading() as db:
            return next(db.execute(query, values), [None])[0]

    def _write(self, statement: str, *values: object) -> None:
        with self.writing() as db:
            db.execute(statement, values)

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """All or nothing. It may enclose other transactions, but a `reading` may not enclose it."""
        if self._connection.in_transaction:
            if self._begun == "BEGIN":  # no decision would follow, and it might never be committed
                raise RuntimeError("a write inside `reading`, or before `records` has ended")
            yield self._connection
            return
        self._touched = Touched()
        with self._transaction("BEGIN IMMEDIATE") as db:
            yield db
            self.refresh()
        self._fold_log()

    def _fold_log(self) -> None:
        """Checkpoint a long log while a second connection keeps every writer out.

        Up to 3.51.2, SQLite can lose pages if one process commits as another begins a checkpoint:
        its "WAL-reset bug". If this fails, the next commit tries again.
        """
        with suppress(OSError, sqlite3.Error):
            if self._log.stat().st_size > _LOG_BYTES:
                with closing(self._connect("mode=rw")) as guard:
                    guard.execute("PRAGMA busy_timeout = 0")
                    guard.execute("BEGIN IMMEDIATE")
                    self._connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    @contextmanager
    def writing_durably(self) -> Iterator[sqlite3.Connection]:
        """As `writing`, and slower, but it outlasts a power cut. It cannot be nested."""
        # On macOS only `fullfsync` flushes the drive.
        self._connection.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")
        try:
            with self.writing() as db:
                yield db
        finally:
            self._connection.executescript("PRAGMA synchronous = NORMAL; PRAGMA fullfsync = OFF")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        db = self._connection
        if db.in_transaction:
            yield db
            return
        with self._as_library_errors((sqlite3.Error,)):
            _retry_while_locked(db, begin)
            self._begun = begin
            try:
                yield db
                _retry_while_locked(db, "COMMIT")
            finally:
                with suppress(sqlite3.ProgrammingError):  # a generator outlived the connection
                    db.rollback()

    @contextmanager
    def temp_files_beside(self) -> Iterator[None]:
        """Keep SQLite's temporary files, which hold the library's pages, in the library's folder.

        The pragma is deprecated and holds for the whole process, but nothing else moves them.
        """
        folder = str(self.path.resolve().parent).replace("'", "''")
        with self._as_library_errors((sqlite3.Error,)):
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
        with self._as_library_errors(), self.temp_files_beside():
            _retry_while_locked(self._connection, "VACUUM")
        if not self.empty_log(wait_s=30):
            raise self._error(
                "another program is reading it, so deleted data lingers until that ends"
            )

    def empty_log(self, wait_s: float) -> bool:
        """False if a reader still needs it after that wait, during which nobody can write."""
        # It holds the write lock, unless its wait ends first; see _fold_log.
        with self._as_library_errors(), closing(self._connect("mode=rw")) as patient:
            patient.execute(f"PRAGMA busy_timeout = {1000 * wait_s:.0f}")
            return not patient.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    @contextmanager
    def _as_library_errors(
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


def _retry_while_locked(db: sqlite3.Connection, statement: str) -> sqlite3.Cursor:
    deadline = time.monotonic() + _LOCK_WAIT_S
    while True:
        try:
            return db.execute(statement)
        except sqlite3.OperationalError as error:
            if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
