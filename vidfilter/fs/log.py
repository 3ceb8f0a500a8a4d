"""The log file: what workers print, and unexpected tracebacks. It may name the user's files."""

import os
import sys
import threading
import traceback
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import platformdirs

from vidfilter.errors import VidfilterError
from vidfilter.fs.private import create_private_file, create_private_folder
from vidfilter.text import printable

LIMIT_BYTES = 1_000_000  # then the log becomes the older of two files
_LONGEST_ENTRY = 1 << 16
_lock = threading.Lock()


def log_path() -> Path:
    return platformdirs.user_log_path("vidfilter", appauthor=False) / "vidfilter.log"


def write_log(source: str, text: str) -> None:
    """Add an entry, if that is possible.

    `logging`'s handlers keep the file open, so that no other process could rotate or erase it.
    """
    heading = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ} {source}\n"
    lines = "".join(f"  {printable(line)}\n" for line in text.splitlines())
    path = log_path()
    with _lock, suppress(OSError):
        create_private_folder(path.parent)
        if path.exists() and path.stat().st_size > LIMIT_BYTES:
            path.replace(_older(path))
        with suppress(FileExistsError):
            create_private_file(path)
        with path.open("a", encoding="utf-8") as stream:
            stream.write(heading + lines[-_LONGEST_ENTRY:])


def report_traceback(error: BaseException) -> None:
    """Print an unexpected error, and log it, since a window may have no terminal."""
    traceback.print_exception(error)
    write_log(f"process {os.getpid()}", "".join(traceback.format_exception(error)))


def report_error(error: BaseException) -> None:
    """Print and log an error that a service outlives."""
    print(f"Error: {printable(str(error))}", file=sys.stderr)
    write_log(f"process {os.getpid()}", str(error))


def clear_log() -> None:
    for path in (log_path(), _older(log_path())):
        try:
            if os.path.lexists(path):
                path.unlink(missing_ok=True)
        except OSError as error:
            raise VidfilterError(f"cannot erase the log {path}: {error.strerror}") from error


def _older(path: Path) -> Path:
    return path.with_suffix(".log.1")
