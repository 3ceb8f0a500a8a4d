"""Folds for cross-validation that never split a group."""

import numpy as np

from vidfilter.errors import VidfilterError

FOLDS = 5
MIN_GROUPS_PER_CLASS = FOLDS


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
