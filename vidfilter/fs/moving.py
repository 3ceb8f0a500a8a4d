"""Moving one file so that it overwrites nothing and is whole somewhere at every moment."""

import errno
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from vidfilter.errors import UnreadableError
from vidfilter.fs.files import Stamp, hash_file, open_regular


def move_file(
    source: Path,
    target: Path,
    partial: Path,
    sha256: str,
    *,
    confirm: Callable[[], None],
    checkpoint: Callable[[], None],
) -> None:
    """Give the file its new name, then take away the old one.

    Across file systems the copy is made at `partial` and checked against `sha256`. `confirm` is
    called before each step that others can see, and may raise. After a failure, the caller has
    to clear away `partial` and a `target` that is a second copy.
    """
    confirm()
    before = _identity(source)
    if source.is_symlink():
        target.symlink_to(source.readlink())
    else:
        try:
            if not _add_name(source, target):
                _sync(target.parent, source.parent)
                return
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            _copy(source, partial, sha256, checkpoint)
            confirm()
            _add_name(partial, target)
            partial.unlink(missing_ok=True)
    _sync(target.parent)
    if _identity(source) != before:
        raise UnreadableError("it changed while it was being moved")
    source.unlink()
    _sync(source.parent)


def _identity(path: Path) -> tuple[int, int, int]:
    """A stamp that adding a hard link does not change."""
    info = path.lstat()
    return info.st_ino, info.st_size, info.st_mtime_ns


def _add_name(source: Path, target: Path) -> bool:
    """Link, since that never overwrites, or else rename. Return whether the old name remains."""
    try:
        os.link(source, target)
    except OSError as error:
        if error.errno == errno.EXDEV:
            raise
        if os.path.lexists(target):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST)) from error
        source.rename(target)  # FAT, and some network file systems, have no hard links
        return False
    return True


def _copy(source: Path, partial: Path, sha256: str, checkpoint: Callable[[], None]) -> None:
    info = source.stat()
    partial.touch(mode=0o600, exist_ok=False)
    with open_regular(source) as original, partial.open("wb") as copy:
        while block := original.read(1 << 20):
            copy.write(block)
            checkpoint()
        copy.flush()
        if hasattr(os, "posix_fadvise"):  # so that the hash is of the disk, not of its cache
            os.fsync(copy.fileno())
            os.posix_fadvise(copy.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        if hash_file(partial, checkpoint) != sha256:
            raise UnreadableError("its copy did not match its hash")
        with suppress(OSError, AttributeError):  # not every user or system can give a file away
            os.chown(partial, info.st_uid, info.st_gid)
        with suppress(OSError):  # nor can every file system hold a mode
            shutil.copystat(source, partial)
        with suppress(OSError):
            os.utime(partial, ns=(info.st_atime_ns, info.st_mtime_ns))
        os.fsync(copy.fileno())


def _sync(*folders: Path) -> None:
    for folder in folders:
        try:
            handle = os.open(folder, os.O_RDONLY)
        except PermissionError:  # Windows opens no folder
            continue
        try:
            os.fsync(handle)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):
                raise
        finally:
            os.close(handle)


def make_folder(folder: Path, mode: int = 0o777) -> None:
    """Make a folder and any missing parents, so that they outlast a power cut."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(mode, exist_ok=True)
        _sync(folder.parent)


def are_copies(first: Path, second: Path) -> bool:
    """Whether these are two names that hold the same thing, so that one of them may go."""
    if real_name(first) == real_name(second):
        return False
    if first.is_symlink() or second.is_symlink():
        return first.is_symlink() and second.is_symlink() and first.readlink() == second.readlink()
    try:
        if Stamp.of(first).size != Stamp.of(second).size:
            return False
        return hash_file(first) == hash_file(second)
    except UnreadableError:
        return False


def real_name(path: Path) -> Path:
    """The path with the links among its folders resolved, though it may be a link itself."""
    return Path(os.path.realpath(path.parent), path.name)


def mount_point(folder: Path) -> Path:
    real = Path(os.path.realpath(folder))
    return next(place for place in (real, *real.parents) if os.path.ismount(place))


def is_gone(path: Path, mount: Path) -> bool:
    """Whether a file is surely not there, rather than out of reach on an unplugged disk."""
    try:
        path.lstat()
    except OSError as error:
        absent = (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG, errno.EINVAL)
        return error.errno in absent and os.path.ismount(mount)
    return False
