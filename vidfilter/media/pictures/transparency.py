"""What a picture with an alpha channel can show: on white, on black, and with alpha ignored."""

from collections.abc import Callable
from functools import cache, partial

import cv2
import numpy as np

from vidfilter.media.keyframe_image import WORKING_SIDE
from vidfilter.media.pictures.picture import Picture

_EDGE = 6  # levels between neighbours that count as detail
_NEW_SHARE = 0.004  # a further view must add detail in this share of the picture
_NEAR, _OUTLINE = np.ones((3, 3), np.uint8), np.ones((11, 11), np.uint8)

_View = Callable[[np.ndarray], np.ndarray]


def opaque_views(rgba: np.ndarray) -> list[Picture]:
    """The picture on a background that it stands out from, then each view that shows more."""
    if cv2.extractChannel(rgba, 3).min() == 255:
        return [Picture.of(_without_alpha(rgba))]
    height, width = rgba.shape[:2]
    # By the short side, since a long picture is scored in tiles.
    scale = min(WORKING_SIDE / min(height, width), 1)
    size = max(round(width * scale), 1), max(round(height * scale), 1)

    def small(view: _View) -> np.ndarray:
        reduced = cv2.resize(view(rgba), size, interpolation=cv2.INTER_AREA)
        # Blurred, since two pictures may be interleaved pixel by pixel.
        return cv2.blur(cv2.cvtColor(reduced, cv2.COLOR_RGB2GRAY), (2, 2))

    on_white, on_black = partial(_composite, level=255), partial(_composite, level=0)
    views: list[_View] = [on_white, on_black, _without_alpha, _alpha]
    greys = {view: small(view) for view in views}
    # A cut-out's outline shows in every view, and is nothing new.
    alpha = greys[_alpha]
    outline = cv2.morphologyEx(alpha, cv2.MORPH_GRADIENT, _OUTLINE) > 224
    chosen: list[_View] = [on_black if _is_pale(cv2.resize(rgba, size)) else on_white]
    least = _NEW_SHARE * min(alpha.size, 2 * min(alpha.shape) ** 2)
    for view, grey in greys.items():
        new = (_slope(grey) > _EDGE) & ~outline
        for other in chosen:
            new &= ~_alike(grey, greys[other], outline)
        if np.count_nonzero(new) > least:
            chosen.append(view)
    return [_lazy(partial(view, rgba), width, height) for view in chosen]


def on_background(rgba: np.ndarray) -> np.ndarray:
    """On white, or on black if it is nearly white."""
    return _composite(rgba, 0 if _is_pale(np.ascontiguousarray(rgba[::4, ::4])) else 255)


def _is_pale(rgba: np.ndarray) -> bool:
    return 4 * sum(cv2.sumElems(255 - _composite(rgba, 255))) < sum(
        cv2.sumElems(_composite(rgba, 0))
    )


def _lazy(make: Callable[[], np.ndarray], width: int, height: int) -> Picture:
    made = cache(make)
    return Picture(width, height, lambda side: made())


def _alike(grey: np.ndarray, other: np.ndarray, ignored: np.ndarray) -> np.ndarray:
    """Where `other` has the same detail, at half the contrast or more."""
    detail, others = (
        one.astype(np.float32) - cv2.blur(one.astype(np.float32), (5, 5)) for one in (grey, other)
    )
    detail[ignored] = 0
    return cv2.blur(detail * others, (9, 9)) >= 0.5 * cv2.blur(detail * detail, (9, 9))


def _slope(grey: np.ndarray) -> np.ndarray:
    return cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, _NEAR)


def _composite(rgba: np.ndarray, level: int) -> np.ndarray:
    alpha = _alpha(rgba)
    shown = cv2.multiply(_without_alpha(rgba), alpha, scale=1 / 255)
    return cv2.add(shown, cv2.bitwise_not(alpha)) if level else shown


def _without_alpha(rgba: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB)


def _alpha(rgba: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(cv2.extractChannel(rgba, 3), cv2.COLOR_GRAY2RGB)
