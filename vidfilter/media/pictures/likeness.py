"""Whether a thumbnail shows its picture, or something that an edit has removed."""

import cv2
import numpy as np

from vidfilter.media.pictures.picture import Picture
from vidfilter.media.pictures.pixels import upright

_SKETCH_SIDE, _CELLS = 128, 16
_SAME_CORRELATION = 0.95
_FLAT_LEVELS = 2


def sketch(picture: Picture) -> np.ndarray:
    """Small and grey, from what is decoded already."""
    rgb = picture.at_least(_SKETCH_SIDE)
    step = max(min(rgb.shape[:2]) // _SKETCH_SIDE, 1)
    return cv2.cvtColor(np.ascontiguousarray(rgb[::step, ::step]), cv2.COLOR_RGB2GRAY)


def adds_nothing(thumbnail: np.ndarray, picture: np.ndarray) -> bool:
    """For two sketches. A thumbnail may be turned, stretched or set between bars."""
    whole, shown = _cells(thumbnail), _cells(picture)
    if whole.std() < _FLAT_LEVELS:
        return True
    height, width = picture.shape
    between_bars = (_cells(_middle(thumbnail, ratio)) for ratio in (width / height, height / width))
    return any(
        (upright(cells, orientation) * shown).mean() > _SAME_CORRELATION * cells.std() * shown.std()
        for cells in (whole, *between_bars)
        for orientation in range(1, 9)
    )


def _cells(grey: np.ndarray) -> np.ndarray:
    cells = cv2.resize(grey.astype(np.float32), (_CELLS, _CELLS), interpolation=cv2.INTER_AREA)
    return cells - cells.mean()


def _middle(grey: np.ndarray, ratio: float) -> np.ndarray:
    """The largest centred part with this ratio of width to height."""
    height, width = grey.shape
    top = max(int(height - max(width / ratio, 1)) // 2, 0)
    left = max(int(width - max(height * ratio, 1)) // 2, 0)
    return grey[top : height - top, left : width - left]
