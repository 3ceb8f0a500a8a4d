"""Dense SIFT with a flat window, on one channel. docs/method.md gives the steps."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from vidfilter.features.compiled import compiled, f32, polar
from vidfilter.features.grid import Grid

SIFT_LENGTH = 128
_DIRECTIONS = 8
_CAP = 0.2


def write_sift(
    channel: np.ndarray, grids: Sequence[Grid], root: bool, out: np.ndarray, column: int
) -> None:
    """Describe a float32 (H, W) channel into `out[:, column : column + 128]`, grid after grid."""
    first = 0
    for grid in grids:
        rows = out[first : first + len(grid)]
        _histograms(channel, grid.bin_size, grid.step, grid.rows, grid.columns, rows, column)
        _normalize(rows, column, _window(grid.bin_size), root)
        first += len(grid)


@cache
def _window(bin_size: int) -> np.ndarray:
    """Each value's weight: the mean, over its bin, of a Gaussian half a patch wide."""
    offsets = (np.arange(4)[:, None] - 1.5) * bin_size + np.arange(1 - bin_size, bin_size)
    weights = np.exp(-0.5 * (offsets / (2 * bin_size)) ** 2).mean(axis=1)
    return np.repeat(np.outer(weights, weights).ravel(), _DIRECTIONS).astype(np.float32)


@compiled
def _direction_row(channel: np.ndarray, y: int, scratch: np.ndarray, out: np.ndarray) -> None:
    """Row `y`'s gradient magnitudes, each shared between two of its pixel's 8 directions."""
    height, width = channel.shape
    dx, dy, magnitudes, turns = scratch[0], scratch[1], scratch[2], scratch[3]
    row, above, below = channel[y], channel[max(y - 1, 0)], channel[min(y + 1, height - 1)]
    half = f32(0.5) if 0 < y < height - 1 else f32(1)
    for x in range(width):
        dy[x] = half * (below[x] - above[x])
    for x in range(width - 2):
        dx[x + 1] = f32(0.5) * (row[x + 2] - row[x])
    dx[0], dx[width - 1] = row[1] - row[0], row[width - 1] - row[width - 2]
    polar(dx, dy, magnitudes, turns)
    for i in range(len(out)):
        out[i] = 0
    for x in range(width):
        angle = turns[x] * f32(_DIRECTIONS)
        lower = np.int32(angle)
        upper_share = (angle - f32(lower)) * magnitudes[x]
        out[x * _DIRECTIONS + (lower & 7)] = magnitudes[x] - upper_share
        out[x * _DIRECTIONS + ((lower + 1) & 7)] = upper_share


@compiled
def _add_pair(out: np.ndarray, weight: np.float32, one: np.ndarray, other: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] += weight * (one[i] + other[i])


@compiled
def _histograms(
    channel: np.ndarray, size: int, step: int, rows: int, columns: int, out: np.ndarray, column: int
) -> None:
    """Filter the direction planes with a triangle, and read them at the centres of the bins.

    Works down the image with a ring of rows that stays in the cache, and filters only the rows
    on which bins are centred. Beyond the image, its edge repeats.
    """
    height, width = channel.shape
    taps, length, margin = 2 * size - 1, width * _DIRECTIONS, (size - 1) * _DIRECTIONS
    ring = np.empty((taps, length), np.float32)
    scratch = np.empty((4, width), np.float32)
    buffers = np.empty((2, length + 2 * margin), np.float32)
    padded, smooth = buffers[0], buffers[1][:length]
    inner = padded[margin : margin + length]
    made = np.int64(0)
    for y in range((rows - 1) * step + 3 * size + 1):
        filtered = False
        for bin_y in range(4):
            top = y - bin_y * size
            if top < 0 or top % step != 0 or top // step >= rows:
                continue
            if not filtered:
                filtered = True
                while made < min(y + size, height):
                    _direction_row(channel, made, scratch, ring[made % taps])
                    made += 1
                middle = ring[y % taps]
                for i in range(length):
                    inner[i] = middle[i]
                for tap in range(1, size):
                    above, below = max(y - tap, 0) % taps, min(y + tap, height - 1) % taps
                    _add_pair(inner, f32(1 - tap / size), ring[above], ring[below])
                for i in range(margin):
                    padded[i] = inner[i & 7]
                    padded[margin + length + i] = inner[length - _DIRECTIONS + (i & 7)]
                for i in range(length):
                    smooth[i] = inner[i]
                for tap in range(1, size):
                    left, right = margin - tap * _DIRECTIONS, margin + tap * _DIRECTIONS
                    _add_pair(smooth, f32(1 - tap / size), padded[left:], padded[right:])
            for patch in range(columns):
                descriptor = out[top // step * columns + patch]
                for bin_x in range(4):
                    # Unsigned indices need no test for counting from the end.
                    source = np.uint64((patch * step + bin_x * size) * _DIRECTIONS)
                    target = np.uint64(column + (bin_y * 4 + bin_x) * _DIRECTIONS)
                    for i in range(_DIRECTIONS):
                        descriptor[target + np.uint64(i)] = smooth[source + np.uint64(i)]


@compiled
def _normalize(out: np.ndarray, column: int, window: np.ndarray, root: bool) -> None:
    for n in range(len(out)):
        values = out[n][column : column + SIFT_LENGTH]
        energy = f32(0)
        for i in range(len(values)):
            values[i] *= window[i]
            energy += values[i] * values[i]
        # Capping at a share of the norm is the same as normalising first, and saves a pass.
        cap, total = f32(_CAP) * np.sqrt(energy), f32(0)
        for i in range(len(values)):
            value = min(values[i], cap)
            total += value if root else value * value
            values[i] = np.sqrt(value) if root else value
        scale = f32(1) / np.sqrt(total) if total > 0 else f32(0)
        for i in range(len(values)):
            values[i] *= scale
