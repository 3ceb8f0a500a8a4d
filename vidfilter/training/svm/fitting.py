"""Calibrated SVMs on vectors, each with its C chosen by cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vidfilter.errors import VidfilterError
from vidfilter.features.encoder import Block
from vidfilter.scorers.margins import Margins, Sigmoid, row_chunks
from vidfilter.training.sampling import FOLDS, assign_folds, balanced_sample, groups_per_class
from vidfilter.training.svm.kernel import Kernel
from vidfilter.training.svm.solvers import LANDMARKS, ExactSolver, NystroemSolver

COSTS = (0.1, 1.0, 10.0, 100.0)
EXACT_LIMIT = 5000  # libsvm's time and memory grow with the square of the rows

# Even when the held-out margins are no better than chance, scores are never flat or reversed.
_MIN_SLOPE = 1.0
# Scores assume the share of positives that the examples have, within these bounds: a rare class
# must still reach 0.5, and having collected mostly positives must not make everything suspect.
_POSITIVE_SHARES = (1 / 3, 1 / 2)
_LEAST_HARMLESS_SHARE = 0.25  # below it, an estimate is mostly noise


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


def fit_sigmoid(
    margins: np.ndarray, labels: np.ndarray, videos: np.ndarray
) -> tuple[Sigmoid, float]:
    """Platt's sigmoid, and its mean log loss, by which settings are compared.

    A video counts once in each class that it holds, so that a long one cannot outvote the rest.
    """
    from scipy.optimize import minimize

    part = 2 * np.unique(videos, return_inverse=True)[1] + labels
    weights = 1 / np.bincount(part)[part]
    positive, negative = weights[labels].sum(), weights[~labels].sum()
    share = np.clip(positive / (positive + negative), *_POSITIVE_SHARES)
    weights *= np.where(labels, share / positive, (1 - share) / negative)
    # Soft targets keep the slope finite when the classes separate. Platt softens each class by
    # its own size, which would shift the share above; the smaller size serves for both.
    smoothing = 1 / (min(positive, negative) + 2)
    targets = np.where(labels, 1 - smoothing, smoothing)

    def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        logits = parameters[0] * margins + parameters[1]
        errors = weights * (Sigmoid()(logits) - targets)
        loss = weights @ (np.logaddexp(0, logits) - targets * logits)
        return loss, np.array([errors @ margins, errors.sum()])

    bounds = [(_MIN_SLOPE, None), (None, None)]
    best = minimize(loss_and_gradient, [1.0, 0.0], jac=True, bounds=bounds, tol=1e-12)
    return Sigmoid(*map(float, best.x)), float(best.fun)


def harmless_keyframes(scores: np.ndarray, labels: np.ndarray, videos: np.ndarray) -> np.ndarray:
    """A mask of the positive rows whose held-out scores are like negative ones'.

    If a share h of the positive rows is harmless, then h * q of them score under the negatives'
    quantile q. That gives h, and the lowest-scoring share h is taken, but no video's best row.
    """
    at_half, at_nine_tenths = (
        np.mean(scores[labels] < np.quantile(scores[~labels], q)) / q for q in (0.5, 0.9)
    )
    # The second is the steadier, but also grows where the classes merely overlap.
    share = min(1.5 * at_half, at_nine_tenths, 1)
    if share < _LEAST_HARMLESS_SHARE:
        return np.zeros(len(labels), bool)
    best = np.full(videos.max() + 1, -np.inf)
    np.maximum.at(best, videos[labels], scores[labels])
    return labels & (scores < np.minimum(np.quantile(scores[labels], share), best[videos]))
