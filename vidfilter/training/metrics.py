"""How well keyframe scores match their labels, by keyframe and by video."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vidfilter.results import SCORE_DECIMALS
from vidfilter.rules import Rule


class Confusion(NamedTuple):
    found: int
    missed: int
    false_alarms: int
    passed: int

    @property
    def accuracy(self) -> float:
        return (self.found + self.passed) / sum(self)

    @property
    def recall(self) -> float:
        return self.found / (self.found + self.missed)

    @property
    def false_alarm_rate(self) -> float:
        return self.false_alarms / (self.false_alarms + self.passed)


def mean_by_video(values: np.ndarray, videos: np.ndarray) -> np.ndarray:
    """In order of video number."""
    _, video_of_row, sizes = np.unique(videos, return_inverse=True, return_counts=True)
    return np.bincount(video_of_row, values) / sizes


def flagged_videos(scores: np.ndarray, videos: np.ndarray, rule: Rule) -> np.ndarray:
    """Whether a scan would flag each video, in order of video number."""
    _, video_of_row, sizes = np.unique(videos, return_inverse=True, return_counts=True)
    positive = rule.is_positive(scores.round(SCORE_DECIMALS))
    return rule.flags(np.bincount(video_of_row, positive), sizes)


def video_confusion(
    labels: np.ndarray, scores: np.ndarray, videos: np.ndarray, rule: Rule
) -> Confusion:
    """A video is truly positive if any of its keyframes is."""
    truth, flagged = mean_by_video(labels, videos) > 0, flagged_videos(scores, videos, rule)
    cells = (truth & flagged, truth & ~flagged, ~truth & flagged, ~truth & ~flagged)
    return Confusion(*(int(cell.sum()) for cell in cells))


@dataclass(frozen=True)
class Figures:
    """`fold_ap` and `fold_accuracy` have an entry for each fold; `confusion` counts videos."""

    fold_ap: tuple[float, ...]
    fold_accuracy: tuple[float, ...]
    confusion: Confusion

    @property
    def frame_ap(self) -> float:
        return float(np.mean(self.fold_ap))

    @property
    def video_accuracy(self) -> float:
        return float(np.mean(self.fold_accuracy))


def measure(
    labels: np.ndarray, scores: np.ndarray, videos: np.ndarray, folds: np.ndarray, rule: Rule
) -> Figures:
    from sklearn.metrics import average_precision_score

    held = [folds == fold for fold in np.unique(folds)]
    return Figures(
        tuple(float(average_precision_score(labels[rows], scores[rows])) for rows in held),
        tuple(
            video_confusion(labels[rows], scores[rows], videos[rows], rule).accuracy
            for rows in held
        ),
        video_confusion(labels, scores, videos, rule),
    )


def sample_std(values: tuple[float, ...]) -> float:
    return float(np.std(values, ddof=1))
