"""A keyframe's picture, and the larger and neighbouring ones that a model may ask for."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

WORKING_SIDE = 320

# Gives a picture with a long side of at most so many pixels, and no larger than it was stored.
Render = Callable[[int], np.ndarray]


class KeyframeImage(NamedTuple):
    """`rgb` is at the working size. `render` and `nearby` are cropped as it is, and cost nothing
    until called. `nearby` is a frame just before, one just after, both or neither."""

    rgb: np.ndarray
    render: Render
    nearby: Sequence[Render] = ()
    is_look: bool = False

    @classmethod
    def of(cls, picture: np.ndarray) -> "KeyframeImage":
        """For an upright RGB picture of any size, whose borders are already cropped."""
        height, width = picture.shape[:2]

        def render(side: int) -> np.ndarray:
            return fitted(picture, width, height, min(side, max(width, height)))

        return cls(fitted(picture, width, height, WORKING_SIDE), render)


def fitted(
    rgb: np.ndarray, width: float, height: float, long_side: int, enlarging: int = cv2.INTER_CUBIC
) -> np.ndarray:
    """Scaled to the shape of `width` by `height`, with that long side."""
    scale = long_side / max(width, height)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    method = cv2.INTER_AREA if size[0] <= rgb.shape[1] else enlarging
    return cv2.resize(rgb, size, interpolation=method)
