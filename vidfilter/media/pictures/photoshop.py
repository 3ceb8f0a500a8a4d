"""The layers of a Photoshop file. Pillow misreads those with a mask or with ZIP compression."""

import io
import struct
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import BinaryIO, NamedTuple

import numpy as np
from PIL import Image, ImageOps

from vidfilter.errors import UnreadableError
from vidfilter.media.pictures.picture import DAMAGED, check_size

_MODES = {1: "L", 3: "RGB", 4: "CMYK", 8: "L", 9: "LAB"}  # the others cannot have layers
_ALPHA = -1
_RAW, _PACKBITS, _ZIP, _ZIP_OF_DIFFERENCES = range(4)


class Layer(NamedTuple):
    size: tuple[int, int]
    decode: Callable[[], Image.Image]


def layers(file: BinaryIO) -> Iterator[Layer]:
    """From the bottom up, hidden ones too, and without their masks. Call it within `decoding`."""
    file.seek(0)
    version, depth, mode = _fields(file, "4xH16xHH")
    if (version, depth) != (1, 8) or mode not in _MODES:
        return
    for _ in ("palette", "resources"):
        file.seek(_fields(file, "I")[0], io.SEEK_CUR)
    if not all(_fields(file, "I")[0] for _ in ("layers and masks", "layers")):
        return
    records = [_record(file) for _ in range(abs(_fields(file, "h")[0]))]
    start = file.tell()
    for size, lengths in records:
        places = {}
        for channel, length in lengths:
            places[channel] = start, length
            start += length
        yield Layer(size, partial(_decode, file, _MODES[mode], size, places))


def _fields(file: BinaryIO, layout: str) -> tuple[int, ...]:
    return struct.unpack(f">{layout}", file.read(struct.calcsize(f">{layout}")))


def _record(file: BinaryIO) -> tuple[tuple[int, int], list[tuple[int, ...]]]:
    """A layer's size, and the number and length of each of its channels."""
    top, left, bottom, right, channels = _fields(file, "4iH")
    lengths = [_fields(file, "hI") for _ in range(channels)]
    if file.read(4) != b"8BIM":
        raise UnreadableError("its list of layers is cut short or damaged")
    file.seek(_fields(file, "8xI")[0], io.SEEK_CUR)
    return (right - left, bottom - top), lengths


def _decode(
    file: BinaryIO, mode: str, size: tuple[int, int], places: dict[int, tuple[int, int]]
) -> Image.Image:
    check_size(*size)
    colours = range(Image.getmodebands(mode))
    if not places.keys() >= set(colours):
        raise UnreadableError(DAMAGED)
    bands = [_channel(file, size, *places[band]) for band in colours]
    if mode == "CMYK":
        bands = list(map(ImageOps.invert, bands))
    image = Image.merge(mode, bands).convert("RGB")
    if _ALPHA in places:
        image.putalpha(_channel(file, size, *places[_ALPHA]))
    return image


def _channel(file: BinaryIO, size: tuple[int, int], start: int, length: int) -> Image.Image:
    width, height = size
    file.seek(start)
    (method,) = _fields(file, "H")
    data = file.read(min(length, 2 * (width + 1) * height))  # no method more than doubles it
    if method == _PACKBITS:
        return Image.frombytes("L", size, data[2 * height :], "packbits", "L")
    if method in (_ZIP, _ZIP_OF_DIFFERENCES):
        data = zlib.decompressobj().decompress(data, width * height)
    elif method != _RAW:
        raise UnreadableError(DAMAGED)
    rows = np.frombuffer(data, np.uint8, width * height).reshape(height, width)
    return Image.fromarray(rows.cumsum(1, np.uint8) if method == _ZIP_OF_DIFFERENCES else rows)
