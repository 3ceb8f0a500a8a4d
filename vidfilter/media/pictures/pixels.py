"""From any of Pillow's modes to upright RGB of 8 bits."""

from contextlib import suppress
from typing import cast

import av
import cv2
import numpy as np
from av.video.codeccontext import VideoCodecContext
from PIL import Image, ImageFile
from PIL.ExifTags import Base as Tag

from vidfilter.errors import UnreadableError
from vidfilter.media.pictures.picture import DAMAGED, MAX_PIXELS, OnDamage, Picture, decoding
from vidfilter.media.pictures.transparency import opaque_views

_SAMPLES = 1 << 16
_SIGNED = 2


def load_what_decodes(image: ImageFile.ImageFile, on_damage: OnDamage) -> None:
    """Keep the rows before any damage. Raises if there are none."""
    try:
        image.load()
    except OSError:
        image.tile = []
        if not image.getbbox(alpha_only=False):
            raise
        on_damage(DAMAGED)


def by_ffmpeg(codec: str, data: bytes) -> np.ndarray:
    """RGB, for the few kinds of still picture that only FFmpeg decodes."""
    decoder = cast(VideoCodecContext, av.CodecContext.create(codec, "r"))
    decoder.options = {"max_pixels": str(MAX_PIXELS), "err_detect": "explode"}
    frame, *_ = *decoder.decode(av.Packet(data)), *decoder.decode(None)
    return frame.to_ndarray(format="rgb24")


def views_of(image: Image.Image) -> list[Picture]:
    """One picture, or several if its transparency lets it show different things."""
    image.load()  # first, since it turns a TIFF upright and drops the tag
    if image.mode.startswith(("I", "F")):
        pixels = to_8_bits(np.asarray(image))
    elif image.mode == "L" and getattr(image, "tag_v2", {}).get(Tag.SampleFormat) == (_SIGNED,):
        pixels = to_8_bits(np.asarray(image).view(np.int8))  # Pillow takes them for unsigned
    else:
        mode = "RGBA" if image.has_transparency_data else "RGB"
        pixels = np.asarray(image if image.mode == mode else image.convert(mode))
    return views_of_array(pixels, orientation_of(image) or 1)


def views_of_array(pixels: np.ndarray, orientation: int) -> list[Picture]:
    """For grey, RGB or RGBA of 8 bits."""
    pixels = upright(pixels, orientation)
    if pixels.ndim == 2:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)
    return opaque_views(pixels) if pixels.shape[2] == 4 else [Picture.of(pixels)]


def to_8_bits(deep: np.ndarray) -> np.ndarray:
    """Stretched over the range in use, since 16 bits often hold 10 or 12, and floats anything."""
    sample = deep.ravel()[:: deep.size // _SAMPLES | 1]
    sample = sample[np.isfinite(sample)].astype(np.float64)
    if not sample.size:
        return np.zeros(deep.shape, np.uint8)
    low, high = np.percentile(sample, [0.1, 99.9])  # a few hot pixels must not darken the rest
    if low == high:
        low, high = min(np.nanmin(deep), 0), max(np.nanmax(deep), 1)
    with np.errstate(all="ignore"):
        levels = (deep.astype(np.float32) - np.float32(low)) * np.float32(255 / (high - low))
        return np.nan_to_num(levels, copy=False).clip(0, 255).round().astype(np.uint8)


def orientation_of(image: Image.Image) -> int | None:
    """The EXIF orientation, if it states a valid one. Damaged tags harm no pixel."""
    with suppress(UnreadableError), decoding():
        value = image.getexif().get(Tag.Orientation)
        return int(value) if value is not None and value in range(1, 9) else None
    return None


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    if orientation > 4:
        pixels = cv2.transpose(pixels)
    flip = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}.get(orientation)
    return pixels if flip is None else cv2.flip(pixels, flip)
