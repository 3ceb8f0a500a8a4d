"""Platt's sigmoid, from held-out margins to scores."""

import numpy as np

from vidfilter.scorers.margins import Sigmoid

# Even when the held-out margins are no better than chance, scores are never flat or reversed.
_MIN_SLOPE = 1.0
# Scores assume the share of positives that the examples have, within these bounds: a rare class
# must still reach 0.5, and having collected mostly positives must not make everything suspect.
_POSITIVE_SHARES = (1 / 3, 1 / 2)


def fit_sigmoid(
    margins: np.ndarray, labels: np.ndarray, videos: np.ndarray
) -> tuple[Sigmoid, float]:
    """The sigmoid, and its mean log loss, by which settings are compared.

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
