"""The visual vocabulary: k-means centres and the width of each cluster."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from vidfilter.features.checks import check_positive, check_whole, checked_array
from vidfilter.features.nearest import NearestWords

_ITERATIONS = 30
# A cluster this much narrower than the whole sample holds copies of one descriptor.
_NO_WIDTH = 1e-3


class Codebook:
    """`centers` (M, D), and `sigmas` (M,): each cluster's RMS distance from its centre."""

    def __init__(self, centers: ArrayLike, sigmas: ArrayLike) -> None:
        self.centers = checked_array("centers", centers, (None, None)).copy()
        if not self.centers.size:
            raise ValueError("a codebook needs at least one centre of at least one value")
        self.sigmas = checked_array("sigmas", sigmas, (len(self.centers),)).copy()
        check_positive("sigmas", self.sigmas)
        self._nearest = NearestWords(self.centers)

    def __len__(self) -> int:
        return len(self.centers)

    @classmethod
    def fit(cls, descriptors: ArrayLike, words: int, *, seed: int = 0) -> "Codebook":
        """Learn `words` centres from (N, D) descriptors. A cluster of no width gets the median."""
        sample = checked_array("descriptors", descriptors, (None, None))
        centers = k_means(sample, words, seed=seed, iterations=_ITERATIONS)
        labels, distances = (column.ravel() for column in NearestWords(centers).find(sample, 1))
        members = np.maximum(np.bincount(labels, minlength=words), 1)
        sigmas = np.sqrt(np.bincount(labels, distances**2, minlength=words) / members)
        spread = np.sqrt(sample[:: len(sample) // 10_000 + 1].var(axis=0).sum())
        wide = sigmas > _NO_WIDTH * spread
        if not wide.any():
            raise ValueError(f"too few distinct descriptors to measure the width of {words} words")
        return cls(centers, np.where(wide, sigmas, np.median(sigmas[wide])))

    def checked(self, descriptors: ArrayLike) -> np.ndarray:
        """`descriptors` as `nearest` takes them."""
        return checked_array("descriptors", descriptors, (None, self.centers.shape[1]))

    def nearest(self, descriptors: ArrayLike, k: int) -> tuple[np.ndarray, np.ndarray]:
        """(N, k) indices of the k nearest codewords, unranked, and their distances."""
        check_whole("k", k, 1, len(self))
        return self._nearest.find(self.checked(descriptors), int(k))


def k_means(sample: np.ndarray, clusters: int, *, seed: int, iterations: int) -> np.ndarray:
    """float32 (clusters, D) centres, by Lloyd's algorithm from distinct random descriptors."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    check_whole("the number of clusters", clusters, 1, 2**20)
    starts = distinct_rows(sample, clusters, np.random.default_rng(seed))
    if len(starts) < clusters:
        raise ValueError(
            f"too few distinct descriptors to learn {clusters} clusters: there are {len(starts)}"
        )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # near-copies may share a centre
        fitted = KMeans(clusters, init=starts, n_init=1, max_iter=iterations).fit(sample)
    return np.ascontiguousarray(fitted.cluster_centers_, dtype=np.float32)


def distinct_rows(sample: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` different rows drawn at random, or all the different ones if there are fewer."""
    chosen: dict[bytes, int] = {}
    for index in rng.permutation(len(sample)):
        chosen.setdefault(sample[index].tobytes(), index)
        if len(chosen) == count:
            break
    return sample[list(chosen.values())]
