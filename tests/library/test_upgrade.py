"""Opening a version 1 library where that is hard: read-only, killed, or on a full disk."""

import gzip
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from vidfilter.errors import LibraryError
from vidfilter.library import Library, migrations, schema
from vidfilter.rules import Rule
from vidfilter.scan.library_rule import current_model, library_rule

FROZEN = gzip.decompress((Path(__file__).parents[1] / "releases/1/library.db.gz").read_bytes())


@pytest.fixture
def old(tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "old/library.db").write_bytes(FROZEN)
    return tmp_path / "old/library.db"


def dump(path):
    with closing(sqlite3.connect(path)) as db:
        return db.execute("PRAGMA user_version").fetchone(), list(db.iterdump())


def shown(path):
    with Library(path) as library:
        results = list(library.records(keyframes=True))
        model = current_model(library)
        pictures = [library.thumbnail(result.sha256, 0) for result in results]
        return results, pictures, model.fingerprint, library_rule(library, model)


def test_the_rule_and_every_reference_survive(old):
    assert shown(old)[-1] == Rule(0.55)
    with Library(old) as library, library.writing() as db:
        assert db.execute("PRAGMA foreign_key_check").fetchall() == []
        db.execute("DELETE FROM readings")
        for table in ("keyframes", "signatures", "thumbnails", "scores"):
            assert db.execute(f"SELECT count(*) FROM {table}").fetchone() == (0,)


def test_no_large_table_is_read_or_written(old):
    touched = set()

    def watch(action, table, *_):
        if action in (sqlite3.SQLITE_READ, sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE):
            touched.add(table)
        return sqlite3.SQLITE_OK

    with closing(sqlite3.connect(old)) as db:
        db.set_authorizer(watch)
        migrations.migrate(db, 1)
    assert "videos" in touched
    assert touched.isdisjoint(schema.LARGE_TABLES)


@pytest.mark.parametrize("upgraded", [False, True])
@pytest.mark.parametrize("side_files", [(), ("-wal",), ("-wal", "-shm")])
def test_a_read_only_copy_shows_the_same(old, tmp_path, monkeypatch, upgraded, side_files):
    if upgraded:
        Library(old).close()
    (folder := tmp_path / "copy").mkdir()
    with closing(sqlite3.connect(old, isolation_level=None)) as writer:
        writer.execute("UPDATE verdicts SET verdict = 'explicit'")  # this lies in the log
        if not side_files:
            writer.execute("PRAGMA wal_checkpoint")
        for suffix in ("", *side_files):
            shutil.copy(f"{old}{suffix}", folder)
    expected, before = shown(old), (folder / old.name).read_bytes()
    monkeypatch.setattr(os, "access", lambda *_: False)  # permissions would not stop root
    assert shown(folder / old.name) == expected
    with Library(folder / old.name) as library, pytest.raises(LibraryError, match="read-only"):
        library.set_verdicts({"hash": "safe"})
    assert len(list(folder.iterdir())) == 1 + len(side_files)
    assert (folder / old.name).read_bytes() == before


_KILLED = """
import os, sys
from pathlib import Path
from vidfilter.library import Library, migrations

def until_death(script, statements=migrations._statements):
    for statement in statements(script):
        if sys.argv[2] in statement:
            os._exit(9)
        yield statement

migrations._statements = until_death
Library(Path(sys.argv[1]))
"""


@pytest.mark.parametrize("statement", ["ALTER TABLE new_videos", "ALTER TABLE moves"])
def test_a_killed_upgrade_leaves_the_old_library(old, statement):
    before = dump(old)
    assert subprocess.run([sys.executable, "-c", _KILLED, old, statement]).returncode == 9
    assert dump(old) == before
    assert len(shown(old)[0]) == 5


def test_a_full_disk_leaves_the_old_library(old, monkeypatch):
    def connect(*arguments, connect=sqlite3.connect, **options):
        db = connect(*arguments, **options)
        db.execute("PRAGMA max_page_count = 1")  # which means no more pages than it has
        return db

    before = dump(old)
    with monkeypatch.context() as patch, pytest.raises(LibraryError, match="disk is full"):
        patch.setattr(sqlite3, "connect", connect)
        Library(old)
    assert dump(old) == before
