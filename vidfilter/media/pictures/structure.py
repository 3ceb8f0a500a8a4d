"""The structure of GIF, PNG and Netpbm files, in which Pillow overlooks things."""

import io
import re
import struct
import zlib
from typing import BinaryIO

from PIL import ImageFile

from vidfilter.media.integrity.gif_blocks import gif_extent
from vidfilter.media.pictures.picture import DAMAGED, OnDamage
from vidfilter.media.source import Source

_PNG_KEPT = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"acTL", b"fcTL", b"fdAT", b"eXIf")
_PNG_END = b"\0\0\0\0IEND\xaeB`\x82"


def gif_frames(source: Source, on_damage: OnDamage) -> int:
    """How many frames begin before the end, or before the first damage."""
    frames, end = gif_extent(source.read_at, 0)
    if end is None:
        on_damage(DAMAGED)
    return frames


def bare_png(file: BinaryIO, on_damage: OnDamage) -> BinaryIO:
    """Without its profile and text, for a fault in which Pillow refuses the whole picture."""
    size, bare = file.seek(0, io.SEEK_END), io.BytesIO()
    file.seek(0)
    bare.write(file.read(8))
    while len(head := file.read(8)) == 8 and head[4:].isalpha() and head[4:] != b"IEND":
        length, kind = struct.unpack(">I4s", head)
        data = file.read(min(length, size))
        checksum = zlib.crc32(data, zlib.crc32(kind)).to_bytes(4)
        if file.read(4) != checksum:
            on_damage(DAMAGED)
        if kind in _PNG_KEPT:
            bare.writelines([len(data).to_bytes(4), kind, data, checksum])
    bare.write(_PNG_END)
    return bare


def has_next_netpbm(source: Source, image: ImageFile.ImageFile) -> bool:
    """Whether another header follows a binary picture of 1, 8 or 16 bits."""
    row = (image.width + 7) // 8 if image.mode == "1" else image.width * len(image.getbands())
    for sample_bytes in (1, 2):
        end = image.tile[0].offset + sample_bytes * row * image.height
        if re.match(rb"\s*P[4-6]\s+(#|\d+\s+\d+\s)", source.read_at(end, 64)):
            return True
    return False
