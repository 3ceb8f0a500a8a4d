"""The SVM on the whole kernel matrix, by libsvm."""

import numpy as np

from vidfilter.checkpoint import checkpoint
from vidfilter.scorers.margins import row_chunks
from vidfilter.training.svm.kernel import Kernel


class ExactSolver:
    def __init__(self, kernel: Kernel, vectors: np.ndarray) -> None:
        self.basis = vectors
        self._gram = kernel.matrix(vectors, vectors)

    def held_out_margins(
        self, labels: np.ndarray, used: np.ndarray, folds: np.ndarray, costs: tuple[float, ...]
    ) -> np.ndarray:
        """(len(costs), N) margins, each row's from the SVM of the other folds' `used` rows."""
        margins = np.empty((len(costs), len(labels)))
        for fold in np.unique(folds):
            held = folds == fold
            for index, (weights, intercept) in enumerate(self._solve(labels, used & ~held, costs)):
                margins[index, held] = self._gram[held] @ weights + intercept
        return margins

    def fit(self, labels: np.ndarray, used: np.ndarray, cost: float) -> tuple[np.ndarray, float]:
        """A coefficient for each row of `basis`, and the intercept."""
        return self._solve(labels, used, (cost,))[0]

    def _solve(
        self, labels: np.ndarray, included: np.ndarray, costs: tuple[float, ...]
    ) -> list[tuple[np.ndarray, float]]:
        from sklearn.svm import SVC

        rows = np.flatnonzero(included)
        gram = np.empty((len(rows), len(rows)))  # libsvm takes float64; filled without a copy
        for chunk in row_chunks(*gram.shape):
            checkpoint()
            gram[chunk] = self._gram[rows[chunk]][:, rows]
        solutions = []
        for cost in costs:
            checkpoint()
            svm = SVC(kernel="precomputed", C=cost, class_weight="balanced").fit(gram, labels[rows])
            coefficients = np.zeros(len(labels))
            coefficients[rows[svm.support_]] = svm.dual_coef_[0]
            solutions.append((coefficients, float(svm.intercept_[0])))
        return solutions
