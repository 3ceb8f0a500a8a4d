"""What release 2 (commit 269fc92) stored must keep working. 2/README.md says what each file is."""

import csv
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import av
import numpy as np
import pytest

from clips import write_clip
from frozen import FROZEN, answers, assert_extends, exported, frozen, relocate, run, thaw
from moving_pictures import captioned
from vidfilter import Scanner, load_model, scan_video
from vidfilter.extractors.embedding import EMBEDDER
from vidfilter.library import Library
from vidfilter.library.database import check_integrity
from vidfilter.operations.search import nearest_videos
from vidfilter.operations.spot_check import estimate, pending
from vidfilter.rules import Rule
from vidfilter.scan.library_rule import current_model, rule_for, second_opinion

FILES = "/srv/media/files"
BANNED = {"decision": "block", "reason": "verdict"}
CHANGED = {
    "launch.mp4": BANNED,  # by its keyframe
    "safe_with_banned.zip": BANNED | {"verdict": "explicit"},
    "nested.zip": {"reason": "score"},  # which now outranks its being unread
}


@pytest.fixture
def db(tmp_path):
    return thaw("2/library.db", tmp_path)


def change(db, *statements):
    with closing(sqlite3.connect(db)) as raw, raw:
        for statement in statements:
            raw.execute(statement)


def test_its_records_are_the_same_but_for_the_new_decision_table(db):
    then, now = frozen("2/videos.jsonl"), exported(db)
    last = max(record["changed_at"] for record in then)
    for old, new in zip(then, now, strict=True):
        if (name := Path(old["path"]).name) in CHANGED:
            assert new["changed_at"] > last
            old |= CHANGED[name] | {"changed_at": new["changed_at"]}
    assert_extends(now, then)


@pytest.mark.parametrize("kind", ["frames", "segments", "items", "copies", "history"])
def test_its_other_exports_are_the_same(db, kind):
    assert_extends(exported(db, kind), frozen(f"2/{kind}.jsonl"))


def test_its_tables_and_skipped_files_remain(db):
    tables = run(db, "export", "items").stdout, (FROZEN / "2/items.csv").read_text()
    assert_extends(*(list(csv.DictReader(table.splitlines())) for table in tables))
    now, then = exported(db, "skipped"), frozen("2/skipped.jsonl")
    assert [(one["path"], one["size"]) for one in now] == [
        (one["path"], one["size"]) for one in then
    ]


def test_its_rule_embeddings_and_spot_check_remain(db):
    with Library(db) as library:
        model = current_model(library)
        assert library.model().rule == Rule(0.65, "majority", 0.45)
        assert rule_for(library, model.brings) == Rule(0.15, "majority", 0.3)
        assert model.fingerprint == library.model().fingerprint
        assert library.held_out_peaks(library.model().id)
        cat = library.record_at(f"{FILES}/photos/cat.jpg")
        query = library.vectors_at(EMBEDDER, library.keyframe_ids(cat.reading)).astype(np.float32)
        assert nearest_videos(library, EMBEDDER, query, limit=1)[0].sha256 == cat.sha256
        assert estimate(library).checked == 1
        assert [path.name for path in pending(library)] == ["stars.png", "brick.jpg"]
    assert check_integrity(db) == 3


def test_an_old_verdict_stays_on_its_container(db):
    items = {
        Path(one["path"]).name: (one["decision"], one["verdict"]) for one in exported(db, "items")
    }
    assert items["safe_with_flagged.zip"] == ("allow", None)
    assert items["explicit.zip"] == ("allow", None)
    assert answers(db)["safe_with_flagged.zip"] == ("allow", "verdict")
    run(db, "verdict", "none", cleared := f"{FILES}/archives/safe_with_flagged.zip")
    assert answers(db)["safe_with_flagged.zip"] == ("block", "score")
    assert "block" in run(db, "export", "items", "--under", cleared).stdout


def test_a_member_that_it_kept_no_hash_of_can_be_judged(db):
    change(db, "UPDATE items SET sha256 = NULL WHERE name = 'damaged.jpg'")
    assert answers(db)["nested.zip"] == ("review", "unread")
    run(db, "verdict", "safe", f"{FILES}/archives/nested.zip/damaged.jpg")
    assert answers(db)["nested.zip"] == ("allow", "score")


def test_its_history_can_be_undone_to_the_start(db):
    commands = {entry["time"] for entry in frozen("2/history.jsonl")}
    for _ in range(len(commands) - 2):  # one of them undid another
        run(db, "undo")
    assert not any(one["verdict"] for one in exported(db) + exported(db, "frames"))
    assert {"verdict", "copy"}.isdisjoint(reason for _, reason in answers(db).values())


def test_a_ban_whose_file_is_gone_blocks_new_copies(db, tmp_path, examples):
    with av.open(str(examples / "clips/cat.mp4")) as video:
        frames = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]
    (tmp_path / "new").mkdir()
    write_clip(tmp_path / "new/flipped.mp4", [rgb[::-1] for rgb in frames], 12)
    write_clip(tmp_path / "new/captioned.mp4", list(map(captioned, frames)), 12)
    change(db, "DELETE FROM settings WHERE name = 'embed'")
    run(db, "scan", tmp_path / "new")
    found = answers(db)
    assert found["flipped.mp4"] == found["captioned.mp4"] == ("block", "copy")


def test_its_hashes_leave_the_index_with_their_content(db):
    run(db, "forget", "--lift-bans", "/srv/media")
    with closing(sqlite3.connect(db)) as raw:
        assert raw.execute("SELECT count(*) FROM hash_index").fetchone() == (0,)


def test_its_quarantined_file_is_restored(db, tmp_path, examples):
    relocate(db, tmp_path)
    (tmp_path / "held").mkdir()
    shutil.copy(examples / "clips/cat.mp4", tmp_path / "held")
    done = run(db, "restore")
    assert (done.exit_code, "Banned" in done.stderr) == (0, True)
    assert (tmp_path / "files/clips/cat.mp4").is_file()


def test_its_model_file_and_classifier_give_the_same_scores(examples, tmp_path, monkeypatch):
    shutil.copytree(FROZEN / "2/colours", tmp_path / "colours")
    monkeypatch.setenv("VIDFILTER_MODELS", str(tmp_path))
    for model, name in ((FROZEN / "2/cats.npz", "frames"), ("colours", "colours_frames")):
        then = [one["score"] for one in frozen(f"2/{name}.jsonl") if "launch" in one["path"]]
        now = scan_video(examples / "clips/launch.mp4", load_model(model)).scores
        assert list(now) == pytest.approx(then, abs=0.02)


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("defaults", Rule(0.6, "any", 0.3)),
        ("chosen", Rule(0.15, "majority", 0.05)),
        ("one_scan", Rule(0.6, "majority", 0.3)),
        ("from_release_1", Rule(0.6, "majority", 0.3)),
    ],
)
def test_only_chosen_thresholds_stay_and_nothing_held_is_allowed(tmp_path, name, rule):
    db = thaw(f"2/{name}.db", tmp_path)
    for old, new in zip(frozen(f"2/{name}_videos.jsonl"), exported(db), strict=True):
        # What `--parts` scored last shows the starter's own score.
        peak = old["peak"] if old["model"] == "starter" else pytest.approx(0, abs=0.01)
        assert [new["path"], new["peak"], new["model"]] == [old["path"], peak, "starter"]
        assert old["decision"] == "allow" or new["decision"] != "allow"
    with Library(db) as library:
        assert library.model()[1:] == ("starter", load_model().fingerprint, rule)
        assert len(library.models_named("starter")) == 1
    assert check_integrity(db) == 3


def test_what_one_scans_options_held_waits_for_the_next_scan(tmp_path, examples):
    relocate(db := thaw("2/one_scan.db", tmp_path), tmp_path)
    shutil.copytree(examples / "clips", tmp_path / "clips")
    held = dict.fromkeys(("cat.mp4", "portrait.mp4"), ("review", "score"))
    allowed = dict.fromkeys(
        ("cat.mp4", "launch.mp4", "morning.mp4", "portrait.mp4"), ("allow", "score")
    )
    assert answers(db) == allowed | held
    run(db, "rescore", "--vote", "any")
    assert answers(db) == allowed | held
    assert run(db, "scan", tmp_path / "clips", "--no-thumbnails").exit_code == 0
    assert answers(db) == allowed


def test_what_the_librarys_model_blocks_is_blocked_though_other_parts_scored_it_last(tmp_path):
    db = thaw("2/one_scan.db", tmp_path)
    change(db, "UPDATE models SET threshold_chosen = 0 WHERE name = 'starter'")
    assert answers(db)["portrait.mp4"] == ("block", "score")


def test_a_review_threshold_that_was_off_lets_nothing_through(tmp_path):
    change(db := thaw("2/defaults.db", tmp_path), "UPDATE models SET review_threshold = 1")
    with Library(db) as library:
        assert library.model().rule == Rule(0.6, "any", 0.4)


def test_a_classifier_keeps_the_threshold_from_which_it_blocked(tmp_path):
    db = thaw("2/defaults.db", tmp_path)
    change(db, "UPDATE models SET fingerprint = 'classifier-0', threshold_chosen = NULL")
    with Library(db) as library:
        assert library.model().rule == Rule(0.5, "any", 0.3)


def test_its_second_opinion_is_named_though_it_kept_no_copy_of_that_model(db):
    change(db, "DELETE FROM model_contents WHERE length(content) < 999")
    with Library(db) as library:
        (starter,) = library.second_opinions()
        assert second_opinion(library, starter).fingerprint == load_model().fingerprint
        doubt = library.record_at(f"{FILES}/clips/morning.mp4").doubt
        assert doubt == ("starter", pytest.approx(0.17, abs=0.01), 0)
    run(db, "rescore", "--alone")
    assert answers(db)["morning.mp4"] == ("allow", "score")


def test_its_model_file_brings_its_detector_along(tmp_path):
    db, cats = thaw("2/chosen.db", tmp_path), FROZEN / "2/cats.npz"
    assert "the second opinion starter (from 0.05)" in run(db, "rescore", "--model", cats).stderr
    for also in (None, [], ["starter"]):
        Scanner(cats, db, also=also)
    run(db, "rescore", "--back")
    with Library(db) as library:
        assert not library.listed_second_opinions()
