import getpass
import gzip
import os
import random
from pathlib import Path

import pytest
from typer.testing import CliRunner

from container_fixtures import hash_of, stock_archive
from library_fixtures import CLEAN, by_path, judge_keyframe, stock
from vidfilter.cli import app
from vidfilter.library import Library
from vidfilter.library.verdicts import Change
from vidfilter.text import timestamp


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def stored_verdicts(library):
    with library.reading() as db:
        return [db.execute(f"SELECT * FROM {t}verdicts").fetchall() for t in ("", "keyframe_")]


def test_each_change_has_its_time_person_path_and_note(library, videos, monkeypatch):
    monkeypatch.setenv("LOGNAME", "login")
    for name in ("a.mp4", "twin.mp4"):
        sha256 = stock(library, videos / name, content=b"same")
    start = timestamp()
    run("verdict", "safe", videos / "twin.mp4", "--by", "Zoë", "--note", "line 1\nline 2")
    keyframe = library.record_at(videos / "a.mp4").keyframes[1]
    judge_keyframe(library, sha256, keyframe, "explicit", note=os.fsdecode(b"caf\xc3\xa9"))
    run("verdict", "none", videos / "a.mp4")
    entries = library.history_of(sha256)
    assert [entry[1:8] for entry in entries] == [
        ("Zoë", str(videos / "twin.mp4"), sha256, None, "safe", None, "line 1\nline 2"),
        ("login", str(videos / "a.mp4"), sha256, 3.0, "explicit", None, "café"),
        ("login", str(videos / "a.mp4"), sha256, 3.0, None, "explicit", None),
        ("login", str(videos / "a.mp4"), sha256, None, None, "safe", None),
    ]
    assert all(start <= entry.time <= timestamp() for entry in entries)


def test_a_repeated_verdict_counts_only_with_a_new_note_or_name(library, videos):
    sha256 = stock(library, videos / "a")
    library.set_verdicts({sha256: None}, note="nothing to clear")
    for by, note in [("ann", None), (None, None), ("ann", "x"), ("ann", "x"), ("bob", None)]:
        library.set_verdicts({sha256: "safe"}, by=by, note=note)
    kept = [(entry.by, entry.note) for entry in library.all_history()]
    assert kept == [("ann", None), ("ann", "x"), ("bob", None)]


def test_odd_names_and_notes(library, videos, monkeypatch):
    def no_entry_in_passwd():
        raise KeyError("getpwuid(): uid not found")

    sha256 = stock(library, videos / "a")
    assert run("verdict", "safe", videos, "--by", " ").exit_code == 2
    monkeypatch.setattr(getpass, "getuser", no_entry_in_passwd)
    library.set_verdicts({sha256: "safe"}, note="\udcff\x1b[2J")
    assert [(entry.by, entry.note) for entry in library.all_history()] == [
        ("unknown", "\\udcff\x1b[2J")
    ]
    assert "\x1b" not in run("undo").output


def test_undo_takes_back_whole_commands_and_says_so(library, videos):
    a, _, _ = (stock(library, videos / name) for name in ("a.mp4", "b.jpg", "c.zip"))
    run("verdict", "safe", videos, "--by", "ann")
    run("verdict", "explicit", videos / "a.mp4", "--by", "bob", "--note", "look again")
    run("verdict", "none", videos, videos / "a.mp4", "--by", "cat")
    said = run("undo", "--by", "cat", "--note", "a slip").output
    assert "by cat.\nFrom no verdict back to explicit: 1 file\n" in said
    assert "From no verdict back to safe: 2 files" in said
    assert list(by_path(library, "verdict").values()) == ["explicit", "safe", "safe"]
    *_, slip, undoing = library.history_of(a)
    assert (undoing.by, undoing.verdict, undoing.previous) == ("cat", "explicit", None)
    assert undoing.note == f"Undo of the command of {slip.time}: a slip"
    assert library.entry_in_force(a).by == "bob"
    assert f"(look again).\nFrom explicit back to safe: {videos / 'a.mp4'}" in run("undo").output
    run("undo")
    assert set(by_path(library, "verdict").values()) == {None}
    done = run("undo")
    assert (done.exit_code, "no verdict command to undo" in done.output) == (2, True)
    assert len(list(library.all_history())) == 14


def test_undo_retraces_any_series_of_commands(library, videos):
    rng, before = random.Random(0), []
    for _ in range(200):
        sha256 = stock(library, videos / "a", [0.1] * (count := rng.choice([2, 8])), span=8 / count)
        state = stored_verdicts(library)
        commands = len({entry.command for entry in library.history_of(sha256)})
        verdict = rng.choice(["explicit", "safe", None])
        if before and rng.random() < 0.25:
            assert library.undo().overtaken == []
            assert stored_verdicts(library) == before.pop()
            continue
        if rng.random() < 0.3:
            library.set_verdicts({sha256: verdict})
        else:
            keyframe = rng.choice(library.record_at(videos / "a").keyframes)
            judge_keyframe(library, sha256, keyframe, verdict)
        changed = stored_verdicts(library) != state
        assert len({entry.command for entry in library.history_of(sha256)}) == commands + changed
        before += [state] * changed
    while before:
        library.undo()
        assert stored_verdicts(library) == before.pop()
    assert library.undo() is None


@pytest.mark.parametrize("time_s", [None, 1.0])
def test_undo_leaves_what_a_later_command_has_judged(library, videos, time_s):
    sha256 = stock(library, videos / "a")
    for by, verdict in (("ann", "safe"), ("bob", "explicit")):
        library.give([Change(sha256, verdict, time_s)], by=by)
    later = stored_verdicts(library)
    assert "Left as it is, since a later command" in run("undo", "--by", "ann").output
    assert (stored_verdicts(library), library.undo(by="ann")) == (later, None)
    library.undo()
    assert stored_verdicts(library) == [[], []]


def test_a_verdict_on_an_archive_leaves_its_items_verdicts(library, videos):
    stock_archive(library, videos / "a.zip", {"x": (b"x", CLEAN), "y": (b"y", CLEAN)})
    library.set_verdicts({hash_of(b"x"): "explicit"})
    assert library.history_of(hash_of(b"x"))[0].path == str(videos / "a.zip")
    run("verdict", "safe", videos)
    result = library.record_at(videos / "a.zip")
    assert [part.verdict for part in result.parts] == ["safe", "explicit", "safe"]
    assert (result.decision, result.verdict) == ("block", "explicit")
    assert "a.zip/x: it is banned" in run("verdict", "none", videos).output


@pytest.mark.parametrize("read_only", [True, False])
def test_verdicts_from_version_1_say_so_and_are_not_undone(tmp_path, read_only):
    frozen = Path(__file__).parents[1] / "releases/1/library.db.gz"
    (tmp_path / "old.db").write_bytes(gzip.decompress(frozen.read_bytes()))
    with Library(tmp_path / "old.db", read_only=read_only) as library:
        entries, (whole, keyframes) = list(library.all_history()), stored_verdicts(library)
        assert whole
        assert keyframes
        expected = {(sha256, None, verdict) for sha256, verdict, _ in whole} | set(keyframes)
        assert {(entry.sha256, entry.time_s, entry.verdict) for entry in entries} == expected
        for entry in entries:
            assert (entry.time, entry.by, "version 1" in entry.note) == (None, None, True)
            assert by_path(library, "sha256")[Path(entry.path)] == entry.sha256
        assert read_only or library.undo() is None
