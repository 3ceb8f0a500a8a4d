"""What release 1 (commit 57c011d) stored and offered must keep working. See freeze.py."""

import csv
import gzip
import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from cli_runner import records, vidfilter
from surface import public_surface
from vidfilter import load_model, scan_video
from vidfilter.library import Library
from vidfilter.operations.search import find_similar
from vidfilter.scan.library_rule import current_model, model_for_scan

FROZEN = Path(__file__).with_name("1")


def thaw(name, folder):
    (folder / name).write_bytes(gzip.decompress((FROZEN / f"{name}.gz").read_bytes()))
    return folder / name


def frozen(name):
    return [json.loads(line) for line in (FROZEN / name).read_text().splitlines()]


def assert_extends(now, then):
    """The same records, with any new fields after the old ones."""
    assert then
    assert [list(record.items())[: len(then[0])] for record in now] == [
        list(record.items()) for record in then
    ]


@pytest.mark.parametrize("kind", ["videos", "frames", "segments"])
def test_a_library_exports_the_same(tmp_path, kind):
    export = ("export", kind, "--db", thaw("library.db", tmp_path), "--format")
    assert_extends(records(vidfilter(*export, "jsonl")), frozen(f"{kind}.jsonl"))
    tables = vidfilter(*export, "csv").stdout, (FROZEN / f"{kind}.csv").read_text()
    assert_extends(*(list(csv.DictReader(table.splitlines())) for table in tables))


def test_its_earlier_model_comes_back_with_its_scores_and_threshold(tmp_path):
    db = ("--db", thaw("library.db", tmp_path))
    assert vidfilter("rescore", "--back", *db).returncode == 0
    now = records(vidfilter("export", "frames", "--format", "jsonl", *db))
    assert_extends(now, frozen("frames_after_back.jsonl"))


def test_its_quarantined_file_is_restored(tmp_path, examples):
    db = thaw("library.db", tmp_path)
    with closing(sqlite3.connect(db)) as raw, raw:
        for table, column in (("moves", "original"), ("moves", "quarantined"), ("files", "path")):
            here = f"CAST(replace({column}, '/srv/media', ?) AS BLOB)"
            raw.execute(f"UPDATE {table} SET {column} = {here}", (os.fspath(tmp_path),))
    for folder in ("held", "clips"):
        (tmp_path / folder).mkdir()
    shutil.copy(examples / "clips/cat.mp4", tmp_path / "held")
    assert vidfilter("restore", "--db", db).returncode == 0
    assert (tmp_path / "clips/cat.mp4").read_bytes() == (examples / "clips/cat.mp4").read_bytes()
    labels = {
        r["path"]: r["label"]
        for r in records(vidfilter("export", "videos", "--format=jsonl", "--db", db))
    }
    assert labels[str(tmp_path / "clips/cat.mp4")] == "flagged"


def test_its_model_file_gives_the_same_scores(examples):
    model = load_model(FROZEN / "cats.npz")
    for name in ("cat.mp4", "morning.mp4"):
        then = [frame for frame in frozen("frames.jsonl") if frame["path"].endswith(name)]
        now = scan_video(examples / "clips" / name, model).keyframes
        assert [keyframe.frame for keyframe in now] == [frame["frame"] for frame in then]
        scores = [keyframe.score for keyframe in now]
        assert scores == pytest.approx([frame["score"] for frame in then], abs=0.02)


def test_thumbnails_signatures_and_keyframe_verdicts_remain(tmp_path):
    with Library(thaw("starter_library.db", tmp_path)) as library:
        broken, cat, morning = library.records(keyframes=True)
        assert (broken.status, cat.verdict, morning.label) == ("failed", "safe", "clean")
        assert [(k.frame, k.time_s, k.score, k.verdict) for k in morning.keyframes] == [
            (12, 1.0, 0.167916, None),
            (36, 3.0, 0.001825, "explicit"),
        ]
        assert library.thumbnail(cat.sha256, 0).startswith(b"\xff\xd8")
        assert current_model(library).name == "starter"
        nearest = find_similar(library, cat.sha256, 0)[0]
        assert (nearest.path, nearest.similarity) == (morning.path, pytest.approx(0.855, abs=1e-3))


def test_every_flag_and_name_is_still_offered():
    then, now = json.loads((FROZEN / "surface.json").read_text()), public_surface()
    for command, flags in then["flags"].items():
        assert set(flags) <= set(now["flags"][command]), command
    for name, parameters in then["names"].items():
        positional = [one for one in parameters if not one.startswith("*")]
        assert now["names"][name][: len(positional)] == positional, name
        added = set(now["names"][name]) - set(parameters)
        assert set(parameters) <= set(now["names"][name]), name
        assert all("=" in one for one in added), name


def test_its_starter_scores_come_back_but_are_not_taken_for_new_ones(tmp_path):
    def scores():
        frames = records(vidfilter("export", "frames", "--format=jsonl", *db))
        return [frame["score"] for frame in frames]

    db = ("--db", thaw("starter_library.db", tmp_path))
    then = scores()
    for way_back in ("--back", "--model=starter"):
        assert vidfilter("rescore", "--model", FROZEN / "cats.npz", *db).returncode == 0
        assert scores() != then
        assert vidfilter("rescore", way_back, *db).returncode == 0
        assert scores() == then
    with Library(db[1]) as library:
        assert current_model(library).fingerprint != load_model().fingerprint
        assert model_for_scan(library).fingerprint == load_model().fingerprint
