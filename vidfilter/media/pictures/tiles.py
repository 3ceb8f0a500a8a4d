"""A picture without its borders, whole or in tiles."""

import math

import cv2
import numpy as np

from vidfilter.media.borders import picture_box
from vidfilter.media.box import Box
from vidfilter.media.keyframe_image import WORKING_SIDE, KeyframeImage, fitted
from vidfilter.media.pictures.picture import LAYOUT_SIDE, Picture

MAX_ASPECT = 3  # a longer picture is scored in tiles
_TILE_ASPECT = 1.5  # and each overlaps half of the next
_THINNEST = 16  # pixels; a thinner strip shows nothing
_EXACT_CROP_SIDE = 3840
_ENOUGH_DETAIL = 0.75  # with this share of the side that a model asks for, none is decoded again


def cropped(picture: Picture) -> Picture:
    """Without the borders that a video's keyframe would lose."""
    is_long = _is_long(picture)
    short_side = min(picture.width, picture.height)
    side = round(WORKING_SIDE * picture.long_side / short_side) if is_long else LAYOUT_SIDE
    layout = picture.within(side)
    box = picture_box(layout)
    if box == Box.around(layout):
        # Each later size up to this one is made from it, which spares a large resize.
        return picture._replace(at_least=lambda n: layout if n <= side else picture.at_least(n))
    if not is_long and picture.long_side > side:
        enough = 3 * side * side // (2 * max(box.width, box.height))  # for an exact edge
        layout = picture.within(min(enough, _EXACT_CROP_SIDE))
        box = picture_box(layout)
    return _part(picture, box.rescaled(Box.around(layout), _whole(picture)))


def tiles(picture: Picture) -> list[Picture]:
    """The picture itself, unless it would be a sliver at the working size."""
    if not _is_long(picture):
        return [picture]
    width, height = picture.width, picture.height
    length = max(round(_TILE_ASPECT * min(width, height)), WORKING_SIDE)
    spare = picture.long_side - length
    starts = np.linspace(0, spare, math.ceil(2 * spare / length) + 1).round().astype(int).tolist()
    if width > height:
        return [_part(picture, Box(start, 0, start + length, height)) for start in starts]
    return [_part(picture, Box(0, start, width, start + length)) for start in starts]


def keyframe_image(picture: Picture) -> KeyframeImage:
    def render(side: int) -> np.ndarray:
        side = min(side, picture.long_side)
        return picture.within(min(side, max(picture.at_least(_ENOUGH_DETAIL * side).shape[:2])))

    # A cubic enlargement sharpens a thumbnail's blocks, and the starter then misses twice as much.
    layout = picture.within(LAYOUT_SIDE)
    rgb = fitted(layout, picture.width, picture.height, WORKING_SIDE, cv2.INTER_LINEAR)
    return KeyframeImage(rgb, render)


def _is_long(picture: Picture) -> bool:
    short_side = min(picture.width, picture.height)
    return short_side >= _THINNEST and picture.long_side > max(MAX_ASPECT * short_side, LAYOUT_SIDE)


def _whole(picture: Picture) -> Box:
    return Box(0, 0, picture.width, picture.height)


def _part(picture: Picture, box: Box) -> Picture:
    def at_least(side: float) -> np.ndarray:
        rgb = picture.at_least(side * picture.long_side / max(box.width, box.height))
        return box.rescaled(_whole(picture), Box.around(rgb)).cut(rgb)

    return Picture(box.width, box.height, at_least)
