"""Improved Fisher vectors (Perronnin, Sanchez and Mensink 2010) on a diagonal Gaussian mixture."""

import numpy as np
from numpy.typing import ArrayLike

from vidfilter.features.checks import check_positive, checked_array
from vidfilter.features.codebook import k_means
from vidfilter.features.norms import unit_l2
from vidfilter.features.pyramid import Layout, checked_layout

_BATCH = 1024
_ITERATIONS = 25
# No variance falls below this share of the sample's mean one; flat patches would make it zero.
_VARIANCE_FLOOR = 0.01
# Posteriors stop at e^-40 of the largest: denormal numbers slow the matrix product to a crawl.
_LOWEST_LOG = -40


class FisherVector:
    """The gradient of a mixture's log-likelihood by its means, then by its deviations.

    `weights` is (K,); `means` and `variances` are (K, D).
    """

    def __init__(self, weights: ArrayLike, means: ArrayLike, variances: ArrayLike) -> None:
        self.means = checked_array("means", means, (None, None))
        if not self.means.size:
            raise ValueError("a mixture needs at least one Gaussian of at least one value")
        self.weights = checked_array("weights", weights, self.means.shape[:1])
        self.variances = checked_array("variances", variances, self.means.shape)
        check_positive("weights", self.weights)
        check_positive("variances", self.variances)
        self.size = 2 * self.means.size
        # log(weight * density) is linear in [1, x, x^2], so one matrix product gives it.
        precisions = 1 / self.variances.astype(np.float64)
        constants = (np.log(precisions) - self.means**2 * precisions).sum(axis=1) / 2
        self._coefficients = checked_array(
            "means over variances",
            np.c_[constants + np.log(self.weights), self.means * precisions, -precisions / 2],
            (None, None),
        )

    @classmethod
    def fit(cls, descriptors: ArrayLike, gaussians: int, *, seed: int = 0) -> "FisherVector":
        """Learn the mixture from (N, D) descriptors by EM, starting from k-means.

        It works in batches, where scikit-learn's holds several (N, K) arrays of 2 GB for a million.
        """
        sample = checked_array("descriptors", descriptors, (None, None))
        means = k_means(sample, gaussians, seed=seed, iterations=10)
        spread = float(sample.var(axis=0).mean())
        if spread < 1e-9:
            raise ValueError("too few distinct descriptors to learn a mixture")
        mixture = cls(np.full(gaussians, 1 / gaussians), means, np.full(means.shape, spread / 4))
        for _ in range(_ITERATIONS):
            mass, first, second = mixture._split(mixture._moments(sample))
            mass = np.maximum(mass, 1e-3)
            variances = np.maximum(second / mass - (first / mass) ** 2, _VARIANCE_FLOOR * spread)
            mixture = cls(mass.ravel() / mass.sum(), first / mass, variances)
        return mixture

    def encode(self, descriptors: ArrayLike, layout: Layout | None = None) -> np.ndarray:
        """(N, D) descriptors to float32 (2 K D,), with signed square roots, of unit length.

        With a layout from `spatial_pyramid`, one such run for each cell, normalised together.
        """
        sample = checked_array("descriptors", descriptors, (None, self.means.shape[1]))
        layout = checked_layout(layout, len(sample))
        by_tile = np.empty((layout.tile_count, 2, *self.means.shape), np.float32)
        scales = 1 / np.sqrt(self.weights[:, None] * self.variances), 1 / np.sqrt(2 * self.weights)
        for tile, (by_mean, by_deviation) in enumerate(by_tile):
            mass, first, second = self._split(self._moments(sample[layout.tiles == tile]))
            centred = first - mass * self.means
            by_mean[:] = centred * scales[0]
            squares = second - self.means * (first + centred)
            by_deviation[:] = (squares / self.variances - mass) * scales[1][:, None]
        cells = layout.add_up(by_tile).ravel()
        return unit_l2(np.copysign(np.sqrt(np.abs(cells)), cells))

    def _moments(self, sample: np.ndarray) -> np.ndarray:
        """(K, 1 + 2D): the sums of 1, x and x^2, weighted by each Gaussian's posterior."""
        moments = np.zeros(self._coefficients.shape)
        for start in range(0, len(sample), _BATCH):
            batch = sample[start : start + _BATCH]
            powers = np.hstack([np.ones((len(batch), 1), np.float32), batch, batch * batch])
            posteriors = self._coefficients @ powers.T
            posteriors -= posteriors.max(axis=0)
            np.exp(np.maximum(posteriors, _LOWEST_LOG, out=posteriors), out=posteriors)
            moments += posteriors @ (powers / posteriors.sum(axis=0)[:, None])
        return moments

    def _split(self, moments: np.ndarray) -> list[np.ndarray]:
        return np.split(moments, [1, 1 + self.means.shape[1]], axis=1)
