"""Spatial pyramids (Lazebnik, Schmid and Ponce 2006)."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from vidfilter.features.checks import check_choice, check_number
from vidfilter.features.descriptors import LocalFeatures

# Rows and columns of each level, by the number of cells.
_LEVELS = {1: [(1, 1)], 8: [(1, 1), (2, 2), (3, 1)], 21: [(1, 1), (2, 2), (4, 4)]}


@dataclass(frozen=True, eq=False)
class Layout:
    """Which cells each descriptor lies in.

    The cells' edges cut the image into tiles. Encoders pool a descriptor once, into its tile, and
    add tiles up into cells.
    """

    tiles: np.ndarray
    """(N,): each descriptor's tile."""
    membership: np.ndarray
    """(cells, tiles): the cell's weight where it covers the tile, else 0."""

    @property
    def tile_count(self) -> int:
        return self.membership.shape[1]

    def add_up(self, by_tile: np.ndarray) -> np.ndarray:
        """(tiles, ...) sums to (cells, ...) sums."""
        by_cell = self.membership.astype(by_tile.dtype) @ by_tile.reshape(self.tile_count, -1)
        return by_cell.reshape(-1, *by_tile.shape[1:])


def spatial_pyramid(features: LocalFeatures, cells: int, level_weight: float = 1.0) -> Layout:
    """The layout of 1, 8 (1x1, 2x2, 3x1) or 21 (1x1, 2x2, 4x4) cells, for an encoder's `encode`.

    Cells come level by level and row by row. A patch belongs where its centre is, and counts
    `level_weight` times as much in each level as in the one before.
    """
    check_choice("cells", cells, _LEVELS)
    check_number("level_weight", level_weight, 0.01, 100)
    if cells == 1:
        return checked_layout(None, len(features.positions))
    row_edges, column_edges, membership = _tiling(cells, float(level_weight))
    height, width = features.image_shape
    xs, ys = features.positions.T.astype(np.float64)
    rows = np.searchsorted(row_edges, ys / height, side="right")
    columns = np.searchsorted(column_edges, xs / width, side="right")
    return Layout(rows * (len(column_edges) + 1) + columns, membership)


def checked_layout(layout: Layout | None, count: int) -> Layout:
    """`layout` if it is for `count` descriptors; for None, one cell that holds them all."""
    if layout is None:
        return Layout(np.zeros(count, np.intp), np.ones((1, 1), np.float32))
    if not isinstance(layout, Layout) or layout.tiles.shape != (count,):
        raise ValueError("layout must come from spatial_pyramid, for the same descriptors")
    return layout


@cache
def _tiling(cells: int, level_weight: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The inner edges of rows and columns of tiles, as shares of the image, and the membership."""
    levels = _LEVELS[cells]
    tops, lefts = (
        np.array(sorted({i / parts for parts in axis for i in range(parts)}))
        for axis in zip(*levels, strict=True)
    )
    membership = [
        np.outer(np.floor(tops * rows) == row, np.floor(lefts * columns) == column).ravel()
        * level_weight**depth
        for depth, (rows, columns) in enumerate(levels)
        for row in range(rows)
        for column in range(columns)
    ]
    return tops[1:], lefts[1:], np.array(membership, np.float32)
