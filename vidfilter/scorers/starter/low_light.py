"""Measuring and undoing the darkness and the grain of night footage, which blind the network."""

import cv2
import numpy as np

from vidfilter.media.side_bars import edge_strength

_DARK, _BRIGHT, _MOST_GAIN = 70, 115, 14  # levels of all but a tenth, which may be a lamp
_GRAINY, _COLOURLESS = 10, 13  # from the second, grain drowns the colours
_EVEN, _VERY_GRAINY = 0.65, 22  # grain is about as rough all over, and texture is not
_CELLS = (16, 12)


def is_low_light(rgb: np.ndarray) -> bool:
    smooth, rough = _roughness(rgb)
    return _gain(rgb) > 1 or smooth >= max(_GRAINY, min(_EVEN * rough, _VERY_GRAINY))


def restored(rgb: np.ndarray) -> np.ndarray:
    """Brightened, and smoothed between its edges. A plain blur would raise false alarms."""
    gain = _gain(rgb)
    if gain * _roughness(rgb)[0] >= _COLOURLESS:
        rgb = cv2.cvtColor(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    bright = cv2.convertScaleAbs(cv2.GaussianBlur(rgb.astype(np.float32), (0, 0), 0.8), alpha=gain)
    return cv2.bilateralFilter(bright, 9, 60, 3)


def _gain(rgb: np.ndarray) -> float:
    levels = np.bincount(rgb[::4, ::4].ravel()).cumsum()
    brightest = int(levels.searchsorted(0.9 * levels[-1]))
    return min(_BRIGHT / max(brightest, 1), _MOST_GAIN) if brightest < _DARK else 1.0


def _roughness(rgb: np.ndarray) -> tuple[float, float]:
    """That of its smoother parts, and of its rougher ones."""
    cells = cv2.resize(edge_strength(rgb), _CELLS, interpolation=cv2.INTER_AREA)
    ranked = np.sort(cells, axis=None).tolist()
    return ranked[round(0.15 * cells.size)], ranked[round(0.7 * cells.size)]
