"""Finding the picture between bars that are white, coloured or blurred, or that carry a logo.

Unlike black borders, these could be a sky or a wall. So they count only as a pair of equal width on
opposite sides, each ending in a straight edge, with nothing on them that could be a subject.
"""

import cv2
import numpy as np

from vidfilter.media.box import Box

BLACK = 20  # bars from tape, or in the wrong range, are not quite 0
_SIDE = 640  # the sizes below are for an image of at most this many pixels
_MIN_BAR, _MIN_PICTURE, _MAX_ASPECT = 0.03, 0.2, 3
_RINGING = 4  # pixels beside an edge that belong to neither side
_FLAT = 8  # levels by which a flat bar may stray from its colour
_MAX_MARKS = 0.15  # the share of the bars that logos and captions may cover
_MAX_SHADED, _SMALLEST_PICTURE = 60, 16
_SHARP, _MAX_SHARP = (
    24,
    30,
)  # a Laplacian that no blur leaves, and how many such pixels may be noise


def between_bars(rgb: np.ndarray) -> Box | None:
    """The picture between the bars at the sides, or above and below, or both; None if no bars."""
    scale = _SIDE / max(rgb.shape[:2])
    if min(rgb.shape[:2]) * min(scale, 1) < 48:
        return None
    small = rgb
    if scale < 1:
        small = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    whole = Box.around(small)
    side, top = _bar_width(small), _bar_width(cv2.transpose(small))
    if side and not top:
        top = _bar_width(cv2.transpose(small[:, side:-side]))
    elif top and not side:
        side = _bar_width(small[top:-top])
    box = Box(side, top, whole.right - side, whole.bottom - top)
    if box == whole or max(box.width, box.height) > _MAX_ASPECT * min(box.width, box.height):
        return None
    return box.rescaled(whole, Box.around(rgb))


def grey_of(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if image.ndim == 3 else image


def shading(rgb: np.ndarray, least: int = 2, most: int = 47) -> np.ndarray:
    """Where brightness changes gently, as it does in a photo and not in text or flat graphics."""
    change = cv2.morphologyEx(grey_of(rgb), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return (change >= least) & (change <= most)


def _bar_width(rgb: np.ndarray) -> int:
    """That of the bars to the left and right, with the pixel that blends into them; 0 if none."""
    return _flat_width(rgb) or _blurred_width(rgb)


def _flat_width(rgb: np.ndarray) -> int:
    ends = rgb[:, [1, -2]].reshape(-1, 3)
    colour = np.median(ends, axis=0).astype(np.uint8)
    lowest, highest = colour.astype(int) - _FLAT, colour.astype(int) + _FLAT
    if (cv2.inRange(ends[None], lowest, highest) == 0).mean() > 0.2:
        return 0
    marked = cv2.inRange(rgb, lowest, highest) == 0
    left, right = _halves(_column_means(marked))
    # The picture may match the bars along much of one edge, but not of both.
    filled = np.flatnonzero(np.maximum(left, right) >= max(0.6 * max(*left, *right), 0.3))
    if not len(filled) or not filled[0]:
        return 0
    # Ringing, and colour that is stored at half size, mark the bar a little before its end.
    start = int(filled[0])
    steps = np.add(*_halves(_column_means(_steps(rgb))))
    width = start + int(steps[start - 1 : start + _RINGING].argmax()) + 1
    if not _fits(width, rgb) or min(left[width + 1], right[width + 1]) < 0.1:
        return 0
    clear = max(start - _RINGING, 1)
    if max(left[clear], right[clear]) > 0.5 * max(left[width + 1], right[width + 1]):
        return 0  # no straight edge
    marks, bars = _bars(marked, clear), _bars(rgb, clear)
    if colour.max() <= BLACK and (bars.max(axis=2) > BLACK + 40).sum() < 4:
        return 0  # plain black borders, which are found to the pixel elsewhere
    if marks.mean() > _MAX_MARKS or _has_picture(bars, marks):
        return 0
    # A wall has shadows and a grain; a bar is one colour.
    strays = cv2.mean(cv2.absdiff(bars, np.array([*colour, 0], float)), (~marks).view(np.uint8))
    return width if sum(strays) / 3 < 1.5 else 0


def _has_picture(bars: np.ndarray, marks: np.ndarray) -> bool:
    """Whether a mark has a wide shaded area, or is a small rectangle with no flat part."""
    if not marks.any():
        return False
    shaded = marks & shading(bars, least=4)
    if cv2.erode(shaded.view(np.uint8), np.ones((3, 3), np.uint8)).sum() > _MAX_SHADED:
        return True
    uneven = shading(bars, least=4, most=255)
    _, _, parts, _ = cv2.connectedComponentsWithStats(marks.view(np.uint8))
    return any(
        min(width, height) >= _SMALLEST_PICTURE
        and area >= 0.8 * width * height
        and uneven[y : y + height, x : x + width].mean() >= 0.85
        for x, y, width, height, area in parts[1:]
    )


def _blurred_width(rgb: np.ndarray) -> int:
    least = int(_MIN_BAR * rgb.shape[1]) + 1
    if (edge_strength(rgb[:, :least]) > _SHARP).sum() > _MAX_SHARP:
        return 0
    step = _steps(rgb[::4])
    beside = cv2.dilate(step, np.array([[1, 0, 0, 0, 0, 0, 1]], np.uint8))
    left, right = _halves((step > cv2.add(beside, np.full_like(beside, 2))).mean(axis=0))
    # Either edge may lie a pixel further in.
    edges = np.minimum(np.maximum(left[:-1], left[1:]), np.maximum(right[:-1], right[1:]))
    edges[:least] = 0
    straight = np.flatnonzero(edges >= max(0.8 * edges.max(), 0.35))
    if not len(straight) or not _fits(width := int(straight[0]) + 3, rgb):
        return 0
    detail = edge_strength(rgb)
    bars, picture = _bars(detail, max(width - 2 * _RINGING, 1)), detail[:, width + 1 : -width - 1]
    is_blurred = (bars > _SHARP).sum() <= _MAX_SHARP and 2 * bars.mean() < picture.mean()
    is_flat = max(bar.std(axis=(0, 1)).max() for bar in (rgb[:, :least], rgb[:, -least:])) < 2
    return width if is_blurred and not is_flat else 0


def _fits(width: int, rgb: np.ndarray) -> bool:
    return _MIN_BAR <= width / rgb.shape[1] <= (1 - _MIN_PICTURE) / 2


def _column_means(image: np.ndarray) -> np.ndarray:
    """Several times as quick as NumPy's."""
    return cv2.reduce(image.view(np.uint8), 0, cv2.REDUCE_SUM, dtype=cv2.CV_32S)[0] / len(image)


def _halves(profile: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each half, from the outside in."""
    return profile[: len(profile) // 2], profile[::-1][: len(profile) // 2]


def _bars(image: np.ndarray, width: int) -> np.ndarray:
    return np.hstack([image[:, :width], image[:, -width:]])


def _steps(rgb: np.ndarray) -> np.ndarray:
    """How much each pixel differs from the next in its row."""
    return cv2.cvtColor(cv2.absdiff(rgb[:, 1:], rgb[:, :-1]), cv2.COLOR_RGB2GRAY)


def edge_strength(rgb: np.ndarray) -> np.ndarray:
    return cv2.convertScaleAbs(cv2.Laplacian(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.CV_16S))
