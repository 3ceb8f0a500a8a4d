"""Finding the picture inside black borders and other bars."""

import cv2
import numpy as np

from vidfilter.media.box import Box
from vidfilter.media.side_bars import BLACK, between_bars

# A bar is flat: these margins pass the ringing beside an edge, but not a dim scene.
_MEAN_MARGIN, _PEAK_MARGIN = 2.0, 40
_MIN_SIDE, _MAX_ASPECT = 32, 4


def content_box(rgb: np.ndarray) -> Box | None:
    """What is left of an image without its flat black edges; None if it is black all over."""
    box = None
    inner = Box.around(rgb)
    # Again, because bars of one black may surround a picture with bars of another.
    for _ in range(2):
        part = inner.cut(rgb)
        rows, columns = _lit_span(part, axis=1), _lit_span(part, axis=0)
        if rows is None or columns is None:
            break
        left, top = inner.left, inner.top
        box = inner = Box(left + columns[0], top + rows[0], left + columns[1], top + rows[1])
    return box


def _lit_span(rgb: np.ndarray, axis: int) -> tuple[int, int] | None:
    """The first and past-the-last line that is not bar, for lines that run along `axis`."""
    ends = (rgb[0], rgb[-1]) if axis else (rgb[:, 0], rgb[:, -1])
    black = round(min(end.mean() for end in ends))
    if black > BLACK:
        return 0, rgb.shape[1 - axis]
    # Channel by channel: by luma, deep blue would pass for black.
    red, green, blue = cv2.split(cv2.absdiff(rgb, np.full_like(rgb, black)))
    strays = cv2.max(cv2.max(red, green), blue)
    sums = cv2.reduce(strays, axis, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel()
    uneven = sums > _MEAN_MARGIN * rgb.shape[axis]
    lit = np.flatnonzero(uneven | (strays.max(axis=axis) > _PEAK_MARGIN))
    return (int(lit[0]), int(lit[-1]) + 1) if len(lit) else None


def picture_box(rgb: np.ndarray) -> Box:
    """Where the picture lies inside black borders, and inside bars of any other kind."""
    whole, lit = Box.around(rgb), _lit_box(rgb)
    # The whole first: black bars that are cropped as far as a logo are no longer a pair.
    for outer in dict.fromkeys([whole, lit]):
        if inner := between_bars(outer.cut(rgb)):
            inner = inner.placed_in(outer)
            return _lit_box(inner.cut(rgb)).placed_in(inner)
    return lit


def _lit_box(rgb: np.ndarray) -> Box:
    """The content, but never a speck or a sliver."""
    box = content_box(rgb)
    if box is None:
        return Box.around(rgb)
    least = max(_MIN_SIDE, max(box.width, box.height) // _MAX_ASPECT)
    left, right = _widened(box.left, box.right, least, rgb.shape[1])
    top, bottom = _widened(box.top, box.bottom, least, rgb.shape[0])
    return Box(left, top, right, bottom)


def _widened(start: int, stop: int, least: int, limit: int) -> tuple[int, int]:
    size = min(max(stop - start, least), limit)
    start = min(max((start + stop - size) // 2, 0), limit - size)
    return start, start + size
