"""What the readers of all formats share. Data moves between them as iterators of chunks."""

import io
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from typing import BinaryIO

from vidfilter.errors import UnreadableError, VidfilterError
from vidfilter.fs.extensions import APPLE_DOUBLE
from vidfilter.media.containers.destination import Destination
from vidfilter.text import printable

CHUNK = 1 << 18
MAX_MATCH = 1024
_SEARCH_BYTES = 1 << 14
_SMALL_BYTES = 1 << 16
PASSWORD = "protected by a password"
TRUNCATED = "damaged: it ends early"

Chunks = Iterator[bytes]


def no_reader(what: str) -> UnreadableError:
    return UnreadableError(f"there is no reader for {what}")


@contextmanager
def as_damage() -> Iterator[None]:
    """Format libraries raise errors of every type on bad input."""
    try:
        yield
    except VidfilterError:
        raise
    except Exception as error:
        detail = printable(str(error)[:200]) or type(error).__name__
        raise UnreadableError(f"damaged: {detail}") from error


class ArchiveFile:
    """The file that is being unpacked."""

    def __init__(
        self, stream: BinaryIO, on_progress: Callable[[float], None] = lambda fraction: None
    ) -> None:
        self.stream, self._on_progress = stream, on_progress
        self.size = stream.seek(0, io.SEEK_END)

    def read_at(self, start: int, size: int) -> bytes:
        """Fewer bytes, or none, where the span is not all inside the file."""
        if not 0 <= start < self.size or size <= 0:
            return b""
        try:
            self.stream.seek(start)
            return self.stream.read(min(size, self.size - start))
        except OSError as error:
            raise UnreadableError(error.strerror or str(error)) from error

    def chunks(self, start: int = 0, end: int | None = None) -> Chunks:
        end = self.size if end is None else end
        while start < end:
            chunk = self.read_at(start, min(CHUNK, end - start))
            if not chunk:
                raise UnreadableError(TRUNCATED)
            start += len(chunk)
            self._on_progress(start / self.size)
            yield chunk

    def find(self, magic: bytes, start: int) -> int:
        """The file's size if it is not there."""
        if (near := self.read_at(start, 256).find(magic)) >= 0:
            return start + near
        kept = b""
        for chunk in self.chunks(start):
            if (found := (kept + chunk).find(magic)) >= 0:
                return start - len(kept) + found
            start, kept = start + len(chunk), chunk[1 - len(magic) :]
        return self.size


class ChunkReader:
    """Chunks as a file that is read forwards. Once they have failed, every read fails."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = iter(chunks)
        self._chunk, self._used = b"", 0
        self.position = 0
        self.failure: UnreadableError | None = None

    def read_some(self, limit: int = CHUNK) -> bytes:
        """No bytes only at the end."""
        while self._used == len(self._chunk):
            if self.failure:
                raise UnreadableError(str(self.failure))
            try:
                with as_damage():
                    chunk = next(self._chunks, None)
            except UnreadableError as error:
                self.failure = error
                raise
            if chunk is None:
                return b""
            self._chunk, self._used = chunk, 0
        data = self._chunk[self._used : self._used + limit]
        self._used += len(data)
        self.position += len(data)
        return data

    def read(self, size: int) -> bytes:
        data = self.read_some(size)
        while len(data) < size and (more := self.read_some(size - len(data))):
            data += more
        return data

    def unread(self, data: bytes) -> None:
        """Put back what was read last."""
        if len(data) <= self._used:
            self._used -= len(data)
        else:
            self._chunk, self._used = data + self._chunk[self._used :], 0
        self.position -= len(data)

    def peek(self, size: int) -> bytes:
        data = self.read(size)
        self.unread(data)
        return data

    def take(self, size: int) -> Chunks:
        while size > 0:
            if not (data := self.read_some(min(size, CHUNK))):
                raise UnreadableError(TRUNCATED)
            size -= len(data)
            yield data

    def until(self, pattern: re.Pattern[bytes]) -> Chunks:
        """Up to the next match, which is left unread, or to the end."""
        while data := self.read(_SEARCH_BYTES):
            end = len(data) if len(data) < _SEARCH_BYTES else len(data) - MAX_MATCH
            match = pattern.search(data)
            is_found = match is not None and match.start() < end
            end = match.start() if match and is_found else end
            self.unread(data[end:])
            yield data[:end]
            if is_found:
                return

    def match(self, pattern: re.Pattern[bytes]) -> re.Match[bytes] | None:
        """Read what matches here, if anything does."""
        if match := pattern.match(self.peek(MAX_MATCH)):
            self.read(match.end())
        return match

    def rest(self) -> Chunks:
        return iter(self.read_some, b"")


class Skipping:
    """Holds what is decompressed but not written to the same limits as what is written."""

    def __init__(self, destination: Destination) -> None:
        self._destination, self._size = destination, 0

    def count(self, size: int) -> None:
        self._size += size
        self._destination.announce(0, self._size)
        self._destination.progress()

    def skip(self, chunks: Iterable[bytes]) -> None:
        for chunk in chunks:
            self.count(len(chunk))


def write_member(
    destination: Destination, name: str, chunks: Iterable[bytes], sha256: str | None = None
) -> None:
    """What the chunks raise is the member's failure. Little is read of one that is not wanted."""
    reader, head = ChunkReader(chunks), b""
    if not sha256:  # such a member is rendered, which takes time
        with suppress(UnreadableError):  # the next read raises it again
            while len(head) < _SMALL_BYTES and (more := reader.read_some()):
                head += more
            if len(head) < _SMALL_BYTES and destination.passes_over(name, head):
                return
    if "._" in name and head.startswith(APPLE_DOUBLE):
        return
    if member := destination.member(name, sha256=sha256):
        with member as file:
            for chunk in chain([head], reader.rest()):
                file.write(chunk)


def drain(chunks: Iterable[bytes]) -> None:
    for _ in chunks:
        pass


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
        raise UnreadableError("damaged: its checksum is wrong")
