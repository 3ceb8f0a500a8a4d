"""Two ways to solve the SVM: exactly, or on a map of the kernel."""

import numpy as np

from vidfilter.checkpoint import checkpoint
from vidfilter.scorers.margins import row_chunks
from vidfilter.training.sampling import class_weights
from vidfilter.training.svm.kernel import Kernel

LANDMARKS = 2000
_SMALLEST_EIGENVALUE = 1e-6  # of the largest; below it there is only float32 rounding
_MAX_ITERATIONS = 60  # bounds the time; each C starts from the solution for the one before
_CACHED_ROWS = 64  # few enough that the gradient finds them in the processor's cache


class ExactSolver:
    """The SVM on the whole kernel matrix, by libsvm."""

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


class NystroemSolver:
    """A linear SVM on a Nystroem map of the kernel, for sets too large for the whole matrix.

    If the landmark rows' kernel matrix is U diag(e) U', the map of x is k(x, landmarks) U/sqrt(e),
    so a linear SVM on it is again a sum of kernels, with the landmarks as support vectors. It is
    solved here because liblinear would copy the map at 16 bytes a value, four times its size.
    """

    def __init__(self, kernel: Kernel, vectors: np.ndarray, landmarks: np.ndarray) -> None:
        from scipy.linalg import eigh

        self.basis = vectors[landmarks]
        self._mapped = kernel.matrix(vectors, self.basis)
        values, directions = eigh(self._mapped[landmarks], driver="evd")
        kept = values > _SMALLEST_EIGENVALUE * max(values[-1], 1)
        self._projection = directions * (kept / np.sqrt(np.where(kept, values, 1)))
        self._centre = self._mapped.mean(axis=0, dtype=np.float64).astype(np.float32)
        self._column_squares = np.zeros(len(landmarks))
        for rows in row_chunks(*self._mapped.shape):
            checkpoint()
            self._mapped[rows] = (self._mapped[rows] - self._centre) @ self._projection
            self._column_squares += np.square(self._mapped[rows]).sum(axis=0)

    def held_out_margins(
        self, labels: np.ndarray, used: np.ndarray, folds: np.ndarray, costs: tuple[float, ...]
    ) -> np.ndarray:
        """As ExactSolver's."""
        included = folds[:, None] != np.unique(folds)
        solution = np.zeros((len(self.basis) + 1, included.shape[1]))
        margins = []
        for cost in costs:
            solution = self._solve(labels, included & used[:, None], cost, solution)
            margins.append(
                (self._mapped @ solution[:-1].astype(np.float32) + solution[-1])[~included]
            )
        return np.array(margins)

    def fit(self, labels: np.ndarray, used: np.ndarray, cost: float) -> tuple[np.ndarray, float]:
        """A coefficient for each row of `basis`, and the intercept."""
        start = np.zeros((len(self.basis) + 1, 1))
        solution = self._solve(labels, used[:, None], cost, start)[:, 0]
        coefficients = self._projection @ solution[:-1]
        return coefficients, float(solution[-1] - self._centre @ coefficients)

    def _solve(
        self, labels: np.ndarray, included: np.ndarray, cost: float, start: np.ndarray
    ) -> np.ndarray:
        """Minimise |w|^2 / 2 + C * sum of weight * max(0, 1 - y * (w . z + b))^2.

        Each column of `included` is one training set, and gets a column [w; b] of the result.
        Reading the map takes most of the time, so they are solved together.
        """
        from scipy.optimize import minimize

        signs = np.where(labels, 1.0, -1.0)[:, None]
        penalties = np.zeros(included.shape)
        for column, members in enumerate(included.T):
            penalties[members, column] = cost * class_weights(labels[members])
        slack_weights = 2 * penalties * signs
        # The map's columns are nearly uncorrelated, so this evens out the curvature.
        scale = 1 / np.sqrt(1 + cost * np.append(self._column_squares, len(labels)))[:, None]

        def loss_and_gradient(scaled: np.ndarray) -> tuple[float, np.ndarray]:
            solution = scaled.reshape(start.shape) * scale
            checkpoint()
            weights = solution[:-1].astype(np.float32)
            slack, data_gradient = np.empty(included.shape), np.zeros(weights.T.shape, np.float32)
            for first in range(0, len(labels), _CACHED_ROWS):
                rows = slice(first, first + _CACHED_ROWS)
                margins = self._mapped[rows] @ weights + solution[-1]
                slack[rows] = np.maximum(0, 1 - signs[rows] * margins)
                data_gradient += (slack_weights[rows] * slack[rows]).T.astype(
                    np.float32
                ) @ self._mapped[rows]
            loss = np.square(solution[:-1]).sum() / 2 + (penalties * slack**2).sum()
            gradient = np.vstack(
                [solution[:-1] - data_gradient.T, -(slack_weights * slack).sum(axis=0)]
            )
            return loss, (gradient * scale).ravel()

        options = {"maxiter": _MAX_ITERATIONS, "ftol": 1e-5, "maxcor": 30}
        best = minimize(
            loss_and_gradient, (start / scale).ravel(), jac=True, method="L-BFGS-B", options=options
        )
        return best.x.reshape(start.shape) * scale
