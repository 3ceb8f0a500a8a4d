"""The files that a picture carries, in its metadata or after its end."""

import re
from collections.abc import Iterator
from functools import cache

import numpy as np

from vidfilter.media.carving import base64_text
from vidfilter.media.carving.carver import Find, as_items, finds_in, gaps
from vidfilter.media.containers.item import Allowance, Item
from vidfilter.media.formats import JPEG, PICTURE, RAW, format_of
from vidfilter.media.pictures import jpeg, tiff
from vidfilter.media.pictures.frames import first_page
from vidfilter.media.pictures.likeness import adds_nothing, sketch
from vidfilter.media.pictures.picture import Picture
from vidfilter.media.source import Source

_NAMES_DEPTH = rb"(?i)Semantic=.(Depth|Confidence)|depthmap"  # such a map has no mark of its own
_LISTS_MAPS = _NAMES_DEPTH + rb"|MPF\0|Semantic="
_IS_MAP = rb"hdrgm:|HDRGainMap|ts:21496|AuxiliaryImageType|depthData"
_XMP_SEGMENT = rb"(?s)\xff\xe1..http://ns\.adobe\.com/xmp/extension/\0.{40}"
_GREY_LEVELS = 8
_MOST_TEXT_BYTES = 32 << 20  # of Base64 that is decoded to be compared


def items(source: Source, allowance: Allowance, shown: Picture | None = None) -> Iterator[Item]:
    """`shown` is its first page, which spares decoding that again."""
    format, pixels, header = format_of(source), list[tuple[int, int]](), b""
    extent = format.carving and format.carving.extent(source, 0)
    end = extent if isinstance(extent, int) and extent > 0 else source.size
    if format is JPEG and (layout := jpeg.layout_at(source, 0)):
        frames, header = jpeg.recording(source, layout), source.read_at(0, layout.data)
        pixels, end = [(frame.start, frame.end) for frame in frames[1:]], frames[-1].end
    elif source.read_at(0, 2) in (b"II", b"MM"):
        pixels = tiff.used_ranges(source)  # which may be JPEGs
    own = cache(lambda: shown or first_page(source)[0])

    def belongs_to_picture(find: Find, within: Source) -> bool:
        """As a preview that shows the same, a depth map, a gain map or a sensor's data does."""
        part = within.part(find.start, find.end)
        if is_text := find.format in base64_text.FORMATS and part.size < _MOST_TEXT_BYTES:
            part = Source.of(b"".join(base64_text.decoded(part.chunks())))
        if (format_of(part) if is_text else find.format).reader != PICTURE:
            return False
        is_inside = find.start < end and not is_text
        if format.name == RAW and (layout := jpeg.layout_at(part, 0)) and layout.codec:
            return True
        other, is_all = first_page(part)
        if not (other and is_all):  # cameras split a large preview over several segments
            return is_inside and format is JPEG
        if not (picture := own()):
            return False
        is_smaller = other.width * other.height < picture.width * picture.height
        if not is_inside and re.search(_LISTS_MAPS, header):
            is_grey = np.ptp(other.within(64), axis=2).max() < _GREY_LEVELS
            is_depth = (is_smaller or is_text) and is_grey and re.search(_NAMES_DEPTH, header)
            if is_depth or re.search(_IS_MAP, part.read_at(0, 1 << 14)):
                return True
        return (is_inside or is_smaller) and adds_nothing(sketch(other), sketch(picture))

    ranges = gaps([(0, 1), (end, end), *pixels], source.size)
    finds = (find for one in ranges for find in finds_in(source, *one, bare=one[0] >= end))

    def name(find: Find) -> str:
        if find.format.name == "MP4 video" and format.name.startswith(("JPEG", "HEIF", "AVIF")):
            return "motion photo"
        is_thumbnail = find.format is JPEG and find.start < end
        return f"{'thumbnail' if is_thumbnail else 'appended'} at byte {find.start}"

    # A JPEG splits long XMP over several segments, so its Base64 is sought once they are joined.
    finds = (
        one for one in finds if one.start >= len(header) or one.format not in base64_text.FORMATS
    )
    joined = Source.of(re.sub(_XMP_SEGMENT, b"", header))
    for within, found in (joined, finds_in(joined, only=base64_text.FORMATS)), (source, finds):
        yield from as_items(
            within, (one for one in found if not belongs_to_picture(one, within)), name
        )
