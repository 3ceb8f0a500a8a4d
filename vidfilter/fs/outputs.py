"""Writing a file whole or not at all. One that the user named replaces only its own kind."""

import os
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from vidfilter.errors import VidfilterError
from vidfilter.fs.folders import sync_file
from vidfilter.fs.private import make_private

_DATABASE_SIDECAR = re.compile(r"(.+)-(wal|shm|journal|lock)", re.DOTALL | re.IGNORECASE)
_OPEN_DESCRIPTOR = re.compile(r"/dev/std(out|err)|/(dev|proc/self)/fd/\d+")


class OutputKind(NamedTuple):
    noun: str  # with its article, for the error
    recognises: Callable[[BinaryIO], bool]


@contextmanager
def open_output(path: Path, kind: OutputKind) -> Iterator[BinaryIO]:
    """As `replacing`, but it refuses to replace a file of another kind."""
    check_output(path, kind)
    with replacing(path) as stream:
        yield stream
        check_output(path, kind)  # a file may have appeared there meanwhile


def check_output(path: Path, kind: OutputKind) -> None:
    """Raise if `open_output` would. Call it before long work."""
    with write_errors(path):
        if is_stream(path):
            return
        target = Path(os.path.realpath(path))
        if target.is_symlink():
            raise VidfilterError(f"cannot write {path}: its links form a loop")
        if target.is_dir():
            raise VidfilterError(f"cannot write {path}: it is a folder; name a file in it")
        # These go by name, since they are often empty or absent while their database is in use.
        sidecar = _DATABASE_SIDECAR.fullmatch(str(target))
        if sidecar and _is_empty_or(Path(sidecar[1]), _is_database):
            raise VidfilterError(f"will not write {path}, which belongs to {sidecar[1]}")
        if target.exists() and not _is_empty_or(target, kind.recognises):
            raise VidfilterError(
                f"will not replace {path}, which is not {kind.noun}; choose another name"
            )
        tempfile.TemporaryFile(dir=target.parent).close()


def _is_empty_or(path: Path, recognises: Callable[[BinaryIO], bool]) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return not stream.peek(1) or recognises(stream)


def _is_database(stream: BinaryIO) -> bool:
    return stream.read(16) == b"SQLite format 3\0"


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A new file, readable by its owner alone, that takes `path`'s place once it is whole."""
    with write_errors(path):
        if is_stream(path):
            with path.open("ab") as stream:
                yield stream
            return
        target = Path(os.path.realpath(path))
        handle, name = tempfile.mkstemp(dir=target.parent, prefix=".vidfilter-", suffix=".part")
        try:
            with os.fdopen(handle, "wb") as stream:
                make_private(Path(name))
                yield stream
                stream.flush()
                sync_file(stream.fileno())
            Path(name).replace(target)
        finally:
            Path(name).unlink(missing_ok=True)


def is_stream(path: Path) -> bool:
    """Whether this is a pipe, a terminal or the like, which is written to and never replaced."""
    return bool(_OPEN_DESCRIPTOR.fullmatch(str(path))) or path.is_fifo() or path.is_char_device()


@contextmanager
def write_errors(path: Path) -> Iterator[None]:
    """Turn a failure to write `path` into an error for the user."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise VidfilterError(f"cannot write {path}: {error.strerror or error}") from error
