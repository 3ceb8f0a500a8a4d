"""The files' peaks, as a histogram and as counts on each side of the two thresholds."""

from typing import NamedTuple

import numpy as np

from vidfilter.rules import Rule

BINS = 50


class Bands(NamedTuple):
    below: int
    between: int
    above: int


def count_bands(peaks: np.ndarray, rule: Rule) -> Bands:
    below, above = int(np.sum(peaks < rule.held_from)), int(np.sum(rule.is_positive(peaks)))
    return Bands(below, len(peaks) - below - above, above)


def bar_heights(peaks: np.ndarray) -> np.ndarray:
    """From 0 to 1, on a log scale: most files score near 0, and the few others matter most."""
    heights = np.log1p(np.histogram(peaks, BINS, (0, 1))[0])
    return heights / (heights.max() or 1)
