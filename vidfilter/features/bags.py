"""The baselines: a bag of words, and one whose words are each split again."""

import numpy as np
from numpy.typing import ArrayLike

from vidfilter.features.checks import checked_array
from vidfilter.features.codebook import Codebook, distinct_rows
from vidfilter.features.norms import unit_l2
from vidfilter.features.pyramid import Layout, checked_layout

_BRANCH_ITERATIONS = 10


class BagOfWords:
    """How many descriptors lie nearest to each codeword, scaled to unit length.

    `root` takes square roots first. With (M, L, D) `branches` it is the hierarchical bag of
    Table 8 in Avila et al. (2013): a descriptor counts for its codeword's nearest branch.
    """

    def __init__(
        self, codebook: Codebook, *, root: bool = False, branches: ArrayLike | None = None
    ) -> None:
        self.codebook, self.root = codebook, root
        self.size, self.branches = len(codebook), None
        if branches is not None:
            words, length = codebook.centers.shape
            self.branches = checked_array("branches", branches, (words, None, length))
            self.size *= self.branches.shape[1]

    def encode(self, descriptors: ArrayLike, layout: Layout | None = None) -> np.ndarray:
        """(N, D) descriptors to float32 (size,), or to one such run for each cell of `layout`."""
        sample = self.codebook.checked(descriptors)
        layout = checked_layout(layout, len(sample))
        entries = self.codebook.nearest(sample, 1)[0].ravel()
        if self.branches is not None:
            by_branch = self.branches.transpose(1, 0, 2)
            squared = [np.square(branch[entries] - sample).sum(axis=1) for branch in by_branch]
            entries = entries * len(by_branch) + np.argmin(squared, axis=0)
        counts = np.bincount(
            layout.tiles * self.size + entries, minlength=layout.tile_count * self.size
        )
        cells = layout.add_up(counts.reshape(-1, self.size).astype(np.float32)).ravel()
        return unit_l2(np.sqrt(cells) if self.root else cells)


def fit_branches(sample: np.ndarray, codebook: Codebook, count: int, *, seed: int) -> np.ndarray:
    """(M, count, D): k-means again within each cluster. Where it has too few, branches repeat."""
    rng = np.random.default_rng(seed)
    labels = codebook.nearest(sample, 1)[0].ravel()
    ends = np.bincount(labels, minlength=len(codebook)).cumsum()
    branches = np.repeat(codebook.centers[:, None], count, axis=1)
    for word, members in enumerate(np.split(labels.argsort(kind="stable"), ends[:-1])):
        if len(members):
            centers = _small_k_means(sample[members], count, rng)
            branches[word] = centers[np.arange(count) % len(centers)]
    return branches


def _small_k_means(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    # Thousands of these are run, and a call to scikit-learn costs more than the work in one.
    centers = distinct_rows(points, count, rng)
    for _ in range(_BRANCH_ITERATIONS):
        labels = (np.square(centers).sum(axis=1) - 2 * points @ centers.T).argmin(axis=1)
        for label in np.unique(labels):
            centers[label] = points[labels == label].mean(axis=0)
    return centers
