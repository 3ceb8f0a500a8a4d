"""The bytes with which videos, pictures and archives begin, and a fast search for them."""

import re
from collections.abc import Callable, Iterator

import numpy as np

from vidfilter.media.integrity.padding import Peek

# For each kind, three bytes within the first eight, and a pattern too long to occur by chance.
_VIDEOS = {
    "mp4": (b"fty", rb"(?<!\r\n\x87\n)\0\0[\0\x01].ftyp[\w ]{4}"),  # not a JPEG 2000's or XL's
    "quicktime": (b"wid", rb"\0\0\0\x08wide....mdat"),
    "quicktime_index": (b"moo", rb"[\0-\x0f]...moov\0\0\0[lx]mvhd"),
    "matroska": (b"\x1a\x45\xdf", rb"\x1a\x45\xdf\xa3.{1,48}?(?:matroska|webm)"),
    "flv": (b"FLV", rb"FLV\x01.\0\0\0\x09"),
    "avi": (b"RIF", rb"RIFF....AVI "),
    "asf": (b"\x30\x26\xb2", rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11"),
    "mpegts": (  # a programme table
        b"G\x40\0",
        rb"G\x40\0(?:[\x10-\x1f]|[\x30-\x3f].{1,170}?)\0\0\xb0",
    ),
    "mpeg": (b"\0\x01\xba", rb"\0\0\x01\xba(?:[\x21-\x2f].{7}|[\x44-\x7f].{9})\0\0\x01[\xbb-\xef]"),
    "ogg": (b"Ogg", rb"OggS\0\x02.{20}\x01.(?:\x80theora|fishead|OVP80)"),
    "rm": (b".RM", rb"\.RMF\0\0\0\x12"),
}
_PICTURES = {
    "jpeg": (b"\xff\xd8\xff", rb"\xff\xd8\xff(?:[\xe0-\xef\xfe]..[ -~]{3}|\xdb\0[\x43\x84\xc5])"),
    "png": (b"PNG", rb"\x89PNG\r\n\x1a\n"),
    "gif": (b"GIF", rb"GIF8[79]a.[\0-\x3f].[\0-\x3f]"),
    "webp": (b"RIF", rb"RIFF....WEBPVP8"),
    "jpeg2000": (b"jP ", rb"\0\0\0\x0cjP  \r\n\x87\n"),
    "jpeg_xl": (b"JXL", rb"\0\0\0\x0cJXL \r\n\x87\n"),
}
_ARCHIVES = {
    "zip": (b"PK\x03", rb"PK\x03\x04[\x0a-\x3f][\0-\x03]..[\0\x08\x09\x0c\x0e\x5d\x5f\x62\x63]\0"),
    "sevenzip": (b"7z\xbc", rb"7z\xbc\xaf\x27\x1c\0"),
    "rar": (b"Rar", rb"Rar!\x1a\x07[\0\x01]"),
    "usual_gzip": (b"\x1f\x8b\x08", rb"\x1f\x8b\x08[\0\x08]....[\0\x02\x04][\0\x03\x0b\x13\xff]"),
    "xz": (b"7zX", rb"\xfd7zXZ\0\0"),
    "bzip2": (b"BZh", rb"BZh[1-9]1AY&SY"),
    "pdf": (b"%PD", rb"%PDF-[12]\.\d"),
}
# These count only where another file ends.
_WEAK = {
    "bmp": rb"BM.{12}[\x0c\x28\x38\x6c\x7c]\0\0\0",
    "tiff": rb"II[*+]\0|MM\0[*+]",
    "gzip": rb"\x1f\x8b\x08[\0-\x1f]",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "tar": rb".{257}ustar",
    "mxf": rb"\x06\x0e\x2b\x34\x02\x05\x01\x01\x0d\x01\x02\x01\x01\x02",
}
VIDEOS, PICTURES, ARCHIVES = frozenset(_VIDEOS), frozenset(_PICTURES), frozenset(_ARCHIVES)
ALL = VIDEOS | PICTURES | ARCHIVES
# What a file of each format repeats all through itself.
RECURRING = {"mov": {"quicktime", "quicktime_index"}, "mpeg": {"mpeg"}, "mpegts": {"mpegts"}}

_STRONG = _VIDEOS | _PICTURES | _ARCHIVES
_PATTERNS = {kind: pattern for kind, (_, pattern) in _STRONG.items()}
_ANCHORS = np.array([int.from_bytes(anchor) for anchor, _ in _STRONG.values()])
_PAIRS = np.zeros(1 << 16, bool)
_PAIRS[[int.from_bytes(a[i : i + 2], "little") for a, _ in _STRONG.values() for i in (0, 1)]] = True
_BLOCK_BYTES, _PAGE_BYTES, _LONGEST = 1 << 18, 1 << 10, 512


def _any_of(patterns: dict[str, bytes]) -> re.Pattern[bytes]:
    named = (b"(?P<%b>%b)" % (kind.encode(), pattern) for kind, pattern in patterns.items())
    return re.compile(b"|".join(named), re.DOTALL)


_ANYWHERE, _AT_START = _any_of(_PATTERNS), _any_of(_PATTERNS | _WEAK)


def kind_at(peek: Peek, offset: int) -> str | None:
    """The kind of file that begins here, where one is to be expected."""
    found = _AT_START.match(peek(offset, _LONGEST))
    return found.lastgroup if found else None


def search(
    peek: Peek, start: int, end: int, on_progress: Callable[[], None]
) -> Iterator[tuple[int, str]]:
    """The offset and kind of each signature that begins in this range, in order."""
    offset, size = start, _PAGE_BYTES
    while offset < end:
        on_progress()
        size = min(8 * size, _BLOCK_BYTES, end - offset)  # the caller may want only the first
        block = peek(offset, size + _LONGEST)
        for page in _pages_with_anchors(block):
            for found in _ANYWHERE.finditer(block, page, page + _PAGE_BYTES + _LONGEST):
                if found.start() < min(page + _PAGE_BYTES, size):
                    yield offset + found.start(), str(found.lastgroup)
        offset += size


def _pages_with_anchors(block: bytes) -> list[int]:
    """The pattern is slow, so first rule out most pages. Any three bytes hold an aligned pair."""
    data = np.frombuffer(block + bytes(4 - len(block) % 2), np.uint8)
    pairs = 2 * np.flatnonzero(_PAIRS.take(data[:-2].view("<u2")))
    places = np.concatenate([pairs, pairs - 1])
    triples = data[places].astype(int) << 16 | data[places + 1].astype(int) << 8 | data[places + 2]
    places = places[np.isin(triples, _ANCHORS)]
    starts = np.concatenate([places, places - 8]).clip(0)
    return [int(page) * _PAGE_BYTES for page in np.unique(starts // _PAGE_BYTES)]
