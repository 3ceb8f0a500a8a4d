"""A scan adds to a library. It keeps the reviewer's rule, other models' scores and findings."""

import shutil
import sys

import pytest
from typer.testing import CliRunner

import faulty_models
from library_fixtures import by_path, signatures, stock
from vidfilter.cli import app
from vidfilter.fs import volumes
from vidfilter.fs.files import Stamp
from vidfilter.fs.walk import FoundFile, Listing, Problem, find_files
from vidfilter.library import Library
from vidfilter.operations import rescoring
from vidfilter.results import ReadSettings
from vidfilter.rules import Rule
from vidfilter.scan.batch import scan_files
from vidfilter.scan.library_rule import current_model
from vidfilter.scan.options import ScanOptions
from vidfilter.scan.record import Recorder
from vidfilter.scorers.starter import Starter
from vidfilter.scorers.svm import SvmModel

SVM = SvmModel.on_signatures(signatures(2, 0), [1, -1])


def rules_after(scan, *arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code in (0, 1), done.output
    return set(by_path(scan.library, "rule").values())


def test_a_plain_scan_keeps_the_rule_and_an_option_holds_for_one_scan(scan):
    stock(scan.library, scan.folder / "a.mp4")
    assert rules_after(scan, "scan", scan.folder, "--threshold", 0.2) == {Rule(0.2)}
    assert rules_after(scan, "scan", scan.folder) == {Rule(0.4)}
    assert rules_after(scan, "rescore", "--threshold", 0.7, "--vote", "any") == {Rule(0.7, "any")}
    assert rules_after(scan, "scan", scan.folder) == {Rule(0.7, "any")}
    assert rules_after(scan, "scan", scan.folder, "--vote", "majority") == {Rule(0.7)}
    assert rules_after(scan, "scan", scan.folder, "--model", "starter") == {Rule(0.7, "any")}


@pytest.mark.parametrize("model", [Starter(), SVM], ids=["rule", "model"])
def test_a_rescore_during_a_scan_leaves_one_rule(scan, model):
    for seed in range(4):
        scan.add(f"{seed}.mp4", seed)
    options = ScanOptions(Starter(), Rule(0.9), jobs=1)
    results = scan_files(scan.library, find_files([scan.folder]), options)
    first = next(results)
    with Library() as other:
        rescoring.rescore(other, model, Rule(0.3, "any"))
    assert len({first.path, *(result.path for result in results)}) == 4
    assert set(by_path(scan.library, "rule").values()) == {Rule(0.3, "any")}
    assert set(by_path(scan.library, "model").values()) == {model.name}
    assert current_model(scan.library).name == model.name


def test_a_rescore_takes_in_what_was_scanned_while_it_worked(scan):
    stock(scan.library, scan.folder / "a.mp4")
    scored = []

    def checkpoint():
        if scored == [1.0]:
            scored.append(stock(scan.library, scan.folder / "b.mp4"))

    rescoring.rescore(
        scan.library, SVM, Rule(0.5), checkpoint=checkpoint, on_progress=scored.append
    )
    assert list(by_path(scan.library, "model").values()) == ["svm", "svm"]


@pytest.mark.parametrize("max_shot", [5, 0.2], ids=["same keyframes", "other keyframes"])
def test_reading_again_keeps_other_models_scores(scan, max_shot):
    path = scan.add("a.mp4")
    first = scan()["a.mp4"]
    second = scan(Starter(["FACE_MALE"]), settings=ReadSettings(max_shot), rescan=True)["a.mp4"]
    assert (len(second.keyframes) == len(first.keyframes)) == (max_shot == 5)
    for result in (first, second):
        rescoring.rescore(scan.library, *rescoring.previous_model(scan.library))
        assert by_path(scan.library, "keyframes") == {path: result.keyframes}
    assert (scan()["a.mp4"], scan.decoded) == (first, 0)


def test_a_failed_second_read_keeps_a_finding_but_is_never_clean(scan):
    for seed, name in enumerate(("flagged.mp4", "clean.mp4")):
        content = scan.add(name, seed, height=faulty_models.RAISE).read_bytes()
        stock(scan.library, scan.folder / name, [0.95 - 0.9 * seed], content=content)
    results = scan(faulty_models.Fragile(), rescan=True)
    assert {result.status for result in results.values()} == {"failed"}
    assert (results["flagged.mp4"].label, results["clean.mp4"].label) == ("flagged", None)
    assert "an earlier scan stands" in results["flagged.mp4"].message
    assert by_path(scan.library, "label")[scan.folder / "flagged.mp4"] == "flagged"


@pytest.mark.parametrize(
    ("score", "verdict", "expected"),
    [
        (0.9, None, ("flagged", None)),
        (0.1, "explicit", (None, "explicit")),
        (0.9, "safe", (None, None)),
        (0.1, None, (None, None)),
    ],
)
def test_a_file_that_cannot_be_opened_keeps_only_a_finding(scan, score, verdict, expected):
    path = scan.folder / "a.mp4"
    scan.library.set_verdicts({stock(scan.library, path, [score]): verdict})
    for _ in range(2):
        result = scan(listing=Listing(problems=[Problem(path, "no access")]))["a.mp4"]
        assert (result.status, (result.label, result.verdict)) == ("failed", expected)


@pytest.mark.parametrize("disk", ["present", "unplugged", "swapped"])
def test_records_leave_only_a_disk_that_is_there(scan, monkeypatch, disk):
    mount, copy = scan.folder / "mount", scan.folder / "copy.mp4"
    sha256 = stock(scan.library, mount / "a.mp4")
    scan.library.record_file(mount / "broken.mp4", None, None, "damaged")
    shutil.copy2(mount / "a.mp4", copy)
    (mount / "a.mp4").unlink()
    if disk != "unplugged":
        (mount / "notes.txt").touch()
    if disk == "swapped":
        monkeypatch.setattr(volumes, "volume_of", lambda folder: "another")
    recorder = Recorder(scan.library, ScanOptions(Starter(), Rule(0.4)))
    recorder.clear_old_failures([scan.folder])
    recorder.record_path(FoundFile(copy, Stamp.of(copy)), sha256)
    kept = [] if disk == "present" else ["a.mp4", "broken.mp4"]
    assert [path.name for path in by_path(scan.library, "status")] == ["copy.mp4", *kept]


def test_old_failures_are_not_compared_with_every_path_given(scan, monkeypatch):
    paths, calls = [scan.folder / f"{number}.mp4" for number in range(300)], []
    with scan.library.writing():
        for path in paths:
            scan.library.record_file(path, None, None, "damaged")
    (scan.folder / "notes.txt").touch()
    recorder = Recorder(scan.library, ScanOptions(Starter(), Rule(0.4)))
    sys.setprofile(lambda *event: calls.append(None))
    try:
        recorder.clear_old_failures(paths)
    finally:
        sys.setprofile(None)
    assert len(calls) < 1000 * len(paths)
    assert not by_path(scan.library, "status")
