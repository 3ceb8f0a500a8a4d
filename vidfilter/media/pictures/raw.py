"""Camera raw files, by the largest preview that the camera stored in them."""

import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import BinaryIO

from PIL import Image
from PIL.ExifTags import Base as Tag

from vidfilter.errors import UnreadableError
from vidfilter.media.keyframe_image import WORKING_SIDE
from vidfilter.media.pictures import jpeg
from vidfilter.media.pictures.picture import OnDamage, Picture, check_size, decoding
from vidfilter.media.pictures.pixels import views_of
from vidfilter.media.pictures.tiff import directory, subdirectories

_SENSOR_DATA = (32803, 34892)  # the photometric interpretations "CFA" and "linear raw"
_JPEG_START = re.compile(rb"\xff\xd8\xff[\xc0-\xc4\xdb\xdd\xe0-\xef\xfe]")
_BLOCK_BYTES, _MAX_JPEGS = 1 << 20, 4096


def holds_sensor_data(file: BinaryIO) -> bool:
    """Whether a TIFF file is a raw file, whose first picture may be a mere thumbnail."""
    file.seek(0)
    with suppress(UnreadableError), decoding():
        if b"*" not in file.read(4):
            return False
        first = directory(file)
        below = subdirectories(file, first)
        if any(tags.get(Tag.PhotometricInterpretation) in _SENSOR_DATA for tags in (first, *below)):
            return True
        is_preview = Tag.ImageWidth not in first or (
            first.get(Tag.NewSubfileType) == 1 and bool(below)
        )
        return Tag.DNGVersion in first or (Tag.Make in first and is_preview)
    return False


def preview(file: BinaryIO, on_damage: OnDamage, on_progress: Callable[[], None]) -> Picture:
    found = {
        start: (header.width, header.height)
        for start in _jpeg_starts(file, on_progress)
        if (header := jpeg.header_at(file, start)) and header.is_common
    }
    # A lossy DNG keeps its sensor data as many JPEG tiles of one size.
    repeats = Counter(found.values())
    areas = {at: size[0] * size[1] for at, size in found.items() if repeats[size] < 4}
    picture = _first_tiff_picture(file, larger_than=max(areas.values(), default=0))
    if not picture and not areas:
        raise UnreadableError("a camera raw file without a preview")
    if not picture:
        picture = jpeg.read(file, max(areas, key=areas.__getitem__), on_damage, _orientation(file))
    if picture.long_side < WORKING_SIDE:
        on_damage(f"a camera raw file whose only preview is {picture.width}x{picture.height}")
    return picture


def _jpeg_starts(file: BinaryIO, on_progress: Callable[[], None]) -> list[int]:
    """Found by search, since each maker points to its preview in another way."""

    def in_block(place: int) -> Iterator[int]:
        on_progress()
        file.seek(place)
        return (place + one.start() for one in _JPEG_START.finditer(file.read(_BLOCK_BYTES + 3)))

    starts: list[int] = []
    for place in range(0, file.seek(0, io.SEEK_END), _BLOCK_BYTES):
        starts += in_block(place)
        if len(starts) > _MAX_JPEGS:
            break
    return starts[:_MAX_JPEGS]


def _first_tiff_picture(file: BinaryIO, larger_than: int) -> Picture | None:
    """A DNG's preview may be stored without JPEG."""
    with suppress(UnreadableError), decoding():
        image = Image.open(file, formats=["TIFF"])
        if image.mode == "RGB" and image.width * image.height > larger_than:
            check_size(*image.size)
            return views_of(image)[0]
    return None


def _orientation(file: BinaryIO) -> int:
    file.seek(0)
    head = file.read(4096)
    base = head.find(b"CMT1") + 4 if head[4:8] == b"ftyp" else 0  # a CR3 has its tags in that box
    with suppress(UnreadableError), decoding():
        if head[base : base + 2] in (b"II", b"MM"):
            value = directory(file, base=base).get(Tag.Orientation, 1)
            return value if value in range(1, 9) else 1
    return 1
