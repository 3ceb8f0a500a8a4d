"""E-mail, mailboxes and MHTML. Bodies are streamed: the email package holds all in memory."""

import binascii
import re
from collections.abc import Iterable
from email.header import decode_header, make_header
from email.message import Message
from email.parser import HeaderParser
from itertools import chain, count

from vidfilter.errors import UnreadableError
from vidfilter.media.containers.archives.formats import MAIL_START, MBOX_LINE
from vidfilter.media.containers.archives.markup import from_base64, write_embedded
from vidfilter.media.containers.archives.unpacking import (
    MAX_MATCH,
    TRUNCATED,
    ArchiveFile,
    ChunkReader,
    Chunks,
    as_damage,
    drain,
    no_reader,
    write_member,
)
from vidfilter.media.containers.destination import Destination

MAX_HEADER_BYTES = 1 << 20
MAX_NESTING = 40
_NEXT_MESSAGE = re.compile(rb"\n" + MBOX_LINE)
_LINE_END = re.compile(rb"[^\n]*\n")
_BLANK_LINES = re.compile(rb"[\r\n]*")
_HEADER_START = re.compile(rb"[!-9;-~]+[ \t]*:")
_HEADER_END = re.compile(rb"\n\r?\n")
_UUENCODED = re.compile(rb"\nbegin [0-7]{3,4} ([^\r\n]{1,255})\r?\n(?=M[ -`]{60})")
_PGP = re.compile(rb"\n-----BEGIN PGP MESSAGE-----")
_IN_PLAIN_TEXT = re.compile(_UUENCODED.pattern + b"|" + _PGP.pattern)
_UUENCODED_END = re.compile(rb"\nend\s")
_UNREAD = "encrypted, sealed or split messages"
_SEALED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")


def unpack(file: ArchiveFile, destination: Destination) -> None:
    text, parts = ChunkReader(file.chunks()), _Parts(destination)
    start = text.match(MAIL_START)
    if not (start and start[0].startswith(b"From ")):
        return parts.write(text, "", "", 0)
    for number in count(1):
        message = ChunkReader(text.until(_NEXT_MESSAGE))
        parts.write_or_refuse(message, f"message {number}/", "", 0)
        if not text.match(_NEXT_MESSAGE):
            return None


class _Parts:
    """A part is named by its file name, or else by its number as in IMAP: "part 2.1"."""

    def __init__(self, destination: Destination) -> None:
        self._destination, self._count = destination, 0

    def write_or_refuse(self, part: ChunkReader, prefix: str, number: str, depth: int) -> None:
        try:
            with as_damage():
                self.write(part, prefix, number, depth)
        except UnreadableError as error:
            self._destination.refuse(f"{prefix}part {number or 1}", str(error))
        drain(part.rest())

    def write(self, part: ChunkReader, prefix: str, number: str, depth: int) -> None:
        self._count += 1
        self._destination.announce(self._count // 10, 0)  # most parts are text, and no members
        self._destination.progress()
        if depth > MAX_NESTING:
            raise UnreadableError(f"its parts nest deeper than the limit of {MAX_NESTING}")
        header = _header(part)
        kind, file_name = header.get_content_type(), _file_name(header)
        # With an extension, a picture or video that is damaged past recognition is a failure.
        suffix = re.fullmatch(r"(?:image|video)/(\w{1,5})", kind)
        name = prefix + (file_name or f"part {number or 1}{f'.{suffix[1]}' if suffix else ''}")
        body = ChunkReader(_decoded(part, header))
        if kind in _SEALED or kind == "message/partial":
            raise no_reader(_UNREAD)
        if kind.startswith("multipart/"):
            self._write_multipart(body, header, prefix, f"{number}." if number else "", depth)
        elif kind in ("message/rfc822", "message/global") and b"\0" not in body.peek(512):
            body.match(MAIL_START)
            self.write(body, f"{name}/", "", depth + 1)
        elif not kind.startswith("text/") or file_name or b"\0" in body.peek(512):
            write_member(self._destination, name, body.rest())
        elif kind == "text/plain":
            self._write_plain(ChunkReader(chain([b"\n"], body.rest())), prefix, name, depth)
        else:
            write_embedded(body, self._destination, f"{name}/")

    def _write_multipart(
        self, body: ChunkReader, header: Message, prefix: str, parent: str, depth: int
    ) -> None:
        boundary = (header.get_boundary() or "").encode(errors="replace")
        if not 0 < len(boundary) < MAX_MATCH // 2:
            raise UnreadableError("damaged: its parts cannot be told apart")
        line = re.compile(rb"\r?\n--" + re.escape(boundary) + rb"(?:(--)|[ \t]{0,200}(?=\r?\n))")
        body = ChunkReader(chain([b"\n"], body.rest()))
        drain(body.until(line))
        for number in count(1):
            if not (found := body.match(line)):
                raise UnreadableError(TRUNCATED)
            if found[1]:
                return self._write_epilogue(
                    body, f"{prefix}data after part {parent}{number - 1}", depth
                )
            part = ChunkReader(body.until(line))
            part.match(_LINE_END)
            self.write_or_refuse(part, prefix, f"{parent}{number}", depth + 1)

    def _write_epilogue(self, rest: ChunkReader, name: str, depth: int) -> None:
        """What follows the last part: mostly nothing, but also a joined message or file."""
        rest.match(_BLANK_LINES)
        if b"\0" in rest.peek(512):
            write_member(self._destination, name, rest.rest())
        elif rest.peek(1):
            self._write_plain(ChunkReader(chain([b"\n"], rest.rest())), f"{name}/", name, depth)

    def _write_plain(self, text: ChunkReader, prefix: str, name: str, depth: int) -> None:
        if _HEADER_START.match(text.peek(MAX_MATCH), 1) and b"\nContent-Type:" in text.peek(8192):
            # A message in a digest, or one returned to its sender.
            text.read(1)
            return self.write(text, f"{name}/", "", depth + 1)
        while True:
            write_embedded(ChunkReader(text.until(_IN_PLAIN_TEXT)), self._destination, f"{name}/")
            if text.match(_PGP):
                raise no_reader(_UNREAD)
            if not (found := text.match(_UUENCODED)):
                return None
            lines = _from_uuencoding(text.until(_UUENCODED_END))
            write_member(self._destination, prefix + found[1].decode(errors="replace"), lines)


def _header(part: ChunkReader) -> Message:
    data = bytearray()
    if _HEADER_START.match(part.peek(MAX_MATCH)):
        for chunk in part.until(_HEADER_END):
            data += chunk
            if len(data) > MAX_HEADER_BYTES:
                raise UnreadableError(f"a header is over the limit of {MAX_HEADER_BYTES >> 20} MB")
        part.read(1)
    if part.peek(2).startswith((b"\n", b"\r\n")):
        part.match(_LINE_END)
    # Only these, so that a malformed line among the others does not end the header.
    wanted = re.findall(rb"(?im)^content-[\w-]+:.*(?:\n[ \t].*){0,99}", data)
    fields = [field[:8192].decode(errors="replace").rstrip() for field in wanted[:99]]
    return HeaderParser().parsestr("\n".join(fields))


def _file_name(header: Message) -> str:
    name = header.get_filename() or ""
    try:
        with as_damage():
            return str(make_header(decode_header(name)))
    except UnreadableError:  # an unknown character set
        return name


def _decoded(part: ChunkReader, header: Message) -> Chunks:
    encoding = header.get("Content-Transfer-Encoding", "").strip().strip('"').lower()
    if encoding.startswith("base64"):
        yield from from_base64(part.rest())
    elif encoding.startswith("quoted-printable"):
        yield from map(binascii.a2b_qp, _whole_lines(part.rest()))
    elif "uue" in encoding:
        part.match(re.compile(rb"\s*begin [^\n]*\n"))
        yield from _from_uuencoding(part.until(_UUENCODED_END))
    else:
        yield from part.rest()


def _from_uuencoding(chunks: Iterable[bytes]) -> Chunks:
    for lines in _whole_lines(chunks):
        # Some encoders add a character, which binascii refuses.
        cut = (
            line[: 1 + ((line[0] - 32 & 63) * 4 + 2) // 3] for line in lines.splitlines() if line
        )
        yield b"".join(map(binascii.a2b_uu, cut))


def _whole_lines(chunks: Iterable[bytes]) -> Chunks:
    """Chunks that end where a line ends, or in a very long line outside any "=" escape."""
    kept = b""
    for chunk in chunks:
        data = kept + chunk
        cut = data.rfind(b"\n") + 1
        if len(data) - cut > MAX_MATCH:
            escape = data.rfind(b"=", -2)
            cut = len(data) if escape < 0 else escape
        yield data[:cut]
        kept = data[cut:]
    yield kept
