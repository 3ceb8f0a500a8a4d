"""The files' peaks, as a histogram and as counts on each side of the two thresholds."""

from typing import NamedTuple

import numpy as np

from vidfilter.rules import Rule

BINS = 50


class Bands(NamedTuple):
    below: int
    between: int
    above: int


def lower_threshold(rule: Rule) -> float:
    """The peak from which a file is not allowed."""
    review = rule.review_threshold
    return rule.threshold if review is None else min(review, rule.threshold)


def count_bands(peaks: np.ndarray, rule: Rule) -> Bands:
    below, above = int(np.sum(peaks < lower_threshold(rule))), int(np.sum(rule.is_positive(peaks)))
    return Bands(below, len(peaks) - below - above, above)


def bar_heights(peaks: np.ndarray) -> np.ndarray:
    """From 0 to 1, on a log scale: most files score near 0, and the few others matter most."""
    heights = np.log1p(np.histogram(peaks, BINS, (0, 1))[0])
    return heights / (heights.max() or 1)
