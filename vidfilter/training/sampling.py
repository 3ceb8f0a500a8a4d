"""Choosing what to learn from: few enough keyframes, and the videos that teach the most."""

from bisect import bisect_right

import numpy as np
from numpy.typing import ArrayLike

MAX_KEYFRAMES = 20_000


def class_weights(labels: np.ndarray) -> np.ndarray:
    """Weights of mean 1, half of whose sum goes to each class."""
    return len(labels) / (2 * np.bincount(labels)[labels.astype(int)])


def least_certain_first(peaks: ArrayLike, threshold: float) -> np.ndarray:
    """Videos' indices by how near their peaks are to the threshold.

    In benchmarks/learning_curves.py it is a little better than random order; diversity is worse.
    """
    return np.argsort(np.abs(np.asarray(peaks) - threshold), kind="stable")


def balanced_sample(labels: np.ndarray, count: int) -> np.ndarray:
    """Random rows, with a rare class drawn as often as a common one. `labels` is (N,) or (N, K)."""
    if len(labels) <= count:
        return np.arange(len(labels))
    weights = sum(map(class_weights, labels.reshape(len(labels), -1).T))
    rng = np.random.default_rng(0)
    return np.sort(rng.choice(len(labels), count, replace=False, p=weights / np.sum(weights)))


def thin(labels: np.ndarray, videos: np.ndarray) -> np.ndarray:
    """At most MAX_KEYFRAMES rows, in order. The longest videos lose rows first, and evenly.

    A video keeps a row of each class that it holds. If those are still too many, they are sampled.
    """
    parts = 2 * videos + labels
    _, sizes = np.unique(parts, return_counts=True)
    caps = range(1, sizes.max() + 1)
    cap = bisect_right(caps, MAX_KEYFRAMES, key=lambda cap: np.minimum(sizes, cap).sum())
    kept = np.minimum(sizes, max(cap, 1))
    part = np.repeat(np.arange(len(sizes)), kept)
    step = np.arange(len(part)) - (np.cumsum(kept) - kept)[part]
    offsets = (np.cumsum(sizes) - sizes)[part] + (2 * step + 1) * sizes[part] // (2 * kept[part])
    rows = np.sort(np.argsort(parts, kind="stable")[offsets])
    return rows[balanced_sample(labels[rows], MAX_KEYFRAMES)]
