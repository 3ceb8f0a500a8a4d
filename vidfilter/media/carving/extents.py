"""Where a file that begins inside another ends, by its own structure.

Each function is given an offset at which its format's signature stands. It answers None if no such
file begins there, or only a picture that is too small to be scored.
"""

import re
import struct
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from vidfilter.errors import UnreadableError
from vidfilter.media.containers import decompression, zip_headers
from vidfilter.media.containers.decompression import ChunkReader
from vidfilter.media.integrity.gif_blocks import gif_extent
from vidfilter.media.integrity.matroska_clusters import element_size
from vidfilter.media.integrity.mp4_boxes import boxes
from vidfilter.media.integrity.transport_stream import stride_at, unbroken
from vidfilter.media.pictures.jpeg import layout_at, recording
from vidfilter.media.pictures.picture import MIN_SIDE
from vidfilter.media.pictures.tiff import used_ranges
from vidfilter.media.source import Chunks, Source

# Its end, which lies past the source's if it is cut short; or its start and its end.
Extent = int | tuple[int, int] | None
UNSTATED = -1
ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_LEAST_BYTES = 1024  # of the data of a file that is cut short; programs hold bare headers
_LEAST_PNG_BYTES = 4096  # less holds no photo that is large enough to be scored
_MOST_MEASURED_BYTES = 1 << 30
_MP4_BOXES = re.compile(  # also of HEIF, JPEG 2000 and JPEG XL
    rb"[fs]typ|free|skip|wide|uuid|pnot|udta|moof|mfra|sidx|emsg|jP  |jp2.|uinf|res |xml |rreq"
    rb"|JXL |jxl.|jbrd|Exif|brob|jumb|moov|mdat|meta"
)
# How the boxes that hold its content begin, from their names on.
_MP4_CONTENT = re.compile(
    rb"moov.{0,999}?(trak|cmov)|meta.{8}hdlr|jp2c\xff\x4f|jxl[cp]|mdat.{512}", re.DOTALL
)
_RIFF_START = re.compile(
    rb"LIST...\0hdrlavih8\0\0\0|VP8X\x0a\0\0\0.\0\0\0.{6}[A-Z]"
    rb"|VP8L...[\0-\x07]/|VP8 .{7}\x9d\x01\*",
    re.DOTALL,
)
_ICON_SIDES = (24, 32, 40, 48, 64, 72, 96, 128, 256)
_FLV_TAGS = (8, 9, 18)


def unstated(source: Source, start: int) -> Extent:
    return UNSTATED


def _fields(source: Source, at: int, layout: str) -> tuple[int, ...]:
    size = struct.calcsize(layout)
    return struct.unpack(layout, source.read_at(at, size).ljust(size, b"\0"))


def jpeg(source: Source, start: int) -> Extent:
    layout = layout_at(source, start)
    if not layout or max(layout.width, layout.height) < MIN_SIDE:
        return None
    if layout.is_whole:
        return max(frame.end for frame in recording(source, layout))
    pixels = source.read_at(layout.data, min(layout.end - layout.data, 1 << 16))
    return UNSTATED if len(pixels) >= _LEAST_BYTES and len(set(pixels)) > 128 else None  # not text


def png(source: Source, start: int) -> Extent:
    header = source.read_at(start + 12, 17)
    width, height, checksum = _fields(source, start + 16, ">II5xI")
    if zlib.crc32(header) != checksum or max(width, height) < MIN_SIDE:
        return None
    end, pixels = start + 8, b""
    while len(head := source.read_at(end, 8)) == 8 and head[4:].isalpha():
        if head[4:] == b"IEND":
            return end + 12 if pixels else None
        length = int.from_bytes(head[:4])
        if head[4:] == b"IDAT":
            pixels += source.read_at(end + 8, min(length, _LEAST_PNG_BYTES - len(pixels)))
        end += 12 + length
    with suppress(zlib.error):
        zlib.decompressobj().decompress(pixels)
        return UNSTATED if len(pixels) == _LEAST_PNG_BYTES else None
    return None


def gif(source: Source, start: int) -> Extent:
    *size, aspect = _fields(source, start + 6, "<HH2xB")
    if aspect not in (0, 49) or max(size) < MIN_SIDE:
        return None
    frames, end = gif_extent(source.read_at, start)
    is_text = b"\0" not in source.read_at(start, _LEAST_BYTES)
    return end or UNSTATED if frames and not is_text else None


def riff(source: Source, start: int) -> Extent:
    if not _RIFF_START.match(source.read_at(start + 12, 32)):
        return None
    end = start
    while end == start or re.match(rb"RIFF....AVIX", source.read_at(end, 12), re.DOTALL):
        end += 8 + _fields(source, end + 4, "<I")[0]
        end += (end - start) % 2 and source.read_at(end, 1) == b"\0"
    return end if end > start + 128 else None


def bmp(source: Source, start: int) -> Extent:
    size, offset = _fields(source, start + 2, "<I4xI")
    pixels = _bitmap_bytes(source, start + 14)
    is_likely = (
        pixels
        and 26 <= offset < 1 << 16
        and size in (0, *range(offset + pixels - 14, offset + pixels + 9))
    )
    return start + max(size, offset + pixels) if is_likely else None


def dib(source: Source, start: int) -> Extent:
    header, width, height, bits, method, colours = _fields(source, start, "<Iii2xHI12xI")
    # An icon states twice its height, for its mask. A video's header describes its frames so too.
    if (height == 2 * width and width in _ICON_SIDES) or source.read_at(start - 8, 4) == b"strf":
        return None
    colours = colours or (1 << bits if bits <= 8 else 0)
    end = start + header + 4 * colours + 12 * (method == 3 and header == 40)
    pixels = _bitmap_bytes(source, start)
    return end + pixels if pixels and colours <= 256 and end + pixels <= source.size else None


def _bitmap_bytes(source: Source, start: int) -> int:
    """0 if its header does not add up."""
    width, height, planes, bits, method, stated = _fields(source, start + 4, "<iiHHII")
    if planes != 1 or width < 1 or bits not in (1, 4, 8, 16, 24, 32):
        return 0
    size = (width * bits + 31) // 32 * 4 * abs(height)
    if max(width, abs(height)) < MIN_SIDE or min(width, abs(height)) < 8:
        return 0
    if method in (1, 2):  # run lengths
        return stated if bits == 8 // method and stated <= 2 * size else 0
    return size if method in (0, 3) and (not stated or abs(stated - size) <= 4 * abs(height)) else 0


def tiff(source: Source, start: int) -> Extent:
    """Its first tag is its kind or its width. Exif has the same form, and no pixels."""
    rest = source.part(start, source.size)
    order = "<" if rest.read_at(0, 1) == b"I" else ">"
    tags, tag, type, values = _fields(rest, _fields(rest, 4, f"{order}I")[0], f"{order}HHHI")
    if not (4 < tags < 256 and tag in (254, 255, 256) and type in (3, 4) and values == 1):
        return None
    ranges = used_ranges(rest)
    if not ranges or min(begin for begin, _ in ranges) >= rest.size:
        return None
    return start + max(end for _, end in ranges)


def mp4(source: Source, start: int) -> Extent:
    end, has_content = start, False
    for box in boxes(source.read_at, start, source.size):
        has_content = has_content or bool(_MP4_CONTENT.match(source.read_at(end + 4, 1024)))
        if not _MP4_BOXES.match(box.kind) or (box.kind == b"ftyp" and box.end - end > 512):
            break
        if source.read_at(end, 4) == bytes(4):  # it runs to the end of its own file
            return UNSTATED if has_content else None
        end = box.end
    if has_content:
        return end
    is_cut = end > start and _MP4_CONTENT.match(source.read_at(end + 4, 1024))
    return UNSTATED if is_cut else None


def mpeg(source: Source, start: int) -> Extent:
    """A few packets in a row, each of which states its length."""
    at = source.find(rb"\0\0\x01[\xbb-\xef]", start)
    for _ in range(4):
        at += 6 + _fields(source, at + 4, ">H")[0]
        if not (
            packet := re.match(
                rb"\0{0,20}(\0\0\x01\xba.{8,17}?)?(?=\0\0\x01[\xbb-\xef])",
                source.read_at(at, 48),
                re.DOTALL,
            )
        ):
            return None
        at += packet.end()
    return UNSTATED


def avi_frames(source: Source, start: int) -> Extent:
    """Four chunks in a row, with data: an index has the same names."""
    for _ in range(4):
        if not re.fullmatch(rb"0\d(d[bc]|wb)...\0", head := source.read_at(start, 8), re.DOTALL):
            return None
        start += 8 + (int.from_bytes(head[4:], "little") + 1) // 2 * 2
    return UNSTATED


def matroska(source: Source, start: int) -> Extent:
    head = source.read_at(start, 256)
    at = head.find(b"\x18\x53\x80\x67") + 4  # its segment
    if not (4 <= at < len(head) and head[at] and re.search(rb"matroska|webm", head[:at])):
        return None
    width, length = element_size(head[at:])
    unknown = (1 << 7 * width) - 1
    return UNSTATED if length in (0, unknown) else start + at + width + length


def asf(source: Source, start: int) -> Extent:
    head = source.read_at(start, 1 << 16)
    at = head.find(ASF_FILE_PROPERTIES)
    if head[28:30] != b"\x01\x02" or at < 0 or len(head) < at + 100:
        return None
    size = int.from_bytes(head[at + 40 : at + 48], "little")
    return UNSTATED if head[at + 88] & 1 or size < at else start + size  # a broadcast states none


def flv(source: Source, start: int) -> Extent:
    """Each tag states its size before and after its data."""
    if source.read_at(start + 5, 8) != b"\0\0\0\x09\0\0\0\0":
        return None
    end = start + 13
    while len(head := source.read_at(end, 4)) == 4 and head[0] in _FLV_TAGS:
        size = 11 + int.from_bytes(head[1:])
        if _fields(source, end + size, ">I")[0] not in (size, size + 4):
            return UNSTATED
        end += size + 4
    return end if end > start + 13 else None


def mpegts(source: Source, start: int) -> Extent:
    if not (stride := stride_at(source.read_at, start)):
        return None
    end = max((run.end for run in unbroken(source.read_at, start, source.size, stride)), default=0)
    end -= 4 if stride == 192 else 0  # its four further bytes come before a packet
    while source.read_at(end - stride, 4) == b"GIF8":  # which begins with a G as well
        end -= stride
    while source.read_at(start - stride, 1) == b"G":  # its table need not come first
        start -= stride
    return start - 4 * (stride == 192), end


def zip(source: Source, start: int) -> Extent:
    end = None
    for entry in zip_headers.local_entries(source, start):
        end = entry.end
    if end is None or source.read_at(end, 4) != b"PK\x01\x02":
        return end
    last = source.find(rb"PK\x05\x06", end)
    return last + 22 + _fields(source, last + 20, "<H")[0]


def seven_zip(source: Source, start: int) -> Extent:
    checksum, offset, size = _fields(source, start + 8, "<IQQ")
    is_right = zlib.crc32(source.read_at(start + 12, 20)) == checksum
    return start + 32 + offset + size if is_right else None


# The next three take all that follows, which their readers search in turn.
def rar(source: Source, start: int) -> Extent:
    main = re.match(
        rb"Rar!..(\0..\x73..[^\0].\0{2}|\x01\0....[\x01-\x7f][\x01\x04])",
        source.read_at(start, 16),
        re.DOTALL,
    )
    return source.size if main else None


def compound(source: Source, start: int) -> Extent:
    return (
        source.size
        if _fields(source, start + 28, "<HHH") in ((0xFFFE, 9, 6), (0xFFFE, 12, 6))
        else None
    )


def tar(source: Source, start: int) -> Extent:
    return source.size if is_tar_header(source.read_at(start, 512)) else None


def is_tar_header(block: bytes) -> bool:
    """By its checksum, since the oldest kind has no magic."""
    stated = block[148:156].strip(b" \0")
    if len(block) < 512 or not re.fullmatch(rb"[0-7]+", stated):
        return False
    return int(stated, 8) == sum(block[:148]) + sum(block[156:]) + 8 * ord(" ")


def pdf(source: Source, start: int) -> Extent:
    """An update follows the end of the version before it, and an attached PDF ends in a stream."""
    if not re.match(
        rb"(?s).{0,1024}?%PDF-\d\.\d[ \r\n%](?!\0).{0,1024}?\d\s+0\s+obj\s*[<\[/\d(]",
        source.read_at(start, 2200),
    ):
        return None
    # Programs hold empty documents as templates, and a picture needs a stream.
    if start and source.find(rb"%%EOF", start) < source.find(rb"stream[\r\n]", start):
        return None
    end = start
    while (end := source.find(rb"%%EOF", end) + 5) <= source.size:
        after = source.read_at(end, 1024)
        if not re.match(
            rb"[\s\0]*+(%(?!PDF)[^\r\n]*+\s*+)*+(\d+\s+\d+\s+obj|xref|endstream|startxref)", after
        ):
            return end + len(after[:2]) - len(after[:2].lstrip(b"\r\n"))
    return UNSTATED


def _compressed(method: Callable[[ChunkReader], Chunks], source: Source, start: int) -> Extent:
    packed, size = ChunkReader(source.chunks(start)), 0
    with suppress(UnreadableError):
        for chunk in ChunkReader(decompression.joined(method, packed)).rest():
            if (size := size + len(chunk)) > _MOST_MEASURED_BYTES:
                return source.size
        return start + packed.position if size >= 64 else None
    return UNSTATED if size >= 64 * _LEAST_BYTES and packed.position > 64 * _LEAST_BYTES else None


gzip, bzip2 = partial(_compressed, decompression.gzip), partial(_compressed, decompression.bzip2)
xz, zstandard = (
    partial(_compressed, decompression.xz),
    partial(_compressed, decompression.zstandard),
)
