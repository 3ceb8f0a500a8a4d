"""Where a container's members are unpacked to, and the limits on that."""

import io
import os
import shutil
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from vidfilter.errors import UnreadableError
from vidfilter.fs.extensions import TEXT_HEAD_BYTES, claimed_kind
from vidfilter.fs.files import hash_file
from vidfilter.text import printable

MIN_PICTURE_SIDE = 48  # for the many pictures that a page or a drawing is built from
MAX_DEPTH = 8
MAX_MEMBERS = 1_000_000
# A file may unpack to so much whatever its size, and to more for each byte that it has.
FREE_MEMBERS, BYTES_PER_MEMBER = 10_000, 64
FREE_EXPANSION_BYTES, MAX_EXPANSION = 1 << 30, 100
TOO_DEEP = f"it is nested deeper than the limit of {MAX_DEPTH} levels"
_SPARE_DISK_BYTES = 512 << 20
_CHECK_DISK_BYTES = 64 << 20
_HOLE_BYTES = 1 << 16
_MAX_NAME = 1024


class UnpackingStopped(BaseException):
    """A limit was reached. It is no Exception, so that it passes through format libraries."""


class Allowance(NamedTuple):
    """What may still be unpacked from one file on disk, at all depths together."""

    members: int
    size: int

    @classmethod
    def for_file(cls, size: int) -> "Allowance":
        return cls(
            min(FREE_MEMBERS + size // BYTES_PER_MEMBER, MAX_MEMBERS),
            FREE_EXPANSION_BYTES + MAX_EXPANSION * size,
        )

    def less(self, members: int, size: int) -> "Allowance":
        """Raises UnpackingStopped if that is too much."""
        if members > self.members:
            raise UnpackingStopped(
                f"it is over the limit of {MAX_MEMBERS:,} members, or of {FREE_MEMBERS:,}"
                f" and one for every {BYTES_PER_MEMBER} of its bytes"
            )
        if size > self.size:
            raise UnpackingStopped(
                f"it unpacks to over the limit of {FREE_EXPANSION_BYTES >> 30} GB"
                f" plus {MAX_EXPANSION} times its size"
            )
        return Allowance(self.members - members, self.size - size)


class Member(NamedTuple):
    """`file` is for the receiver to delete. With a `failure`, it holds what could be unpacked.

    With `must_be_read`, its name makes content of no known format a failure, as for a file on disk.
    """

    name: str
    file: Path | None = None
    size: int = 0
    sha256: str | None = None
    failure: str | None = None
    is_cover: bool = False
    must_be_read: bool = False


def _must_be_read(name: str, head: bytes) -> bool:
    return bool(head) and claimed_kind(name, head[:TEXT_HEAD_BYTES]) not in (None, "sound")


class Destination:
    """Takes members one at a time, and hands each on before the next is unpacked.

    Files get random names, so a member's name never reaches the file system.
    """

    def __init__(
        self,
        folder: Path,
        allowance: Allowance,
        on_member: Callable[[Member], None],
        on_progress: Callable[[float], None] = lambda fraction: None,
        wanted: Callable[[str], bool] = lambda name: True,
        holds_nothing: Callable[[bytes], bool] = lambda data: False,
    ) -> None:
        self.passed_over = Allowance(0, 0)
        self._holds_nothing = holds_nothing
        self._folder, self._allowance, self._wanted = folder, allowance, wanted
        self._on_member, self._on_progress = on_member, on_progress
        self._names: Counter[str] = Counter()
        self._fraction, self._unchecked_bytes = 0.0, 0

    def announce(self, members: int, size: int) -> None:
        """Refuse at once what an index declares to be past the limits."""
        self._allowance.less(members, size)

    def progress(self, fraction: float | None = None) -> None:
        """Call it often during work that writes nothing, or the worker is taken to hang."""
        self._fraction = self._fraction if fraction is None else fraction
        self._on_progress(self._fraction)

    def member(
        self, name: str, *, is_cover: bool = False, sha256: str | None = None
    ) -> AbstractContextManager[BinaryIO] | None:
        """A seekable file to write a member to, or None if it is not wanted.

        An UnreadableError inside the block becomes the member's failure. `sha256` is for a member
        that is rendered or remuxed, whose bytes may differ between versions of a library.
        """
        name = self._unique(name)
        if not self._wanted(name):
            return None
        return self._written(Member(name, sha256=sha256, is_cover=is_cover))

    def passes_over(self, name: str, data: bytes) -> bool:
        """Count a whole member instead of writing it, if there is plainly nothing in it to read."""
        if _must_be_read(name, data) or not self._holds_nothing(data):
            return False
        self._allowance = self._allowance.less(1, len(data))
        self.passed_over = Allowance(
            self.passed_over.members + 1, self.passed_over.size + len(data)
        )
        self.progress()
        return True

    def refuse(self, name: str, cause: str) -> None:
        """Name a member that cannot be unpacked."""
        self._on_member(Member(self._unique(name), failure=cause))

    def _unique(self, name: str) -> str:
        self._allowance = self._allowance.less(1, 0)
        self.progress()
        name = printable(name[-_MAX_NAME:]) or "unnamed"
        while self._names[name]:
            self._names[name] += 1
            name = f"{name} ({self._names[name]})"
        self._names[name] = 1
        return name

    @contextmanager
    def _written(self, member: Member) -> Iterator[BinaryIO]:
        path = self._folder / uuid.uuid4().hex
        try:
            with io.BufferedRandom(_CountedFile(path, self._count)) as file:
                yield file
        except UnreadableError as error:
            member = member._replace(failure=str(error))
        except BaseException:
            path.unlink(missing_ok=True)
            raise
        sha256 = member.sha256 or hash_file(path, self.progress)
        with path.open("rb") as written:
            must_be_read = _must_be_read(member.name, written.read(TEXT_HEAD_BYTES))
        member = member._replace(file=path, sha256=sha256, must_be_read=must_be_read)
        self._on_member(member._replace(size=path.stat().st_size))

    def _count(self, size: int) -> None:
        self._allowance = self._allowance.less(0, size)
        self.progress()
        is_due, self._unchecked_bytes = divmod(self._unchecked_bytes + size, _CHECK_DISK_BYTES)
        if is_due and shutil.disk_usage(self._folder).free < _SPARE_DISK_BYTES:
            raise NoRoom("the temporary folder is nearly full; set TMPDIR to a larger one")


class NoRoom(UnpackingStopped):
    """The temporary folder cannot take more. A later scan may succeed."""


class _CountedFile(io.FileIO):
    def __init__(self, path: Path, count: Callable[[int], None]) -> None:
        with _needing_room():
            super().__init__(path, "x+")
        self._count = count

    def write(self, data: Any) -> int:
        self._count(size := memoryview(data).nbytes)
        with _needing_room():
            if size >= _HOLE_BYTES and bytes(data) == bytes(size) and self._is_at_end():
                self.truncate(self.seek(size, os.SEEK_CUR))  # a hole, so a bomb fills no disk
                return size
            return super().write(data)

    def _is_at_end(self) -> bool:
        return self.tell() == os.fstat(self.fileno()).st_size


@contextmanager
def _needing_room() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise NoRoom(f"the temporary folder cannot be written: {error.strerror}") from error
