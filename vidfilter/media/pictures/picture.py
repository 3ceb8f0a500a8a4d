"""A decoded picture, and what can go wrong on the way to one."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from vidfilter.errors import UnreadableError, VidfilterError
from vidfilter.media.keyframe_image import WORKING_SIDE, fitted

MIN_SIDE = 48  # a picture whose longer side is shorter is not scored
MAX_PIXELS, MAX_FRAMES = 128_000_000, 100_000
TOO_LARGE = f"over the limit of {MAX_PIXELS // 1_000_000} million pixels"
LAYOUT_SIDE = 2 * WORKING_SIDE  # borders are looked for at this size
DAMAGED = "the picture is cut short or damaged"

# Pillow warns of odd tags, and of sizes that are within our own limit.
warnings.filterwarnings("ignore", module=r"PIL\.")

OnDamage = Callable[[str], None]


class Picture(NamedTuple):
    """Upright RGB. `at_least(n)` has a long side of n or more, or is the picture at its full size.

    A JPEG is decoded no larger than was asked for.
    """

    width: int
    height: int
    at_least: Callable[[float], np.ndarray]

    @classmethod
    def of(cls, rgb: np.ndarray) -> "Picture":
        return cls(rgb.shape[1], rgb.shape[0], lambda side: rgb)

    @property
    def long_side(self) -> int:
        return max(self.width, self.height)

    def within(self, long_side: int) -> np.ndarray:
        side = min(long_side, self.long_side)
        rgb = self.at_least(side)
        if side < LAYOUT_SIDE:
            return fitted(rgb, self.width, self.height, side)
        # Halving, and a last linear step, take a tenth of the time of one exact reduction.
        while max(rgb.shape[:2]) >= 2 * side and min(rgb.shape[:2]) > 1:
            height, width = rgb.shape[0] // 2, rgb.shape[1] // 2
            rgb = cv2.resize(
                rgb[: 2 * height, : 2 * width], (width, height), None, 0, 0, cv2.INTER_AREA
            )
        scale = side / self.long_side
        return cv2.resize(
            rgb, (max(round(self.width * scale), 1), max(round(self.height * scale), 1))
        )


class Frame(NamedTuple):
    """A page, or a frame of an animation. Only one with transparency has several `views`."""

    number: int
    start_s: float
    end_s: float
    views: list[Picture]


def check_size(width: int, height: int, limit: int = MAX_PIXELS) -> None:
    if width * height > limit:
        raise UnreadableError(
            f"its {width}x{height} picture is over the limit of {limit // 1_000_000} million pixels"
        )


@contextmanager
def decoding() -> Iterator[None]:
    """Raises UnreadableError for whatever a picture library raises, which may be anything."""
    try:
        yield
    except (VidfilterError, MemoryError, ImportError):
        raise
    except Image.DecompressionBombError as error:
        raise UnreadableError(f"its picture is {TOO_LARGE}") from error
    except Image.UnidentifiedImageError as error:
        raise UnreadableError("its header is damaged, or of a kind that has no reader") from error
    except Exception as error:
        raise UnreadableError(f"{DAMAGED} ({' '.join(str(error).split())[:100]})") from error
