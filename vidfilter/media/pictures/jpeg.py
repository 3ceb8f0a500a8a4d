"""JPEG files: where their pictures lie, and decoding one no larger than it is needed."""

import io
import math
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, partial
from itertools import islice
from typing import BinaryIO, NamedTuple

import numpy as np
import simplejpeg
from PIL import JpegImagePlugin, MpoImagePlugin

from vidfilter.media.pictures.picture import DAMAGED, LAYOUT_SIDE, OnDamage, Picture, check_size
from vidfilter.media.pictures.pixels import load_what_decodes, orientation_of, upright

MOTION_JPEG_FRAMES = 8  # so many JPEGs in a row are a video
MAX_JPEG_PIXELS = 210_000_000  # decoded at a fraction of its size, so a phone's 200 million fit
START, _END = b"\xff\xd8\xff", b"\xff\xd9"
_BLOCK_BYTES, _MAX_GAP_BYTES, _MAX_SEGMENTS = 1 << 16, 4096, 10_000
_CLOSE_UP_SIDE = 1920  # enough for a detector's close-ups
_FRAME_MARKERS = {*range(0xC0, 0xD0), 0xF7} - {0xC4, 0xC8, 0xCC}
_LOSSY_MARKERS = (0xC0, 0xC1, 0xC2, 0xC9, 0xCA)
_OTHER_FILE = re.compile(rb"PK\x03\x04|ftyp|RIFF|Rar!|7z\xbc\xaf|ustar|%PDF|\x1a\x45\xdf\xa3")
_GAIN_OR_DEPTH = re.compile(rb"hdrgm:|HDRGainMap|ts:21496|AuxiliaryImageType|depthData")
# libjpeg's warnings that pixels were lost. A few spare bytes before a marker are common padding.
_LOSS = re.compile(r"[Pp]remature end|bad \w+ code|instead of RST|\d{4} extraneous|progression")


class Header(NamedTuple):
    """`data` is the offset of the compressed pixels; `has_index` is of a multi-picture index."""

    width: int
    height: int
    is_common: bool  # not lossless, and of 8 bits
    has_index: bool
    data: int


def header_at(file: BinaryIO, start: int) -> Header | None:
    """None if the segments before the pixels are damaged."""
    place, frame, has_index = start + 2, None, False
    for _ in range(_MAX_SEGMENTS):
        file.seek(place)
        segment = file.read(9)
        if len(segment) < 9:
            break
        marker, length, bits, height, width = struct.unpack(">xBHBHH", segment)
        if segment[0] != 0xFF or marker in (0, 0xFF):  # decoders skip stray bytes too
            place += 1
            continue
        place += 2 + length
        if marker == 0xDA:
            return frame and Header(*frame, has_index, place)
        has_index |= marker == 0xE2 and segment[4:8] == b"MPF\0"
        if marker in _FRAME_MARKERS:
            frame = width, height, marker in _LOSSY_MARKERS and bits == 8
    return None


def end_of(file: BinaryIO, start: int, limit: float = math.inf) -> int | None:
    """The offset after a picture's end marker, if there is one before `limit`."""
    header = header_at(file, start)
    place = header.data if header else start
    while place < limit:
        file.seek(place)
        block = file.read(_BLOCK_BYTES + 1)
        data = np.frombuffer(block, np.uint8)  # much faster than `find`, for two bytes
        is_end = data[:-1] == _END[0]
        is_end &= data[1:] == _END[1]
        if is_end.any():
            return place + int(is_end.argmax()) + len(_END)
        if len(block) <= _BLOCK_BYTES:
            break
        place += _BLOCK_BYTES
    return None


def _joined_starts(file: BinaryIO, first_limit: float = math.inf) -> Iterator[int]:
    """The offsets of the JPEGs that follow the first in a row."""
    end = end_of(file, 0, first_limit)
    while end:
        file.seek(end)
        gap, found, _ = file.read(_MAX_GAP_BYTES).partition(START)
        if not found or _OTHER_FILE.search(gap) or not header_at(file, end + len(gap)):
            return
        yield end + len(gap)
        end = end_of(file, end + len(gap))


def is_for_ffmpeg(file: BinaryIO) -> bool:
    """Whether it is Motion JPEG, or a rare kind of JPEG that only FFmpeg decodes."""
    header = header_at(file, 0)
    if not header or header.has_index:
        return False
    # If the first picture fills more of the file than this, any others are read as its pages.
    others = islice(_joined_starts(file, file.seek(0, 2) / 4), MOTION_JPEG_FRAMES - 1)
    return not header.is_common or 1 + len(list(others)) == MOTION_JPEG_FRAMES


def states_length(file: BinaryIO) -> bool:
    """Not if it is a row, which may be the start of Motion JPEG, or lacks what its index names."""
    first = header_at(file, 0)
    if not first or not first.has_index:
        return not any(_joined_starts(file))
    file.seek(0)
    with suppress(Exception):
        image = JpegImagePlugin.jpeg_factory(file)
        image.seek(getattr(image, "n_frames", 1) - 1)
        return bool(end_of(file, getattr(image, "offset", 0)))
    return False


def picture_starts(file: BinaryIO) -> Iterator[int]:
    """The offset of each real picture: not of a preview, a gain map or a depth map."""
    yield 0
    first = header_at(file, 0)
    if not first or not first.has_index:
        yield from _joined_starts(file)
        return
    file.seek(0)
    image = JpegImagePlugin.jpeg_factory(file)
    if not isinstance(image, MpoImagePlugin.MpoImageFile) or not image.mpinfo:
        return
    for number, entry in enumerate(image.mpinfo[0xB002][1:], 1):
        kind = entry["Attribute"]["MPType"]
        with suppress(Exception):  # editors keep the index and drop what it points to
            image.seek(number)
        if kind.startswith(("Multi-Frame", "Baseline")):
            yield image.offset
        elif "Thumbnail" not in kind and image.tell() == number:
            is_map = image.mode == "L" and image.width < first.width
            if not is_map and not any(_GAIN_OR_DEPTH.search(data) for _, data in image.applist):
                yield image.offset


def read(file: BinaryIO, start: int, on_damage: OnDamage, orientation: int = 1) -> Picture:
    """`orientation` is for a picture that states none of its own."""
    end = end_of(file, start)
    file.seek(start)
    data = file.read(end - start) if end else file.read() + _END
    image = JpegImagePlugin.JpegImageFile(io.BytesIO(data))
    check_size(*image.size, MAX_JPEG_PIXELS)
    orientation = orientation_of(image) or orientation
    if not end and image.info.get("progressive"):  # whole scans may be missing, with no warning
        on_damage(DAMAGED)
    decode = partial(_decode, data, image.size, image.mode, on_damage)
    scaled = lru_cache(maxsize=2)(lambda scale: upright(decode(scale), orientation))

    def scale_for(side: float) -> int:
        return next((scale for scale in (8, 4, 2) if max(image.size) >= scale * side), 1)

    # Half the size costs little more than an eighth, and mostly spares a second decode.
    first = min(scale_for(LAYOUT_SIDE), max(scale_for(_CLOSE_UP_SIDE), 2))

    def at_least(side: float) -> np.ndarray:
        return scaled(min(scale_for(side), first))

    scaled(first)
    width, height = image.size
    return Picture(height, width, at_least) if orientation > 4 else Picture(width, height, at_least)


def _decode(
    data: bytes, size: tuple[int, int], mode: str, on_damage: OnDamage, scale: int
) -> np.ndarray:
    width, height = (math.ceil(side / scale) for side in size)
    try:  # Pillow fills in what is damaged without a word; this raises libjpeg's warnings
        colours = "CMYK" if mode == "CMYK" else "RGB"
        pixels = simplejpeg.decode_jpeg(data, colours, min_width=width, min_height=height)
        if colours == "RGB":
            return pixels
    except ValueError as warning:
        if _LOSS.search(str(warning)):
            on_damage(DAMAGED)
    image = JpegImagePlugin.JpegImageFile(io.BytesIO(data))
    image.draft("RGB", (max(size[0] // scale, 1), max(size[1] // scale, 1)))
    load_what_decodes(image, on_damage)
    return np.asarray(image.convert("RGB"))
