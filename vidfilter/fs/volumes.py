"""Disks and their mount points: telling a deleted file from one on a disk that is not there."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from vidfilter.fs.elsewhere import why_elsewhere
from vidfilter.fs.folders import is_absent, nearest_existing

_NETWORK_FILE_SYSTEMS = ("9p", "afp", "ceph", "cifs", "fuse.", "lustre", "nfs", "smb", "virtiofs")
_MOUNT_AREA = re.compile(r"/(mnt|media|run/media|Volumes)(/[^/]+)?")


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
    with suppress(OSError):
        folder = nearest_existing(path)
        is_gone = is_absent(path) and not why_elsewhere(path)
        return is_gone and not _is_empty(folder) and volume in (None, volume_of(folder))
    return False


def _is_empty(folder: Path) -> bool:
    with os.scandir(folder) as entries:
        return next(entries, None) is None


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


def is_on_network(folder: Path) -> bool:
    """Whether other machines may change a folder without this one being notified."""
    if os.name == "nt":  # shares notify
        return False
    kinds = {Path(one.mountpoint): one.fstype for one in psutil.disk_partitions(all=True)}
    return kinds.get(mount_point(folder), "").startswith(_NETWORK_FILE_SYSTEMS)


def looks_unmounted(folder: Path) -> bool:
    """A guess at whether a folder's disk is away, for when its mount point is not known."""
    nearest = nearest_existing(folder)
    if not os.path.isdir(nearest):  # a missing drive, or a link to a missing disk
        return True
    real = Path(os.path.realpath(nearest))
    in_mount_area = bool(_MOUNT_AREA.fullmatch(str(real)))
    if is_mounted(real) and real.name not in ("mnt", "media", "Volumes"):
        return False
    is_empty = _is_empty(real)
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
