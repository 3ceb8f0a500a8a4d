"""Old Office files: .doc, .xls, .ppt, .msg, Thumbs.db and RTF.

They keep most pictures as whole files, which the carver finds once the data is joined or decoded.
"""

import re
import string
import struct
import zlib
from collections.abc import Generator, Iterable, Iterator
from itertools import count

import numpy as np
import olefile

from vidfilter.errors import UnreadableError
from vidfilter.media import metadata
from vidfilter.media.carving.carver import carve
from vidfilter.media.containers import decompression
from vidfilter.media.containers.decompression import ChunkReader
from vidfilter.media.containers.item import PASSWORD, Allowance, Item, no_reader, refused
from vidfilter.media.source import TRUNCATED, Chunks, Source

_ATTACHMENT, _ATTACHMENT_NAME = "__substg1.0_37010102", "__substg1.0_3707001F"
_MESSAGE_FIELDS = {"sender": "__substg1.0_0C1A001F", "subject": "__substg1.0_0037001F"}
_EXCEL_PASSWORD, _EXCEL_BACKGROUND = 0x2F, 0xE9
# What stands before zlib data, with its two sizes: a metafile in a drawing, or an object in
# PowerPoint.
_COMPRESSED = re.compile(
    rb"(?:[\x1a-\x1c]\xf0.{20}(?:.{16})?(....).{24}(....)\0\xfe|\x10\0\x11\x10(....)(....))(?=\x78)",
    re.DOTALL,
)
_PACKAGE = re.compile(rb"\x02\0([^\0]+)\0[^\0]*\0\0\0\x03\0(....)", re.DOTALL)
_HEX_START = rb"[\s{}](?=[0-9a-fA-F]{2}[\s0-9a-fA-F]{256})"
_NOT_HEX = bytes(set(range(256)) - set(string.hexdigits.encode()))


def compound(source: Source, allowance: Allowance) -> Iterator[Item]:
    file = olefile.OleFileIO(source.file())

    def text(path: list[str]) -> str:
        data = file.openstream(path).read(2000) if file.exists(path) else b""
        return data.decode("utf-16-le", "replace").rstrip("\0")

    facts = metadata.as_text({key: text([name]) for key, name in _MESSAGE_FIELDS.items()})
    for path in filter(file.get_size, file.listdir()):
        name, label = path[-1].lower(), "/".join(one.lstrip("\1\2\3\5") for one in path)
        allowance.less(0, size := file.get_size(path))
        data = file.openstream(path).read()
        if _is_locked(name, data):
            raise UnreadableError(PASSWORD)
        if len(data) < size:
            yield refused(label, TRUNCATED)
        if name == "visiodocument":  # which compresses its pictures in a way of its own
            yield refused(label, no_reader("binary Visio drawings"))
        if name in ("workbook", "book"):
            data = yield from _without_record_headers(label, data)
        if name == _ATTACHMENT:
            label = text([*path[:-1], _ATTACHMENT_NAME]) or label
        yield Item(label, [data], None, "member" if name == _ATTACHMENT else "structure", facts)
        for number, found in enumerate(_COMPRESSED.finditer(data), 1):
            size, packed_size = (
                int.from_bytes(found[one], "little") for one in ((1, 2) if found[1] else (4, 3))
            )
            packed = ChunkReader(
                [data[found.end() : found.end() + packed_size - 4 * bool(found[3])]]
            )
            # Up to its size, since PowerPoint may not end the stream.
            chunks = ChunkReader(decompression.deflate(packed, zlib.MAX_WBITS)).take(size)
            yield Item(f"{label}/object {number}", chunks, role="structure")
    used = np.flatnonzero(np.array(file.fat) != olefile.FREESECT)
    yield from carve(source, [(0, (int(used.max(initial=0)) + 2) * file.sectorsize)])
    # Only now, so that a fault in its list of streams costs none that can be reached.
    olefile.OleFileIO(source.file(), raise_defects=olefile.DEFECT_INCORRECT)


def _is_locked(name: str, data: bytes) -> bool:
    return (
        name in ("encryptedpackage", "encryptedsummary")
        or (name == "worddocument" and bool(int.from_bytes(data[11:12]) & 1))
        or (name == "current user" and data[12:16] == b"\xdf\xc4\xd1\xf3")
    )


def _without_record_headers(label: str, data: bytes) -> Generator[Item, None, bytes]:
    """In Excel, a picture runs on through many records."""
    records, at = bytearray(), 0
    while at + 4 <= len(data):
        kind, size = struct.unpack_from("<HH", data, at)
        if kind == _EXCEL_PASSWORD:
            raise UnreadableError(PASSWORD)
        if kind == _EXCEL_BACKGROUND:
            yield refused(f"{label}/background", no_reader("a worksheet's background"))
        records += data[at + 4 : (at := at + 4 + size)]
    return bytes(records)


def package(source: Source, allowance: Allowance) -> Iterator[Item]:
    """A file of any kind that was dropped into a document, after its names."""
    start = end = 0
    if found := _PACKAGE.search(source.read_at(0, 4096)):
        at = found.end() + int.from_bytes(found[2], "little") + 4
        if at + (size := int.from_bytes(source.read_at(at - 4, 4), "little")) <= source.size:
            start, end = at, at + size
            yield Item(found[1].decode("cp1252", "replace"), place=source.part(start, end))
    yield from carve(source, [(start, end)])


def rtf(source: Source, allowance: Allowance) -> Iterator[Item]:
    """It holds pictures and objects in hexadecimal, or seldom as they are."""
    end = 0
    for number in count(1):
        if (start := source.find(_HEX_START, end)) == source.size:
            break
        end = source.find(rb"[^\s0-9a-fA-F]", start + 1)
        if b"\\macpict" in source.read_at(max(start - 128, 0), min(start, 128)):
            yield refused(f"object {number}", no_reader("PICT pictures"))
        yield Item(f"object {number}", _from_hex(source.chunks(start, end)), role="structure")
    yield from carve(source, [(0, 1)])
    if source.find(rb"\}", max(end, source.size - 4096)) == source.size:
        raise UnreadableError(TRUNCATED)


def _from_hex(chunks: Iterable[bytes]) -> Chunks:
    kept = b""
    for chunk in chunks:
        digits = kept + chunk.translate(None, _NOT_HEX)
        whole = len(digits) // 2 * 2
        yield bytes.fromhex(digits[:whole].decode())
        kept = digits[whole:]
