"""The structure of GIF, PNG and DDS files, in which Pillow overlooks damage."""

import io
import struct
import zlib
from typing import BinaryIO

from vidfilter.media.pictures.picture import DAMAGED, OnDamage

_PNG_PIXELS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"acTL", b"fcTL", b"fdAT")
_DDS_RGB = 0x40
_PNG_END = b"\0\0\0\0IEND\xaeB`\x82"


def gif_frames(file: BinaryIO, on_damage: OnDamage) -> int:
    """How many frames begin before the end, or before the first damage."""

    def skip_palette(flags: bytes) -> None:
        if flags and flags[0] & 0x80:
            file.seek(6 << (flags[0] & 7), io.SEEK_CUR)

    file.seek(10)
    skip_palette(file.read(3))
    frames = 0
    while (block := file.read(1)) in (b",", b"!", b"\0"):
        if block == b"\0":  # some encoders leave one between blocks
            block = file.read(1)
            if block not in (b",", b"!"):
                break
        if block == b",":
            frames += 1
            skip_palette(file.read(9)[8:])
        file.read(1)  # the code size, or the extension's label
        while length := int.from_bytes(file.read(1)):
            file.seek(length, io.SEEK_CUR)
    if block != b";":
        on_damage(DAMAGED)
    return frames


def bare_png(file: BinaryIO, on_damage: OnDamage) -> BinaryIO:
    """Without its profile and text, for a fault in which Pillow refuses the whole picture."""
    size, bare = file.seek(0, io.SEEK_END), io.BytesIO()
    file.seek(0)
    bare.write(file.read(8))
    while len(head := file.read(8)) == 8 and head[4:].isalpha() and head[4:] != b"IEND":
        length, kind = struct.unpack(">I4s", head)
        if kind not in (*_PNG_PIXELS, b"eXIf"):
            file.seek(length + 4, io.SEEK_CUR)
            continue
        data = file.read(min(length, size))
        checksum = zlib.crc32(data, zlib.crc32(kind)).to_bytes(4)
        if file.read(4) != checksum and kind in _PNG_PIXELS:
            on_damage(DAMAGED)
        bare.writelines([len(data).to_bytes(4), kind, data, checksum])
    bare.write(_PNG_END)
    return bare


def is_cut_dds(file: BinaryIO) -> bool:
    """Pillow 11 fills in the missing part of an uncompressed one."""
    place = file.tell()
    file.seek(0)
    height, width, flags, bits = struct.unpack("<12x2I60xI4xI36x", file.read(128))
    size = file.seek(0, io.SEEK_END)
    file.seek(place)
    return bool(flags & _DDS_RGB) and size < 128 + width * height * bits // 8
