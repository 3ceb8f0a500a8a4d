"""An added classifier wherever a model goes."""

import shutil
from dataclasses import replace

import pytest

from classifiers import RED, write_classifier, write_colour_clips
from cli_runner import records, vidfilter
from clips import write_clip
from vidfilter.errors import VidfilterError
from vidfilter.operations.models import add_model, remove_model
from vidfilter.operations.rescoring import rescore
from vidfilter.rules import Rule
from vidfilter.scan.library_rule import rule_for


@pytest.fixture
def model(scan, tmp_path):
    write_colour_clips(scan.folder)
    return add_model(str(write_classifier(tmp_path / "colours")))


def labels(library):
    return {record.path.stem: record.label for record in library.records()}


def test_a_scan_of_known_files_uses_their_thumbnails_and_agrees_with_reading(scan, model):
    scan.add("shots.mp4")
    shutil.copy(scan.folder / "red.mp4", scan.folder / "red copy.mp4")
    scan()
    from_thumbnails = scan(model)
    assert scan.decoded == 0
    read = scan(model, rescan=True)
    assert scan.decoded == 4
    assert {n: r.keyframes for n, r in read.items()} == {
        n: r.keyframes for n, r in from_thumbnails.items()
    }


def test_a_rescore_needs_thumbnails_and_no_video(scan, model):
    scan.add("damaged.mp4")
    results = scan()
    changes = {"damaged": "UPDATE thumbnails SET jpeg = x'00'", "blue": "DELETE FROM thumbnails"}
    with scan.library.writing() as db:
        for name, change in changes.items():
            db.execute(
                f"""{change} WHERE keyframe IN (SELECT keyframes.id
                FROM keyframes JOIN readings ON readings.id = reading WHERE sha256 = ?)""",
                [results[f"{name}.mp4"].sha256],
            )
    shutil.rmtree(scan.folder)
    report = rescore(scan.library, model, Rule(0.5))
    assert (report.rescored, report.need_rescan) == (2, 2)
    assert labels(scan.library) == dict.fromkeys(["damaged", "blue", "green"], "clean") | {
        "red": "flagged"
    }


def test_scores_of_the_centre_alone_are_made_again_and_the_thresholds_stay(scan, model):
    windowed = replace(model, preprocessing=replace(model.preprocessing, fit="cover"))
    first = scan(windowed)
    rescore(scan.library, windowed, Rule(0.55))
    with scan.library.writing() as db:  # as a release that cropped left it
        db.execute("UPDATE models SET fingerprint = 'classifier-of-the-centre'")
        db.execute("UPDATE scores SET scores = zeroblob(length(scores))")
    assert rule_for(scan.library, windowed).threshold == 0.55
    again = scan(windowed)
    assert scan.decoded == 0
    assert again["red.mp4"].scores == first["red.mp4"].scores


def test_a_removed_model_stops_a_scan_and_blames_no_file(scan, model):
    remove_model("colours")
    with pytest.raises(VidfilterError, match=r"colours.*vidfilter models add"):
        scan(model)
    assert labels(scan.library) == {}


def test_the_commands(tmp_path):
    videos = write_colour_clips(tmp_path / "videos")
    source = write_classifier(tmp_path / "source", ("[b]red\x1b", "green", "blue"))
    added = vidfilter("models", "add", source, "--positive-label", "[b]red\x1b", "--as", "red")
    assert added.returncode == 0
    assert "[b]red\\x1b" in vidfilter("models", "list").stdout
    found = records(vidfilter("scan", videos, "--model", "red", "--format", "jsonl", "--jobs", 1))
    assert {record["model"] for record in found} == {"red"}
    assert sorted(record["label"] for record in found) == ["clean", "clean", "flagged"]
    for name, clips in (("positive", ["red"]), ("negative", ["green", "blue"])):
        (tmp_path / name).mkdir()
        for clip in clips:
            shutil.copy(videos / f"{clip}.mp4", tmp_path / name)
    write_clip(tmp_path / "positive" / "longer.mp4", [RED] * 9)
    folders = "--positive", tmp_path / "positive", "--negative", tmp_path / "negative"
    evaluated = vidfilter("evaluate", *folders, "--model", "red", "--jobs", 1)
    assert "100.0" in evaluated.stdout, evaluated.stderr
    assert vidfilter("models", "remove", "red").returncode == 0
    assert "red" not in vidfilter("models", "list").stdout
    assert "1 block" in vidfilter("rescore", "--threshold", 0.6).stderr
