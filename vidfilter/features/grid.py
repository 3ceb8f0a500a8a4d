"""Where the patches of one scale lie in an image."""

from dataclasses import dataclass

import numpy as np

SMALLEST_PATCH = 16
SCALE_FACTOR = 1.2


@dataclass(frozen=True)
class Grid:
    """Patches of 4 x 4 bins, the first bin of the first patch centred on pixel (0, 0)."""

    bin_size: int
    step: int
    rows: int
    columns: int

    def __len__(self) -> int:
        return self.rows * self.columns

    def centers(self) -> np.ndarray:
        """(x, y) of each patch, row by row."""
        centers = np.empty((self.rows, self.columns, 2), np.float32)
        centers[..., 0] = np.arange(self.columns) * self.step
        centers[..., 1] = np.arange(self.rows)[:, None] * self.step
        return centers.reshape(-1, 2) + np.float32(1.5 * self.bin_size)


def grids(height: int, width: int, scales: int, step: int | None) -> list[Grid]:
    """A grid for each scale whose patch fits the image.

    `step` holds for the smallest patch and grows with it. None is 6 pixels for a single scale and
    half a patch for several.
    """
    if step is None:
        step = 6 if scales == 1 else SMALLEST_PATCH // 2
    found = []
    for scale in range(scales):
        bin_size = round(SMALLEST_PATCH * SCALE_FACTOR**scale / 4)
        if 4 * bin_size > min(height, width):
            break
        stride = round(step * 4 * bin_size / SMALLEST_PATCH)
        rows, columns = ((side - 1 - 3 * bin_size) // stride + 1 for side in (height, width))
        found.append(Grid(bin_size, stride, rows, columns))
    return found
