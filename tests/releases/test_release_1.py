"""What release 1 (commit 57c011d) stored must keep working."""

import csv
import shutil

import pytest

from frozen import FROZEN, answers, assert_extends, exported, frozen, relocate, run, thaw
from vidfilter import load_model, scan_video
from vidfilter.library import Library
from vidfilter.operations.search import find_similar
from vidfilter.rules import Rule
from vidfilter.scan.library_rule import current_model


@pytest.mark.parametrize("kind", ["videos", "frames", "segments"])
def test_a_library_exports_the_same(tmp_path, kind):
    db = thaw("1/library.db", tmp_path)
    assert_extends(exported(db, kind), frozen(f"1/{kind}.jsonl"))
    tables = run(db, "export", kind).stdout, (FROZEN / f"1/{kind}.csv").read_text()
    assert_extends(*(list(csv.DictReader(table.splitlines())) for table in tables))


def test_its_earlier_model_comes_back_with_its_scores_and_threshold(tmp_path):
    db = thaw("1/library.db", tmp_path)
    assert "threshold 0.3," in run(db, "rescore", "--back").stderr
    assert_extends(exported(db, "frames"), frozen("1/frames_after_back.jsonl"))


def test_its_quarantined_file_is_restored(tmp_path, examples):
    relocate(db := thaw("1/library.db", tmp_path), tmp_path)
    for folder in ("held", "clips"):
        (tmp_path / folder).mkdir()
    shutil.copy(examples / "clips/cat.mp4", tmp_path / "held")
    assert run(db, "restore").exit_code == 0
    assert (tmp_path / "clips/cat.mp4").read_bytes() == (examples / "clips/cat.mp4").read_bytes()
    decisions = {record["path"]: record["decision"] for record in exported(db)}
    assert decisions[str(tmp_path / "clips/cat.mp4")] == "block"


def test_its_model_file_gives_the_same_scores(examples):
    model = load_model(FROZEN / "1/cats.npz")
    for name in ("cat.mp4", "morning.mp4"):
        then = [frame for frame in frozen("1/frames.jsonl") if frame["path"].endswith(name)]
        now = scan_video(examples / "clips" / name, model).keyframes
        assert [keyframe.frame for keyframe in now] == [frame["frame"] for frame in then]
        scores = [keyframe.score for keyframe in now]
        assert scores == pytest.approx([frame["score"] for frame in then], abs=0.02)


def test_thumbnails_signatures_and_keyframe_verdicts_remain(tmp_path):
    with Library(thaw("1/starter_library.db", tmp_path)) as library:
        broken, cat, morning = library.records(keyframes=True)
        assert (broken.status, cat.verdict, morning.label) == ("failed", "safe", "clean")
        assert (morning.decision, morning.reason, morning.changed_at) == ("block", "verdict", None)
        assert [(k.frame, k.time_s, k.score, k.verdict) for k in morning.keyframes] == [
            (12, 1.0, 0.167916, None),
            (36, 3.0, 0.001825, "explicit"),
        ]
        assert library.thumbnail(cat.sha256, 0).startswith(b"\xff\xd8")
        assert library.model()[1:] == (
            "starter",
            load_model().fingerprint,
            Rule(0.6, "majority", 0.3),
        )
        nearest = find_similar(library, cat.sha256, 0)[0]
        assert (nearest.path, nearest.similarity) == (morning.path, pytest.approx(0.855, abs=1e-3))


def test_its_starter_scores_come_back_but_are_not_taken_for_new_ones(tmp_path):
    def scores():
        return [frame["score"] for frame in exported(db, "frames")]

    db = thaw("1/starter_library.db", tmp_path)
    then = scores()
    for way_back in ("--back", "--model=starter"):
        run(db, "rescore", "--model", FROZEN / "1/cats.npz")
        assert scores() != then
        run(db, "rescore", way_back)
        assert scores() == then
    with Library(db) as library:
        assert current_model(library).fingerprint == load_model().fingerprint
        readings = [record.reading for record in library.records() if record.scores]
        assert readings
        assert not any(library.has_scores(reading, library.model().id) for reading in readings)


def test_a_new_rule_reaches_the_first_starters_scores(tmp_path):
    db = thaw("1/starter_library.db", tmp_path)
    run(db, "verdict", "none", "/srv/videos/morning.mp4")
    assert answers(db)["morning.mp4"] == ("allow", "score")
    run(db, "rescore", "--threshold", 0.1, "--vote", "any")
    assert answers(db)["morning.mp4"] == ("block", "score")
