"""The pictures and embedded objects in RTF, which holds them in hexadecimal."""

import re
import string
from collections.abc import Iterable
from itertools import count

from vidfilter.errors import UnreadableError
from vidfilter.media.containers.archives.compound import write_native
from vidfilter.media.containers.archives.metafile import as_bmp
from vidfilter.media.containers.archives.unpacking import (
    TRUNCATED,
    ArchiveFile,
    ChunkReader,
    Chunks,
    drain,
    no_reader,
    write_member,
)
from vidfilter.media.containers.destination import Destination

_START = re.compile(rb"\{\s*(?:\\\*\s*)?\\(pict|objdata)\b")
_TOKEN = re.compile(rb"\\([a-zA-Z]{1,32})(-?\d{1,10})? ?|\\.|[{}]|\s+", re.DOTALL)
_NOT_DATA = re.compile(rb"[{}\\]")
_NOT_HEX = bytes(set(range(256)) - set(string.hexdigits.encode()))
_SUFFIXES = {b"pngblip": "png", b"jpegblip": "jpg", b"emfblip": "emf", b"wmetafile": "wmf"}
_SUFFIXES |= {b"dibitmap": "bmp"}
_EMBEDDED = b"\2\0\0\0"


def unpack(file: ArchiveFile, destination: Destination) -> None:
    text = ChunkReader(file.chunks())
    for number in count(1):
        drain(text.until(_START))
        if not (start := text.match(_START)):
            break
        destination.announce(number, 0)
        suffix, data = _group(text)
        if start[1] == b"objdata":
            _write_object(destination, f"object {number}", data)
        elif suffix:
            chunks = as_bmp(data) if suffix == "bmp" else data.rest()
            write_member(destination, f"picture {number}.{suffix}", chunks)
        elif data.peek(1):
            destination.refuse(f"picture {number}", str(no_reader("this kind of picture in RTF")))
        drain(data.rest())
    if not file.read_at(max(file.size - 256, 0), 256).rstrip(b"\0\x1a\t\r\n ").endswith(b"}"):
        raise UnreadableError(TRUNCATED)


def _group(text: ChunkReader) -> tuple[str | None, ChunkReader]:
    """The kind of picture, by the words and groups that come first, and the data after them."""
    suffix, depth = None, 0
    while depth >= 0:
        if depth:
            drain(text.until(_NOT_DATA))
        if not (token := text.match(_TOKEN)):
            return suffix, ChunkReader(_from_hex(text.until(_NOT_DATA)))
        if token[1] == b"bin" and not depth:
            return suffix, ChunkReader(text.take(int(token[2] or 0)))
        suffix = _SUFFIXES.get(token[1], suffix)
        depth += (token[0] == b"{") - (token[0] == b"}")
    return suffix, ChunkReader([])


def _from_hex(chunks: Iterable[bytes]) -> Chunks:
    kept = b""
    for chunk in chunks:
        digits = kept + chunk.translate(None, _NOT_HEX)
        whole = len(digits) // 2 * 2
        yield bytes.fromhex(digits[:whole].decode())
        kept = digits[whole:]


def _write_object(destination: Destination, name: str, data: ChunkReader) -> None:
    def sized() -> Chunks:
        return data.take(int.from_bytes(data.read(4), "little"))

    if data.read(8)[4:] == _EMBEDDED:  # not a link
        for _ in ("class", "topic", "item"):
            drain(sized())
        write_native(destination, name, ChunkReader(sized()))
