"""Bringing a library's tables up to the current version."""

import sqlite3
from collections.abc import Iterator, Sequence

from vidfilter.library import schema


def migrate(db: sqlite3.Connection, version: int) -> None:
    """Upgrade from `version`, inside the caller's transaction and with foreign keys off."""
    _run(db, schema.MIGRATIONS[version:])
    db.execute(f"PRAGMA application_id = {schema.APPLICATION_ID}")
    db.execute(f"PRAGMA user_version = {len(schema.MIGRATIONS)}")


def migrate_in_memory(db: sqlite3.Connection, version: int) -> None:
    """Fill an empty database with an upgraded copy of the one that is attached as `stored`.

    The large tables are left out, so that their names lead to the attached file.
    """
    _run(db, schema.MIGRATIONS[:version])
    tables = "SELECT name FROM main.sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    for (table,) in db.execute(tables).fetchall():
        if table not in schema.LARGE_TABLES:
            db.execute(f"INSERT INTO main.{table} SELECT * FROM stored.{table}")
    migrate(db, version)
    for table in schema.LARGE_TABLES if version else ():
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
