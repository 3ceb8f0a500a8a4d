import csv
import json
import shutil
import sys
import time
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from container_fixtures import hash_of, stock_archive
from library_fixtures import CLEAN, FLAGGED, REVIEW, stock
from vidfilter.cli import app
from vidfilter.cli.common import parse_time
from vidfilter.fs.extensions import SKIP_REASONS
from vidfilter.fs.walk import OtherFile
from vidfilter.operations.export import FIELDS, export_to_file

REASON = next(iter(SKIP_REASONS))


def run(*arguments):
    return CliRunner().invoke(app, ["export", *map(str, arguments)], catch_exceptions=False)


def exported(*arguments):
    done = run(*arguments, "--format", "jsonl")
    assert done.exit_code == 0, done.output
    return [json.loads(line) for line in done.stdout.splitlines()]


def names(*arguments):
    return [Path(record["path"]).name for record in exported(*arguments)]


@pytest.fixture
def hashes(library, videos, monkeypatch):
    files = {"b/block": FLAGGED, "b/deep/review": REVIEW, "bc/allow": CLEAN}
    hashes = {Path(name).name: stock(library, videos / name, files[name]) for name in files}
    stock(library, videos / "c/twin", CLEAN, content=(videos / "bc/allow").read_bytes())
    stock_archive(library, videos / "c/zip", {"=x": (b"x", FLAGGED), "y": (b"y", CLEAN)})
    library.record_skipped([OtherFile(videos / name, 5, REASON) for name in ("b/t", "bc/u")])
    library.set_verdicts({hashes["block"]: "explicit"}, by="=ann", note='a "note",\nin two lines')
    monkeypatch.chdir(videos)
    return hashes


def test_the_new_kinds(hashes, videos):
    assert exported("items")[0] == {
        **{"path": str(videos / "c/zip"), "item": "=x", "sha256": hash_of(b"x"), "status": "ok"},
        **{"label": "flagged", "score": 0.85, "peak": 0.9, "message": None},
        **{"decision": "block", "reason": "score", "verdict": None, "copy_of": None, "size": 1},
        **{"md5": None, "sha1": None, "list": None, "deleted": False, "metadata": None},
    }
    skipped = {"path": str(videos / "b/t"), "item": None, "size": 5, "reason": SKIP_REASONS[REASON]}
    assert exported("skipped")[0] == skipped
    (copy,) = exported("copies")
    assert (Path(copy["path"]).name, Path(copy["other_path"]).name) == ("allow", "twin")
    assert exported("history")[0]["note"] == 'a "note",\nin two lines'
    (row,) = csv.DictReader(run("history").stdout.splitlines())
    assert (row["by"], row["verdict"], row["previous"]) == ("'=ann", "explicit", "")


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_every_kind_replaces_an_earlier_export(hashes, library, tmp_path, suffix):
    target = tmp_path / f"out{suffix}"
    for kind in [*FIELDS, "videos"]:
        count = export_to_file(library, target, kind)
        assert count == len(target.read_text().splitlines()) - (suffix == ".csv") > 0


@pytest.mark.parametrize("typed", ["b", "b/", "./b/.", "c/../b", "{}/b"])
def test_under_a_folder_as_it_is_typed(hashes, videos, typed):
    assert names("videos", "--under", typed.format(videos)) == ["block", "review"]


def test_under_for_every_kind(hashes, videos):
    shutil.rmtree(videos / "b")
    assert names("frames", "--under", "b/block", "--under", "bc") == ["block"] * 2 + ["allow"] * 2
    assert names("segments", "--under", "b/deep") == ["review"]
    assert names("skipped", "--under", "b") == ["t"]
    assert names("items", "--under", "b") == names("copies", "--under", "b") == []
    assert names("copies", "--under", "c") == names("copies", "--under", "bc") == ["allow"]
    assert (names("history", "--under", "b"), names("history", "--under", "bc")) == (["block"], [])
    assert len(names("videos", "--under", videos.anchor)) == 5
    assert "typo, which does not exist" in run("videos", "--under", "typo").stderr
    assert run("videos", "--under", "").exit_code == 2


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
def test_under_sees_through_links_on_either_side(hashes, library, videos):
    (videos / "link").symlink_to(videos / "b")
    stock(library, videos / "link/other")
    for typed in ("b", "link"):
        assert names("videos", "--under", typed) == ["block", "review", "other"]


def test_history_follows_content_to_its_present_place(hashes, library, videos):
    stock(library, videos / "moved/block", content=(videos / "b/block").read_bytes())
    assert len(exported("history", "--under", "moved")) == 1


def test_decisions(hashes):
    assert names("videos", "--decision", "Block") == ["block", "zip"]
    both = ["block", "review", "zip"]
    assert names("videos", "--decision", "block, review") == both
    assert names("videos", "--decision", "review", "--decision", "block") == both
    assert names("items", "--decision", "block") == ["zip"]
    for kind, word in [("copies", "allow"), ("history", "block")]:
        assert len(exported(kind, "--decision", word)) == 1
        assert exported(kind, "--decision", "review") == []
    assert exported("skipped", "--decision", "allow") == []
    for word in ("flagged", ""):
        done = run("videos", "--decision", word)
        assert (done.exit_code, "block, review or allow" in done.stderr) == (2, True)


def test_polling_with_the_last_stamp_gives_each_change_once(hashes, library):
    last = max(record["changed_at"] for record in exported("videos"))
    assert exported("videos", "--since", last) == exported("copies", "--since", last) == []
    library.set_verdicts({hashes["allow"]: "explicit"})
    assert names("videos", "--since", last) == ["allow", "twin"]
    assert names("videos", "--since", last, "--under", "c", "--decision", "block") == ["twin"]
    assert names("copies", "--since", last) == ["allow"]
    assert exported("videos", "--since", library.latest_change()) == []
    for kind in FIELDS:
        assert exported(kind, "--since", "2001-01-01") == exported(kind)
        assert exported(kind, "--since", "2999-01-01") == []


@pytest.fixture
def two_hours_ahead():
    if sys.platform == "win32":
        pytest.skip("cannot set the time zone")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "AAA-2")
        time.tzset()
        yield
    time.tzset()


TIMES = {
    "2026-03-01T07:05:00.000000Z": [
        *("2026-03-01T07:05:00Z", "2026-03-01t07:05z", " 2026-03-01 07:05:00 UTC\r"),
        *("2026-03-01 9:05", "2026/3/1 09:05", "20260301T090500", "20260301T0705Z"),
        *("2026-03-01T08:05+01:00", "2026-03-01 02:05:00 -0500", "2026-03-01 07:05:00+00"),
        *("2026-W09-7T09:05", "2026-03-01 07:05:00 +0000 UTC"),
    ],
    "2026-02-28T22:00:00.000000Z": ["2026-03-01", "20260301", "2026-03", "2026.03.01"],
    "2026-03-01T07:05:00.123456Z": ["2026-03-01T07:05:00.123456Z", "2026-03-01 09:05:00,123456789"],
    "0001-01-01T00:00:00.000000Z": ["0001-01-01T00:00:00Z", "0001-01-01"],
    "9999-12-31T23:59:00.000000Z": ["9999-12-31T23:59-05:00"],
}


def test_times_as_they_are_typed(two_hours_ahead):
    for expected, spellings in TIMES.items():
        assert {text: parse_time(text) for text in spellings} == dict.fromkeys(spellings, expected)


def test_what_could_be_misread_as_a_time_is_refused():
    for text in (
        *("", "yesterday", "01/03/2026", "2026-02-30", "2026-03-01 16.30", "2026-03-01 9:05 PM"),
        *("1701011200000", "1772348700", "2026-03-01T09:05:00 02:00", "2026-03-01 09:05 CET"),
    ):
        with pytest.raises(typer.BadParameter, match="is not a time"):
            parse_time(text)


def test_items_pass_by_their_own_decision_verdict_and_place(library, videos, run, export):
    members = {"trip/a.jpg": (b"a", FLAGGED), "trip/b.jpg": (b"b", CLEAN)}
    members |= {"trip 2.jpg": (b"c", FLAGGED), "in.zip": {"d.jpg": (b"d", REVIEW)}}
    stock_archive(library, videos / "a.zip", members)
    run("verdict explicit a.zip/trip/a.jpg")
    run("verdict safe a.zip/trip/b.jpg")
    for options, expected in {
        "--decision block": {"trip/a.jpg", "trip 2.jpg"},
        "--decision review": {"in.zip/d.jpg"},
        "--verdict explicit": {"trip/a.jpg"},
        "--verdict safe": {"trip/b.jpg"},
        "--verdict none --decision block": {"trip 2.jpg"},
        "--under a.zip/trip": {"trip/a.jpg", "trip/b.jpg"},
        "--under a.zip/in.zip --under a.zip/trip/b.jpg": {"in.zip/d.jpg", "trip/b.jpg"},
    }.items():
        for kind in ("items", "frames"):
            assert {row["item"] for row in export(f"{kind} {options}")} == expected, options
    assert [row["path"] for row in export("videos --under a.zip/trip")] == ["a.zip"]
    assert [len(export(f"videos --verdict {word}")) for word in ("explicit", "safe")] == [1, 0]
    assert [row["verdict"] for row in export("history --under a.zip/trip/b.jpg")] == ["safe"]
    assert "No record lies under a.zip/tri" in run("export items --under a.zip/tri")


def test_polling_sees_an_item_change_though_its_container_does_not(library, videos, run, export):
    stock_archive(library, videos / "a.zip", {name: (name.encode(), CLEAN) for name in "abc"})
    run("verdict explicit a.zip/a")
    last = library.latest_change()
    assert export(f"items --since {last} --under a.zip/b") == []
    run("verdict explicit a.zip/b")
    assert [row["item"] for row in export(f"items --since {last}")] == ["b"]
    assert export(f"videos --since {last}") == []
    assert export(f"items --since {library.latest_change()}") == []


def test_an_overwritten_file_does_not_keep_its_verdict(library, videos, run, decisions):
    stock(library, videos / "a.jpg")
    run("verdict safe a.jpg")
    stock(library, videos / "a.jpg", content=b"other")
    assert decisions() == {"a.jpg": "block score"}
