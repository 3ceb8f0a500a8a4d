"""Bytes that can be read at any offset, and the locators that tell a worker how to open them."""

import io
import os
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, Protocol, cast

from vidfilter.checkpoint import Checkpoint, no_checkpoint
from vidfilter.errors import UnreadableError
from vidfilter.fs.buckets import open_object
from vidfilter.fs.elsewhere import is_url
from vidfilter.fs.files import Stamp, as_unreadable, open_regular
from vidfilter.fs.segments import segments_of

CHUNK = 1 << 18
TRUNCATED = "damaged: it ends early"
_LONGEST_MATCH, _LOOK_BEHIND = 1024, 16

Chunks = Iterator[bytes]
Run = tuple[int | None, int]  # a start and a length; one without a start is zeros


class Locator(Protocol):
    """Small and picklable."""

    def open(self, on_progress: Checkpoint = no_checkpoint) -> AbstractContextManager["Source"]:
        """Raises UnreadableError."""


class Track(NamedTuple):
    """A video stream, by its index or in MPEG-TS its PID, and whether to apply its transparency."""

    key: int
    with_alpha: bool = False


@dataclass(eq=False)
class Source:
    """Only the extension of its `name` counts. Each `read_at` is progress for the worker."""

    locator: Locator
    name: str
    size: int
    read: Callable[[int, int], bytes]  # is asked for nothing outside the size
    on_progress: Checkpoint = no_checkpoint
    track: Track | None = None
    cuts: Sequence[int] = ()  # where each further segment of a split image begins

    def __post_init__(self) -> None:
        self._found: dict[bytes, tuple[int, int]] = {}

    @classmethod
    def of(cls, data: bytes, name: str = "", on_progress: Checkpoint = no_checkpoint) -> "Source":
        locator = InMemory(data, name)
        return cls(locator, name, len(data), lambda at, size: data[at : at + size], on_progress)

    def read_at(self, start: int, size: int) -> bytes:
        """Fewer bytes, or none, where the range is not all inside. Raises UnreadableError."""
        self.on_progress()
        size = min(size, self.size - start)
        return self.read(start, size) if start >= 0 and size > 0 else b""

    def chunks(self, start: int = 0, end: int | None = None) -> Chunks:
        end = self.size if end is None else end
        while start < end:
            if not (chunk := self.read_at(start, min(CHUNK, end - start))):
                raise UnreadableError(TRUNCATED)
            start += len(chunk)
            yield chunk

    def find(self, pattern: bytes, start: int) -> int:
        """Where a regular expression next matches, or the size if it does not."""
        since, found = self._found.get(pattern, (0, -1))
        if since <= start <= found:  # or many searches for what is absent would each read it all
            return found
        at, size, behind, found = start, _LONGEST_MATCH, 0, self.size
        while at < self.size:
            data = self.read_at(at - behind, behind + size + _LONGEST_MATCH)
            match = re.compile(pattern, re.DOTALL).search(data, behind)
            if match and match.start() - behind < size:
                found = at + match.start() - behind
                break
            at, size, behind = at + size, min(4 * size, CHUNK), _LOOK_BEHIND
        self._found[pattern] = start, found
        return found

    def part(self, start: int, end: int, name: str = "", track: Track | None = None) -> "Source":
        """A range of it, which is read in place."""
        size = max(min(end, self.size) - start, 0)
        locator = Part(self.locator, start, size, name, track)
        return Source(
            locator, name, size, lambda at, n: self.read(start + at, n), self.on_progress, track
        )

    def segments(self) -> list["Source"]:
        return [self.part(start, end) for start, end in pairwise([0, *self.cuts, self.size])]

    def file(self, *, buffered: bool = True) -> BinaryIO:
        """For a library. Its reads are no progress, so that one that loops is seen to hang."""
        return io.BufferedReader(_File(self)) if buffered else cast(BinaryIO, _File(self))

    @property
    def path(self) -> Path | None:
        """If it is a whole file on disk."""
        return Path(self.locator.path) if isinstance(self.locator, OnDisk) else None


def _joined(
    sizes: Sequence[int], read_piece: Callable[[int, int, int], bytes]
) -> Callable[[int, int], bytes]:
    """Reads through pieces, each by its index. One that gives too little ends the read."""
    edges = [0, *accumulate(sizes)]

    def read(start: int, size: int) -> bytes:
        pieces = []
        while size:
            index = bisect_right(edges, start) - 1
            wanted = min(size, edges[index + 1] - start)
            pieces.append(read_piece(index, start - edges[index], wanted))
            start, size = start + wanted, (size - wanted) * (len(pieces[-1]) == wanted)
        return b"".join(pieces)

    return read


class _File(io.RawIOBase):
    def __init__(self, source: Source) -> None:
        self._source, self._position = source, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if (position := offset + (0, self._position, self._source.size)[whence]) < 0:
            raise OSError("an offset lies before the start")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        size = min(len(buffer), self._source.size - self._position)
        data = self._source.read(self._position, size) if size > 0 else b""
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


def _read_file(file: BinaryIO, start: int, size: int) -> bytes:
    with as_unreadable():
        file.seek(start)
        data = file.read(size)
        while len(data) < size and (more := file.read(size - len(data))):
            data += more
    return data


@dataclass(frozen=True)
class OnDisk:
    """`name` is for a temporary file, whose own says nothing."""

    path: Path | str
    name: str = ""

    @contextmanager
    def open(self, on_progress: Checkpoint = no_checkpoint) -> Iterator[Source]:
        with open_regular(self.path) as file:
            read = partial(_read_file, file)
            with as_unreadable():
                size = file.seek(0, os.SEEK_END)
            name = self.name or os.fspath(self.path)
            if (paths := segments_of(self.path))[1:]:
                yield self._split(paths, on_progress)
            elif size > CHUNK:
                yield Source(self, name, size, read, on_progress)
            else:  # one read serves all
                data = read(0, size)
                yield Source(self, name, size, lambda at, n: data[at : at + n], on_progress)

    def _split(self, paths: Sequence[str], on_progress: Checkpoint) -> Source:
        def read_segment(index: int, at: int, size: int) -> bytes:
            with open_regular(paths[index]) as file:  # there may be more than can be open at once
                return _read_file(file, at, size)

        with as_unreadable():
            sizes = list(map(os.path.getsize, paths))
        *cuts, size = accumulate(sizes)
        return Source(self, paths[0], size, _joined(sizes, read_segment), on_progress, cuts=cuts)


@dataclass(frozen=True)
class AtUrl:
    """One version of an object. What has read any other fails as it closes."""

    path: Path
    stamp: Stamp

    @contextmanager
    def open(self, on_progress: Checkpoint = no_checkpoint) -> Iterator[Source]:
        with open_object(self.path, self.stamp) as read:
            yield Source(self, self.path.name, self.stamp.size, read, on_progress)


def locator_of(path: Path | str, stamp: Stamp) -> OnDisk | AtUrl:
    return AtUrl(Path(path), stamp) if is_url(path) else OnDisk(path)


@dataclass(frozen=True)
class InMemory:
    data: bytes
    name: str = ""

    def open(self, on_progress: Checkpoint = no_checkpoint) -> AbstractContextManager[Source]:
        return nullcontext(Source.of(self.data, self.name, on_progress))


@dataclass(frozen=True)
class Part:
    whole: Locator
    start: int
    size: int
    name: str = ""
    track: Track | None = None

    @contextmanager
    def open(self, on_progress: Checkpoint = no_checkpoint) -> Iterator[Source]:
        with self.whole.open(on_progress) as whole:
            yield whole.part(self.start, self.start + self.size, self.name, self.track)


@dataclass(frozen=True)
class Runs:
    """A file whose bytes are scattered over a volume."""

    whole: Locator
    runs: Sequence[Run]

    @property
    def size(self) -> int:
        return sum(length for _, length in self.runs)

    @contextmanager
    def open(self, on_progress: Checkpoint = no_checkpoint) -> Iterator[Source]:
        with self.whole.open(on_progress) as whole:
            yield self.within(whole)

    def within(self, whole: Source) -> Source:
        def read_run(index: int, at: int, size: int) -> bytes:
            if (start := self.runs[index][0]) is None:
                return bytes(size)
            size = min(size, whole.size - start - at)
            return whole.read(start + at, size) if start >= 0 and size > 0 else b""

        read = _joined([length for _, length in self.runs], read_run)
        return Source(self, "", self.size, read, whole.on_progress)


def root_of(locator: Locator) -> Locator:
    return root_of(whole) if (whole := getattr(locator, "whole", None)) else locator
