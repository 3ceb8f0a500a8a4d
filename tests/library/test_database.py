import os
import sqlite3
import stat
from contextlib import closing

import pytest

from vidfilter.errors import LibraryError
from vidfilter.library import Library, library_path, schema
from vidfilter.library.models import recent_model, use_model


def run(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def path(tmp_path):
    with Library(tmp_path / "what? 100%#.db", create=True) as library:
        use_model(library, "fingerprint", "mine", b"content")
    return library.path


def test_the_file_and_its_log_belong_to_the_owner_alone(path):
    with Library(path) as library:
        use_model(library, "other", "other", b"")
        assert [stat.S_IMODE(file.stat().st_mode) for file in path.parent.iterdir()] == [0o600] * 3


@pytest.mark.parametrize(
    "make",
    [
        lambda path: path.write_text("Some notes.\n" * 500),
        lambda path: path.write_text("x"),
        lambda path: run(path, "CREATE TABLE videos (id)"),
        lambda path: run(path, "PRAGMA journal_mode = WAL; CREATE TABLE notes (id)"),
    ],
)
def test_a_foreign_file_is_refused_and_untouched(tmp_path, make):
    make(tmp_path / "a.db")
    before = contents(tmp_path)
    with pytest.raises(LibraryError, match="not a vidfilter library"):
        Library(tmp_path / "a.db", create=True)
    assert contents(tmp_path) == before


def test_a_newer_library_is_refused_and_untouched(path):
    run(path, "PRAGMA user_version = 99")
    before = contents(path.parent)
    with pytest.raises(LibraryError, match="newer vidfilter"):
        Library(path)
    assert contents(path.parent) == before


def test_reading_does_not_create_a_library(tmp_path):
    with pytest.raises(LibraryError, match="does not exist"):
        Library(tmp_path / "a.db")
    assert not contents(tmp_path)


def test_a_migration_happens_whole_or_not_at_all(path, monkeypatch):
    released, step = schema.MIGRATIONS, "ALTER TABLE models ADD note TEXT DEFAULT 'new';\n"
    monkeypatch.setattr(schema, "MIGRATIONS", [*released, step + "NONSENSE"])
    with pytest.raises(LibraryError, match="NONSENSE"):
        Library(path)
    monkeypatch.setattr(schema, "MIGRATIONS", [*released, step])
    for _ in range(2):
        with Library(path) as library, library.reading() as db:
            assert db.execute("SELECT name, note FROM models").fetchall() == [("mine", "new")]


def test_a_read_only_library_can_be_read_and_says_why_it_cannot_be_written(path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # permissions would not stop root
    before = contents(path.parent)
    with Library(path) as library:
        assert recent_model(library).name == "mine"
        with pytest.raises(LibraryError, match="read-only"):
            use_model(library, "other", "other", b"")
    assert contents(path.parent) == before


def test_an_interrupted_transaction_leaves_nothing(path):
    with Library(path) as library:
        with pytest.raises(KeyboardInterrupt), library.writing():
            use_model(library, "other", "other", b"")
            raise KeyboardInterrupt
        assert recent_model(library).name == "mine"


def test_where_the_library_is(tmp_path, monkeypatch):
    monkeypatch.setenv("VIDFILTER_DB", str(tmp_path / "named.db"))
    assert library_path() == tmp_path / "named.db"
    assert library_path(tmp_path / "given.db") == tmp_path / "given.db"
    monkeypatch.delenv("VIDFILTER_DB")
    assert library_path().parts[-2:] == ("vidfilter", "library.db")


def test_a_step_may_hold_semicolons_in_text_comments_and_triggers(path, monkeypatch):
    step = """-- a comment;
    CREATE TABLE notes (text); INSERT INTO notes VALUES ('a;\nb');
    CREATE TRIGGER noted AFTER DELETE ON notes BEGIN
        INSERT INTO notes VALUES ('c');
    END;
    DELETE FROM notes WHERE text = 'a;\nb'"""
    monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, step])
    with Library(path) as library, library.reading() as db:
        assert db.execute("SELECT text FROM notes").fetchall() == [("c",)]
