"""One file: its path as stored, whether it has changed, and its hash."""

import hashlib
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from vidfilter.errors import UnreadableError


class Stamp(NamedTuple):
    """What changes when a file does. `changed_ns` catches a modification time that was put back."""

    size: int
    modified_ns: int
    changed_ns: int
    inode: int

    @classmethod
    def of(cls, path: Path) -> "Stamp":
        with _as_unreadable():
            info = path.stat()
        if not stat.S_ISREG(info.st_mode):
            raise UnreadableError("not a regular file (a pipe, socket, device or folder)")
        return cls(info.st_size, info.st_mtime_ns, info.st_ctime_ns, info.st_ino)

    @classmethod
    def parse(cls, text: str) -> "Stamp":
        return cls(*map(int, text.split(":")))

    def confirm(self, path: Path) -> None:
        if Stamp.of(path) != self:
            raise UnreadableError("it changed while it was being read")

    def __str__(self) -> str:
        return ":".join(map(str, self))


class Problem(NamedTuple):
    path: Path
    message: str


def absolute(path: str | os.PathLike[str]) -> Path:
    """The path as the library knows it: absolute and without "..", but with its links kept."""
    full = Path(path).absolute()
    if ".." not in full.parts:
        return full
    kept = full.parts[::-1].index("..")
    cut = len(full.parts) - kept
    return Path(os.path.realpath(Path(*full.parts[:cut])), *full.parts[cut:])


@contextmanager
def _as_unreadable() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnreadableError(f"cannot be read: {error.strerror or error}") from error


def open_regular(path: Path) -> BinaryIO:
    """Open a file for reading without ever blocking on a pipe or a device."""
    Stamp.of(path)
    no_wait = getattr(os, "O_NONBLOCK", 0)
    with _as_unreadable():
        return open(path, "rb", opener=lambda name, flags: os.open(name, flags | no_wait))


def hash_file(path: Path, on_progress: Callable[[], None] = lambda: None) -> str:
    """The content's SHA-256."""
    digest = hashlib.sha256()
    with open_regular(path) as stream, _as_unreadable():
        while block := stream.read(1 << 20):
            digest.update(block)
            on_progress()
    return digest.hexdigest()
