"""Calibrated SVMs on vectors, each with its C chosen by cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vidfilter.errors import VidfilterError
from vidfilter.features.encoder import Block
from vidfilter.scorers.margins import Margins, Sigmoid, row_chunks
from vidfilter.training.folds import FOLDS, assign_folds, groups_per_class
from vidfilter.training.sampling import balanced_sample
from vidfilter.training.svm.exact import ExactSolver
from vidfilter.training.svm.kernel import Kernel
from vidfilter.training.svm.multiple_instance import harmless_keyframes
from vidfilter.training.svm.nystroem import LANDMARKS, NystroemSolver
from vidfilter.training.svm.sigmoid import fit_sigmoid

COSTS = (0.1, 1.0, 10.0, 100.0)
EXACT_LIMIT = 5000  # libsvm's time and memory grow with the square of the rows


@dataclass(frozen=True, eq=False)
class Validation:
    """What cross-validation chose for one class. The arrays are (N,)."""

    cost: float
    sigmoid: Sigmoid
    loss: float
    held_out_scores: np.ndarray
    folds: np.ndarray
    used: np.ndarray


@dataclass(frozen=True, eq=False)
class Fit:
    margins: Margins
    validations: tuple[Validation, ...]
    exact: bool


def fit_svms(
    vectors: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray,
    blocks: Sequence[Block],
    videos: np.ndarray | None = None,
    doubtful: np.ndarray | None = None,
    exact_limit: int = EXACT_LIMIT,
) -> Fit:
    """One SVM for (N,) boolean labels, or K that share their kernel matrix for (N, K).

    Where a class has fewer than five groups, there are as many folds as it has groups.
    Without `videos`, each row is its own.
    `doubtful` rows have only their video's label. If they look harmless, they are only scored.
    """
    if not all(np.isfinite(vectors[rows]).all() for rows in row_chunks(*vectors.shape)):
        raise VidfilterError("cannot train on vectors that hold NaN or infinity")
    columns = labels.reshape(len(labels), -1)
    folds = [
        assign_folds(column, groups, max(2, min(FOLDS, *groups_per_class(column, groups))))
        for column in columns.T
    ]
    kernel = Kernel(blocks, vectors)
    exact = len(vectors) <= exact_limit
    solver = (
        ExactSolver(kernel, vectors)
        if exact
        else NystroemSolver(kernel, vectors, balanced_sample(columns, LANDMARKS))
    )
    videos = np.arange(len(vectors)) if videos is None else videos
    validations = []
    coefficients = np.empty((len(solver.basis), columns.shape[1]))
    intercepts = np.empty(columns.shape[1])
    for index, column in enumerate(columns.T):
        used = np.ones(len(vectors), bool)
        if doubtful is not None:
            (first,) = solver.held_out_margins(column, used, folds[index], (1.0,))
            used = ~(doubtful & harmless_keyframes(first, column, videos))
        held_out = solver.held_out_margins(column, used, folds[index], COSTS)
        validations.append(_choose_cost(held_out, column, videos, used, folds[index]))
        coefficients[:, index], intercepts[index] = solver.fit(column, used, validations[-1].cost)
    if labels.ndim == 1:
        margins = kernel.margins(solver.basis, coefficients[:, 0], float(intercepts[0]))
    else:
        margins = kernel.margins(solver.basis, coefficients, intercepts)
    return Fit(margins, tuple(validations), exact)


def _choose_cost(
    held_out: np.ndarray,
    labels: np.ndarray,
    videos: np.ndarray,
    used: np.ndarray,
    folds: np.ndarray,
) -> Validation:
    # Log loss tells costs apart where accuracy and average precision tie.
    candidates = []
    for cost, margins in zip(COSTS, held_out, strict=True):
        sigmoid, loss = fit_sigmoid(margins[used], labels[used], videos[used])
        candidates.append(Validation(cost, sigmoid, loss, sigmoid(margins), folds, used))
    return min(candidates, key=lambda candidate: candidate.loss)
