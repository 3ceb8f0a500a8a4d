"""Making and flushing folders, and looking at the names in them."""

import errno
import os
import sys
from pathlib import Path

from vidfilter.fs.elsewhere import why_elsewhere


def make_folder(folder: Path, mode: int = 0o777) -> None:
    """Make a folder and any missing parents, so that they outlast a power cut."""
    missing: list[Path] = []
    path = folder
    while not os.path.isdir(path) and path not in missing[-1:]:  # a root is its own parent
        missing.append(path)
        path = path.parent
    for path in reversed(missing):
        path.mkdir(mode if path == folder else 0o777, exist_ok=True)
        sync_folder(path.parent)


def sync_file(handle: int) -> None:
    """Flush an open file or folder, so that it outlasts a power cut."""
    if sys.platform == "darwin":  # where fsync stops at the drive's own cache
        import fcntl

        try:
            fcntl.fcntl(handle, fcntl.F_FULLFSYNC)
            return
        except OSError as error:  # file systems that lack it refuse with various codes
            if error.errno in (errno.EIO, errno.ENOSPC, errno.EDQUOT):
                raise
    os.fsync(handle)


def sync_folder(folder: Path) -> None:
    """Flush a folder's list of names to disk, where the system can."""
    try:
        handle = os.open(folder, os.O_RDONLY)
    except PermissionError:  # Windows opens no folder
        return
    try:
        sync_file(handle)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise
    finally:
        os.close(handle)


def real_name(path: Path) -> Path:
    """The path with the links among its folders resolved, though it may be a link itself."""
    return path if why_elsewhere(path) else Path(os.path.realpath(path.parent), path.name)


def nearest_existing(path: Path) -> Path:
    """The path or the first of its parents that exists; else its drive."""
    while not os.path.lexists(path) and path != path.parent:
        path = path.parent
    return path


def is_absent(path: Path) -> bool:
    """Whether nothing has this name. It raises if that cannot be told, as on a failing disk."""
    try:
        path.lstat()
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG, errno.EINVAL):
            return True
        raise
    return False
