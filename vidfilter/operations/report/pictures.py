"""Stored thumbnails as pictures inside the page."""

from base64 import b64encode
from typing import Literal, NamedTuple

import cv2

from vidfilter.errors import LibraryError
from vidfilter.media.blur import blur
from vidfilter.media.conversion import thumbnail_rgb

Pictures = Literal["blurred", "none", "clear"]
_BLUR_STRENGTH = 7  # above the window's default, since the reader has not chosen to look
_CLEAR_SIDE = 256
_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 70, cv2.IMWRITE_JPEG_OPTIMIZE, 1)


class Picture(NamedTuple):
    uri: str
    width: int
    height: int


def page_picture(jpeg: bytes | None, mode: Pictures) -> Picture | None:
    """None for a thumbnail that is missing or damaged."""
    try:
        rgb = thumbnail_rgb(jpeg or b"")
    except LibraryError:
        return None
    height, width = rgb.shape[:2]
    if mode != "clear":
        rgb = blur(rgb, _BLUR_STRENGTH)
    elif (scale := _CLEAR_SIDE / max(height, width)) < 1:
        size = max(round(width * scale), 1), max(round(height * scale), 1)
        rgb = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
    encoded = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), _JPEG)[1].tobytes()
    return Picture(f"data:image/jpeg;base64,{b64encode(encoded).decode()}", width, height)
