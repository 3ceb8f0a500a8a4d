from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from vidfilter.cli.evaluation_tables import print_tables
from vidfilter.evaluation.cross_validation import Evaluation, Method
from vidfilter.evaluation.plots import draw_plots
from vidfilter.evaluation.report import make_records, paired_interval
from vidfilter.training.reader import Example, Keyframes

AWKWARD = "_$\\frac$[red]\x1b.npz"


@pytest.fixture
def evaluation():
    """Two folds, each of a positive video and two negative ones."""
    examples = [
        Example((Path(f"{number}\x1b.mp4"),), None, str(number), number % 3 == 0, number)
        for number in range(6)
    ]
    keyframes = Keyframes.of(examples, np.array([3, 1, 1, 2, 1, 1]))
    scores = np.array([0.9, 0.8, 0.1, 0.2, 0.3, 0.9, 0.3, 0.95, 0.1])
    methods = [Method("first", 0.5, scores), Method(AWKWARD, 0.45, keyframes.labels * 0.75)]
    return Evaluation(keyframes, keyframes.videos // 3, methods)


def test_the_record_by_hand(evaluation):
    first, perfect = make_records(evaluation)
    assert first["frame_ap_by_fold"] == pytest.approx([(2 + 3 / 5) / 3, (1 / 2 + 2 / 3) / 2])
    assert first["video_accuracy"] == pytest.approx((1 + 1 / 3) / 2)
    assert first["video_accuracy_std"] == pytest.approx(2 / 3 / 2**0.5)
    assert first["confusion"] == {"found": 1, "missed": 1, "false_alarms": 1, "passed": 3}
    assert (first["recall"], first["false_alarm_rate"], first["any_recall"]) == (0.5, 0.25, 1)
    assert first["precision_at_1_percent"] == pytest.approx(0.005 / (0.005 + 0.99 / 4))
    assert [(video["path"][0], video["positive"]) for video in first["wrong"]] == [
        ("4", False),
        ("3", True),
    ]
    at_three_tenths = first["by_threshold"][2]
    assert (at_three_tenths["recall"], at_three_tenths["false_alarm_rate"]) == (1, 0.5)
    assert first["differences"][0]["video_accuracy"]["mean"] == pytest.approx(-1 / 3)

    worst_rate = 1 - 0.05 ** (1 / 4)  # at which four videos all pass one time in twenty
    assert perfect["precision_at_1_percent"] == 1
    assert perfect["precision_at_1_percent_low"] == pytest.approx(0.01 / (0.01 + 0.99 * worst_rate))
    assert perfect["by_threshold"][-1]["precision_at_1_percent"] is None


def test_intervals_are_those_of_the_paired_t_test():
    first, second = [0.9, 0.8, 0.85, 0.7, 0.95], [0.85, 0.8, 0.7, 0.65, 0.9]
    interval = paired_interval(first, second)
    expected = stats.ttest_rel(first, second).confidence_interval()
    assert (interval["low"], interval["high"]) == pytest.approx(expected)
    assert paired_interval(first, first) == {"mean": 0, "low": 0, "high": 0}


def test_names_stay_text_in_tables_and_plots(evaluation, capsys, tmp_path):
    records = make_records(evaluation)
    print_tables(records)
    printed = capsys.readouterr().out
    assert "\x1b" not in printed
    assert "_$\\frac$[red]\\x1b.npz" in printed
    assert "false alarm  0.95  4\\x1b.mp4" in printed
    assert "66.7 +/- 47.1" in printed
    for path in draw_plots(evaluation, records, tmp_path):
        assert path.read_bytes().startswith(b"\x89PNG")


def test_finished_models_are_measured_together_each_from_its_own_level(evaluation, capsys):
    def finished(name, threshold, review_threshold, peaks):
        scores = np.zeros(9)
        scores[[1, 3, 4, 6, 7, 8]] = peaks  # a keyframe of each video; 0 and 3 are positive
        return Method(name, threshold, scores, review_threshold, is_finished=True)

    methods = [
        evaluation.methods[0],
        finished("a", 0.6, 0.3, [0.3, 0.4, 0.29, 0.1, 0, 0]),
        finished("b", 0.7, 1, [0.69, 0.7, 0.69, 0.7, 0.9, 0.5]),
    ]
    trained, a, b = records = make_records(replace(evaluation, methods=methods))
    held = [(one["held_recall"], one["held_false_alarm_rate"]) for one in records]
    assert held == [(1, 0.25), (0.5, 0.25), (0.5, 0.5)]
    together = {"models": ["a", "b"], "held_recall": 1, "held_false_alarm_rate": 0.5}
    assert (trained["together"], a["together"], b["together"]) == (None, together, together)
    print_tables(records)
    assert "a + b each its own 100.0 50.0" in " ".join(capsys.readouterr().out.split())
    assert make_records(replace(evaluation, methods=methods[:2]))[1]["together"] is None
