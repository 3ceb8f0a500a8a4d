import os
from pathlib import Path

from cli_runner import records, vidfilter
from data_set_files import RULE, blue, red, samples, tar, write
from vidfilter.library import Library
from vidfilter.scan.plan import needs_of
from vidfilter.scan.scanner import SampleScanner


def test_it_applies_the_rule_and_verdicts_as_a_scan_does_and_records_nothing(run, tmp_path):
    known = {
        "banned.jpg": blue(1),
        "forgotten.jpg": blue(2),
        "cleared.jpg": red(3),
        "x.jpg": blue(4),
    }
    folder, db = write(tmp_path / "sample", known), Path(os.environ["VIDFILTER_DB"])
    vidfilter("scan", folder, *RULE)
    vidfilter("verdict", "explicit", folder / "banned.jpg", folder / "forgotten.jpg")
    vidfilter("verdict", "safe", folder / "cleared.jpg")
    vidfilter("forget", folder / "forgotten.jpg")
    copies = {f"copy{n}.png": blue(n, "PNG") for n in (1, 2, 4)}
    files, stored = {"0.tar": tar(known | copies | {"new.jpg": red(5)})}, db.read_bytes()
    run(files, "--db", db, rule=())
    bans = dict.fromkeys(("banned", "forgotten"), "verdict")
    assert run.went == bans | {"copy1": "copy", "copy2": "copy", "new": "score"}
    assert db.read_bytes() == stored

    vidfilter("scan", run.source)
    items = records(vidfilter("export", "items", "--format", "jsonl"))
    same = ("item", "sha256", "score", "decision", "reason")
    assert [[one[name] for name in same] for one in run.rows] == [
        [one[name] for name in same] for one in items
    ]
    run({}, rule=())  # by VIDFILTER_DB
    assert "An earlier run had finished 8 samples" in run.said
    vidfilter("verdict", "explicit", folder / "x.jpg")
    run({}, rule=())
    assert (run.went["x"], run.went["copy4"]) == ("verdict", "copy")
    vidfilter("rescore", "--threshold", 1, "--review-threshold", 1)
    run({}, rule=())
    assert "new" not in run.went
    done = vidfilter("filter", run.source, "--to", run.to, "--threshold", 0.5)
    assert done.returncode == 2 and "never changes" in done.stderr


def test_a_learnt_model_and_the_false_alarms_of_a_second_opinion_go_along(run, tmp_path, examples):
    train = examples / "train"
    options = "--positive", train / "positive", "--negative", train / "negative"
    vidfilter("train", *options, "-o", model := tmp_path / "cats.npz")
    folder = write(tmp_path / "sample", {"alarm.jpg": red(1)})
    vidfilter(
        "scan",
        folder,
        "--model",
        model,
        "--also",
        "colours",
        "--review-threshold",
        1,
        "--threshold",
        0.999,
    )
    vidfilter("verdict", "safe", folder / "alarm.jpg")
    model.unlink()
    run(
        {"0.tar": tar({"alike.jpg": red(1) + b"\0", "other.jpg": red(2), "b.jpg": blue()})}, rule=()
    )
    assert run.went == {"other": "second_opinion"} and "Model: cats" in run.said


def test_without_bans_nothing_is_computed_but_the_scores(tmp_path):
    for db in None, tmp_path / "new.db":
        scanner = SampleScanner(db, threshold=0.5)
        options = scanner._options
        with scanner._open_library() as library:
            assert not needs_of(library, options.model).extractors
        assert not (options.settings.hashes or options.settings.thumbnails)
    with Library(db) as library:
        assert library.model().rule.threshold == 0.5


def test_calibration_goes_by_the_samples_of_a_shard(colours, tmp_path):
    shard = write(tmp_path, {"0.tar": tar(samples(40, reds=range(10)))}) / "0.tar"
    vidfilter("scan", shard, *RULE)
    vidfilter("verdict", "explicit", *(shard / f"{number:09}.jpg" for number in range(10)))
    done = vidfilter("calibrate", "--max-misses", "10%")
    assert done.returncode == 2 and "flagged files alone say nothing" in done.stdout
    drawn = vidfilter("calibrate", "--spot-check", 5).stdout.splitlines()
    assert len(drawn) == 5 and all(10 <= int(Path(one).stem) < 40 for one in drawn)
    assert vidfilter("verdict", "safe", *drawn).returncode == 0
    done = vidfilter("calibrate", "--max-misses", "10%")
    assert done.returncode == 0 and "in 5 drawn at random from 30 allowed files" in done.stdout
