"""One file: its path as stored, whether it has changed, and its hash."""

import hashlib
import os
import stat
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, NamedTuple
from urllib.parse import quote

from vidfilter.errors import PassingError, UnreadableError
from vidfilter.fs.elsewhere import why_elsewhere
from vidfilter.fs.segments import segments_of
from vidfilter.text import timestamp

if sys.platform == "win32":
    from vidfilter.fs import windows

CHANGED = "it changed while it was being read"
NO_VERSION = -1
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Stamp(NamedTuple):
    """What changes when a file does. `changed_ns` catches a modification time that was put back.

    For an object at a URL it stands for the ETag or the like, or is NO_VERSION.
    """

    size: int
    modified_ns: int
    changed_ns: int
    inode: int

    @classmethod
    def of(cls, path: Path | str) -> "Stamp":
        """That of a split image covers all its segments."""
        sizes, modified, changed, inodes = zip(*map(cls._of_one, segments_of(path)), strict=True)
        return cls(sum(sizes), max(modified), max(changed), inodes[0])

    @classmethod
    def _of_one(cls, path: str) -> "Stamp":
        with as_unreadable():
            info = _regular_stat(path)
        if sys.platform == "win32":  # where st_ctime is the time of creation
            changed_ns = windows.change_time_ns(Path(path))
        else:
            changed_ns = info.st_ctime_ns
        return cls(info.st_size, info.st_mtime_ns, changed_ns, info.st_ino)

    @classmethod
    def parse(cls, text: str) -> "Stamp":
        return cls(*map(int, text.split(":")))

    @property
    def is_unsure(self) -> bool:
        """Whether other content may have the same stamp."""
        return self.changed_ns == NO_VERSION

    def confirm(self, path: Path) -> None:
        if Stamp.of(path) != self:
            raise PassingError(CHANGED)

    def __str__(self) -> str:
        return ":".join(map(str, self))


def _regular_stat(path: Path | str) -> os.stat_result:
    if cause := why_elsewhere(path):
        raise UnreadableError(cause)
    if not stat.S_ISREG((info := os.stat(path)).st_mode):  # noqa: PTH116
        raise UnreadableError("not a regular file (a pipe, socket, device or folder)")
    return info


class SizeAndDates(NamedTuple):
    size: int | None = None
    modified_at: str | None = None
    created_at: str | None = None  # Linux does not tell it


def size_and_dates(path: Path) -> SizeAndDates:
    try:
        info, size = path.stat(), sum(map(os.path.getsize, segments_of(path)))
    except OSError:
        return SizeAndDates()
    created = getattr(info, "st_birthtime", info.st_ctime if sys.platform == "win32" else None)
    return SizeAndDates(size, _date(info.st_mtime), _date(created))


def _date(seconds: float | None) -> str | None:
    with suppress(OverflowError):  # a damaged file system can hold any number
        return None if seconds is None else timestamp(_EPOCH + timedelta(seconds=seconds))
    return None


class Problem(NamedTuple):
    path: Path
    message: str


def cause_of(error: Exception) -> str:
    """Without the path, which an OSError would add."""
    return getattr(error, "strerror", None) or str(error)


def absolute(path: str | os.PathLike[str]) -> Path:
    """The path as the library knows it: absolute, without "..", in the disk's own letter case.

    Its links are kept.
    """
    if why_elsewhere(path):
        return Path(path)
    full = Path(path).absolute()
    if ".." in full.parts:
        cut = len(full.parts) - full.parts[::-1].index("..")
        full = Path(os.path.realpath(Path(*full.parts[:cut])), *full.parts[cut:])
    spelt = full.anchor.upper() if full.drive.endswith(":") else full.anchor.lower()
    for name in full.parts[1:]:
        spelt = os.path.join(spelt, _name_on_disk(spelt, name))  # noqa: PTH118
    return Path(spelt)


def _name_on_disk(folder: str, name: str) -> str:
    other_case = os.fsdecode(os.fsencode(name).swapcase())
    if all(os.path.lexists(os.path.join(folder, n)) for n in (other_case, name)):  # noqa: PTH118
        with suppress(OSError):
            return _spellings(folder, Path(folder).stat().st_mtime_ns).get(name.lower(), name)
    return name


@lru_cache(maxsize=64)
def _spellings(folder: str, modified_ns: int) -> dict[str, str]:
    """A folder's names by their lower case, without those that differ only in case."""
    names = os.listdir(folder)  # noqa: PTH208
    counts = Counter(map(str.lower, names))
    return {name.lower(): name for name in names if counts[name.lower()] == 1}


@contextmanager
def as_unreadable() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PassingError(f"cannot be read: {error.strerror or error}") from error


def open_regular(path: Path | str) -> BinaryIO:
    """Open a file for reading, with no buffer, without ever blocking on a pipe or a device."""
    no_wait = getattr(os, "O_NONBLOCK", 0)
    with as_unreadable():
        _regular_stat(path)
        try:
            return open(path, "rb", 0, opener=lambda name, flags: os.open(name, flags | no_wait))
        except BlockingIOError:  # it is under a lease, as Samba takes, which is now given up
            return open(path, "rb", 0)  # noqa: PTH123


def hash_file(path: Path, on_progress: Callable[[], None] = lambda: None) -> str:
    """The content's SHA-256. It is not stopped unasked, since the clean-up of a move hashes."""
    digest = hashlib.sha256()
    for segment in segments_of(path):
        with open_regular(segment) as stream, as_unreadable():
            while block := stream.read(1 << 20):
                digest.update(block)
                on_progress()
    return digest.hexdigest()


def sqlite_uri(path: Path, options: str) -> str:
    """With every slash escaped, since SQLite refuses the host in a UNC path's usual URI."""
    return f"file:{quote(os.fsencode(path), safe='')}?{options}"
