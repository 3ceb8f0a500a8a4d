"""Opening an older library where that is hard: read-only, killed, or on a full disk."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from frozen import thaw
from vidfilter.errors import LibraryError
from vidfilter.library import Library, schema
from vidfilter.rules import Rule


@pytest.fixture(params=["1", "2"])
def old(request, tmp_path):
    (tmp_path / request.param).mkdir()
    return thaw(f"{request.param}/library.db", tmp_path / request.param)


def dump(path):
    with closing(sqlite3.connect(path)) as db:
        return db.execute("PRAGMA user_version").fetchone(), list(db.iterdump())


def shown(path):
    with Library(path) as library:
        results = list(library.records(keyframes=True))
        pictures = [library.thumbnail(result.sha256, 0) for result in results]
        return results, pictures, list(library.matching_pairs()), library.model().rule


def test_the_rule_and_every_reference_survive(old):
    rules = {"1": Rule(0.55, "majority", 0.4), "2": Rule(0.65, "majority", 0.45)}
    assert shown(old)[-1] == rules[old.parent.name]
    with Library(old) as library, library.writing() as db:
        assert db.execute("PRAGMA foreign_key_check").fetchall() == []
        db.execute("DELETE FROM readings")
        for table in ("keyframes", "signatures", "thumbnails", "scores", "vectors"):
            assert db.execute(f"SELECT count(*) FROM {table}").fetchone() == (0,)


def test_it_ends_with_the_tables_of_a_new_library(old, tmp_path):
    def tables(path):
        with Library(path, create=True) as library, library.reading() as db:
            query = """SELECT master.type, master.name, group_concat(info.name)
                FROM sqlite_master AS master
                LEFT JOIN pragma_table_info(master.name) AS info GROUP BY 1, 2"""
            return db.execute(query).fetchall()

    assert tables(old) == tables(tmp_path / "new.db")


def test_no_step_reads_or_writes_a_large_table(old):
    touched = set()

    def watch(action, table, *_):
        if action in (sqlite3.SQLITE_READ, sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE):
            touched.add(table)
        return sqlite3.SQLITE_OK

    with closing(sqlite3.connect(old)) as db:
        stored = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
        db.set_authorizer(watch)
        schema.migrate(db, int(old.parent.name))
    assert "files" in touched
    assert touched.intersection(stored, schema.LARGE_TABLES) == {"model_contents"}  # by key alone


@pytest.mark.parametrize("upgraded", [False, True])
@pytest.mark.parametrize("side_files", [(), ("-wal",), ("-wal", "-shm")])
def test_a_read_only_copy_shows_the_same(old, tmp_path, monkeypatch, upgraded, side_files):
    if upgraded:
        Library(old).close()
    (folder := tmp_path / "copy").mkdir()
    with closing(sqlite3.connect(old, isolation_level=None)) as writer:
        writer.execute("UPDATE files SET failure = 'it is locked'")  # this lies in the log
        if not side_files:
            writer.execute("PRAGMA wal_checkpoint")
        for suffix in ("", *side_files):
            shutil.copy(f"{old}{suffix}", folder)
    expected, before = shown(old), (folder / old.name).read_bytes()
    monkeypatch.setattr(os, "access", lambda *_: False)  # permissions would not stop root
    assert shown(folder / old.name) == expected
    with Library(folder / old.name) as library, pytest.raises(LibraryError, match="read-only"):
        library.set_verdicts({expected[0][0].sha256: "safe"})
    assert len(list(folder.iterdir())) == 1 + len(side_files)
    assert (folder / old.name).read_bytes() == before


_KILLED = """
import os, sys
from pathlib import Path
from vidfilter.library import Library, schema

def until_death(script, statements=schema._statements):
    for statement in statements(script):
        if sys.argv[2] in statement:
            os._exit(9)
        yield statement

schema._statements = until_death
Library._refresh_decisions = lambda library: os._exit(9)
Library(Path(sys.argv[1]))
"""


@pytest.mark.parametrize("statement", ["ALTER TABLE new_readings", "DROP TABLE changes", "none"])
def test_a_killed_upgrade_leaves_the_old_library(old, tmp_path, statement):
    before = dump(old)
    assert subprocess.run([sys.executable, "-c", _KILLED, old, statement]).returncode == 9
    assert dump(old) == before
    assert shown(old) == shown(thaw(f"{old.parent.name}/library.db", tmp_path))


def test_a_full_disk_leaves_the_old_library(old, monkeypatch):
    def connect(*arguments, connect=sqlite3.connect, **options):
        db = connect(*arguments, **options)
        db.execute("PRAGMA max_page_count = 1")  # which means no more pages than it has
        return db

    with closing(sqlite3.connect(old)) as db, db:  # enough that the upgrade needs more room
        rows = ((b"/%d" % number,) for number in range(5000))
        db.executemany("INSERT INTO files (path, failure) VALUES (?, 'it is locked')", rows)
    before = dump(old)
    with monkeypatch.context() as patch, pytest.raises(LibraryError, match="disk is full"):
        patch.setattr(sqlite3, "connect", connect)
        Library(old)
    assert dump(old) == before
