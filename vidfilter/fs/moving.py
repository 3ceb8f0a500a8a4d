"""Moving one file, without overwriting or losing any, while other processes move files too.

No lock is needed, because a name that others can use is never removed or overwritten. It is only
renamed, which one process alone can do. Only a move's own temporary names are removed.
"""

import ctypes
import errno
import os
import re
import secrets
import shutil
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from vidfilter.checkpoint import checkpoint
from vidfilter.errors import UnreadableError
from vidfilter.fs.files import hash_file, open_regular
from vidfilter.fs.folders import is_absent, sync_file, sync_folder

TEMP_PREFIX = ".vidfilter-"
CHANGED = "it changed while it was being moved"
_MAX_NAME_BYTES = 255
_MAX_SUFFIX_BYTES = 16
_AT_FDCWD, _RENAME_NOREPLACE = -100, 1
_renameat2 = sys.platform == "linux" and getattr(
    ctypes.CDLL(None, use_errno=True), "renameat2", None
)


def new_temp_name(purpose: str) -> str:
    return f"{TEMP_PREFIX}{purpose}-{secrets.token_hex(8)}.part"


def is_temp_name(name: str) -> bool:
    """The whole form counts, since anyone can give a video a name with the prefix."""
    form = rf"{re.escape(TEMP_PREFIX)}[a-z]+-[0-9a-f]{{16}}\.(part|whole)"
    return re.fullmatch(form, name) is not None


class FileMove:
    """After a failure or a kill, call `clean_up` on a move with the same three arguments."""

    def __init__(self, source: Path, target: Path, temp_name: str) -> None:
        self.source, self.target = source, target
        self.arrived = False
        self._copy = target.with_name(temp_name)
        # The file itself, taken out of others' reach: beside the target, if it can get there.
        self._at_target = self._copy.with_suffix(".whole")
        self._at_source = source.with_name(self._at_target.name)

    def run(self, sha256: str, confirm: Callable[[], None]) -> None:
        """`confirm` is called just before the file leaves, and may raise."""
        before = _identity(self.source)

        def check(path: Path) -> None:
            # Renaming changes the inode number on some file systems.
            if _identity(path) != before and (path.is_symlink() or hash_file(path) != sha256):
                raise UnreadableError(CHANGED)

        confirm()
        try:
            self._rename(check)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            copy_verified(self.source, self._copy, sha256)
            confirm()
            self.source.rename(self._at_source)
            check(self._at_source)
            self._publish(self._copy)
            check(self._at_source)  # a program that has it open may have written to it
            remove_temp(self._at_source)
        sync_folder(self.source.parent)

    def _rename(self, check: Callable[[Path], None]) -> None:
        if not _rename_exclusive(self.source, self.target):
            self.source.rename(self._at_target)
            check(self._at_target)
            self._publish(self._at_target)
            return
        self.arrived = True
        try:
            check(self.target)
        except FileNotFoundError:
            pass  # another process has already moved it on
        except UnreadableError:
            self.arrived = not _rename_exclusive(self.target, self.source)
            raise
        sync_folder(self.target.parent)

    def _publish(self, temp: Path) -> None:
        add_name(temp, self.target)
        self.arrived = True
        sync_folder(self.target.parent)
        remove_temp(temp)

    def clean_up(self) -> None:
        """Remove this move's temporary names. A file that had not arrived goes back.

        If its old name has been taken it gets a numbered one, which becomes `source`.
        """
        for whole, to_publish in (
            (self._at_target, self._at_target),
            (self._at_source, self._copy),
        ):
            if is_absent(whole):
                continue
            published = is_absent(to_publish) or _same_inode(to_publish, self.target)
            if published and _same_content(whole, self.target):
                sync_folder(self.target.parent)
            elif not (_same_inode(whole, self.source) and _same_content(whole, self.source)):
                for name in numbered_names(self.source):
                    with suppress(FileExistsError):
                        add_name(whole, name)
                        self.source = name
                        break
                sync_folder(self.source.parent)
            remove_temp(whole)
        for folder in (self.source.parent, self.target.parent):  # release 1 noted no direction
            remove_temp(folder / self._copy.name)


def numbered_names(path: Path) -> Iterator[Path]:
    """a.mp4, a (2).mp4, a (3).mp4 and so on, shortened to fit."""
    yield path
    suffix = path.suffix if len(os.fsencode(path.suffix)) <= _MAX_SUFFIX_BYTES else ""
    for number in count(2):
        stem, ending = path.name.removesuffix(suffix), f" ({number}){suffix}"
        while len(os.fsencode(stem + ending)) > _MAX_NAME_BYTES:
            stem = stem[:-1]
        yield path.with_name(stem + ending)


def _rename_exclusive(source: Path, target: Path) -> bool:
    """Rename in one step that fails if the target exists. False where the system has none."""
    if os.name == "nt":
        source.rename(target)
    elif not _renameat2:
        return False
    elif _renameat2(_AT_FDCWD, bytes(source), _AT_FDCWD, bytes(target), _RENAME_NOREPLACE):
        code = ctypes.get_errno()
        if code in (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EPERM):  # as on NFS
            return False
        raise OSError(code, os.strerror(code))
    return True


def add_name(temp: Path, name: Path) -> None:
    """Give a temporary file a name, or raise FileExistsError. Its old name may remain."""
    if _rename_exclusive(temp, name):
        return
    try:
        os.link(temp, name, follow_symlinks=False)
    except OSError:  # no hard links, as on exFAT; a taken name fails again in the next line
        name.touch(mode=0o600, exist_ok=False)
        temp.replace(name)


def remove_temp(temp: Path) -> None:
    if not is_absent(temp):
        if os.name == "nt" and not temp.is_symlink():  # Windows removes no read-only file
            temp.chmod(stat.S_IWRITE)
        temp.unlink()


def copy_verified(source: Path, copy: Path, sha256: str) -> None:
    """Copy to a new name with times and mode, and check the copy's hash. A link stays a link."""
    if source.is_symlink():
        copy.symlink_to(source.readlink())
        return
    info = source.stat()
    copy.touch(mode=0o600, exist_ok=False)
    with open_regular(source) as reader, copy.open("wb") as writer:
        while block := reader.read(1 << 20):
            writer.write(block)
            checkpoint()
        writer.flush()
        if hasattr(os, "posix_fadvise"):  # so that the hash is of the disk, not of its cache
            sync_file(writer.fileno())
            os.posix_fadvise(writer.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        if hash_file(copy, checkpoint) != sha256:
            raise UnreadableError("its copy did not match its hash")
        with suppress(OSError, AttributeError):  # not every user or system can change the owner
            os.chown(copy, info.st_uid, info.st_gid)
        with suppress(OSError):  # nor can every file system hold a mode
            shutil.copystat(source, copy)
        with suppress(OSError):
            os.utime(copy, ns=(info.st_atime_ns, info.st_mtime_ns))
        sync_file(writer.fileno())


def _identity(path: Path) -> tuple[int, int, int]:
    """A stamp that renaming does not change."""
    info = path.lstat()
    return info.st_ino, info.st_size, info.st_mtime_ns


def _same_inode(first: Path, second: Path) -> bool:
    return not is_absent(second) and os.path.samestat(first.lstat(), second.lstat())


def _same_content(first: Path, second: Path) -> bool:
    if first.is_symlink() or second.is_symlink():
        return first.is_symlink() and second.is_symlink() and first.readlink() == second.readlink()
    return second.is_file() and hash_file(first) == hash_file(second)
