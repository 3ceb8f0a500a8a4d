import os
import sqlite3
import stat
from contextlib import closing
from types import SimpleNamespace

import pytest

from library_fixtures import by_path, stock
from vidfilter.errors import LibraryError
from vidfilter.library import Library, database, library_path, schema


def run(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


def use_model(library, name, content=b""):
    model = SimpleNamespace(name=name, fingerprint=name, threshold=0.5, review_threshold=0.4)
    with library.writing():
        library.use_models(library.keep_model(model, content), {})


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def path(tmp_path):
    with Library(tmp_path / "what? 100%#.db", create=True) as library:
        use_model(library, "mine")
    return library.path


def test_the_file_and_its_log_belong_to_the_owner_alone(path):
    with Library(path) as library:
        use_model(library, "other")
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
        assert library.model().name == "mine"
        with pytest.raises(LibraryError, match="read-only"):
            use_model(library, "other")
    assert contents(path.parent) == before


def test_an_interrupted_transaction_leaves_nothing(path):
    with Library(path) as library:
        with pytest.raises(KeyboardInterrupt), library.writing():
            use_model(library, "other")
            raise KeyboardInterrupt
        assert library.model().name == "mine"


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


def test_a_write_among_unfinished_records_is_refused(path, tmp_path):
    with Library(path) as library:
        sha256 = stock(library, tmp_path / "a.mp4")
        for _ in library.records():
            with pytest.raises(RuntimeError, match="inside `reading`"):
                library.set_verdicts({sha256: "safe"})
        assert list(by_path(library, "verdict").values()) == [None]


def test_the_log_stays_bounded_though_two_connections_write(path, monkeypatch):
    monkeypatch.setattr(database, "_LOG_BYTES", 500_000)
    sizes, log = [], path.with_name(f"{path.name}-wal")
    with Library(path) as one, Library(path) as other:
        for number, library in enumerate([one, other] * 40):
            use_model(library, "other", bytes([number]) * 100_000)
            sizes.append(log.stat().st_size)
    assert 500_000 < max(sizes) < 800_000


def test_no_checkpoint_runs_while_another_connection_may_write(path, monkeypatch):
    monkeypatch.setattr(database, "_LOG_BYTES", 0)
    could_write = []

    def watch(statement):
        if "wal_checkpoint" in statement:
            try:
                other.executescript("BEGIN IMMEDIATE; ROLLBACK")
                could_write.append(True)
            except sqlite3.OperationalError:
                could_write.append(False)

    with (
        Library(path) as library,
        closing(sqlite3.connect(path, isolation_level=None, timeout=0)) as other,
    ):
        with library.reading() as db:
            db.set_trace_callback(watch)
        use_model(library, "other")
        assert could_write == [False]

        def fold_as_another_begins(fold=library._fold_log):
            other.execute("BEGIN IMMEDIATE")
            fold()
            other.rollback()

        # Enough for SQLite to checkpoint by itself, if it were let.
        monkeypatch.setattr(library, "_fold_log", fold_as_another_begins)
        use_model(library, "large", bytes(5_000_000))
        assert (could_write, path.stat().st_size < 1_000_000) == ([False], True)
        monkeypatch.delattr(library, "_fold_log")
        use_model(library, "other")
        assert (could_write, path.stat().st_size > 5_000_000) == ([False, False], True)
