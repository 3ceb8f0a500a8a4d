"""A linear SVM on a Nystroem map of the kernel, for sets too large for the whole matrix.

If the landmark rows' kernel matrix is U diag(e) U', the map of x is k(x, landmarks) U / sqrt(e),
so a linear SVM on it is again a sum of kernels, with the landmarks as support vectors. The SVM is
solved here because liblinear would copy the map at 16 bytes a value, four times its size.
"""

import numpy as np

from vidfilter.scorers.margins import row_chunks
from vidfilter.training.svm.kernel import Checkpoint, Kernel

LANDMARKS = 3000
_SMALLEST_EIGENVALUE = 1e-7  # of the largest; below it there is only float32 rounding
_MAX_ITERATIONS = 200


def _class_weights(labels: np.ndarray) -> np.ndarray:
    """Weights of mean 1, half of whose sum goes to each class."""
    return len(labels) / (2 * np.bincount(labels)[labels.astype(int)])


def choose_landmarks(labels: np.ndarray, count: int = LANDMARKS) -> np.ndarray:
    """Random rows, with a rare class drawn as often as a common one. `labels` is (N, K)."""
    weights = np.sum([_class_weights(column) for column in labels.T], axis=0)
    count = min(count, len(labels))
    rng = np.random.default_rng(0)
    return np.sort(rng.choice(len(labels), count, replace=False, p=weights / weights.sum()))


class NystroemSolver:
    def __init__(
        self, kernel: Kernel, vectors: np.ndarray, landmarks: np.ndarray, checkpoint: Checkpoint
    ) -> None:
        self.basis = vectors[landmarks]
        self._checkpoint = checkpoint
        self._mapped = kernel.matrix(vectors, self.basis, checkpoint)
        values, directions = np.linalg.eigh(self._mapped[landmarks].astype(np.float64))
        kept = values > _SMALLEST_EIGENVALUE * max(values[-1], 1)
        self._projection = directions * (kept / np.sqrt(np.where(kept, values, 1)))
        self._centre = self._mapped.mean(axis=0, dtype=np.float64).astype(np.float32)
        self._energies = np.zeros(len(landmarks))
        projection = self._projection.astype(np.float32)
        for rows in row_chunks(*self._mapped.shape):
            checkpoint()
            self._mapped[rows] = (self._mapped[rows] - self._centre) @ projection
            self._energies += np.square(self._mapped[rows]).sum(axis=0)

    def held_out_margins(
        self, labels: np.ndarray, folds: np.ndarray, costs: tuple[float, ...]
    ) -> np.ndarray:
        """(len(costs), N) margins, each row's from the SVM of the folds other than its own."""
        included = folds[:, None] != np.unique(folds)
        solution = np.zeros((len(self.basis) + 1, included.shape[1]))
        margins = []
        for cost in costs:
            solution = self._solve(labels, included, cost, solution)
            margins.append(self._margins(slice(None), solution)[~included])
        return np.array(margins)

    def fit(self, labels: np.ndarray, cost: float) -> tuple[np.ndarray, float]:
        """A coefficient for each row of `basis`, and the intercept."""
        start = np.zeros((len(self.basis) + 1, 1))
        solution = self._solve(labels, np.ones((len(labels), 1), bool), cost, start)[:, 0]
        coefficients = self._projection @ solution[:-1]
        return coefficients, float(solution[-1] - self._centre @ coefficients)

    def _margins(self, rows: slice, solution: np.ndarray) -> np.ndarray:
        return self._mapped[rows] @ solution[:-1].astype(np.float32) + solution[-1]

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
            penalties[members, column] = cost * _class_weights(labels[members])
        # The map's columns are nearly uncorrelated, so this evens out the curvature.
        scale = 1 / np.sqrt(1 + cost * np.append(self._energies, len(labels)))[:, None]

        def loss_and_gradient(scaled: np.ndarray) -> tuple[float, np.ndarray]:
            solution = scaled.reshape(start.shape) * scale
            gradient = np.vstack([solution[:-1], np.zeros(included.shape[1])])
            loss = np.square(gradient).sum() / 2
            for rows in row_chunks(*self._mapped.shape):
                self._checkpoint()
                slack = np.maximum(0, 1 - signs[rows] * self._margins(rows, solution))
                loss += (penalties[rows] * slack**2).sum()
                pull = 2 * penalties[rows] * slack * signs[rows]
                gradient[:-1] -= (pull.T.astype(np.float32) @ self._mapped[rows]).T
                gradient[-1] -= pull.sum(axis=0)
            return loss, (gradient * scale).ravel()

        options = {"maxiter": _MAX_ITERATIONS, "ftol": 1e-5, "maxcor": 30}
        best = minimize(
            loss_and_gradient, (start / scale).ravel(), jac=True, method="L-BFGS-B", options=options
        )
        return best.x.reshape(start.shape) * scale
