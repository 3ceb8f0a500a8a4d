"""A private temporary folder that does not outlive its process, even a killed one."""

import os
import shutil
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from vidfilter.errors import UnreadableError
from vidfilter.fs.private import create_private_folder

PREFIX = "vidfilter-items-"

# Its input ends when we do. A worker may hold a file open for a moment longer.
_CLEANER = """
import os, shutil, signal, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
sys.stdin.buffer.read(1)
for _ in range(600):
    shutil.rmtree(sys.argv[1], ignore_errors=True)
    if not os.path.exists(sys.argv[1]):
        break
    time.sleep(0.1)
os.unlink(sys.argv[1] + ".lock")
"""


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """Raises UnreadableError if it cannot be made, since what needs it then cannot be read."""
    with ExitStack() as stack:
        try:
            folder = stack.enter_context(_folder_in(parent_folder().resolve(strict=True)))
        except OSError as error:
            cause = f"the temporary folder cannot be made: {error.strerror}; see TMPDIR"
            raise UnreadableError(cause) from error
        yield folder


def parent_folder() -> Path:
    """Python would replace a missing or full TMPDIR with a folder that the user did not choose."""
    return Path(os.environ.get("TMPDIR") or tempfile.gettempdir())


@contextmanager
def _folder_in(parent: Path) -> Iterator[Path]:
    folder = parent / f"{PREFIX}{uuid.uuid4().hex}"
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    cleaner = subprocess.Popen(
        [getattr(sys, "_base_executable", sys.executable), "-I", "-S", "-c", _CLEANER, folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=flags,
    )
    with cleaner, _lock(folder):
        try:
            create_private_folder(folder)
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            with suppress(OSError):  # a forked process may keep its input open
                os.write(cleaner.stdin.fileno(), b".")  # type: ignore[union-attr]


def remove_abandoned_folders() -> None:
    """Those that a power cut left, or a kill that took their cleaner too."""
    for folder in parent_folder().glob(PREFIX + "[0-9a-f]" * 32):
        with suppress(OSError):  # it is in use, or another user's
            with _lock(folder) as lock:
                shutil.rmtree(folder)
            os.unlink(lock.lock_file)  # noqa: PTH108


def _lock(folder: Path) -> FileLock:
    return FileLock(f"{folder}.lock", timeout=0, mode=0o600, thread_local=False)
