"""Writing a file so that it is either whole or untouched."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from vidfilter.errors import VidfilterError
from vidfilter.fs.folders import sync_file
from vidfilter.fs.private import make_private

_OPEN_DESCRIPTOR = re.compile(r"/dev/std(out|err)|/(dev|proc/self)/fd/\d+")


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
