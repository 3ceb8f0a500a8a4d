"""The kernel: a weighted sum of Gaussian and linear kernels, each on its own block of columns."""

from collections.abc import Callable, Sequence

import numpy as np

from vidfilter.checkpoint import checkpoint
from vidfilter.features.encoder import Block
from vidfilter.scorers.margins import GaussianKernel, GaussianTerm, LinearTerm, Margins, row_chunks

_BASIS_TILE_VALUES = 1 << 26


def mean_squared_distance(vectors: np.ndarray) -> float:
    """The mean over all pairs of different rows, which is twice the total variance."""
    centre = vectors.mean(axis=0, dtype=np.float64)
    spread = sum(np.square(vectors[rows] - centre).sum() for rows in row_chunks(*vectors.shape))
    return 2 * float(spread) / (len(vectors) - 1)


class Kernel:
    """Each Gaussian block's gamma is the inverse of its mean squared distance over `vectors`."""

    def __init__(self, blocks: Sequence[Block], vectors: np.ndarray) -> None:
        self._blocks = [
            (block, _gamma(vectors[:, block.columns]) if block.kernel == "gaussian" else None)
            for block in blocks
        ]

    def matrix(self, vectors: np.ndarray, basis: np.ndarray) -> np.ndarray:
        """The (N, S) float32 kernel between (N, D) vectors and an (S, D) basis."""
        matrix = np.zeros((len(vectors), len(basis)), np.float32)
        step = max(1, _BASIS_TILE_VALUES // basis.shape[1])
        for block, gamma in self._blocks:
            for start in range(0, len(basis), step):
                tile = basis[start : start + step, block.columns]
                against_tile = _linear(tile) if gamma is None else GaussianKernel(tile, gamma)
                for rows in row_chunks(len(vectors), max(tile.shape)):
                    checkpoint()
                    values = against_tile(vectors[rows, block.columns])
                    matrix[rows, start : start + step] += np.float32(block.weight) * values
        return matrix

    def margins(
        self, basis: np.ndarray, coefficients: np.ndarray, intercept: float | np.ndarray
    ) -> Margins:
        """x -> kernel(x, basis) @ coefficients + intercept. A linear block becomes one vector."""
        used = np.flatnonzero(coefficients.reshape(len(basis), -1).any(axis=1))
        if not len(used):  # every vector was the same
            used = np.arange(1)
        support, coefficients = basis[used], coefficients[used]
        terms: list[GaussianTerm | LinearTerm] = []
        for block, gamma in self._blocks:
            part, weighted = support[:, block.columns], block.weight * coefficients
            if gamma is None:
                sums = [part[rows].T @ weighted[rows] for rows in row_chunks(*part.shape)]
                terms.append(LinearTerm(block.columns.start, np.sum(sums, axis=0)))
            else:
                part = np.ascontiguousarray(part)
                terms.append(GaussianTerm(block.columns.start, part, weighted, gamma))
        return Margins(tuple(terms), intercept)


def _gamma(vectors: np.ndarray) -> float:
    distance = mean_squared_distance(vectors)
    return 1 / distance if distance > 1e-12 else 1.0


def _linear(basis: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    columns = basis.astype(np.float32).T
    return lambda vectors: vectors.astype(np.float32) @ columns
