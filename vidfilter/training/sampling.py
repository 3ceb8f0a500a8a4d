"""Choosing rows: folds that split no group, few enough keyframes, and what teaches the most."""

from bisect import bisect_right

import numpy as np
from numpy.typing import ArrayLike

from vidfilter.errors import VidfilterError

FOLDS = 5
MIN_GROUPS_PER_CLASS = FOLDS

MAX_KEYFRAMES = 20_000


def groups_per_class(labels: np.ndarray, groups: np.ndarray) -> tuple[int, int]:
    """How many groups hold a positive row, and how many a negative one."""
    return len(np.unique(groups[labels])), len(np.unique(groups[~labels]))


def require_groups(labels: np.ndarray, groups: np.ndarray, needed: int, where: str = "") -> None:
    positive, negative = groups_per_class(labels, groups)
    if min(positive, negative) < needed:
        raise VidfilterError(
            f"too few examples{where}: each class needs at least {needed} different files or"
            f" groups of files, and there are {positive} positive and {negative} negative"
        )


def assign_folds(labels: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """Each row's fold, from 0 to `count` - 1. Every fold holds both classes.

    Groups are assigned round-robin, the largest first: those that hold both classes, and then,
    from where they ended, those of each class alone.
    """
    require_groups(labels, groups, count)
    _, group_of_row, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    positives = np.bincount(group_of_row, labels)
    order = np.lexsort((np.random.default_rng(0).random(len(sizes)), -sizes))
    mixed = order[((positives > 0) & (positives < sizes))[order]]
    fold_of_group = np.empty(len(sizes), int)
    for alone in (positives == sizes, positives == 0):
        in_order = np.concatenate([mixed, order[alone[order]]])
        turn, position = np.divmod(np.arange(len(in_order)), count)
        # Every other turn runs backwards, so that no fold always gets the largest.
        fold_of_group[in_order] = np.where(turn % 2, count - 1 - position, position)
    return fold_of_group[group_of_row]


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
