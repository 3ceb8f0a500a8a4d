"""A threshold that a new positive misses at most so often, for any number of examples.

This is split conformal prediction. If a new score and n known ones are exchangeable, the new one is
under the k-th lowest of them with probability at most k / (n + 1). A score from a sample that
stands for w others has weight w, and the new score is given the largest weight that it could have.
"""

import math

import numpy as np
from scipy.special import betaincinv

_ROUNDING = 1e-9  # 1 / 20 must count as within 0.05


def examples_needed(max_misses: float) -> int:
    """The fewest scores that allow a threshold."""
    return max(math.ceil(1 / max_misses * (1 - _ROUNDING)) - 1, 1)


def highest_threshold(
    scores: np.ndarray,
    max_misses: float,
    weights: np.ndarray | None = None,
    new_weight: float = 1.0,
) -> float | None:
    """The highest of the scores that keeps the promise, or None if there are too few."""
    order = np.argsort(scores, kind="stable")
    ordered = np.ones(len(scores)) if weights is None else weights[order]
    missed = np.cumsum(ordered) - ordered + new_weight
    allowed = max_misses * (1 + _ROUNDING) * (ordered.sum() + new_weight)
    count = np.count_nonzero(missed <= allowed)
    return float(scores[order[count - 1]]) if count else None


def miss_limit(missed: int, count: int, confidence: float = 0.95) -> float:
    """The rate that a threshold stays within, with this confidence, if it missed so many."""
    return float(betaincinv(missed + 1, count - missed, confidence)) if missed < count else 1.0
