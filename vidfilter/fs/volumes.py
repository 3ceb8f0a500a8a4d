"""Telling a deleted file from one on a disk that is not there."""

import os
import sys
from pathlib import Path


def volume_of(folder: Path) -> str | None:
    """An id of the file system that holds a folder, which on most systems outlasts a replug."""
    try:
        if sys.platform == "win32":
            return str(folder.stat().st_dev)  # the volume's serial number
        return str(os.statvfs(folder).f_fsid or folder.stat().st_dev)
    except OSError:
        return None


def is_deleted(path: Path, volume: str | None) -> bool:
    """Whether a path that was on `volume` is surely gone. An empty folder may be a mount point."""
    try:
        path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        folder = next(filter(os.path.isdir, path.parents), None)
        return bool(folder and _has_entries(folder) and volume in (None, volume_of(folder)))
    except OSError:
        pass
    return False


def _has_entries(folder: Path) -> bool:
    try:
        with os.scandir(folder) as entries:
            return any(entries)
    except OSError:
        return False
