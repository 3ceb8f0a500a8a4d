from itertools import count
from math import comb

import numpy as np
import pytest
from typer.testing import CliRunner

from library_fixtures import STARTER, by_path, signatures, stock
from vidfilter.cli import app
from vidfilter.errors import LibraryError, VidfilterError
from vidfilter.library import Library
from vidfilter.operations import learning, spot_check
from vidfilter.operations.calibration import calibrate, parse_share
from vidfilter.operations.miss_evidence import gather_evidence
from vidfilter.operations.rescoring import rescore
from vidfilter.rules import Rule
from vidfilter.scan.library_rule import rule_for
from vidfilter.scorers.model_file import read_model, write_model

SPREAD = [n / 100 for n in range(20, 96, 4)]  # 19 peaks, three under the review threshold


@pytest.fixture
def add(library, videos):
    """Adds a video for each peak, with one verdict for all, and returns their hashes."""
    numbers = count()

    def add(scores, verdict=None, *, looks_explicit=False):
        with library.writing():
            hashes = [
                stock(
                    library,
                    videos / f"{number:03}.mp4",
                    [peak],
                    content=b"%d" % number,
                    vectors=signatures(1, number, explicit=looks_explicit),
                )
                for peak, number in zip(scores, numbers, strict=False)
            ]
            library.set_verdicts(dict.fromkeys(hashes, verdict))
        return hashes

    return add


def run(*options):
    return CliRunner().invoke(app, ["calibrate", *options])


def judge(library, paths, explicit=()):
    hashes = map(by_path(library, "sha256").get, paths)
    library.set_verdicts({one: "explicit" if one in explicit else "safe" for one in hashes})


def test_the_command_sets_the_threshold_and_states_the_cost(library, add):
    add(SPREAD, "explicit")
    add([0.01, 0.05, 0.25], "safe")
    add([0.199999, 0.2, 0.29, 0.9])
    before = by_path(library, "decision")
    done = run("--max-misses", "5%", "--dry-run")
    assert (done.exit_code, by_path(library, "decision")) == (0, before)
    assert "would be 0.2." in done.output
    assert "2 more of 4 unjudged files to review, as it would 1 of the 3 that" in done.output
    assert "under 15% with 95% confidence" in done.output
    for cost in ("2 more of 4", "so far, files were held from 0.2."):
        assert cost in run("--max-misses", "0.05").output
    decisions = list(by_path(library, "decision").values())
    assert decisions[-4:] == ["allow", "review", "review", "block"]
    assert rule_for(library, STARTER) == Rule(0.6, review_threshold=0.2)
    assert calibrate(library, 0.1).review_threshold == 0.24
    assert "costs no more reviewing" in calibrate(library, 0.5).summary
    assert rule_for(library, STARTER).review_threshold == 0.3


def test_too_few_verdicts_set_nothing(library, add):
    add(SPREAD[:12], "explicit")
    done = run("--max-misses", "0.05")
    assert (done.exit_code, rule_for(library, STARTER)) == (2, Rule(0.6, review_threshold=0.3))
    assert "needs 7 more explicit verdicts" in done.output
    assert "a rate of 7.7% or more" in done.output
    assert calibrate(library, 0.077).applied


def test_a_read_only_library_takes_a_dry_run(library, add):
    add(SPREAD, "explicit")
    with Library(read_only=True) as locked:
        assert calibrate(locked, 0.05, dry_run=True).review_threshold == 0.2
        assert spot_check.estimate(locked) is None
        with pytest.raises(LibraryError, match="read-only"):
            calibrate(locked, 0.05)


def test_shares_as_users_type_them():
    assert {parse_share(text) for text in ("0.05", ".05", "5%", " 5 %", "0,05", "5,0%")} == {0.05}
    for text in ("5", "0", "1", "100%", "-1%", "nan", "inf", "", "%", "few", "1e-320"):
        with pytest.raises(VidfilterError, match=r"such as 0\.05 or 5%"):
            parse_share(text)
    for options in ([], ["--max-misses", "5%", "--spot-check", "3"]):
        assert "give either" in run(*options).output


def test_verdicts_on_flagged_files_alone_are_refused_also_after_learning(library, add):
    add([0.9] * 19, "explicit", looks_explicit=True)
    add([0.8] * 5, "safe")
    add([0.1] * 5)
    for _ in range(2):
        result = calibrate(library, 0.05)
        assert (result.review_threshold, result.flagged_only) == (None, True)
        assert "flagged files alone say nothing about misses" in result.summary
        proposal = learning.learn_from_reviews(library, name="mine")
        rescore(library, proposal.model, proposal.rule)
    judge(library, spot_check.draw(library, 5))
    assert calibrate(library, 0.05).applied


def test_a_spot_checks_finds_stand_for_the_files_not_checked(library, add):
    add([0.9] * 40, "explicit")
    missed = add([0.2 + n / 1000 for n in range(30)])
    add([0.1] * 70)
    add([0.1], "safe")
    biased = calibrate(library, 0.2, dry_run=True)
    assert (biased.review_threshold, biased.spot_check_needed) == (0.3, 10)
    assert "40 of 40 files with high scores, but only 1 of 101" in biased.summary

    judge(library, spot_check.draw(library, 20, seed=0), missed)
    evidence = gather_evidence(library)
    found = sorted(evidence.explicit[evidence.from_spot_check])
    assert (evidence.spot_weight, len(found)) == (5, spot_check.estimate(library).found)
    result = calibrate(library, 0.2)
    rank = (9 + len(found)) // 5
    assert (result.review_threshold, result.spot_check_needed) == (found[rank - 1], 0)
    small = calibrate(library, 0.05)
    assert (small.review_threshold, small.spot_check_needed > 0) == (found[0], True)


def test_a_learnt_model_is_calibrated_out_of_fold(library, add, tmp_path):
    """The classes are noise, which the model fits although it can tell nothing."""
    explicit = add([0.1] * 19, "explicit")
    add([0.1] * 19, "safe")
    write_model(learning.learn_from_reviews(library, name="mine").model, tmp_path / "mine.npz")
    model = read_model(tmp_path / "mine.npz")
    rescore(library, model, Rule(0.5))
    stored = library.model_id(model.fingerprint)
    fitted, held_out = library.stored_peaks(stored), library.held_out_peaks(stored)
    lowest = min(map(held_out.get, explicit))
    assert gather_evidence(library).explicit.min() == lowest < min(map(fitted.get, explicit))
    assert calibrate(library, 0.05).review_threshold == model.review_threshold < lowest

    with library.writing() as db:  # as for a model that was trained somewhere else
        db.execute("DELETE FROM held_out_peaks")
    assert gather_evidence(library).explicit.min() == lowest
    assert "estimated by cross-validation" in calibrate(library, 0.05).summary


def test_only_the_samples_verdicts_count_and_only_in_order(library, videos, add):
    allowed = add([0.1] * 40)
    add([0.9, 0.9])
    add([0.1], "explicit")
    assert "no spot check" in run("--spot-check", "0").output
    drawn = spot_check.draw(library, 10, seed=1)
    assert run("--spot-check", "10").stdout.splitlines() == [*map(str, drawn)]
    assert library.spot_check_population() == set(allowed)

    judge(library, drawn[1:], allowed)
    assert spot_check.estimate(library).remaining is None
    library.drop_paths(drawn[:1])
    judge(library, drawn[4:])
    found = spot_check.estimate(library)
    assert (found.population, found.checked, found.found, found.remaining) == (39, 9, 3, 10)
    picked = next(path for path in sorted(videos.iterdir()) if path not in drawn)
    judge(library, [picked], allowed)
    later = spot_check.estimate(library)
    assert (later.checked, later.remaining, later.high) == (9, 9, found.high - 1)

    judge(library, spot_check.draw(library, 29, seed=2))
    assert (spot_check.estimate(library).checked, spot_check.estimate(library).high) == (39, 0)
    assert "nothing to check" in run("--spot-check", "5").output
    new = add([0.1] * 2)
    spot_check.draw(library, 1)
    assert library.spot_check_population() == set(new)


def test_forgetting_leaves_no_hash(library, videos, add):
    first, *_ = add([0.1] * 3)
    spot_check.draw(library, 3)
    library.record_held_out_peaks(1, {first: 0.5})
    library.erase({first: [videos / "000.mp4"]})
    assert (library.held_out_peaks(1), len(library.spot_check_population())) == ({}, 2)


def test_the_interval_covers_the_truth_whatever_it_is():
    size, drawn = 60, 12
    intervals = [spot_check.exact_interval(found, drawn, size) for found in range(drawn + 1)]
    covered = [
        sum(
            comb(truth, found) * comb(size - truth, drawn - found)
            for found, (low, high) in enumerate(intervals)
            if low <= truth <= high
        )
        / comb(size, drawn)
        for truth in range(size + 1)
    ]
    assert 0.95 <= np.min(covered) < 0.97
    assert spot_check.exact_interval(0, 100, 50_000) == (0, 1809)
