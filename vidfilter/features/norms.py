"""Normalisation along the last axis, in place. A zero vector stays zero."""

import numpy as np


def unit_l1(values: np.ndarray) -> np.ndarray:
    """For values that are not negative."""
    return _divide(values, values.sum(axis=-1, keepdims=True))


def unit_l2(values: np.ndarray) -> np.ndarray:
    return _divide(values, np.sqrt(np.square(values).sum(axis=-1, keepdims=True)))


def _divide(values: np.ndarray, norms: np.ndarray) -> np.ndarray:
    norms[norms == 0] = 1
    values /= norms
    return values
