"""Blurring a picture before it is shown. It imports only NumPy, so the window starts quickly."""

from functools import lru_cache
from itertools import pairwise

import numpy as np

STRENGTHS = range(1, 11)
DEFAULT_STRENGTH = 5
UNASKED_STRENGTH = 7  # for a report or a web page, whose reader has not chosen to look
_SMOOTH_SIDE = 96  # from here up, a viewer's own bilinear scaling shows no grid


def blur(picture: np.ndarray, strength: int = DEFAULT_STRENGTH) -> np.ndarray:
    """A small, smooth copy of (height, width, channels) uint8, to stretch to the original's shape.

    It is averaged down to between 32 and 4 cells across, so the detail is gone and not just dim.
    """
    height, width, channels = picture.shape
    scale = min(32 * 0.8 ** (strength - 1) / max(height, width), 0.5)
    rows, columns = max(round(height * scale), 1), max(round(width * scale), 1)
    ys, xs = np.arange(rows + 1) * height // rows, np.arange(columns + 1) * width // columns
    total = np.min_scalar_type(255 * (height // rows + 1))  # narrow sums are the fastest
    bands = np.array([np.add.reduce(picture[a:b], dtype=total) for a, b in pairwise(ys.tolist())])
    sums = np.add.reduceat(bands.astype(np.float32), xs[:-1], axis=1)
    cells = sums / np.outer(np.diff(ys), np.diff(xs)).astype(np.float32)[..., None]
    zoom = -(-_SMOOTH_SIDE // max(rows, columns))
    wide = _enlargement(columns, zoom) @ (cells + 0.5)
    smooth = _enlargement(rows, zoom) @ wide.reshape(rows, -1)
    return smooth.astype(np.uint8).reshape(rows * zoom, -1, channels)


@lru_cache(maxsize=64)
def _enlargement(cells: int, zoom: int) -> np.ndarray:
    """(cells * zoom, cells) Gaussian weights, with a deviation of half a cell."""
    distances = (np.arange(cells * zoom)[:, None] + 0.5) / zoom - (np.arange(cells) + 0.5)
    weights = np.exp(-2 * distances**2).round(6)  # subnormal numbers would slow the product
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
