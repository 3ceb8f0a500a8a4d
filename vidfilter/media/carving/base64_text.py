"""Files that are written out in Base64, as in web pages, mail, vCards and JSON."""

import binascii
import re
import string
from base64 import b64encode
from collections.abc import Iterable
from urllib.parse import unquote_to_bytes

from vidfilter.media import formats
from vidfilter.media.carving.extents import Extent
from vidfilter.media.formats import Carving, Format
from vidfilter.media.source import Chunks, Source

_MOST_CHECKED_BYTES = 1 << 22
# A notebook keeps each line as a string of its own.
_DIGITS = rb'(?=(?:\\n",\s+"|[\w+/\s&#;%\\=-]){256})'
_NO_NEXT_STRING = rb'(?<!\\n)(?<!\s)"|(?<!\\n"),|(?<=\s)"(?![\w+/=])'
# Another sign, a table's next cell, another file, a MIME boundary, a vCard's next field, or an
# entity other than a space, +, / or =.
_END = _NO_NEXT_STRING + (
    rb'|[^\w+/=\s&#;%\\",-]|(?<!\s)\t|\s(?="?(?:/9j/[24-7]|iVBORw0KGg|R0lGOD[dl]h|UklGR.{6}XRUJQ))'
    rb"|\n--|\n[\w.-]{1,64}[:;]|&(?!#(?:9|1[03]|4[37]|61|(?i:x0?[9ad]|x2[bf]|x3d));)"
)
_ESCAPE = re.compile(rb"&#(\d+);|(?:&#[xX]|\\u00)([0-9A-Fa-f]{1,2});?|\\[nrt]")
_CUT_ESCAPE = re.compile(rb"(&#?\w{0,3}|%\w?|\\(u\w{0,3})?)?\Z")
_FROM_URL_SAFE = bytes.maketrans(b"-_", b"+/")
_NOT_BASE64 = bytes(set(range(256)) - set(f"{string.ascii_letters}{string.digits}+/=-_".encode()))


def _after_label(source: Source, start: int) -> Extent:
    start = source.find(rb"(?<=[,>])|(?<=%2[Cc])", start)
    return (start, end) if (end := _end(source, start)) else None


def _end(source: Source, start: int) -> int | None:
    """It counts unless the carver would refuse what it stands for."""
    end = source.find(_END, start)
    head = Source.of(b"".join(decoded(source.chunks(start, min(end, start + _MOST_CHECKED_BYTES)))))
    carving = formats.format_of(head).carving
    return end if not carving or carving.extent(head, 0) else None


def _row(signature: bytes, carving: Carving) -> Format:
    return Format("Base64 text", signature + _DIGITS, carving=carving)


# The first three bytes of a file give its first four digits.
_STARTS = {
    b64encode(anchor[:3])
    for one in formats.FORMATS
    if one.carving and not (one.carving.offset or one.carving.is_bare)
    for anchor in one.carving.anchors
    if len(anchor) > 2
}
_AT_START = rb"(?:(?<![A-Za-z0-9+/])|(?<=\\n))"
FORMATS = [
    _row(rb"(?i:base64(,|%2C))", Carving(_after_label, (b"se64", b"SE64"), 2)),
    _row(
        rb"(?:binary-data|binData|binaryData)[^<>]{0,500}>",
        Carving(_after_label, (b"bina", b"binD")),
    ),
    _row(_AT_START, Carving(_end, (*sorted(_STARTS), b"/9j\\", b"_9j_"))),
    _row(_AT_START + rb"(?=AAA..GZ0eX)", Carving(_end, (b"GZ0e",), 5)),  # "ftyp"
]
PATTERNS = {one.signature: re.compile(one.signature) for one in FORMATS}


def decoded(chunks: Iterable[bytes]) -> Chunks:
    """Some programs pad every line, and some nothing."""
    kept = b""
    for chunk in _unescaped(chunks):
        *padded, kept = (kept + chunk.translate(_FROM_URL_SAFE, _NOT_BASE64)).split(b"=")
        whole = len(kept) // 4 * 4
        yield b"".join(map(_bytes_of, [*padded, kept[:whole]]))
        kept = kept[whole:]
    yield _bytes_of(kept)


def _bytes_of(digits: bytes) -> bytes:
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
