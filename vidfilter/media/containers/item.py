"""What a container yields, and the limits on it."""

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, NamedTuple

from vidfilter.errors import UnreadableError, VidfilterError
from vidfilter.fs.hashes import Hashes
from vidfilter.media.source import TRUNCATED, Chunks, Locator, OnDisk, Source
from vidfilter.results import Metadata
from vidfilter.text import printable

PASSWORD = "protected by a password"
WRONG_CHECKSUM = "damaged: its checksum is wrong"
MAX_DEPTH = 8
TOO_DEEP = f"it is nested deeper than the limit of {MAX_DEPTH} levels"
MAX_ITEMS = 1_000_000
# A file may unpack to so much whatever its size, and to more for each byte that it has.
FREE_ITEMS, BYTES_PER_ITEM = 10_000, 64
FREE_EXPANSION_BYTES, MAX_EXPANSION = 1 << 30, 100
# A disk may hold millions of files, and compress as far as Deflate can.
DISK_BYTES_PER_ITEM, MAX_DISK_EXPANSION = 8, 1100
_MAX_NAME = 1024


class Item(NamedTuple):
    """Its `chunks` are not read until they are asked for, and what they raise is its failure.

    With a `place`, it is read in place, and `chunks` only check it. By its `role`, it is a
    - "member" or a "cover";
    - "carved" one, which is left out if the container has listed the same bytes;
    - piece of the container's "structure", not worth naming if nothing is found in it;
    - "view" such as a rendered page, whose hash follows from its container's and its name.
    """

    name: str
    chunks: Iterable[bytes] | None = None
    place: Source | None = None
    role: Literal["member", "cover", "carved", "structure", "view"] = "member"
    metadata: Metadata = {}


class Member(NamedTuple):
    """An item as a worker can open it. With a `failure`, that gives what could be unpacked."""

    name: str
    locator: Locator | None
    size: int
    hashes: Hashes | None
    failure: str | None = None
    is_cover: bool = False
    deleted: bool = False
    metadata: Metadata = {}

    @property
    def sha256(self) -> str | None:
        return self.hashes.sha256 if self.hashes else None

    def discard(self) -> None:
        if isinstance(self.locator, OnDisk):
            with suppress(OSError):  # on Windows a virus scanner may hold it; its folder goes later
                Path(self.locator.path).unlink()


def unique_name(name: str, taken: Counter[str]) -> str:
    """As an item is named, which it adds to those that are taken."""
    name = printable(name[-_MAX_NAME:]) or "unnamed"
    while taken[name]:
        taken[name] += 1
        name = f"{name} ({taken[name]})"
    taken[name] = 1
    return name


def refused(name: str, cause: str) -> Item:
    def failing() -> Chunks:
        yield b""
        raise UnreadableError(cause)

    return Item(name, failing())


def has_any(items: Iterator[Item]) -> bool:
    try:
        return next(items, None) is not None
    except UnreadableError:
        return True  # unpacking will say why


def no_reader(what: str) -> str:
    return f"there is no reader for {what}"


class LimitReached(BaseException):
    """It is no Exception, so that it passes through format libraries."""


class Allowance(NamedTuple):
    """What may still be unpacked from one file, at all depths together."""

    items: int
    size: int
    is_for_disk: bool = False

    @classmethod
    def for_disk(cls, size: int) -> "Allowance":
        items = FREE_ITEMS + size // DISK_BYTES_PER_ITEM
        return cls(items, FREE_EXPANSION_BYTES + MAX_DISK_EXPANSION * size, True)

    @classmethod
    def for_file(cls, size: int) -> "Allowance":
        return cls(
            min(FREE_ITEMS + size // BYTES_PER_ITEM, MAX_ITEMS),
            FREE_EXPANSION_BYTES + MAX_EXPANSION * size,
        )

    def less(self, items: int, size: int) -> "Allowance":
        """Raises LimitReached if that is too much, as for what an index declares."""
        if self.is_for_disk and (items > self.items or size > self.size):
            raise LimitReached("what it holds is over the limit for an image of its size")
        if items > self.items:
            raise LimitReached(
                f"it is over the limit of {MAX_ITEMS:,} members, or of {FREE_ITEMS:,}"
                f" and one for every {BYTES_PER_ITEM} of its bytes"
            )
        if size > self.size:
            raise LimitReached(
                f"it unpacks to over the limit of {FREE_EXPANSION_BYTES >> 30} GB"
                f" plus {MAX_EXPANSION} times its size"
            )
        return Allowance(self.items - items, self.size - size, self.is_for_disk)

    def holding(self, chunks: Iterable[bytes], source: Source) -> Chunks:
        """The chunks, held to the size. For data that is decompressed, and may go into no item."""
        size = 0
        for chunk in chunks:
            self.less(0, size := size + len(chunk))
            source.on_progress()
            yield chunk


@contextmanager
def as_damage() -> Iterator[None]:
    """Format libraries raise errors of every type on bad input."""
    try:
        yield
    except (VidfilterError, ImportError):
        raise
    except Exception as error:
        if isinstance(error, EOFError) and not str(error):
            raise UnreadableError(TRUNCATED) from error
        detail = printable(str(error)[:200]) or type(error).__name__
        raise UnreadableError(f"damaged: {detail}") from error


def checked(chunks: Iterable[bytes], size: int, crc: int | None) -> Chunks:
    """The chunks, held to the size and the CRC-32 that an index declares."""
    found = 0
    for chunk in chunks:
        size -= len(chunk)
        if size < 0:
            raise UnreadableError("damaged: it is longer than the archive says")
        found = zlib.crc32(chunk, found)
        yield chunk
    if size:
        raise UnreadableError(TRUNCATED)
    if crc not in (None, found):
        raise UnreadableError(WRONG_CHECKSUM)
