"""Finding pictures inside a picture: the windows of a screen, the cells of a contact sheet."""

from heapq import nlargest
from typing import NamedTuple

import cv2
import numpy as np

from vidfilter.features.compiled import compiled
from vidfilter.media.borders import content_box
from vidfilter.media.box import Box
from vidfilter.media.side_bars import grey_of, shading

_STANDS_OUT = 2.5  # an edge's step is this many times one beside it, and some levels more
_MIN_SIDE, _MAX_ASPECT = 28, 2.5
_SIDE_SHOWN = 0.3  # the share of its length for which an edge must show on each side
_MIN_SHADING, _MOST_TRIED = 0.2, 1000
_MOST_GUESSES, _SAME = 4, 0.94


class Search(NamedTuple):
    """What passes for a window."""

    levels: int = 5
    lines: int = 48  # tried along each axis
    outline_shown: float = 0.76
    divider_shown: float = 0.85  # as a share of the outline's, since the gaps in a grid break both
    shares: tuple[float, float] = 0.0, 0.6  # of the image, at least and at most
    outer_sides: int = 2  # how many may be the image's own
    least_photo: float = 0.0  # the share that is `photo_area`


FRAMED = Search(levels=3, lines=20, divider_shown=1.0, shares=(0.035, 0.95), outer_sides=3)
ON_PAGE = Search(levels=3, divider_shown=1.0, outline_shown=0.88, least_photo=0.03)


def find_windows(rgb: np.ndarray) -> list[Box]:
    """The upright rectangles that hold one picture each, clearest first.

    It is tuned for an image of about 640 pixels.
    """
    windows, taken = [], np.zeros(rgb.shape[:2], bool)
    for box in _outlines([rgb], Search()):
        is_new = 2 * np.count_nonzero(box.cut(taken)) < box.area
        if is_new and shading(box.cut(rgb)[2:-2, 2:-2]).mean() >= _MIN_SHADING:
            windows.append(box)
            box.cut(taken)[:] = True
    return windows


def pasted_pictures(greys: list[np.ndarray], search: Search) -> list[Box]:
    """Guesses, which may overlap, at pictures that stay in one place; without black borders."""
    grey = greys[len(greys) // 2]
    windows: list[Box] = []
    for outline in _outlines(greys, search)[: 8 * _MOST_GUESSES]:
        sides = zip(outline, Box.around(grey), (1, 1, -1, -1), strict=True)
        box = Box(*(side + step * (side != outer) for side, outer, step in sides))
        is_photo = photo_area(box.cut(grey)) >= search.least_photo * box.area
        if is_photo and shading(box.cut(grey)).mean() >= _MIN_SHADING:
            lit = content_box(cv2.cvtColor(box.cut(grey), cv2.COLOR_GRAY2RGB))
            box = lit.placed_in(box) if lit else box
            if all(box.shared(one) < _SAME * max(box.area, one.area) for one in windows):
                windows.append(box)
        if len(windows) == _MOST_GUESSES:
            break
    return windows


def photo_area(grey: np.ndarray) -> int:
    """The pixels in wide shaded areas, which text does not have."""
    return cv2.countNonZero(cv2.erode(shading(grey).view(np.uint8), np.ones((5, 5), np.uint8)))


def _outlines(frames: list[np.ndarray], search: Search) -> list[Box]:
    """Those that stay in RGB or grey frames, clearest first. They include their edges, and overlap.

    A pasted picture's edge stays in one row or column of pixels, which few edges in a filmed scene
    do.
    """
    if min(frames[0].shape[:2]) < _MIN_SIDE:
        return []
    ys, along_rows = _lines(frames, search)
    xs, along_columns = _lines([cv2.transpose(frame) for frame in frames], search)
    found = _rectangles(xs, ys, along_rows, along_columns, search)
    return [Box(*corners) for _, *corners in nlargest(_MOST_TRIED, found)]


def _lines(frames: list[np.ndarray], search: Search) -> tuple[np.ndarray, np.ndarray]:
    """The first and last row and those with the longest edges, and their running edge counts."""
    height, width = frames[0].shape[:2]
    # Rows two apart, because scaling spreads a step over two.
    step, *others = (grey_of(cv2.absdiff(frame[2:], frame[:-2])) for frame in frames)
    for count, other in enumerate(others, 2):
        step = cv2.addWeighted(step, 1 - 1 / count, other, 1 / count, 0)
    padded = cv2.copyMakeBorder(step, 2, 2, 0, 0, cv2.BORDER_REFLECT)
    least = cv2.convertScaleAbs(
        cv2.min(padded[4:], padded[:-4]), alpha=_STANDS_OUT, beta=search.levels
    )
    edges = np.ones((height, width), np.uint8)
    np.greater_equal(step, least, out=edges[1:-1])
    unbroken = cv2.erode(edges, np.ones((1, _MIN_SIDE // 2), np.uint8), borderValue=(0,))
    lengths = cv2.reduce(unbroken, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel()
    chosen = {0, height - 1}
    for row in np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)].tolist():
        if len(chosen) < search.lines and chosen.isdisjoint((row - 1, row + 1)):
            chosen.add(row)
    rows = sorted(chosen)
    return np.array(rows), np.diff(cv2.integral(edges[rows]), axis=0)


@compiled
def _rectangles(
    xs: np.ndarray,
    ys: np.ndarray,
    along_rows: np.ndarray,
    along_columns: np.ndarray,
    search: Search,
) -> list[tuple[float, int, int, int, int]]:
    """How clear it is, and the corners, of each undivided rectangle that the lines make."""
    found, area = [], xs[-1] * ys[-1]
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
                    if width * height > search.shares[1] * area:
                        break
                    if width * height < search.shares[0] * area:
                        continue
                    if not max(_MIN_SIDE, width / _MAX_ASPECT) <= height <= width * _MAX_ASPECT:
                        continue
                    above, below = shares[top], shares[bottom]
                    before = _shown(along_columns, left, y0, y1)
                    after = _shown(along_columns, right, y0, y1)
                    outer = (y0 == 0) + (y1 == ys[-1]) + (x0 == 0) + (x1 == xs[-1])
                    if outer > search.outer_sides or min(before, after) < _SIDE_SHOWN:
                        continue
                    shown = (above + below + before + after - outer) / (4 - outer)
                    by_chance = 3 / (width * height) ** 0.5  # more, for a small outline
                    divider = search.divider_shown * shown
                    if shown - by_chance >= search.outline_shown and not (
                        _divided(xs, along_columns, x0, x1, y0, y1, divider)
                        or _divided(ys, along_rows, y0, y1, x0, x1, divider)
                    ):
                        if search.outer_sides > 2:  # one edge alone may be a horizon
                            shown *= 1 - outer / 12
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
    least_shown: float,
) -> bool:
    """Whether a line between two others leaves room for a window on both its sides."""
    for line in range(len(lines)):
        has_room = first + _MIN_SIDE <= lines[line] <= last - _MIN_SIDE
        if has_room and _shown(counts, line, start, stop) >= least_shown:
            return True
    return False
