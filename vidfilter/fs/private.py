"""Files and folders that only their owner can read: by mode, or on Windows by access list."""

import sys
from contextlib import suppress
from pathlib import Path

from vidfilter.fs.folders import make_folder

if sys.platform == "win32":
    from vidfilter.fs import windows


def make_private(path: Path) -> None:
    """Shut others out of a file or folder, if its file system has permissions."""
    with suppress(OSError):
        if sys.platform == "win32":
            windows.restrict_to_user(path)
        else:
            path.chmod(0o700 if path.is_dir() else 0o600)


def create_private_file(path: Path) -> None:
    """Make an empty file, or raise FileExistsError."""
    path.touch(mode=0o600, exist_ok=False)
    make_private(path)


def create_private_folder(path: Path) -> None:
    """Make a folder and its parents. One that exists keeps its permissions."""
    if not path.is_dir():
        make_folder(path, 0o700)
        make_private(path)


def share_permissions(database: Path) -> None:
    """Give SQLite's side files the database's permissions, as it does itself except on Windows."""
    if sys.platform == "win32":
        for suffix in ("-wal", "-shm"):
            with suppress(OSError):
                windows.copy_access(database, Path(f"{database.resolve()}{suffix}"))
