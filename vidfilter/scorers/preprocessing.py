"""Preparing a picture for a published classifier: as its makers do, but with nothing cut off."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from PIL import Image

_LARGEST_SIDE = 2048
_MOST_WINDOWS = 5
_MOST_STRETCH = 1.15  # of a picture that gets one window
_IMAGENET_MEAN, _IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
# For these a bare number as "size" is the shorter side; for the rest it is both sides.
_BY_SHORTER_SIDE = ("bit", "clip", "convnext", "mobilenet", "mobilevit", "poolformer")


@dataclass(frozen=True)
class Preprocessing:
    fit: str
    """`squash` a picture, or `cover` it with windows if the network knows only true shapes."""
    crop: tuple[int, int]
    """The height and width that the network takes."""
    resample: int
    """Pillow's number for the filter."""
    mean: tuple[float, ...]
    std: tuple[float, ...]
    """Both on the scale of bytes."""
    round_offsets: bool = False
    """It changes no pixel, but is part of every fingerprint."""
    bgr: bool = False

    def __post_init__(self) -> None:
        if not (
            self.fit in ("squash", "cover")
            and len(self.crop) == 2
            and all(type(n) is int and 0 < n <= _LARGEST_SIDE for n in self.crop)
            and self.resample in list(Image.Resampling)
            and len(self.mean) == len(self.std) == 3
            and np.isfinite([self.mean, self.std]).all()
            and min(self.std) > 0
        ):
            raise ValueError(f"its preprocessing is out of range: {self}")

    @classmethod
    def from_stored(cls, facts: Mapping[str, Any]) -> "Preprocessing":
        """A stored `resize` that is larger than `crop` would cut off a margin."""
        steps = {k: tuple(v) if type(v) is list else v for k, v in facts.items() if k != "resize"}
        fit = "cover" if facts["fit"] == "inside" else facts["fit"]
        return cls(**steps | {"fit": fit})  # type: ignore[arg-type]

    def stored(self) -> dict[str, Any]:
        return {"fit": self.fit, "resize": self.crop} | asdict(self)

    def __call__(self, rgb: np.ndarray) -> list[np.ndarray]:
        """(H, W, 3) uint8 to views of (3, height, width) float32, which together show all of it."""
        return [self._pixels(view) for view in self._windows(rgb)]

    def _windows(self, rgb: np.ndarray) -> list[np.ndarray]:
        """Of the network's shape, from end to end, each half over the last, or more."""
        shares = np.divide(rgb.shape[:2], self.crop)
        axis, ratio = int(shares.argmax()), shares.max() / shares.min()
        if self.fit == "squash" or ratio <= _MOST_STRETCH:
            return [rgb]
        count = min(math.ceil(2 * ratio - 1), _MOST_WINDOWS)
        # Too few for a very long picture: they overlap by a quarter, and are squashed if need be.
        length = math.ceil(rgb.shape[axis] / min(ratio, 1 + 0.75 * (count - 1)))
        starts = np.linspace(0, rgb.shape[axis] - length, count).round().astype(int)
        return [rgb.take(range(start, start + length), axis) for start in starts]

    def _pixels(self, rgb: np.ndarray) -> np.ndarray:
        resized = np.asarray(Image.fromarray(rgb).resize(self.crop[::-1], self.resample))
        pixels = (resized - np.array(self.mean, "f4")) / np.array(self.std, "f4")
        return np.ascontiguousarray(pixels.transpose(2, 0, 1)[:: -1 if self.bgr else 1])


def from_timm(config: Mapping[str, Any]) -> Preprocessing:
    """From the "pretrained_cfg" of a config.json, with timm's defaults."""
    _, height, width = config.get("input_size") or (3, 224, 224)
    return Preprocessing(
        fit="squash" if config.get("crop_mode") == "squash" else "cover",
        crop=(height, width),
        resample=Image.Resampling[(config.get("interpolation") or "bicubic").upper()].value,
        mean=_channels(config.get("mean") or _IMAGENET_MEAN, 255),
        std=_channels(config.get("std") or _IMAGENET_STD, 255),
        round_offsets=True,
    )


def from_transformers(config: Mapping[str, Any], model_type: str) -> Preprocessing:
    """From a preprocessor_config.json."""
    kind = config.get("image_processor_type") or config.get("feature_extractor_type")
    kind = (
        kind or {"resnet": "convnext", "regnet": "convnext"}.get(model_type, model_type)
    ).lower()
    size = config["size"]
    if isinstance(size, int) and kind.startswith(_BY_SHORTER_SIDE):
        size = {"shortest_edge": size}
    fit = "cover" if isinstance(size, dict) and size.get("shortest_edge") else "squash"
    crop = _sides(size)
    if config.get("do_center_crop", "crop_size" in config) and config.get("crop_size"):
        crop = _sides(config["crop_size"])
    if kind.startswith("convnext") and crop[0] >= 384:
        fit = "squash"
    scale = 1 / config.get("rescale_factor", 1 / 255) if config.get("do_rescale", True) else 1
    normalise = config.get("do_normalize", not kind.startswith("mobilevit"))
    return Preprocessing(
        fit=fit,
        crop=crop,
        resample=config.get("resample", Image.Resampling.BILINEAR.value),
        mean=_channels(config.get("image_mean", 0.5) if normalise else 0, scale),
        std=_channels(config.get("image_std", 0.5) if normalise else 1, scale),
        bgr=bool(config.get("do_flip_channel_order", config.get("do_flip_channels"))),
    )


def _sides(size: Any) -> tuple[int, int]:
    if isinstance(size, dict):
        size = size.get("shortest_edge") or (size["height"], size["width"])
    height, width = (size, size) if isinstance(size, int) else size
    return height, width


def _channels(values: Any, scale: float) -> tuple[float, ...]:
    return tuple(round(float(value) * scale, 6) for value in np.broadcast_to(values, 3))
