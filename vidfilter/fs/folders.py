"""Making and flushing folders, and telling a deleted file from an unplugged disk."""

import errno
import os
import re
from pathlib import Path

import psutil

_MOUNT_AREA = re.compile(r"/(mnt|media|run/media|Volumes)(/[^/]+)?")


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


def sync_folder(folder: Path) -> None:
    """Flush a folder's list of names to disk, where the system can."""
    try:
        handle = os.open(folder, os.O_RDONLY)
    except PermissionError:  # Windows opens no folder
        return
    try:
        os.fsync(handle)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise
    finally:
        os.close(handle)


def real_name(path: Path) -> Path:
    """The path with the links among its folders resolved, though it may be a link itself."""
    return Path(os.path.realpath(path.parent), path.name)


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


def mount_point(folder: Path) -> Path:
    """Where the file system that holds a folder is mounted."""
    path, listed = Path(os.path.realpath(folder)), _listed_mounts()
    while path not in listed and path != path.parent and not _changes_device(path):
        path = path.parent
    return path


def is_mounted(path: Path) -> bool:
    try:
        return _changes_device(path) or path == path.parent or path in _listed_mounts()
    except OSError:
        return False


def _changes_device(path: Path) -> bool:
    return path.stat().st_dev != path.parent.stat().st_dev


def _listed_mounts() -> set[Path]:
    """These include bind mounts, which keep their device."""
    if os.name == "nt":  # listing would wait for every network drive
        return set()
    return {Path(partition.mountpoint) for partition in psutil.disk_partitions(all=True)}


def looks_unmounted(folder: Path) -> bool:
    """A guess at whether a folder's disk is away, for when its mount point is not known."""
    nearest = nearest_existing(folder)
    if not os.path.isdir(nearest):  # a missing drive, or a link to a missing disk
        return True
    real = Path(os.path.realpath(nearest))
    in_mount_area = bool(_MOUNT_AREA.fullmatch(str(real)))
    if is_mounted(real) and real.name not in ("mnt", "media", "Volumes"):
        return False
    with os.scandir(real) as names:
        is_empty = next(names, None) is None
    if nearest != folder:
        return is_empty or in_mount_area
    return is_empty and (in_mount_area or str(real) in _fstab_mounts())


def _fstab_mounts() -> set[str]:
    try:
        lines = os.fsdecode(Path("/etc/fstab").read_bytes()).splitlines()
    except OSError:
        return set()
    rows = (line.partition("#")[0].split() for line in lines)
    return {row[1].replace("\\040", " ").rstrip("/") for row in rows if row[1:]}
