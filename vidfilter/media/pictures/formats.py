"""Which files are pictures, by their first bytes."""

import re
import struct
from pathlib import Path
from typing import BinaryIO

from vidfilter.fs.files import open_regular
from vidfilter.media.pictures import jpeg, raw

RAW = "camera raw"
# These hold no file of another format as a preview, a tile or an icon.
BARE_PIXELS = ("BMP", "Netpbm", "PCX", "DDS", "QOI", "SGI", "Sun raster", "TGA")
_HEAD_BYTES = 1024
# Stricter than Pillow's own tests, several of which pass text, videos and random bytes.
_SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "GIF": rb"GIF8[79]a",
    "WebP": rb"RIFF....WEBP",
    RAW: rb"II\*\0....CR\x02|IIR[OS]\x08\0|MMOR\0\0|IIU\0.\0\0\0|FUJIFILMCCD-RAW|....ftypcrx "
    rb"|II\x1a\0\0\0HEAPCCDR|\0MRM\0|FOVb.\0.\0",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "AVIF": rb"....ftyp(avi[fs]|m[is]f1(....){1,6}avi[fs])",
    "HEIF": rb"....ftyp(hei[cxms]|mif1)",  # sequences have other brands, and are videos
    "BMP": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "JPEG 2000": rb"\xff\x4f\xff\x51\0|\0\0\0\x0cjP  \r\n\x87\n(?!....ftypmj)",
    "Photoshop": rb"8BPS\0[\x01\x02]\0{6}",
    "ICO": rb"\0\0\x01\0[\x01-\x40]\0...[\0\xff][\0\x01]\0[\0-\x20]\0...\0.[\0-\x04]\0\0",
    "ICNS": rb"icns[\0-\x03]...[\w ]{3}[\w #]\0",
    "Netpbm": rb"P[1-6f]\s+(#[^\n]*\n\s*)*\d+\s+(#[^\n]*\n\s*)*\d+\s",
    "PCX": rb"\x0a[\0\x02\x03\x05]\x01[\x01\x02\x04\x08].{60}\0[\x01-\x04]",
    "DDS": rb"DDS \x7c\0\0\0",
    "QOI": rb"qoif\0.{7}[\x03\x04][\0\x01]",
    "SGI": rb"\x01\xda[\0\x01][\x01\x02]\0[\x01-\x03]",
    "Sun raster": rb"\x59\xa6\x6a\x95\0\0",
    "TGA": rb".[\0\x01][\x01-\x03\x09-\x0b].{4}[\0\x0f\x10\x18\x20].{8}[\x08\x10\x18\x20]",
}
NO_READER = {
    "JPEG XL": rb"\xff\x0a|\0\0\0\x0cJXL \r\n\x87\n",
    "JPEG XR": rb"II\xbc\x01",
    "OpenEXR": rb"\x76\x2f\x31\x01\x02",
    "GIMP": rb"gimp xcf ",
    "DPX": rb"(SDPX|XPDS)....[Vv][12]\.\d",
    "Cineon": rb"\x80\x2a\x5f\xd7\0\0",
    "Radiance": rb"#\?(RADIANCE|RGBE)\n",
    "colour PFM": rb"PF\n\d+\s\d+\n-?\d",
    "DCX": rb"\xb1\x68\xde\x3a..\0\0",
    "MNG": rb"\x8aMNG\r\n\x1a\n",
    "PICT": rb"(\0{512})?.{10}\0\x11\x02\xff\x0c\0\xff[\xfe\xff]",
    "XWD": rb"\0\0[\0\x01].\0\0\0\x07\0\0\0\x02\0\0\0[\x01-\x20]\0\0..\0\0..\0\0\0\0",
}
_PATTERNS = {
    name: re.compile(start, re.DOTALL) for name, start in (_SIGNATURES | NO_READER).items()
}
_TGA_FOOTER = b"TRUEVISION-XFILE.\0"


def picture_format(path: Path) -> str | None:
    """By content, a name such as "JPEG picture", or None if it is not for PictureReader."""
    with open_regular(path) as file:
        try:
            kind = kind_of(file, path.suffix)
        except (OSError, struct.error):
            return None  # the video reader names the cause
    return kind and f"{kind} picture"


def kind_of(file: BinaryIO, suffix: str) -> str | None:
    """The name's `suffix` counts only for the two formats whose first bytes prove nothing."""
    file.seek(0)
    head = file.read(_HEAD_BYTES)
    kind = next((name for name, pattern in _PATTERNS.items() if pattern.match(head)), None)
    if kind == "JPEG" and jpeg.is_for_ffmpeg(file):
        return None
    if kind == "TIFF" and raw.holds_sensor_data(file):
        return RAW
    if kind == "JPEG XL" and head[0] and suffix.lower() != ".jxl":
        return None
    if kind == "TGA" and suffix.lower() != ".tga":
        file.seek(-len(_TGA_FOOTER), 2)
        return kind if file.read() == _TGA_FOOTER else None
    return kind
