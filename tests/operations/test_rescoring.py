import numpy as np
import pytest
from typer.testing import CliRunner

from cli_runner import vidfilter
from library_fixtures import CLEAN, STARTER, by_path, signatures, stock
from vidfilter.checkpoint import watched_by
from vidfilter.cli import app
from vidfilter.errors import Cancelled, ModelError, VidfilterError
from vidfilter.library import vectors
from vidfilter.operations import rescoring
from vidfilter.operations.search import find_similar
from vidfilter.rules import Rule
from vidfilter.scan.library_rule import current_model, reserve_model, rule_for, set_rule
from vidfilter.scorers.model_file import write_model
from vidfilter.scorers.starter import Starter
from vidfilter.scorers.svm import SvmModel

SUPPORT, COEFFICIENTS = signatures(3, 99), np.array([4.0, -3.0, 1.0])


def go_back(library):
    model = rescoring.previous_model(library)
    return rescoring.rescore(library, model, rule_for(library, model))


def run(*options):
    return CliRunner().invoke(app, ["rescore", *map(str, options)], catch_exceptions=False)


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
    with watched_by(lambda share: fractions.append(1 if share is None else share)):
        report = rescoring.rescore(library, svm, Rule(0.6))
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

    def checkpoint(fraction=None):
        if next(calls) == 1:
            raise Cancelled

    with pytest.raises(Cancelled), watched_by(checkpoint):
        rescoring.rescore(library, svm, Rule(0.5))
    assert (by_path(library, "keyframes"), current_model(library).name) == (before, "starter")
    assert rescoring.rescore(library, svm, Rule(0.5)).rescored == 4
    assert len(by_path(library, "keyframes")) == 5


def test_going_back_restores_scores_and_rule(library, videos, stored, svm):
    with pytest.raises(VidfilterError, match="no earlier model"):
        go_back(library)
    before = by_path(library, "keyframes")
    rescoring.rescore(library, svm, Rule(0.5, "any"))
    stock(library, videos / "later.mp4", model=svm, rule=Rule(0.7, "any"))

    report = go_back(library)
    assert (report.rescored, report.need_rescan, library.model().rule) == (4, 1, Rule(0.2, "any"))
    assert "A rescan is needed for 1 more" in report.summary
    assert before.items() <= by_path(library, "keyframes").items()
    set_rule(library, STARTER, Rule(0.95))
    assert list(by_path(library, "decision").values()) == ["allow"] * 5 + ["block"]
    go_back(library)
    assert library.model().rule == Rule(0.7)


def test_thresholds_stay_with_their_model_and_the_vote_with_the_library(
    library, stored, svm, tmp_path
):
    write_model(svm, tmp_path / "mine.npz")
    run("--threshold", 0.4, "--review-threshold", 0.24)
    assert "(threshold 0.5, review threshold 0.24, vote any)." in run("--threshold", 0.5).output
    assert list(by_path(library, "decision").values()).count("review") == 4
    for options, rule in [
        (["--model", tmp_path / "mine.npz"], Rule(0.5, "any", 0.4)),
        (["--back"], Rule(0.5, "any", 0.24)),
        (["--back", "--vote", "majority"], Rule(0.5, "majority", 0.4)),
        (["--model", "starter"], Rule(0.5, "majority", 0.24)),
    ]:
        assert "The rule of the whole library has changed" in run(*options).output
        assert set(by_path(library, "rule").values()) == {rule} == {library.model().rule}


def test_a_model_that_can_rescore_nothing_changes_nothing_unless_it_is_the_default(
    library, videos, svm
):
    stock(library, videos / "a.mp4", model=svm)
    stock(library, videos / "sound.mp4", [], model=svm)
    with pytest.raises(ModelError, match="a rescan is needed"):
        rescoring.rescore(library, Starter(["FACE_MALE"]), Rule(0.4))
    assert current_model(library).name == "svm"
    assert rescoring.rescore(library, STARTER, Rule(0.95)).need_rescan == 1
    assert list(by_path(library, "decision").values()) == ["block", "allow"]


def test_the_command(library, stored, svm, tmp_path):
    write_model(svm, tmp_path / "mine.npz")
    done = vidfilter("rescore", "--model", tmp_path / "mine.npz", "--threshold", 0.99)
    assert (
        "4 pictures and videos with mine.npz (threshold 0.99, review threshold 0.4, vote any)"
        in done.stderr
    )
    assert "Decisions: 0 block, " in done.stderr
    done = vidfilter("rescore", "--back")
    assert "with starter (threshold 0.2, review threshold 1, vote any)" in done.stderr
    assert "Decisions: 4 block, 0 review, 1 allow" in done.stderr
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


def test_going_back_after_a_scan_with_parts_restores_the_chosen_rule(library, videos):
    sha256 = stock(library, videos / "a.mp4", rule=Rule(0.7, "any"))
    faces = reserve_model(library, Starter(["FACE_MALE"]))
    library.record_scores(library.current_reading(sha256), faces, CLEAN)  # so no worker starts
    done = CliRunner().invoke(app, ["scan", str(videos), "--parts", "FACE_MALE"])
    assert (done.exit_code, library.model().id, library.vote()) == (0, faces, "any")
    assert "1 block" in run("--back").output
    assert library.model().rule == Rule(0.7, "any")


def test_messages_do_not_call_a_photo_a_video(library, videos):
    stock(library, videos / "b.jpg", format="JPEG picture")
    assert "Rescored 1 picture or video " in rescoring.rescore(library, STARTER, Rule(0.4)).summary
