"""An SVM's decision function: a sum of Gaussian and linear terms over parts of a vector."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

_CHUNK_VALUES = 1 << 22


def row_chunks(rows: int, width: int) -> Iterator[slice]:
    """Slices that each cover about 16 MB of a float32 matrix, but enough rows to suit BLAS."""
    step = max(64, _CHUNK_VALUES // max(width, 1))
    return (slice(start, start + step) for start in range(0, rows, step))


class GaussianKernel:
    """exp(-gamma * |x - b|^2) between any vectors x and the rows b of a fixed basis."""

    def __init__(self, basis: np.ndarray, gamma: float) -> None:
        # Centred vectors have small products, so float32 rounding hardly depends on the batch.
        self._centre = basis.mean(axis=0, dtype=np.float64).astype(np.float32)
        self._gamma = np.float32(gamma)
        self._basis = np.subtract(basis, self._centre, dtype=np.float32)
        self._basis_exponents = self._exponents(self._basis)
        self._basis *= 2 * self._gamma

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        centred = np.subtract(vectors, self._centre, dtype=np.float32)
        kernel = centred @ self._basis.T
        kernel += self._basis_exponents
        kernel += self._exponents(centred)[:, None]
        np.minimum(kernel, 0, out=kernel)
        return np.exp(kernel, out=kernel)

    def _exponents(self, centred: np.ndarray) -> np.ndarray:
        return -self._gamma * np.vecdot(centred, centred)


@dataclass(frozen=True, eq=False)
class GaussianTerm:
    """sum_i coefficients[i] * exp(-gamma * |x - support[i]|^2), x being columns from `start` on.

    `support` is (S, D); `coefficients` is (S,), or (S, K) for K classes.
    """

    start: int
    support: np.ndarray
    coefficients: np.ndarray
    gamma: float

    @property
    def width(self) -> int:
        return self.support.shape[1]

    @cached_property
    def _kernel(self) -> GaussianKernel:
        return GaussianKernel(self.support, self.gamma)

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        kernel = self._kernel(vectors[:, self.start : self.start + self.width])
        return kernel.astype(np.float64) @ self.coefficients

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """Leave the cached kernel, the larger part, out of what is sent to workers."""
        return type(self), (self.start, self.support, self.coefficients, self.gamma)


@dataclass(frozen=True, eq=False)
class LinearTerm:
    """x . coefficients, x being columns from `start` on. `coefficients` is (D,) or (D, K)."""

    start: int
    coefficients: np.ndarray

    @property
    def width(self) -> int:
        return len(self.coefficients)

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        part = vectors[:, self.start : self.start + self.width]
        return part.astype(np.float64) @ self.coefficients


@dataclass(frozen=True, eq=False)
class Margins:
    """Maps (N, D) vectors to (N,) margins, or to (N, K) where `intercept` has K entries."""

    terms: tuple[GaussianTerm | LinearTerm, ...]
    intercept: float | np.ndarray

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        margins = np.full((len(vectors), *np.shape(self.intercept)), self.intercept, np.float64)
        widest = max(vectors.shape[1], *(len(term.coefficients) for term in self.terms))
        for rows in row_chunks(len(vectors), widest):
            for term in self.terms:
                margins[rows] += term(vectors[rows])
        return margins


@dataclass(frozen=True)
class Sigmoid:
    """Turns a margin m into the score 1 / (1 + exp(-(slope * m + offset)))."""

    slope: float = 1.0
    offset: float = 0.0

    def __call__(self, margins: np.ndarray) -> np.ndarray:
        return 0.5 + 0.5 * np.tanh((self.slope * margins + self.offset) / 2)
