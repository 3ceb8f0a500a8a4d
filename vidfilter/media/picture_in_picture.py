"""Finding pictures inside a picture: the windows of a screen, the cells of a contact sheet."""

from heapq import nlargest

import cv2
import numpy as np

from vidfilter.features.compiled import compiled
from vidfilter.media.box import Box
from vidfilter.media.side_bars import shading

_STEP, _STANDS_OUT = 5, 2.5  # an edge's step: this many levels over so many times one beside it
_LINES = 48  # tried along each axis
_MIN_SIDE, _MAX_ASPECT, _MAX_SHARE = 28, 2.5, 0.6
# The share of its length for which an edge must show: on each side, and in the whole outline.
_SIDE_SHOWN, _OUTLINE_SHOWN = 0.3, 0.76
_DIVIDER_SHOWN = 0.85  # as a share of the outline's figure, since the gaps in a grid break both
_MIN_SHADING, _MOST_TRIED = 0.2, 1000


def find_windows(rgb: np.ndarray) -> list[Box]:
    """The upright rectangles that hold one picture each, clearest first.

    It is tuned for an image of about 640 pixels. A pasted picture's edge stays in one row or column
    of pixels, which few edges in a filmed scene do.
    """
    if min(rgb.shape[:2]) < _MIN_SIDE:
        return []
    ys, along_rows = _lines(rgb)
    xs, along_columns = _lines(cv2.transpose(rgb))
    windows, taken = [], np.zeros(rgb.shape[:2], bool)
    for _, *corners in nlargest(_MOST_TRIED, _rectangles(xs, ys, along_rows, along_columns)):
        box = Box(*corners)
        is_new = 2 * np.count_nonzero(box.cut(taken)) < box.area
        if is_new and shading(box.cut(rgb)[2:-2, 2:-2]).mean() >= _MIN_SHADING:
            windows.append(box)
            box.cut(taken)[:] = True
    return windows


def _lines(rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first and last row and those with the longest edges, and their running edge counts."""
    height, width = rgb.shape[:2]
    # Rows two apart, because scaling spreads a step over two.
    step = cv2.cvtColor(cv2.absdiff(rgb[2:], rgb[:-2]), cv2.COLOR_RGB2GRAY)
    padded = cv2.copyMakeBorder(step, 2, 2, 0, 0, cv2.BORDER_REFLECT)
    least = cv2.convertScaleAbs(cv2.min(padded[4:], padded[:-4]), alpha=_STANDS_OUT, beta=_STEP)
    edges = np.ones((height, width), np.uint8)
    np.greater_equal(step, least, out=edges[1:-1])
    unbroken = cv2.erode(edges, np.ones((1, _MIN_SIDE // 2), np.uint8), borderValue=(0,))
    lengths = cv2.reduce(unbroken, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel()
    chosen = {0, height - 1}
    for row in np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)].tolist():
        if len(chosen) < _LINES and chosen.isdisjoint((row - 1, row + 1)):
            chosen.add(row)
    rows = sorted(chosen)
    return np.array(rows), np.diff(cv2.integral(edges[rows]), axis=0)


@compiled
def _rectangles(
    xs: np.ndarray, ys: np.ndarray, along_rows: np.ndarray, along_columns: np.ndarray
) -> list[tuple[float, int, int, int, int]]:
    """How clear it is, and the corners, of each undivided rectangle that the lines make."""
    found = []
    rows, shares = np.empty(len(ys), np.int64), np.empty(len(ys))  # of those that may be a side
    for left in range(len(xs)):
        for right in range(left + 1, len(xs)):
            x0, x1 = xs[left], xs[right]
            count = 0
            for row in range(len(ys) if x1 - x0 >= _MIN_SIDE else 0):
                rows[count], shares[count] = row, _shown(along_rows, row, x0, x1)
                count += shares[count] >= _SIDE_SHOWN
            for top in range(count):
                for bottom in range(top + 1, count):
                    y0, y1 = ys[rows[top]], ys[rows[bottom]]
                    width, height = x1 - x0, y1 - y0
                    if width * height > _MAX_SHARE * xs[-1] * ys[-1]:
                        break
                    if not max(_MIN_SIDE, width / _MAX_ASPECT) <= height <= width * _MAX_ASPECT:
                        continue
                    above, below = shares[top], shares[bottom]
                    before = _shown(along_columns, left, y0, y1)
                    after = _shown(along_columns, right, y0, y1)
                    outer = (y0 == 0) + (y1 == ys[-1]) + (x0 == 0) + (x1 == xs[-1])
                    if outer > 2 or min(before, after) < _SIDE_SHOWN:
                        continue
                    shown = (above + below + before + after - outer) / (4 - outer)
                    by_chance = 3 / (width * height) ** 0.5  # more, for a small outline
                    if shown - by_chance >= _OUTLINE_SHOWN and not (
                        _divided(xs, along_columns, x0, x1, y0, y1, shown)
                        or _divided(ys, along_rows, y0, y1, x0, x1, shown)
                    ):
                        found.append((shown * (width * height) ** 0.1, x0, y0, x1 + 1, y1 + 1))
    return found


@compiled
def _shown(counts: np.ndarray, line: int, start: int, stop: int) -> float:
    return (counts[line, stop] - counts[line, start]) / (stop - start)


@compiled
def _divided(
    lines: np.ndarray,
    counts: np.ndarray,
    first: int,
    last: int,
    start: int,
    stop: int,
    outline: float,
) -> bool:
    """Whether a line between two others leaves room for a window on both its sides."""
    for line in range(len(lines)):
        has_room = first + _MIN_SIDE <= lines[line] <= last - _MIN_SIDE
        if has_room and _shown(counts, line, start, stop) >= _DIVIDER_SHOWN * outline:
            return True
    return False
