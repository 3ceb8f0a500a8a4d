"""What a scan reads, says and exits with when nothing else is asked for. Red stands in."""

import csv
import json
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from archive_samples import zipped
from classifiers import GREEN, RED, write_classifier
from clips import numbered_shots, write_clip
from library_fixtures import STARTER, signatures, stock
from picture_files import encoded
from vidfilter.cli import app
from vidfilter.library import Library
from vidfilter.operations.models import add_model
from vidfilter.rules import Rule
from vidfilter.scorers.svm import SvmModel

DEFAULT = Rule(0.6, "majority", 0.3)


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def scan(*arguments):
    """The exit status, each file's answer, and the messages."""
    done = run("scan", *arguments, "--format", "jsonl", "--jobs", 1)
    found = map(json.loads, done.stdout.splitlines())
    answers = {Path(one["path"]).name: f"{one['decision']} {one['reason']}" for one in found}
    return done.exit_code, answers, done.stderr


@pytest.fixture
def library():
    with Library(create=True) as opened:
        yield opened


@pytest.fixture
def mixed(tmp_path):
    add_model(str(write_classifier(tmp_path / "colours")))
    (folder := tmp_path / "mixed").mkdir()
    (folder / "photo.jpg").write_bytes(encoded("JPEG", RED))
    (folder / "backup.zip").write_bytes(zipped({"a.png": encoded("PNG", RED), "b.txt": b"text"}))
    write_clip(folder / "report.dat", [RED] * 5, format="mp4")
    write_clip(folder / "garden.mp4", [GREEN] * 5)
    (folder / "notes.txt").write_text("notes")
    return folder


def test_a_plain_scan_reads_everything_and_sums_it_up(mixed):
    (mixed / "broken.mp4").write_text("text")
    done = run("scan", mixed, "--model", "colours", "--jobs", 1)
    head, *rows = (line.split() for line in done.stdout.splitlines())
    assert (done.exit_code, head[:2]) == (1, ["DECISION", "REASON"])
    assert {Path(row[6]).name: row[:2] for row in rows} == {
        **{name: ["block", "score"] for name in ("photo.jpg", "backup.zip", "report.dat")},
        **{"garden.mp4": ["allow", "score"], "broken.mp4": ["review", "unread"]},
    }
    tally, *rest = done.stderr.splitlines()[-5:]
    assert tally.startswith("3 block, 1 review, 1 allow, of 5 files")
    assert rest == [
        "Not examined in full: 1 file could not be read.",
        "Not examined: 1 file (no picture or video was found in it).",
        "Not examined: 1 item (no picture or video was found in it).",
        "`vidfilter export skipped` names those that were not examined.",
    ]
    assert "notes.txt" in run("export", "skipped").stdout


@pytest.mark.parametrize(
    ("switch", "left_out", "words"),
    [
        ("--no-images", "photo.jpg", "1 file (a picture, which"),
        ("--no-archives", "backup.zip", "1 file (an archive, which"),
        ("--no-all-files", "report.dat", "2 files (another extension, which"),
    ],
)
def test_each_switch_leaves_out_its_own_kind_and_says_so(mixed, switch, left_out, words):
    names = {"photo.jpg", "backup.zip", "report.dat", "garden.mp4"}
    _, answers, messages = scan(mixed, switch, "--model", "colours")
    assert set(answers) == names - {left_out}
    assert f"Not examined: {words}" in messages
    assert left_out in run("export", "skipped").stdout
    scan(mixed)
    assert "Left out by the options: 1 file whose earlier" in "".join(scan(mixed, switch)[2])
    assert set(scan(mixed, switch, "--everything")[1]) == names
    rows = csv.DictReader(run("export", "skipped").stdout.splitlines())
    assert left_out not in [Path(row["path"]).name for row in rows if not row["item"]]


def test_the_exit_status_follows_the_decisions(library, tmp_path):
    for name, score in {"allow": 0.29, "band": 0.3, "block": 0.6}.items():
        stock(library, tmp_path / name, [score])
    stock(library, tmp_path / "cut", [0.1], status="partial", message="cut short")
    stock(library, tmp_path / "song", [])
    library.set_verdicts({stock(library, tmp_path / "cleared", [0.9]): "safe"})
    library.set_verdicts({stock(library, tmp_path / "banned", [0.1]): "explicit"})
    statuses = {"allow song cleared": 0, "allow cut": 3, "band cut": 1, "block": 1, "banned": 1}
    for names, status in statuses.items():
        assert scan(*(tmp_path / name for name in names.split()))[0] == status, names


def test_a_second_opinion_exits_1(library, tmp_path):
    learnt = SvmModel.on_signatures(signatures(2, 0), [0, 0], intercept=-9)
    learnt = replace(learnt, brings=STARTER)
    sha256 = stock(library, tmp_path / "a.mp4", [0.0], model=learnt)
    second = library.model_id(STARTER.fingerprint)
    for score, expected in (0.29, (0, "allow score")), (0.3, (1, "review second_opinion")):
        library.record_scores(library.current_reading(sha256), second, [score])
        status, answers, _ = scan(tmp_path / "a.mp4")
        assert (status, answers["a.mp4"]) == expected


def test_a_passage_from_a_banned_video_exits_1(tmp_path):
    add_model(str(write_classifier(tmp_path / "colours")))
    frames = [rgb // np.uint8([3, 1, 1]) for rgb in numbered_shots([12] * 20, 0, 160, 90)]
    banned = write_clip(tmp_path / "banned.mp4", frames, 12)
    excerpt = write_clip(tmp_path / "excerpt.mp4", frames[:84], 12)
    assert scan(banned, "--model", "colours")[0] == 0
    run("verdict", "explicit", banned)
    assert scan(excerpt)[:2] == (1, {"excerpt.mp4": "review copy"})


def test_the_rule_that_a_scan_is_given_stays_until_the_way_back_is_taken(library, tmp_path):
    stock(library, path := tmp_path / "a.mp4", [0.9, 0.1])
    _, answers, messages = scan(path)
    assert (answers["a.mp4"], "rule" in messages) == ("review score", False)

    _, answers, messages = scan(path, "--vote", "any")
    assert answers["a.mp4"] == "block score"
    assert f"has changed from starter ({DEFAULT}) to starter ({Rule(0.6, 'any', 0.3)})" in messages
    _, answers, messages = scan(path)
    assert (answers["a.mp4"], "has changed" in messages) == ("block score", False)
    assert "rule is not the default" in messages

    run("rescore", "--review-threshold", 0.2)
    messages = scan(path, "--threshold", 0.05)[2]
    assert library.model().rule == Rule(0.05, "any", 0.2)
    assert run(*way_back(messages)).exit_code == 0
    _, answers, messages = scan(path)
    assert (answers["a.mp4"], "rule" in messages) == ("review score", False)
    assert library.model().rule == DEFAULT


def way_back(messages):
    return shlex.split(messages.partition("To go back: vidfilter")[2].splitlines()[0])


def test_the_way_back_from_another_model_names_the_library(tmp_path):
    (empty := tmp_path / "empty").mkdir()
    db = tmp_path / "my library.db"
    scan(empty, "--threshold", 0.9, "--db", db)
    messages = scan(empty, "--parts", "FACE_MALE", "--vote", "any", "--db", db)[2]
    with Library(db) as library:
        assert library.model().name == "starter:FACE_MALE"
        assert run(*way_back(messages)).exit_code == 0
        assert (library.model().name, library.model().rule) == ("starter", DEFAULT)
