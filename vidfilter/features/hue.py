"""Histograms of opponent hue over dense patches."""

from collections.abc import Sequence

import numpy as np

from vidfilter.features.compiled import compiled, f32, polar
from vidfilter.features.grid import Grid

HUE_BINS = 37
# Votes are whole numbers, so that running sums cancel exactly and a grey patch stays zero.
_VOTES_PER_LEVEL = 2**22


def write_hue(
    rgb: np.ndarray, grids: Sequence[Grid], weight: float, out: np.ndarray, column: int
) -> None:
    """Describe a contiguous (H, W, 3) image, 0 to 255, into `out[:, column : column + 37]`."""
    height, width, _ = rgb.shape
    bins, votes = np.empty((height, width), np.uint8), np.empty((height, width), np.int32)
    _pixel_votes(rgb.reshape(height, -1), bins, votes)
    first = 0
    for grid in grids:
        tops, bottoms = _spans(grid, grid.rows, height)
        lefts, rights = _spans(grid, grid.columns, width)
        # Columns between two neighbouring patch edges always count together: call them a strip.
        is_edge = np.zeros(width + 1, np.int64)
        is_edge[lefts] = is_edge[rights] = 1
        strips = is_edge.cumsum()
        rows = out[first : first + len(grid)]
        _histograms(bins, votes, tops, bottoms, lefts, rights, strips, f32(weight), rows, column)
        first += len(grid)


def _spans(grid: Grid, count: int, side: int) -> tuple[np.ndarray, np.ndarray]:
    """Each patch's first pixel and the one after its last, along one axis."""
    starts = np.arange(count) * grid.step - grid.bin_size // 2
    return np.maximum(starts, 0), np.minimum(starts + 4 * grid.bin_size, side)


@compiled
def _pixel_votes(rows: np.ndarray, bins: np.ndarray, votes: np.ndarray) -> None:
    height, width = bins.shape
    scratch = np.empty((4, width), np.float32)
    o1, o2, chromas, turns = scratch[0], scratch[1], scratch[2], scratch[3]
    for y in range(height):
        row = rows[y]
        for x in range(width):
            red, green, blue = f32(row[3 * x]), f32(row[3 * x + 1]), f32(row[3 * x + 2])
            o1[x] = (red - green) * f32(2**-0.5)
            o2[x] = (red + green - f32(2) * blue) * f32(6**-0.5)
        polar(o2, o1, chromas, turns)
        bin_row, vote_row = bins[y], votes[y]
        for x in range(width):
            bin_row[x] = np.int32(min(turns[x] * f32(HUE_BINS), f32(HUE_BINS - 1)))
            vote_row[x] = np.int32(chromas[x] * f32(_VOTES_PER_LEVEL))


@compiled
def _histograms(
    bins: np.ndarray,
    votes: np.ndarray,
    tops: np.ndarray,
    bottoms: np.ndarray,
    lefts: np.ndarray,
    rights: np.ndarray,
    strips: np.ndarray,
    weight: np.float32,
    out: np.ndarray,
    column: int,
) -> None:
    """Slide a band, one patch high, down the image, keeping a histogram for each of its strips."""
    width = bins.shape[1]
    band = np.zeros((strips[width] + 1, HUE_BINS), np.int64)
    running = np.zeros((strips[width] + 1, HUE_BINS), np.int64)
    top = bottom = 0
    for row in range(len(tops)):
        for sign, start, stop in ((1, bottom, bottoms[row]), (-1, top, tops[row])):
            for y in range(start, stop):
                bin_row, vote_row = bins[y], votes[y]
                for x in range(width):
                    band[np.uint64(strips[x]), bin_row[x]] += sign * vote_row[x]
        top, bottom = tops[row], bottoms[row]
        for strip in range(len(band) - 1):
            for i in range(HUE_BINS):
                running[strip + 1, i] = running[strip, i] + band[strip, i]
        for patch in range(len(lefts)):
            before, after = running[strips[lefts[patch]]], running[strips[rights[patch]]]
            values = out[row * len(lefts) + patch][column : column + HUE_BINS]
            total = np.int64(0)
            for i in range(HUE_BINS):
                total += after[i] - before[i]
            scale = weight / np.sqrt(f32(total)) if total else f32(0)
            for i in range(HUE_BINS):
                values[i] = scale * np.sqrt(f32(after[i] - before[i]))
