"""What a picture file stores but does not show: Photoshop's layers, and an icon's other sizes."""

import hashlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import BinaryIO

import numpy as np
from PIL import IcnsImagePlugin, IcoImagePlugin, Image

from vidfilter.errors import UnreadableError
from vidfilter.media.containers.destination import MIN_PICTURE_SIDE, Destination
from vidfilter.media.pictures.likeness import adds_nothing, is_blank_or_same, sketch
from vidfilter.media.pictures.photoshop import layers
from vidfilter.media.pictures.picture import check_size, decoding
from vidfilter.media.pictures.pixels import views_of

# A name, and the picture or the cause of its failure.
Unshown = tuple[str, Image.Image | str]
_Stored = Iterator[tuple[str, Callable[[], Image.Image]]]


def unshown_pictures(
    file: BinaryIO,
    format: str,
    shown: Callable[[], np.ndarray],
    on_progress: Callable[[], None],
) -> Iterator[Unshown]:
    """Those that differ from the `shown` sketch. Raises UnreadableError for a damaged list."""
    if format not in _FORMATS:
        return
    list_stored, repeats = _FORMATS[format]
    with decoding():
        stored = list(list_stored(file))
    for name, decode in stored:
        on_progress()
        try:
            with decoding():
                image = decode()
                check_size(*image.size)
                views = views_of(image) if min(image.size) >= MIN_PICTURE_SIDE else []
        except UnreadableError as error:
            yield name, str(error)
        else:
            if not all(repeats(sketch(view), shown()) for view in views):
                yield name, image


def write_unshown(destination: Destination, name: str, image: Image.Image | str) -> None:
    if isinstance(image, str):
        return destination.refuse(name, image)
    image = image.convert("RGBA")
    digest = hashlib.sha256(f"{image.size}".encode())
    digest.update(image.tobytes())
    if member := destination.member(name, sha256=digest.hexdigest()):
        with member as target:
            image.save(target, "PNG", compress_level=1)


def _layers(file: BinaryIO) -> _Stored:
    for number, layer in enumerate(layers(file), 1):
        if min(layer.size) > 0:  # not a group or an adjustment
            yield f"layer {number}", layer.decode


def _ico_sizes(file: BinaryIO) -> _Stored:
    file.seek(0)
    icon = IcoImagePlugin.IcoFile(file)
    for index, entry in enumerate(icon.entry[1:], 1):  # Pillow shows the first
        yield f"size {entry.width}x{entry.height}", partial(icon.frame, index)


def _icns_sizes(file: BinaryIO) -> _Stored:
    file.seek(0)
    icon = IcnsImagePlugin.IcnsFile(file)
    for size in icon.itersizes():
        if size != icon.bestsize():
            side = size[0] * size[2]
            yield f"size {side}x{side}", partial(icon.getimage, size)


_FORMATS: dict[str, tuple[Callable[[BinaryIO], _Stored], Callable[..., bool]]] = {
    "Photoshop picture": (_layers, is_blank_or_same),
    "ICO picture": (_ico_sizes, adds_nothing),
    "ICNS picture": (_icns_sizes, adds_nothing),
}
