"""Files that HTML, SVG and XML documents hold in Base64."""

import binascii
import re
import string
from collections.abc import Iterable
from itertools import count
from urllib.parse import unquote_to_bytes

from vidfilter.media.containers.archives.formats import EMBEDDED
from vidfilter.media.containers.archives.unpacking import (
    ArchiveFile,
    ChunkReader,
    Chunks,
    drain,
    write_member,
)
from vidfilter.media.containers.destination import Destination

_END = re.compile(rb"""["'<>),]|&(?!#(?:1[03]|x0?[aAdD]);)""")
_LINE_BREAK = re.compile(rb"&#\w+;|\\[nr]")
_CUT_ESCAPE = re.compile(rb"(&#?\w{0,3}|%\w?|\\)?\Z")
_NOT_BASE64 = bytes(set(range(256)) - set(f"{string.ascii_letters}{string.digits}+/=".encode()))


def unpack(file: ArchiveFile, destination: Destination) -> None:
    write_embedded(ChunkReader(file.chunks()), destination, "")


def write_embedded(text: ChunkReader, destination: Destination, prefix: str) -> None:
    for number in count(1):
        drain(text.until(EMBEDDED))
        if not text.match(EMBEDDED):
            return
        encoded = text.until(_END)
        write_member(destination, f"{prefix}embedded {number}", from_base64(_unescaped(encoded)))


def from_base64(chunks: Iterable[bytes]) -> Chunks:
    """Some programs pad every line, and some nothing."""
    kept = b""
    for chunk in chunks:
        *padded, kept = (kept + chunk.translate(None, _NOT_BASE64)).split(b"=")
        whole = len(kept) // 4 * 4
        yield b"".join(map(_decoded, [*padded, kept[:whole]]))
        kept = kept[whole:]
    yield _decoded(kept)


def _decoded(digits: bytes) -> bytes:
    digits = digits[:-1] if len(digits) % 4 == 1 else digits
    return binascii.a2b_base64(digits + b"=" * (-len(digits) % 4))


def _unescaped(chunks: Iterable[bytes]) -> Chunks:
    kept = b""
    for chunk in chunks:
        data = kept + chunk
        cut = next(_CUT_ESCAPE.finditer(data, max(0, len(data) - 5))).start()
        yield unquote_to_bytes(_LINE_BREAK.sub(b"", data[:cut]))
        kept = data[cut:]
