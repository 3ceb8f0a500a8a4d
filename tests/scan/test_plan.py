import os
import shutil
from array import array
from dataclasses import replace

import numpy as np
import pytest

from vidfilter import scan_video
from vidfilter.results import ReadSettings
from vidfilter.rules import Rule
from vidfilter.scan import pools
from vidfilter.scorers.starter import Starter
from vidfilter.scorers.svm import SvmModel

RULE = Rule(0.9, review_threshold=Starter.review_threshold)


def stored_names(scan):
    return [result.path.name for result in scan.library.records(keyframes=True)]


def test_an_unchanged_file_starts_no_worker_even_for_a_new_rule(scan, monkeypatch):
    path = scan.add("a.mp4")
    first = scan(rule=RULE)
    alone = scan_video(path, threshold=0.9)
    in_library = {"content": alone.sha256, "reading": first["a.mp4"].reading}
    assert first["a.mp4"] == replace(alone, scores=array("d", alone.scores), **in_library)
    monkeypatch.delattr(pools, "LocalPool")
    assert scan(rule=RULE) == first
    assert (first["a.mp4"].label, scan(rule=Rule(0))["a.mp4"].label) == ("clean", "flagged")


def test_copies_are_decoded_once_and_results_follow_a_rename(scan):
    original = scan.add("a.mp4")
    shutil.copy(original, scan.folder / "b.mp4")
    first = scan(jobs=2)
    assert (scan.decoded, first["a.mp4"].keyframes) == (1, first["b.mp4"].keyframes)
    scan.library.set_verdicts({first["a.mp4"].sha256: "safe"})
    original.rename(scan.folder / "c.mp4")
    assert (scan()["c.mp4"].verdict, scan.decoded) == ("safe", 0)
    assert stored_names(scan) == ["b.mp4", "c.mp4"]
    assert (scan(rescan=True)["c.mp4"].verdict, scan.decoded) == ("safe", 1)


def test_a_copy_on_an_absent_disk_stays_on_record(scan):
    original = scan.add("disk/a.mp4")
    scan()
    shutil.copy(original, scan.folder / "b.mp4")
    shutil.rmtree(original.parent)
    scan()
    assert stored_names(scan) == ["b.mp4", "a.mp4"]


def test_new_content_is_noticed_with_the_old_size_and_time(scan):
    raw = {"codec": "rawvideo"}
    path = scan.add("a.avi", lengths=[2], **raw)
    before, info = scan()["a.avi"], path.stat()
    scan.add("a.avi", seed=1, lengths=[2], **raw)
    os.utime(path, ns=(info.st_atime_ns, info.st_mtime_ns))
    assert path.stat().st_size == info.st_size
    assert (scan()["a.avi"].sha256 != before.sha256, scan.decoded) == (True, 1)


def test_other_settings_are_never_answered_from_the_old_result(scan):
    scan.add("a.mp4", lengths=[200], g=25)
    for reading, decoded, fast in [
        (ReadSettings(fast=True, thumbnails=False), 1, True),
        (ReadSettings(fast=True, thumbnails=False), 0, True),
        (ReadSettings(fast=True), 1, True),
        (ReadSettings(), 1, False),
        (ReadSettings(fast=True), 0, False),
        (ReadSettings(fast=True, max_shot=2), 1, False),
        (ReadSettings(max_shot=1), 1, False),
    ]:
        assert (scan(settings=reading)["a.mp4"].fast, scan.decoded) == (fast, decoded), reading
    assert len(scan(Starter(["FACE_MALE"]), settings=reading)["a.mp4"].keyframes) == 8
    assert scan.decoded == 1


def test_an_svm_scores_stored_signatures_as_it_would_the_file(scan):
    path = scan.add("a.mp4")
    by_starter = scan()
    random = np.random.default_rng(0)
    support = random.random((5, 2816), np.float32) / 30
    model = SvmModel.on_signatures(support, random.normal(size=5), name="mine")
    result = scan(model)["a.mp4"]
    assert (scan.decoded, result.model) == (0, "mine")
    assert result.peak == pytest.approx(scan_video(path, model).peak, abs=1e-5)
    assert (scan(), scan.decoded) == (by_starter, 0)
