"""Colour of 16 bits, of which Pillow keeps the top 8. Cameras often fill only the low 10 or 12."""

import re
import sys

import numpy as np
from PIL import Image, ImageFile
from PIL.ExifTags import Base as Tag

from vidfilter.media.pictures.picture import OnDamage, Picture
from vidfilter.media.pictures.pixels import (
    load_what_decodes,
    orientation_of,
    to_8_bits,
    views_of_array,
)

_DEEP = re.compile(r";16([BLN])$")
_OTHER_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}
_DIM_LEVEL = 64  # 14 bits or fewer
_GREY_WITH_ALPHA = "LA;16B"


def has_deep_colour(image: ImageFile.ImageFile) -> bool:
    """Ask before it is loaded."""
    return image.mode in ("RGB", "RGBA") and any(
        _DEEP.search(_raw_mode(tile.args)) for tile in image.tile
    )


def is_dim(image: Image.Image) -> bool:
    """A few hot pixels aside."""
    counts = np.reshape(image.histogram(), (-1, 256))[:3]
    return bool(1000 * counts[:, _DIM_LEVEL:].sum() <= counts.sum())


def stretched_views(
    image: Image.Image, again: ImageFile.ImageFile, on_damage: OnDamage
) -> list[Picture]:
    """`again` is the same picture, not yet loaded. The other byte order gives its low bits."""
    is_planar = getattr(again, "tag_v2", {}).get(Tag.PlanarConfiguration) == 2
    if is_planar and again.tile[0].codec_name == "libtiff":  # which ignores the byte order given
        on_damage("it is very dark, and the low bits of its compressed planes cannot be read")
    is_grey = _raw_mode(again.tile[0].args) == _GREY_WITH_ALPHA
    for index, tile in enumerate(again.tile):
        mode = _DEEP.sub(lambda found: f";16{_OTHER_ORDER[found[1]]}", _raw_mode(tile.args))
        mode = "RGBA" if is_grey else mode  # Pillow lacks the other order; this keeps all 4 bytes
        rest = tile.args[1:] if isinstance(tile.args, tuple) else ()
        again.tile[index] = tile._replace(args=(mode, *rest))
    load_what_decodes(again, lambda damage: None)  # reported the first time
    pixels, low = np.array(image), np.asarray(again)[..., slice(1, 2) if is_grey else slice(3)]
    pixels[..., :3] = to_8_bits(pixels[..., :3].astype(np.uint16) << 8 | low)
    return views_of_array(pixels, orientation_of(image) or 1)


def _raw_mode(arguments: object) -> str:
    return str(arguments[0] if isinstance(arguments, tuple) else arguments)
