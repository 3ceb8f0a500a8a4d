"""A scan adds to a library. It keeps the reviewer's rule, other models' scores and findings."""

import os
import shutil
import sys

import pytest

import faulty_models
from archive_samples import zipped
from library_fixtures import by_path, signatures, stock
from picture_files import encoded, photo
from vidfilter.checkpoint import watched_by
from vidfilter.fs import volumes
from vidfilter.fs.files import Stamp
from vidfilter.fs.walk import FoundFile, Listing, Problem, find_files
from vidfilter.library import Library
from vidfilter.operations import rescoring
from vidfilter.operations.forgetting import forget
from vidfilter.results import ReadSettings
from vidfilter.rules import Rule
from vidfilter.scan import content
from vidfilter.scan.batch import scan_files
from vidfilter.scan.library_rule import current_model, rule_for
from vidfilter.scan.options import ScanOptions
from vidfilter.scan.record import Recorder
from vidfilter.scorers.starter import Starter
from vidfilter.scorers.svm import SvmModel

SVM = SvmModel.on_signatures(signatures(2, 0), [1, -1])
PHOTOS = [encoded("JPEG", photo(seed, 96, 64)) for seed in range(4)]


@pytest.mark.parametrize("model", [Starter(), SVM], ids=["rule", "model"])
def test_a_rescore_during_a_scan_leaves_one_rule(scan, model):
    for seed in range(4):
        scan.add(f"{seed}.mp4", seed)
    options = ScanOptions(Starter(), jobs=1)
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

    def checkpoint(fraction=None):
        if fraction is not None:
            scored.append(fraction)
        elif scored == [1.0]:
            scored.append(stock(scan.library, scan.folder / "b.mp4"))

    with watched_by(checkpoint):
        rescoring.rescore(scan.library, SVM, Rule(0.5))
    assert list(by_path(scan.library, "model").values()) == ["svm", "svm"]


@pytest.mark.parametrize("max_shot", [5, 0.2], ids=["same keyframes", "other keyframes"])
def test_reading_again_keeps_other_models_scores(scan, max_shot):
    path = scan.add("a.mp4")
    first = scan()["a.mp4"]
    second = scan(Starter(["FACE_MALE"]), settings=ReadSettings(max_shot), rescan=True)["a.mp4"]
    assert (len(second.keyframes) == len(first.keyframes)) == (max_shot == 5)
    for result in (first, second):
        model = rescoring.previous_model(scan.library)
        rescoring.rescore(scan.library, model, rule_for(scan.library, model))
        assert by_path(scan.library, "keyframes") == {path: result.keyframes}
    assert (scan()["a.mp4"], scan.decoded) == (first, 0)


def test_a_failed_second_read_keeps_a_finding_but_is_never_clean(scan):
    for seed, name in enumerate(("flagged.mp4", "clean.mp4")):
        content = scan.add(name, seed, height=faulty_models.RAISE).read_bytes()
        stock(scan.library, scan.folder / name, [0.95 - 0.9 * seed], content=content)
    results = scan(faulty_models.Fragile(), rescan=True)
    assert {result.status for result in results.values()} == {"failed"}
    assert (results["flagged.mp4"].label, results["clean.mp4"].label) == ("flagged", None)
    assert "an earlier scan's result stands" in results["flagged.mp4"].message
    assert by_path(scan.library, "label")[scan.folder / "flagged.mp4"] == "flagged"


@pytest.mark.parametrize(
    ("score", "verdict", "expected"),
    [
        (0.9, None, ("flagged", None)),
        (0.1, "explicit", ("review", "explicit")),
        (0.9, "safe", (None, None)),
        (0.1, None, (None, None)),
    ],
)
def test_a_file_that_cannot_be_opened_keeps_only_a_finding(scan, score, verdict, expected):
    path = scan.folder / "a.mp4"
    scan.library.set_verdicts({stock(scan.library, path, [score]): verdict})
    for _ in range(2):
        result = scan(listing=Listing(problems=[Problem(path, "no access")]))["a.mp4"]
        assert result.decision == ("block" if any(expected) else "review")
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
    recorder = Recorder(scan.library, ScanOptions(Starter()))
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
    recorder = Recorder(scan.library, ScanOptions(Starter()))
    sys.setprofile(lambda *event: calls.append(None))
    try:
        recorder.clear_old_failures(paths)
    finally:
        sys.setprofile(None)
    assert len(calls) < 1000 * len(paths)
    assert not by_path(scan.library, "status")


def decisions(library):
    return {record.path.name: (record.decision, record.reason) for record in library.records()}


def test_content_that_the_model_has_not_scored_keeps_its_decision(scan):
    for name, scores in {"block": [0.7], "review": [0.35], "allow": [0.1]}.items():
        stock(scan.library, scan.folder.with_name("elsewhere") / name, scores)
    before = decisions(scan.library)
    assert before == {name: (name, "score") for name in before}
    for rule in Rule(0.99), Rule(0.01, "any"):
        scan(Starter(["FACE_MALE"]), rule)
        assert decisions(scan.library) == before
        assert set(by_path(scan.library, "model").values()) == {"starter"}


@pytest.mark.parametrize(
    "options", [{}, {"images": False}, {"images": False, "all_files": False}], ids=str
)
def test_a_safe_verdict_does_not_pass_to_what_overwrites_a_picture(scan, options):
    for name in "a.jpg", "b.jpg", "upload":
        scan.library.set_verdicts({stock(scan.library, scan.folder / name, [0.9]): "safe"})
        (scan.folder / name).write_bytes(b"text" if name == "b.jpg" else PHOTOS[0])
    scan(rule=Rule(0), **options)
    blocked = dict.fromkeys(["a.jpg", "upload"], ("block", "score"))
    assert decisions(scan.library) == blocked | {"b.jpg": ("review", "unread")}


def test_a_touched_zip_keeps_its_ban_in_a_scan_without_archives(scan):
    (path := scan.folder / "a.zip").write_bytes(zipped({"a.jpg": PHOTOS[0]}))
    scan.library.set_verdicts({scan()["a.zip"].sha256: "explicit"})
    for all_files in True, False:
        os.utime(path, (all_files, all_files))
        result = scan(archives=False, all_files=all_files)["a.zip"]
        assert (result.status, len(result.items), scan.decoded) == ("ok", 1, 0)
        assert decisions(scan.library) == {"a.zip": ("block", "verdict")}


@pytest.mark.parametrize("nested", [True, False])
@pytest.mark.parametrize("forgotten", ["a.jpg", "twin.zip"])
def test_forget_while_a_scan_reads_the_same_bytes(scan, monkeypatch, forgotten, nested):
    archive = zipped({f"{number}.jpg": data for number, data in enumerate(PHOTOS)})
    archive = zipped({"inner.zip": archive}) if nested else archive
    (gone := scan.folder / forgotten).write_bytes(PHOTOS[0] if forgotten == "a.jpg" else archive)
    scan()
    gone.unlink()
    (scan.folder / "a.zip").write_bytes(archive)
    reports = []

    def meanwhile(progress):
        if progress.items_done and not progress.files_done and not reports:
            with Library() as other:
                reports.append(forget(other, [gone]))

    # One member at a time, and for the twin other settings, so that it is unpacked again.
    monkeypatch.setattr(content, "_MEMBERS_PER_CORE", 1)
    settings = ReadSettings(max_shot=5 if forgotten == "a.jpg" else 4)
    options = ScanOptions(Starter(), settings, jobs=1)
    (result,) = scan_files(scan.library, find_files([scan.folder]), options, on_progress=meanwhile)
    assert [report.paths for report in reports] == [1]
    assert list(scan.library.records(keyframes=True)) == [result]
    assert (result.status, result.decision, len(result.keyframes)) == ("ok", "allow", len(PHOTOS))
    assert [item.decision for item in result.items] == ["allow"] * len(PHOTOS)


def test_a_copy_is_not_answered_before_a_ban_from_an_earlier_reader_has_its_hashes(scan):
    (scan.folder / "z.png").write_bytes(encoded("PNG", picture := photo(1, 320, 240)))
    (scan.folder / "a.png").write_bytes(encoded("BMP", picture))
    banned = scan()["z.png"].sha256
    with scan.library.writing() as db:
        db.execute("UPDATE readings SET reader_version = 1 WHERE sha256 = ?", (banned,))
        scan.library._drop_hashes(banned)
    scan.library.set_verdicts({banned: "explicit"})
    assert {name: one.reason for name, one in scan().items()} == {
        "a.png": "copy",
        "z.png": "verdict",
    }


def test_files_lose_their_paths_in_a_renamed_folder_though_an_empty_one_takes_its_place(scan):
    (old := scan.folder / "old").mkdir()
    files = {"a.jpg": PHOTOS[0], "twin.jpg": PHOTOS[0], "b.mp4": b"text", "empty.mp4": b""}
    for name, data in files.items():
        (old / name).write_bytes(data)
    scan()
    new = old.rename(scan.folder / "new")
    old.mkdir()
    scan(listing=find_files([new]))
    assert set(by_path(scan.library, "status")) == {new / name for name in files}
