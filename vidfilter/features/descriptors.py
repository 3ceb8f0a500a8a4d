"""Local descriptors of an image: SIFT, HueSIFT and OpponentSIFT, on dense grids."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from vidfilter.features.compiled import compiled, f32
from vidfilter.features.grid import grids
from vidfilter.features.hue import write_hue
from vidfilter.features.settings import EncoderSettings
from vidfilter.features.sift import SIFT_LENGTH, write_sift


@dataclass(frozen=True, eq=False)
class LocalFeatures:
    """An image's patches, scale by scale and row by row."""

    descriptors: np.ndarray
    """float32 (N, D)."""
    positions: np.ndarray
    """float32 (N, 2): x and y of each patch's centre, in pixels."""
    image_shape: tuple[int, int]
    """Height and width."""


def hue_sift(
    rgb: ArrayLike,
    *,
    scales: int = 1,
    step: int | None = None,
    root_sift: bool = True,
    hue_weight: float = 0.25,
) -> LocalFeatures:
    """165 values a patch: SIFT of the grey image, then a 37-bin histogram of opponent hue.

    `rgb` is (H, W, 3), uint8 or floats from 0 to 1. It is not rescaled; vidfilter's own frames
    are 320 pixels on the long side. An image smaller than a patch gives no descriptors.
    The options are those of `EncoderSettings`.
    """
    settings = EncoderSettings(scales=scales, step=step, root_sift=root_sift, hue_weight=hue_weight)
    return describe(rgb, settings)


def dense_sift(
    image: ArrayLike, *, scales: int = 1, step: int | None = None, root_sift: bool = True
) -> LocalFeatures:
    """128 values a patch, from a grey (H, W) image or the grey of an RGB one. See `hue_sift`."""
    settings = EncoderSettings(descriptor="sift", scales=scales, step=step, root_sift=root_sift)
    return describe(image, settings)


def opponent_sift(
    rgb: ArrayLike, *, scales: int = 1, step: int | None = None, root_sift: bool = True
) -> LocalFeatures:
    """384 values a patch: SIFT of R - G, R + G - 2B and R + G + B, over sqrt 3. See `hue_sift`."""
    return describe(
        rgb,
        EncoderSettings(descriptor="opponentsift", scales=scales, step=step, root_sift=root_sift),
    )


def describe(image: ArrayLike, settings: EncoderSettings) -> LocalFeatures:
    """The descriptors that `settings` ask for, before any PCA."""
    planes = _planes(image, grey_allowed=settings.descriptor == "sift")
    height, width = planes.shape[1:]
    patches = grids(height, width, settings.scales, settings.step)
    out = np.empty((sum(map(len, patches)), settings.descriptor_length), np.float32)
    if not patches:
        return LocalFeatures(out, np.empty((0, 2), np.float32), (height, width))
    for index, channel in enumerate(_sift_channels(planes, settings.descriptor)):
        write_sift(channel, patches, settings.root_sift, out, index * SIFT_LENGTH)
    if settings.descriptor == "huesift":
        write_hue(planes, patches, settings.hue_weight, out, SIFT_LENGTH)
    elif settings.descriptor == "opponentsift":
        out *= f32(3**-0.5)  # soft assignment assumes about unit length
    return LocalFeatures(out, np.concatenate([grid.centers() for grid in patches]), (height, width))


def _planes(image: ArrayLike, *, grey_allowed: bool) -> np.ndarray:
    """float32 (channels, H, W), from 0 to 255."""
    pixels = np.asarray(image)
    if grey_allowed and pixels.ndim == 2:
        pixels = pixels[..., None]
    elif pixels.ndim != 3 or pixels.shape[2] != 3:
        wanted = "(height, width) or " * grey_allowed + "(height, width, 3)"
        raise ValueError(f"an image must have shape {wanted}, not {pixels.shape}")
    if pixels.dtype.kind == "f" and ((pixels >= 0) & (pixels <= 1)).all():
        pixels = pixels * np.float64(255)
    elif pixels.dtype != np.uint8:
        raise ValueError(
            f"an image must be uint8 or floats from 0 to 1, unlike this {pixels.dtype}"
        )
    return np.ascontiguousarray(pixels.transpose(2, 0, 1), dtype=np.float32)


def _sift_channels(planes: np.ndarray, descriptor: str) -> list[np.ndarray]:
    # SIFT ignores a channel's scale. Whole weights keep sums exact, so flat areas stay flat.
    if len(planes) == 1:
        return [planes[0]]
    mixes = (
        [(1, -1, 0), (1, 1, -2), (1, 1, 1)] if descriptor == "opponentsift" else [(299, 587, 114)]
    )
    return [_mix(planes, *map(f32, mix)) for mix in mixes]


@compiled
def _mix(planes: np.ndarray, red: np.float32, green: np.float32, blue: np.float32) -> np.ndarray:
    _, height, width = planes.shape
    out = np.empty((height, width), np.float32)
    for y in range(height):
        for x in range(width):
            out[y, x] = red * planes[0, y, x] + green * planes[1, y, x] + blue * planes[2, y, x]
    return out
