"""E-mail, MHTML and mailboxes."""

import re
from collections.abc import Iterator
from contextlib import suppress
from email import errors
from email.feedparser import BytesFeedParser
from email.header import decode_header, make_header
from email.message import Message
from functools import partial
from itertools import count
from typing import Any

from vidfilter.errors import UnreadableError
from vidfilter.media import metadata
from vidfilter.media.carving.carver import carve
from vidfilter.media.containers.item import Allowance, Item, as_damage, no_reader, refused
from vidfilter.media.formats import MAIL_START, MBOX_LINE
from vidfilter.media.source import TRUNCATED, Chunks, Source

MAX_MESSAGE_BYTES = 256 << 20  # the email package holds a message in memory several times over
MAX_PARTS, MAX_NESTING, MAX_FIELD_BYTES = 10_000, 40, 1 << 13
_SEALED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
_UNREAD = no_reader("encrypted, sealed or split messages")
_UUENCODED = re.compile(
    rb"^begin [0-7]{3,4} ([^\r\n]{1,255})\r?\n(?:[!-M][ -`]*\r?\n)+", re.MULTILINE
)
_BAD_BASE64 = (errors.InvalidBase64CharactersDefect, errors.InvalidBase64LengthDefect)


def message(source: Source, allowance: Allowance) -> Iterator[Item]:
    """A part is named by its file name, or else by its number as in IMAP: "part 2.1"."""
    start = re.match(b"%b|%b" % (MBOX_LINE, MAIL_START), source.read_at(0, 512))
    try:
        with as_damage():
            parsed = _parsed(source, start.end() if start else 0)
    except UnreadableError:
        yield from carve(source)
        raise
    yield from _sent_with(parsed, "")


def mailbox(source: Source, allowance: Allowance) -> Iterator[Item]:
    """Python's `mailbox` takes only a path, and opens it for writing."""
    start = 0
    for number in count(1):
        end = source.find(b"\n" + MBOX_LINE, start) + 1
        try:
            for item in message(source.part(start, end), allowance):
                yield item._replace(name=f"message {number}/{item.name}")
        except UnreadableError as error:
            yield refused(f"message {number}", str(error))
        if (start := end) >= source.size:
            return


class _Part(Message):
    """It refuses what would take the parser long."""

    depth = 0

    def __init__(self, made: Iterator[int], **options: Any) -> None:
        super().__init__(**options)
        if next(made) > MAX_PARTS:
            raise UnreadableError(f"it is over the limit of {MAX_PARTS:,} parts")

    def attach(self, payload: Any) -> None:
        payload.depth = self.depth + 1
        if payload.depth > MAX_NESTING:
            raise UnreadableError(f"its parts nest deeper than the limit of {MAX_NESTING}")
        super().attach(payload)

    def set_raw(self, name: str, value: Any) -> None:
        if name.lower().startswith("content-") or name.lower() in metadata.MESSAGE_FIELDS:
            super().set_raw(name, value[:MAX_FIELD_BYTES])


def _parsed(source: Source, start: int) -> Message:
    if source.size > MAX_MESSAGE_BYTES:
        raise UnreadableError(f"it is over the limit of {MAX_MESSAGE_BYTES >> 20} MB for a message")
    parser = BytesFeedParser(partial(_Part, count()))
    for chunk in source.chunks(start):
        parser.feed(chunk)
    return parser.close()


def _sent_with(message: Message, prefix: str) -> Iterator[Item]:
    """What was forwarded keeps its own message's metadata."""
    facts = metadata.of_message(message)
    return (item._replace(metadata=item.metadata or facts) for item in _parts(message, prefix, ""))


def _parts(part: Any, prefix: str, number: str) -> Iterator[Item]:
    kind, file_name = part.get_content_type(), _file_name(part)
    # With an extension, a picture or video that is damaged past recognition is a failure.
    suffix = re.fullmatch(r"(?:image|video)/(\w{1,5})", kind)
    name = prefix + (file_name or f"part {number or 1}{f'.{suffix[1]}' if suffix else ''}")
    if kind in _SEALED or kind == "message/partial":
        yield refused(name, _UNREAD)
    elif not part.is_multipart():
        yield from _leaf(
            part, name, is_text=kind.startswith(("text/", "multipart/")) and not file_name
        )
    elif kind.startswith("message/"):
        for inner in part.get_payload():
            # Some programs encode an attached message, which the package does not expect.
            if "base64" in str(part.get("Content-Transfer-Encoding")).lower():
                inner["Content-Transfer-Encoding"] = "base64"
            yield from _sent_with(inner, f"{name}/")
    else:
        parent = f"{number}." if number else ""
        for index, inner in enumerate(part.get_payload(), 1):
            yield from _parts(inner, prefix, f"{parent}{index}")
        for where, text in (("before", part.preamble), ("after", part.epilogue)):
            data = (text or "").encode("ascii", "surrogateescape").lstrip(b"\r\n")
            yield Item(f"{prefix}data {where} part {number or 1}", [data], role="structure")
        if any(isinstance(one, errors.CloseBoundaryNotFoundDefect) for one in part.defects):
            yield refused(name, TRUNCATED)


def _leaf(part: Any, name: str, *, is_text: bool) -> Iterator[Item]:
    if encoding := part.get("Content-Transfer-Encoding"):  # as mail programs take it
        part.replace_header("Content-Transfer-Encoding", str(encoding).strip(' \t\r\n";'))
    data = part.get_payload(decode=True) or b""

    def chunks() -> Chunks:
        yield data
        # Mailing lists add their footer to an encoded text.
        if not is_text and any(isinstance(defect, _BAD_BASE64) for defect in part.defects):
            raise UnreadableError("damaged: its Base64 is not valid")

    yield Item(name, chunks(), role="structure" if is_text else "member")
    if is_text and re.search(rb"(?m)^-----BEGIN PGP MESSAGE-----", data):
        yield refused(name, _UNREAD)
    for found in _UUENCODED.finditer(data) if is_text else ():
        file = Message()
        file["Content-Transfer-Encoding"] = "x-uuencode"
        file.set_payload(found[0].decode("ascii", "replace") + "end\n")
        prefix = name[: name.rfind("/") + 1]
        yield from _leaf(file, prefix + found[1].decode(errors="replace"), is_text=False)


def _file_name(part: Message) -> str:
    name = ""
    with suppress(UnreadableError), as_damage():  # an unknown character set
        name = part.get_filename() or ""
        return str(make_header(decode_header(name)))
    return name
