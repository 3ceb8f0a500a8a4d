"""Local descriptors of an image: SIFT, HueSIFT and OpponentSIFT, on dense grids."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from vidfilter.features.compiled import compiled, f32
from vidfilter.features.grid import grids
from vidfilter.features.hue import write_hue
from vidfilter.features.settings import EncoderSettings
from vidfilter.features.sift import SIFT_LENGTH, write_sift

# Weights of R, G and B. SIFT ignores a channel's scale, and whole weights keep the sums exact,
# so that a flat area has no gradient at all.
_GREY = [(299, 587, 114)]
_OPPONENT = [(1, -1, 0), (1, 1, -2), (1, 1, 1)]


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
    pixels = _pixels(image, grey_allowed=settings.descriptor == "sift")
    features = _describe_pixels(pixels, settings)
    if not settings.mirror:
        return features
    mirrored = _describe_pixels(pixels[:, ::-1].copy(), settings)
    return LocalFeatures(
        np.concatenate([features.descriptors, mirrored.descriptors]),
        np.concatenate([features.positions, mirrored.positions]),
        features.image_shape,
    )


def _describe_pixels(pixels: np.ndarray, settings: EncoderSettings) -> LocalFeatures:
    height, width = pixels.shape[:2]
    patches = grids(height, width, settings.scales, settings.step)
    out = np.empty((sum(map(len, patches)), settings.descriptor_length), np.float32)
    if not patches:
        return LocalFeatures(out, np.empty((0, 2), np.float32), (height, width))
    if settings.descriptor == "huesift":
        write_hue(pixels, patches, settings.hue_weight, out, SIFT_LENGTH)
    for index, channel in enumerate(_sift_channels(pixels, settings.descriptor)):
        write_sift(channel, patches, settings.root_sift, out, index * SIFT_LENGTH)
    if settings.descriptor == "opponentsift":
        out *= f32(3**-0.5)  # soft assignment assumes about unit length
    return LocalFeatures(out, np.concatenate([grid.centers() for grid in patches]), (height, width))


def _pixels(image: ArrayLike, *, grey_allowed: bool) -> np.ndarray:
    """Contiguous (H, W, 3) or (H, W), uint8 or float32, from 0 to 255."""
    pixels = np.asarray(image)
    if not (pixels.shape[2:] == (3,) or (grey_allowed and pixels.ndim == 2)):
        wanted = "(height, width) or " * grey_allowed + "(height, width, 3)"
        raise ValueError(f"an image must have shape {wanted}, not {pixels.shape}")
    if pixels.dtype.kind == "f" and ((pixels >= 0) & (pixels <= 1)).all():
        return np.ascontiguousarray(pixels * np.float64(255), dtype=np.float32)
    if pixels.dtype != np.uint8:
        raise ValueError(f"an image must be uint8 or floats from 0 to 1, not this {pixels.dtype}")
    # Numba would compile everything a second time for a read-only array.
    return np.require(pixels, requirements=["C_CONTIGUOUS", "WRITEABLE"])


def _sift_channels(pixels: np.ndarray, descriptor: str) -> Iterator[np.ndarray]:
    if pixels.ndim == 2:
        yield pixels.astype(np.float32)
        return
    for weights in _OPPONENT if descriptor == "opponentsift" else _GREY:
        channel = np.empty(pixels.shape[:2], np.float32)
        _mix(pixels.ravel(), *map(f32, weights), channel.ravel())
        yield channel


@compiled
def _mix(
    rgb: np.ndarray, red: np.float32, green: np.float32, blue: np.float32, out: np.ndarray
) -> None:
    for i in range(len(out)):
        out[i] = red * f32(rgb[3 * i]) + green * f32(rgb[3 * i + 1]) + blue * f32(rgb[3 * i + 2])
