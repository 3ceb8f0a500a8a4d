"""Checks on arguments. The compiled loops trust their input, so everything passes here first."""

from collections.abc import Collection
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

# Sums of squares of such values still fit a float32.
LARGEST_VALUE = 1e12


def check_whole(name: str, value: object, low: int, high: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise ValueError(f"{name} must be a whole number from {low} to {high}, not {value!r:.40}")


def check_number(name: str, value: object, low: float, high: float) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or value < low or not value <= high:
        raise ValueError(f"{name} must be a number from {low:g} to {high:g}, not {value!r:.40}")


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if not any(type(value) is type(choice) and value == choice for choice in choices):
        raise ValueError(f"{name} must be one of {', '.join(map(str, choices))}, not {value!r:.40}")


def checked_array(name: str, values: ArrayLike, shape: tuple[int | None, ...]) -> np.ndarray:
    """`values` as a finite, contiguous float32 array of `shape`, where None means any length."""
    array = np.asarray(values)
    if array.dtype.kind not in "fiu":
        raise ValueError(f"{name} must be real numbers, not {array.dtype}")
    if array.ndim != len(shape) or any(
        wanted not in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
    ):
        wanted = ", ".join("any" if length is None else str(length) for length in shape)
        raise ValueError(f"{name} must have shape ({wanted}), not {array.shape}")
    if (
        array.size
        and not -LARGEST_VALUE <= float(array.min()) <= float(array.max()) <= LARGEST_VALUE
    ):
        raise ValueError(f"{name} must be finite and no larger than {LARGEST_VALUE:g}")
    return np.ascontiguousarray(array, dtype=np.float32)


def check_positive(name: str, values: np.ndarray) -> None:
    if not (values >= 1 / LARGEST_VALUE).all():
        raise ValueError(f"{name} must be positive")
