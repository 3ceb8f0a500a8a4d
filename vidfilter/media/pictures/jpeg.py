"""JPEG files: where a picture lies, and decoding one no larger than it is needed."""

import io
import math
import re
import struct
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import chain, islice, pairwise
from typing import NamedTuple

import cv2
import numpy as np
import simplejpeg
from PIL import JpegImagePlugin

from vidfilter.features.compiled import compiled
from vidfilter.media.pictures.picture import (
    DAMAGED,
    LAYOUT_SIDE,
    MAX_FRAMES,
    OnDamage,
    Picture,
    check_size,
)
from vidfilter.media.pictures.pixels import by_ffmpeg, load_what_decodes, orientation_of, upright
from vidfilter.media.source import CHUNK, Source

MAX_JPEG_PIXELS = 210_000_000  # decoded at a fraction of its size, so a phone's 200 million fit
START, _END = b"\xff\xd8\xff", b"\xff\xd9"
_RECORDING_FRAMES = 8
_ALIKE_LEVELS = 16  # of 255: the mean difference between frames at 16 x 16 pixels
_MAX_GAP_BYTES, _MAX_DAMAGED_BYTES, _MAX_SEGMENTS = 1 << 16, 1 << 28, 10_000
_MAX_STRAY_BYTES = 256
_CLOSE_UP_SIDE = 1920  # enough for a detector's close-ups
_FRAME_MARKERS = {*range(0xC0, 0xD0), 0xF7} - {0xC4, 0xC8, 0xCC}
_LOSSY_MARKERS = (0xC0, 0xC1, 0xC2, 0xC9, 0xCA)
_SEGMENT_MARKERS = {*range(0xC0, 0xD0), *range(0xDA, 0xFF)}
# Padding, the header of a camera's stream over HTTP, or an AVI's sound and chunk header. A cache or
# a data set has records of its own there.
_BETWEEN_FRAMES = re.compile(rb"[\0\xff\s]*|\s*--[ -~\s]{1,500}|.*0\dd[bc]...\0", re.DOTALL)
_PICTURE_COUNT = re.compile(
    rb"MPF\0.{22}(?:\x01\xb0\x04\0\x01\0{3}|\xb0\x01\0\x04\0{3}\x01\0{3})(.)", re.DOTALL
)
# libjpeg's warnings that pixels were lost. A few spare bytes before a marker are common padding.
_LOSS = re.compile(r"[Pp]remature end|bad \w+ code|instead of RST|\d{4} extraneous|progression")


class Layout(NamedTuple):
    """Its compressed pixels lie from `data` to `end`, which is where it breaks off if not whole."""

    start: int
    width: int
    height: int
    codec: str | None  # FFmpeg's name, for the kinds that libjpeg lacks
    data: int
    end: int
    is_whole: bool


def layout_at(source: Source, start: int) -> Layout | None:
    """None if the segments before its pixels are damaged."""
    place, frame, data, stray, is_whole = start + 2, None, 0, 0, False
    for _ in range(_MAX_SEGMENTS):
        if len(segment := source.read_at(place, 10)) < 2 or (is_whole := segment[:2] == _END):
            break
        marker, length, bits, height, width, bands = struct.unpack(">xBHBHHB", segment.ljust(10))
        if segment[0] != 0xFF or marker in (0, 0xFF):  # decoders skip stray bytes too
            if (data and segment[:2] != b"\xff\xff") or (stray := stray + 1) > _MAX_STRAY_BYTES:
                break
            place += 1
            continue
        is_frame = marker in _FRAME_MARKERS
        if marker not in _SEGMENT_MARKERS or (is_frame and (frame or length != 8 + 3 * bands)):
            break
        place += 2 + length
        if is_frame:
            is_common = marker in _LOSSY_MARKERS and bits == 8
            frame = width, height, None if is_common else "jpegls" if marker == 0xF7 else "mjpeg"
        elif marker == 0xDA and frame:
            data = data or place
            place = _end_of_scan(source, place, 0x80 if frame[2] == "jpegls" else 1)
    end = min(place + 2 * is_whole, source.size)
    return Layout(start, *frame, data, end, is_whole) if frame and data else None


def _end_of_scan(source: Source, place: int, least_marker: int) -> int:
    size = 1 << 14
    while len(block := source.read_at(place, size + 1)) > 1:
        if (found := _first_marker(block, least_marker)) >= 0:
            return place + int(found)
        place, size = place + size, CHUNK
    return source.size


@compiled
def _first_marker(block: bytes, least: int) -> int:
    """Other than a restart. Within pixels, the byte FF is followed by one under `least`."""
    data = np.frombuffer(block, np.uint8)
    for at in range(len(data) - 1):
        if data[np.uint64(at)] == 0xFF:
            marker = data[at + 1]
            if least <= marker < 0xFF and not 0xD0 <= marker <= 0xD7:
                return at
    return -1


def _next_in_row(source: Source, layout: Layout) -> Layout | None:
    gap = source.read_at(layout.end, _MAX_GAP_BYTES).find(START)
    return layout_at(source, layout.end + gap) if gap >= 0 else None


def states_length(source: Source, first: Layout) -> bool:
    """Whether its row has just the pictures that its index counts. Any other row may go on."""
    counted = _PICTURE_COUNT.search(source.read_at(0, first.data))
    one: Layout | None = first
    for _ in range(counted[1][0] if counted else 1):
        if not (one and one.is_whole):
            return False
        one = _next_in_row(source, one)
    return one is None


@lru_cache(maxsize=1)
def recording(source: Source, first: Layout) -> list[Layout]:
    """The frames of the Motion JPEG that begins with this picture, or else the picture alone.

    Its first frames are all alike. It ends before a picture that is like neither neighbour.
    """

    def row() -> Iterator[Layout]:
        one: Layout | None = first
        while one and one.is_whole and one[1:4] == first[1:4]:
            yield one
            end, one = one.end, _next_in_row(source, one)
            if one and not _BETWEEN_FRAMES.fullmatch(source.read_at(end, one.start - end)):
                return

    frames, rest = [first], islice(row(), MAX_FRAMES)
    if len(opening := list(islice(rest, _RECORDING_FRAMES))) < _RECORDING_FRAMES:
        return frames
    small = ((one, _small(source, one)) for one in chain(opening, rest))
    after_cut: list[Layout] = []
    for (_, before), (frame, now) in pairwise(small):
        if cv2.absdiff(before, now).mean() < _ALIKE_LEVELS:
            frames += [*after_cut, frame]
            after_cut.clear()
        elif after_cut or len(frames) < _RECORDING_FRAMES:
            break
        else:
            after_cut.append(frame)
    return frames if len(frames) >= _RECORDING_FRAMES else [first]


def _small(source: Source, layout: Layout) -> np.ndarray:
    data = source.read_at(layout.start, layout.end - layout.start)
    try:
        rgb = simplejpeg.decode_jpeg(data, min_width=16, min_height=16, strict=False)
    except ValueError:  # noise is like no other picture
        rgb = np.random.default_rng(layout.start).integers(0, 256, (16, 16, 3), np.uint8)
    return cv2.resize(rgb, (16, 16), interpolation=cv2.INTER_AREA)


def read(
    source: Source, layout: Layout | None, on_damage: OnDamage, orientation: int = 1
) -> Picture:
    """`orientation` is for a picture that states none of its own."""
    start, is_whole = (layout.start, layout.is_whole) if layout else (0, False)
    size = layout.end - start if layout and is_whole else _MAX_DAMAGED_BYTES
    data = source.read_at(start, size) + (b"" if is_whole else _END)
    if layout and layout.codec:
        check_size(layout.width, layout.height)
        if not is_whole:
            on_damage(DAMAGED)
        return Picture.of(by_ffmpeg(layout.codec, data))
    image = JpegImagePlugin.JpegImageFile(io.BytesIO(data))
    check_size(*image.size, MAX_JPEG_PIXELS)
    orientation = orientation_of(image) or orientation
    if not is_whole and image.info.get("progressive"):  # scans may be missing, with no warning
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
