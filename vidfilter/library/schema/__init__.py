"""The tables, as the steps that build them. What a released step stores never changes: add one."""

import hashlib
import io
import sqlite3
from array import array
from collections.abc import Iterator, Sequence

import numpy as np

from vidfilter.library.schema import version_1, version_2, version_3

APPLICATION_ID = int.from_bytes(b"VIDF", "big")
MIGRATIONS = [version_1.SQL, version_2.SQL, version_3.SQL]
# No step copies these, so an upgrade is quick and a read-only one fits in memory.
LARGE_TABLES = (
    *("signatures", "thumbnails", "vectors", "search_blocks", "frame_hashes", "hash_index"),
    "model_contents",
)


def stand_in(container: str, name: str) -> str:
    """The key of an item that gave no bytes, by which it can still be judged."""
    return hashlib.sha256(f"{container}/{name}".encode()).hexdigest()


def _brought(model_file: bytes) -> bytes | None:
    """The packed second opinion in a model file of format 2."""
    try:
        with np.load(io.BytesIO(model_file)) as members:
            return members["fallback"].tobytes()
    except Exception:  # damage is reported where the model is used, and stops no upgrade
        return None


def migrate(db: sqlite3.Connection, version: int) -> None:
    """Upgrade from `version`, inside the caller's transaction and with foreign keys off."""
    db.create_function("stand_in", 2, stand_in)
    db.create_function("brought", 1, _brought)
    db.create_function("peak", 1, lambda scores: max(array("d", scores or b""), default=None))
    db.create_function("inode", 1, lambda stamp: stamp and stamp.rpartition(":")[2])
    needless = """SELECT name FROM main.sqlite_master
        WHERE type = 'trigger' AND name NOT IN ('vector_added', 'vector_dropped')"""
    for (trigger,) in db.execute(needless).fetchall():
        db.execute(f'DROP TRIGGER "{trigger}"')
    _run(db, MIGRATIONS[version:])
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


def migrate_in_memory(db: sqlite3.Connection, version: int) -> None:
    """Fill an empty database with an upgraded copy of the one that is attached as `stored`.

    The large tables are left out, so that their names lead to the attached file.
    """
    _run(db, MIGRATIONS[:version])
    query = "SELECT name FROM main.sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    tables = {table for (table,) in db.execute(query)}
    for table in tables.difference(LARGE_TABLES):
        db.execute(f"DELETE FROM main.{table}")  # a step may have put a row in it
        db.execute(f"INSERT INTO main.{table} SELECT * FROM stored.{table}")
    migrate(db, version)
    for table in tables.intersection(LARGE_TABLES):
        db.execute(f"DROP TABLE main.{table}")


def _run(db: sqlite3.Connection, scripts: Sequence[str]) -> None:
    for script in scripts:
        for statement in _statements(script):  # `executescript` would commit first
            db.execute(statement)


def _statements(script: str) -> Iterator[str]:
    statement = ""
    for piece in script.split(";"):
        statement += f"{piece};"
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
    yield statement
