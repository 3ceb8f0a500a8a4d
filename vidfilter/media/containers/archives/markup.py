"""Files that HTML, SVG, XML, vCard and iCalendar documents hold in Base64, or after their text."""

import binascii
import re
import string
from collections.abc import Iterable
from itertools import count
from urllib.parse import unquote_to_bytes

from vidfilter.media.containers.archives.formats import EMBEDDED, narrow_text
from vidfilter.media.containers.archives.unpacking import (
    ArchiveFile,
    ChunkReader,
    Chunks,
    drain,
    write_member,
)
from vidfilter.media.containers.destination import Destination
from vidfilter.media.embedded.signatures import ALL
from vidfilter.media.embedded.spans import Region, find_spans

# Punctuation, a vCard's next field, a MIME boundary, or an entity other than a space, +, / or =.
_END = re.compile(
    rb"""["'<>),]|\n[\w.-]{1,64}[:;]|\n--|&(?!#(?:9|1[03]|4[37]|61|(?i:x0?[9ad]|x2[bf]|x3d));)"""
)
_ESCAPE = re.compile(rb"&#(\d+);|(?:&#[xX]|\\u00)([0-9A-Fa-f]{1,2});?|\\[nr]")
_CUT_ESCAPE = re.compile(rb"(&#?\w{0,3}|%\w?|\\(u\w{0,3})?)?\Z")
_BEFORE_ZERO_BYTES = 4096
_NOT_BASE64 = bytes(set(range(256)) - set(f"{string.ascii_letters}{string.digits}+/=".encode()))


def unpack(file: ArchiveFile, destination: Destination) -> None:
    write_embedded(ChunkReader(narrow_text(file)), destination, "")
    # Text may quote a signature, but has no zero byte, which other files have near their start.
    if (zero := file.find(b"\0", 0)) < file.size:
        region = Region(max(zero - _BEFORE_ZERO_BYTES, 0), file.size, ALL)
        for span in find_spans(file.read_at, file.size, [region], destination.progress):
            write_member(destination, span.name, file.chunks(span.start, span.end))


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
        yield unquote_to_bytes(_ESCAPE.sub(_character, data[:cut]))
        kept = data[cut:]


def _character(escape: re.Match[bytes]) -> bytes:
    decimal, hexadecimal = escape.groups()
    return bytes([int(decimal) if decimal else int(hexadecimal or b"0A", 16)])
