"""An evaluation's figures, as one record for each method. docs/models.md lists the fields."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import stats

from vidfilter.evaluation.cross_validation import Evaluation, Method
from vidfilter.results import SCORE_DECIMALS
from vidfilter.rules import Rule
from vidfilter.training.metrics import (
    Figures,
    flagged_videos,
    mean_by_video,
    measure,
    sample_std,
    video_confusion,
)

Record = dict[str, Any]

THRESHOLDS = tuple(tenths / 10 for tenths in range(1, 10))
_POSITIVE_SHARE = 0.01


def make_records(evaluation: Evaluation) -> list[Record]:
    keyframes = evaluation.keyframes
    figures = {
        name: measure(keyframes.labels, scores, keyframes.videos, evaluation.folds, Rule(threshold))
        for name, threshold, scores, *_ in evaluation.methods
    }
    return [_record(evaluation, method, figures) for method in evaluation.methods]


def paired_interval(first: Sequence[float], second: Sequence[float]) -> Record:
    """The mean of first - second over the folds, and its 95% interval by Student's t."""
    differences = np.subtract(first, second)
    mean = float(differences.mean())
    reach = float(stats.t.ppf(0.975, len(differences) - 1) * stats.sem(differences))
    return {"mean": mean, "low": mean - reach, "high": mean + reach}


def precision_when_rare(recall: float, false_alarm_rate: float) -> float | None:
    """The share of flagged videos that are positive if 1% of all are. None if none is flagged."""
    flagged = _POSITIVE_SHARE * recall + (1 - _POSITIVE_SHARE) * false_alarm_rate
    return _POSITIVE_SHARE * recall / flagged if flagged else None


def _record(evaluation: Evaluation, method: Method, figures: dict[str, Figures]) -> Record:
    own, keyframes = figures[method.name], evaluation.keyframes
    finished = [one for one in evaluation.methods if one.is_finished]
    together = None
    if method.is_finished and len(finished) > 1:
        together = {"models": [one.name for one in finished], **_held(evaluation, finished)}
    return {
        "name": method.name,
        "frame_ap": own.frame_ap,
        "video_accuracy": own.video_accuracy,
        "frame_ap_std": sample_std(own.fold_ap),
        "video_accuracy_std": sample_std(own.fold_accuracy),
        "frame_ap_by_fold": own.fold_ap,
        "video_accuracy_by_fold": own.fold_accuracy,
        "videos": len(keyframes.examples),
        "keyframes": len(keyframes.videos),
        "confusion": own.confusion._asdict(),
        **_rates(evaluation, method, method.threshold),
        "by_threshold": [
            _rates(evaluation, method, threshold)
            for threshold in sorted({*THRESHOLDS, method.threshold})
        ],
        "differences": [
            {
                "against": name,
                "frame_ap": paired_interval(own.fold_ap, other.fold_ap),
                "video_accuracy": paired_interval(own.fold_accuracy, other.fold_accuracy),
            }
            for name, other in figures.items()
            if name != method.name
        ],
        "wrong": _wrong_videos(evaluation, method),
        "review_threshold": method.review_threshold,
        **_held(evaluation, [method]),
        "together": together,
    }


def _held(evaluation: Evaluation, methods: Sequence[Method]) -> Record:
    """The shares of files that some method would block or send to review."""
    keyframes, is_high = evaluation.keyframes, []
    for method in methods:
        level = Rule(method.threshold, review_threshold=method.review_threshold).held_from
        is_high.append(method.scores.round(SCORE_DECIMALS) >= level)
    by_any = np.any(is_high, axis=0).astype(float)
    held = video_confusion(keyframes.labels, by_any, keyframes.videos, Rule(1.0, "any"))
    return {"held_recall": held.recall, "held_false_alarm_rate": held.false_alarm_rate}


def _rates(evaluation: Evaluation, method: Method, threshold: float) -> Record:
    keyframes = evaluation.keyframes
    scored = (keyframes.labels, method.scores, keyframes.videos)
    by_majority = video_confusion(*scored, Rule(threshold, "majority"))
    by_any = video_confusion(*scored, Rule(threshold, "any"))
    # No false alarm among 50 videos says little about 10,000, so give an upper bound too.
    alarms, passed = by_majority.false_alarms, by_majority.passed
    worst_rate = float(stats.beta.ppf(0.95, alarms + 1, passed)) if passed else 1.0
    return {
        "threshold": threshold,
        "recall": by_majority.recall,
        "false_alarm_rate": by_majority.false_alarm_rate,
        "precision_at_1_percent": precision_when_rare(
            by_majority.recall, by_majority.false_alarm_rate
        ),
        "precision_at_1_percent_low": precision_when_rare(by_majority.recall, worst_rate),
        "any_recall": by_any.recall,
        "any_false_alarm_rate": by_any.false_alarm_rate,
    }


def _wrong_videos(evaluation: Evaluation, method: Method) -> list[Record]:
    """The most confident mistakes come first."""
    keyframes = evaluation.keyframes
    flagged = flagged_videos(method.scores, keyframes.videos, Rule(method.threshold))
    means = mean_by_video(method.scores, keyframes.videos)
    wrong: list[Record] = [
        {"path": str(example.path), "positive": example.positive, "score": float(mean)}
        for example, is_flagged, mean in zip(keyframes.examples, flagged, means, strict=True)
        if is_flagged != example.positive
    ]
    return sorted(wrong, key=lambda video: -abs(video["positive"] - video["score"]))
