import numpy as np
import pytest
from typer.testing import CliRunner
from vidfilter.library.labelling import change_rule

from cli_runner import vidfilter
from library_fixtures import CLEAN, STARTER, by_path, signatures, stock
from vidfilter.cli import app
from vidfilter.errors import Cancelled, ModelError, VidfilterError
from vidfilter.library import vectors
from vidfilter.library.models import recent_model, reserve_model
from vidfilter.operations import learning, rescoring
from vidfilter.operations.search import find_similar
from vidfilter.rules import Rule
from vidfilter.scan.library_rule import current_model, library_rule, model_for_scan, starting_rule
from vidfilter.scorers.model_file import write_model
from vidfilter.scorers.starter import Starter
from vidfilter.scorers.svm import SvmModel

SUPPORT, COEFFICIENTS = signatures(3, 99), np.array([4.0, -3.0, 1.0])


@pytest.fixture
def svm():
    return SvmModel.on_signatures(SUPPORT, COEFFICIENTS, gamma=2.0, intercept=-0.5)


@pytest.fixture
def stored(library, videos, monkeypatch):
    """Signatures by path, of videos that straddle and outgrow batches."""
    monkeypatch.setattr(vectors, "BATCH_KEYFRAMES", 4)
    stored = {videos / f"{n}.mp4": signatures(size, n) for n, size in enumerate([3, 11, 0, 2, 1])}
    for path, rows in stored.items():
        stock(library, path, [0.25] * len(rows), vectors=rows, rule=Rule(0.2, "any"))
    return stored


def test_scores_match_the_literal_formula(library, stored, svm):
    fractions = []
    report = rescoring.rescore(library, svm, Rule(0.6), on_progress=fractions.append)
    assert (report.rescored, report.need_rescan) == (4, 0)
    assert fractions == sorted(fractions)
    assert fractions[0] == 2 / 5
    for path, keyframes in by_path(library, "keyframes").items():
        distances = ((stored[path][:, None].astype(float) - SUPPORT) ** 2).sum(axis=2)
        expected = 1 / (1 + np.exp(0.5 - np.exp(-2 * distances) @ COEFFICIENTS))
        assert [keyframe.score for keyframe in keyframes] == pytest.approx(expected, abs=1e-5)
    assert set(by_path(library, "model").values()) == {"svm"}
    assert current_model(library).fingerprint == svm.fingerprint


def test_cancelling_changes_no_label_and_a_second_try_finishes(library, stored, svm):
    before, calls = by_path(library, "keyframes"), iter(range(99))

    def checkpoint():
        if next(calls) == 1:
            raise Cancelled

    with pytest.raises(Cancelled):
        rescoring.rescore(library, svm, Rule(0.5), checkpoint=checkpoint)
    assert (by_path(library, "keyframes"), current_model(library).name) == (before, "starter")
    assert rescoring.rescore(library, svm, Rule(0.5)).rescored == 4
    assert len(by_path(library, "keyframes")) == 5


def test_going_back_restores_scores_and_rule(library, videos, stored, svm):
    with pytest.raises(VidfilterError, match="no earlier model"):
        learning.go_back(library)
    before = by_path(library, "keyframes")
    rescoring.rescore(library, svm, Rule(0.5))
    stock(library, videos / "later.mp4", model=svm, rule=Rule(0.5))
    change_rule(library, recent_model(library).id, Rule(0.7))

    report = learning.go_back(library)
    assert (report.rescored, report.need_rescan, report.rule) == (4, 1, Rule(0.2, "any"))
    assert "A rescan is needed for 1 more" in report.summary
    assert before.items() <= by_path(library, "keyframes").items()
    change_rule(library, recent_model(library).id, Rule(0.3))
    assert list(by_path(library, "rule").values()) == [Rule(0.3)] * 5 + [Rule(0.7)]
    assert learning.go_back(library).rule == Rule(0.7)


def test_the_review_threshold_belongs_to_its_model(library, stored, svm):
    def run(*options):
        return CliRunner().invoke(app, ["rescore", *options]).output

    assert "review threshold 0.24)" in run("--threshold", "0.4", "--review-threshold", "0.24")
    assert "review threshold 0.24)" in run("--threshold", "0.5")
    calibrated = Rule(0.5, "any", 0.24)
    assert library_rule(library, STARTER) == calibrated
    assert list(by_path(library, "decision").values()).count("review") == 4

    report = rescoring.rescore(library, svm, starting_rule(library, svm))
    assert "review threshold of 0.24 belongs to starter" in report.summary
    assert set(by_path(library, "rule").values()) == {Rule(0.5)} == {library_rule(library, svm)}
    report = learning.go_back(library)
    assert (report.rule, report.notes) == (calibrated, ())
    learning.go_back(library)
    assert "(threshold 0.4, vote majority, review threshold 0.24)" in run("--model", "starter")


def test_a_model_that_can_rescore_nothing_changes_nothing(library, videos, svm):
    stock(library, videos / "a.mp4", model=svm)
    stock(library, videos / "sound.mp4", [], model=svm)
    with pytest.raises(ModelError, match="a rescan is needed"):
        rescoring.rescore(library, STARTER, Rule(0.4))
    assert current_model(library).name == "svm"


def test_the_command(library, stored, svm, tmp_path):
    write_model(svm, tmp_path / "mine.npz")
    done = vidfilter("rescore", "--model", tmp_path / "mine.npz", "--threshold", 0.99)
    assert "4 videos with mine.npz (threshold 0.99, vote majority)" in done.stderr
    assert "0 flagged, 0 review, 4 clean" in done.stderr
    done = vidfilter("rescore", "--back")
    assert "starter (threshold 0.2, vote any)" in done.stderr
    assert "4 flagged" in done.stderr
    for wrong in ([], ["--back", "--model", "starter"]):
        assert vidfilter("rescore", *wrong).returncode == 2


def test_similar_keyframes_match_a_full_sort(library, videos, stored):
    library.drop_paths([videos / "3.mp4"])
    del stored[videos / "3.mp4"]
    sha256, query = by_path(library, "sha256")[videos / "1.mp4"], stored[videos / "1.mp4"][5]
    cosines = {
        (path, index, 2 * index + 1): float(row.astype(float) @ query)
        for path, rows in stored.items()
        for index, row in enumerate(rows)
    }
    expected = sorted(cosines, key=cosines.get, reverse=True)[1:13]
    matches = find_similar(library, sha256, 5, limit=12)
    assert [(match.path, match.keyframe_index, match.time_s) for match in matches] == expected
    assert matches[0].similarity == pytest.approx(cosines[expected[0]], abs=1e-5)
    with pytest.raises(VidfilterError, match="no longer"):
        find_similar(library, sha256, 11)


def scan_with_parts(library, path, *options):
    """Run the command on a file whose scores are stored, so that no worker starts."""
    for model in (STARTER, Starter(["FACE_MALE"])):
        stored = reserve_model(library, model.fingerprint, model.name)
        library.record_scores(library.records([path])[0].video, stored, CLEAN)
    done = CliRunner().invoke(app, ["scan", str(path), "--parts", "FACE_MALE", *options])
    assert "Model: starter:FACE_MALE" in done.output
    assert done.exit_code == 0


def test_going_back_after_a_scan_with_parts_restores_the_chosen_rule(library, videos):
    stock(library, videos / "a.mp4")
    rescoring.rescore(library, STARTER, Rule(0.7, "any"))
    scan_with_parts(library, videos / "a.mp4")
    assert learning.go_back(library).rule == Rule(0.7, "any")


def test_a_scan_with_parts_leaves_the_next_plain_scan_its_model(library, videos, svm):
    stock(library, videos / "a.mp4")
    rescoring.rescore(library, svm, Rule(0.7))
    for _ in range(2):
        scan_with_parts(library, videos / "a.mp4")
        assert model_for_scan(library).name == "svm"
    scan_with_parts(library, videos / "a.mp4", "--model", "starter")
    assert model_for_scan(library).name == "starter"


@pytest.mark.parametrize("from_another_model", [False, True])
def test_a_rule_reaches_what_either_version_of_the_starter_scored(
    library, videos, svm, from_another_model
):
    first = Starter(version=1)
    for name in ("both.mp4", "old.mp4", "read_otherwise.mp4"):
        stock(library, videos / name, [0.25], model=first)
    for name in ("both.mp4", "new.mp4"):
        stock(library, videos / name, [0.3])
    stock(library, videos / "read_otherwise.mp4", [0.3], span=3.0)
    if from_another_model:
        rescoring.rescore(library, svm, Rule(0.5))

    for model, rule, peaks in (
        (STARTER, Rule(0.2), [0.3, 0.3, 0.25, 0.3]),
        (first, Rule(0.1, "any"), [0.25, 0.3, 0.25, 0.25]),
    ):
        report = rescoring.rescore(library, model, rule)
        assert (report.rescored, report.need_rescan) == (4, 0)
        assert list(by_path(library, "peak").values()) == peaks
        assert list(by_path(library, "rule").values()) == [rule] * 4


def test_messages_do_not_call_a_photo_a_video(library, videos):
    for name, format, rescored, needed in (
        ("a.mp4", "MP4 video", "Rescored 1 video ", "5 more safe videos"),
        ("b.jpg", "JPEG picture", "Rescored 2 files ", "5 more safe files"),
    ):
        stock(library, videos / name, format=format)
        assert rescoring.rescore(library, STARTER, Rule(0.4)).summary.startswith(rescored)
        with pytest.raises(VidfilterError, match=needed):
            learning.learn_from_reviews(library, name="mine")
