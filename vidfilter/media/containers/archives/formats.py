"""Telling archives, documents and disk images by their content."""

import re
from typing import NamedTuple

from vidfilter.media.containers.archives import zip_index
from vidfilter.media.containers.archives.unpacking import ArchiveFile

TAR_BLOCK = 512
_HEAD = 4096


class Format(NamedTuple):
    """`reader` is the module whose `unpack` opens it."""

    name: str
    reader: str | None = None


def _pattern(pattern: bytes) -> re.Pattern[bytes]:
    return re.compile(pattern, re.DOTALL)


_COMPRESSIONS = {
    "gzip": _pattern(rb"\x1f\x8b\x08[\x00-\x1f]"),
    "bzip2": _pattern(rb"BZh[1-9](1AY&SY|\x17rE8P\x90)"),
    "xz": _pattern(rb"\xfd7zXZ\x00"),
    "LZMA": _pattern(rb"\x5d\x00\x00(?!\x00\x00)..(\xff{8}|.{5}\x00{3})\x00"),
    "Zstandard": _pattern(rb"\x28\xb5\x2f\xfd|\x50\x2a\x4d\x18\x04\x00\x00\x00"),
}
# Videos, sound and pictures, which stay what they are whatever is appended to them.
_MEDIA = _pattern(
    rb"\xff[\xd8\x0a\xe0-\xff]|\x89PNG|GIF8|RIFF|RF64|FORM|BM....\x00{4}|II[*+RU]|MM\x00[*+]|8BPS"
    rb"|....(ftyp|styp|moov|moof|mdat|free|skip|wide|pnot|jP  |JXL )|\x1aE\xdf\xa3|FLV\x01|OggS"
    rb"|0&\xb2u|\.RMF|\x00{2,3}\x01|\x06\x0e\x2b\x34|(....)?G.{187}(....)?G.{187}(....)?G|ID3|fLaC"
    rb"|YUV4MPEG|DKIF|FUJIFILM|nut/|qoif|P[1-7]\s"
)


def recognise(file: ArchiveFile) -> Format | None:
    head = file.read_at(0, _HEAD)
    if is_tar_header(head[:TAR_BLOCK]):
        return Format("TAR archive", "tar")
    if _MEDIA.match(head):
        return None
    if method := compression(head):
        return Format(f"{method} archive", "tar")
    if head.startswith((zip_index.LOCAL, b"PK00" + zip_index.LOCAL)):
        return Format(_zip_name(head), "zip")
    if zip_index.find_directory(file):
        return Format("ZIP archive", "zip")
    return None


def compression(head: bytes) -> str | None:
    return next((name for name, magic in _COMPRESSIONS.items() if magic.match(head)), None)


def is_tar_header(block: bytes) -> bool:
    """By its checksum, since the oldest kind has no magic."""
    stated = block[148:156].strip(b" \0")
    if len(block) < TAR_BLOCK or not re.fullmatch(rb"[0-7]+", stated):
        return False
    return int(stated, 8) == sum(block[:148]) + sum(block[156:]) + 8 * ord(" ")


def _zip_name(head: bytes) -> str:
    if head.startswith(b"mimetypeapplication/vnd.oasis.opendocument", 30):
        return "OpenDocument document"
    if head.startswith((b"[Content_Types].xml", b"_rels/", b"docProps/", b"word/", b"ppt/"), 30):
        return "Office document"
    return "ZIP archive"
