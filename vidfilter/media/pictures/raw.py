"""Camera raw files, by the largest preview that the camera stored in them."""

from collections import Counter
from contextlib import suppress
from typing import BinaryIO

from PIL import Image
from PIL.ExifTags import Base as Tag

from vidfilter.errors import UnreadableError
from vidfilter.media.carving.carver import finds_in
from vidfilter.media.formats import JPEG
from vidfilter.media.keyframe_image import WORKING_SIDE
from vidfilter.media.pictures import jpeg
from vidfilter.media.pictures.picture import OnDamage, Picture, check_size, decoding
from vidfilter.media.pictures.pixels import views_of
from vidfilter.media.pictures.tiff import directory
from vidfilter.media.source import Source


def preview(source: Source, on_damage: OnDamage) -> Picture:
    """Found by the carver, since each maker points to its preview in another way."""
    starts = (find.start for find in finds_in(source, 1, only=[JPEG]))
    found = [one for at in starts if (one := jpeg.layout_at(source, at)) and not one.codec]
    # A lossy DNG keeps its sensor data as many JPEG tiles of one size.
    repeats = Counter((one.width, one.height) for one in found)
    areas = {one: one.width * one.height for one in found if repeats[one.width, one.height] < 4}
    picture = _first_tiff_picture(source.file(), larger_than=max(areas.values(), default=0))
    if not picture and not areas:
        raise UnreadableError("a camera raw file without a preview")
    if not picture:
        largest = max(areas, key=areas.__getitem__)
        picture = jpeg.read(source, largest, on_damage, _orientation(source.file()))
    if picture.long_side < WORKING_SIDE:
        on_damage(f"a camera raw file whose only preview is {picture.width}x{picture.height}")
    return picture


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
