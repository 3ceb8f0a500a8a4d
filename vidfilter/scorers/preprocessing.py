"""How a published classifier prepares a picture, done without its libraries."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

_LARGEST_SIDE = 2048
_IMAGENET_MEAN, _IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
# For these a bare number as "size" is the shorter side; for the rest it is both sides.
_BY_SHORTER_SIDE = ("bit", "clip", "convnext", "mobilenet", "mobilevit", "poolformer")


@dataclass(frozen=True)
class Preprocessing:
    """Resize, crop or pad about the centre, then normalise. Sizes are (height, width)."""

    fit: str
    """`squash` to `resize`, or keep the shape and `cover` it or fit `inside` it."""
    resize: tuple[int, int]
    crop: tuple[int, int]
    resample: int
    """Pillow's number for the filter."""
    mean: tuple[float, ...]
    std: tuple[float, ...]
    """Both on the scale of bytes."""
    round_offsets: bool = False
    """timm rounds half a pixel to even, and transformers down."""
    bgr: bool = False

    def __post_init__(self) -> None:
        if not (
            self.fit in ("squash", "cover", "inside")
            and len(self.resize) == len(self.crop) == 2
            and all(type(n) is int and 0 < n <= _LARGEST_SIDE for n in (*self.resize, *self.crop))
            and self.resample in list(Image.Resampling)
            and len(self.mean) == len(self.std) == 3
            and np.isfinite([self.mean, self.std]).all()
            and min(self.std) > 0
        ):
            raise ValueError(f"its preprocessing is out of range: {self}")

    def __call__(self, rgb: np.ndarray) -> np.ndarray:
        """(H, W, 3) uint8 to (3, height, width) float32."""
        height, width = self._resized(*rgb.shape[:2])
        picture = Image.fromarray(rgb).resize((width, height), self.resample)
        fill = tuple(round(value) for value in self.mean) if self.fit == "inside" else 0
        canvas = Image.new("RGB", self.crop[::-1], fill)
        canvas.paste(picture, (self._offset(width, 1), self._offset(height, 0)))
        pixels = (np.asarray(canvas) - np.array(self.mean, "f4")) / np.array(self.std, "f4")
        return np.ascontiguousarray(pixels.transpose(2, 0, 1)[:: -1 if self.bgr else 1])

    def _resized(self, height: int, width: int) -> tuple[int, int]:
        if self.fit == "squash":
            return self.resize
        if self.fit == "cover" and self.resize[0] == self.resize[1]:
            side, shorter = self.resize[0], min(height, width)
            return side * height // shorter, side * width // shorter
        ratio = (min if self.fit == "cover" else max)(
            height / self.resize[0], width / self.resize[1]
        )
        return max(round(height / ratio), 1), max(round(width / ratio), 1)

    def _offset(self, length: int, axis: int) -> int:
        spare = length - self.crop[axis]
        if spare < 0:
            return -spare // 2
        return -(round(spare / 2) if self.round_offsets else spare // 2)


def from_timm(config: Mapping[str, Any]) -> Preprocessing:
    """From the "pretrained_cfg" of a config.json, with timm's defaults."""
    _, height, width = config.get("input_size") or (3, 224, 224)
    share = config.get("crop_pct") or 0.875
    return Preprocessing(
        fit={"squash": "squash", "border": "inside"}.get(config.get("crop_mode", ""), "cover"),
        resize=(math.floor(height / share), math.floor(width / share)),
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
    resize = crop = _sides(size)
    if config.get("do_center_crop", "crop_size" in config) and config.get("crop_size"):
        crop = _sides(config["crop_size"])
    if kind.startswith("convnext") and resize[0] >= 384:
        fit = "squash"
    elif kind.startswith(("convnext", "poolformer")):
        share = config.get("crop_pct") or 0.875
        resize = int(resize[0] / share), int(resize[1] / share)
    scale = 1 / config.get("rescale_factor", 1 / 255) if config.get("do_rescale", True) else 1
    normalise = config.get("do_normalize", not kind.startswith("mobilevit"))
    return Preprocessing(
        fit=fit,
        resize=resize,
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
