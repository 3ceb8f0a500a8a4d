"""Noticing files that arrive in folders, and waiting until each has stopped changing."""

import os
import queue
import signal
import stat
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import watchfiles

from vidfilter.fs.log import write_log
from vidfilter.fs.volumes import is_on_network
from vidfilter.fs.walk import paths_under

QUIET_S = 1.5
OPEN_QUIET_S = 30.0  # for a file that a program still has open for writing
_POLL_S, _CHECK_S = 0.5, 60.0  # between walks: without notifications, and in case one was lost
_WALKING_SHARE = 0.2  # of the time, at most


class _Wait(NamedTuple):
    since: float  # the file's last change
    until: float
    is_upload: bool


class Arrivals:
    """Whatever is in the folders at the start counts as known."""

    def __init__(
        self, roots: Sequence[Path], *, poll: bool, ignores: Callable[[str], bool]
    ) -> None:
        self._roots, self._ignores = roots, ignores
        # Hashes, since a folder may hold a million files.
        self._states: dict[int, tuple[int, int]] = {}
        self._changing: dict[str, _Wait] = {}  # the earliest to end first
        self._walk_at = self._walked_at = 0.0
        needs_polling = poll or any(
            not os.path.isdir(root) or is_on_network(root) for root in roots
        )
        self._notifier = None if needs_polling else _Notifier(roots)
        try:
            self._walk()
        except BaseException:
            self.close()
            raise
        self._changing.clear()

    def is_changing(self, path: Path) -> bool:
        """Whether `take` will give it."""
        if hash(str(path)) in self._states:
            self._look_at(str(path))
        return str(path) in self._changing

    def notice(self, path: Path) -> None:
        """Look at a path now, ahead of any notification."""
        self._look_at(str(path))

    def wait_for(self, path: Path, *, is_upload: bool = True) -> None:
        earlier, now = self._changing.pop(str(path), None), time.monotonic()
        is_upload |= bool(earlier and earlier.is_upload)
        self._changing[str(path)] = _Wait(now, now + QUIET_S, is_upload)

    def take(self, most: int) -> dict[Path, bool]:
        """Files that are new or changed, and have now been quiet for long enough.

        With each, whether it is an upload. One that has only a new change time, as after a chmod
        or a hard link, is none.
        """
        for path, was_deleted in self._notifier.take() if self._notifier else ():
            if was_deleted:  # what has its name now is an upload, even with the same inode
                self._states.pop(hash(path), None)
            is_folder = os.path.isdir(path)
            for file in paths_under([Path(path)]) if is_folder else [path]:
                self._look_at(file)
        if time.monotonic() > max(self._walk_at, self._walked_at + self._pause_s):
            self._walk()
        ready: dict[Path, bool] = {}
        now = time.monotonic()
        while self._changing and len(ready) < most:
            path, wait = next(iter(self._changing.items()))
            if wait.until > now:
                break
            if not self._look_at(path) or self._changing[path] is not wait:
                continue
            del self._changing[path]
            if now - wait.since < OPEN_QUIET_S and is_open_for_writing(Path(path)):
                self._changing[path] = wait._replace(until=now + QUIET_S)
            else:
                ready[Path(path)] = wait.is_upload
        return ready

    def close(self) -> None:
        if self._notifier:
            self._notifier.close()

    @property
    def _pause_s(self) -> float:
        return _CHECK_S if self._notifier and self._notifier.is_working else _POLL_S

    def _walk(self) -> None:
        started = time.monotonic()
        paths = paths_under(self._roots)
        present = {hash(path) for path in paths if self._look_at(path)}
        for gone in self._states.keys() - present - set(map(hash, self._changing)):
            del self._states[gone]
        self._walked_at = time.monotonic()
        self._walk_at = started + (self._walked_at - started) / _WALKING_SHARE

    def _look_at(self, path: str) -> bool:
        """Wait for a file or an unlistable folder if it has changed, and say if it is there."""
        if self._ignores(path) or not (info := _stat(path)):
            self._states.pop(hash(path), None)
            self._changing.pop(path, None)
            return False
        state = hash((info.st_size, info.st_mtime_ns, info.st_ino)), info.st_ctime_ns
        if (before := self._states.get(hash(path))) != state:
            self._states[hash(path)] = state
            self.wait_for(Path(path), is_upload=not before or before[0] != state[0])
        return True


def _stat(path: str | Path) -> os.stat_result | None:
    """Of the link itself if it leads nowhere, which a scan reports too."""
    for follow in (True, False):
        with suppress(OSError):
            return os.stat(path, follow_symlinks=follow)  # noqa: PTH116
    return None


def is_open_for_writing(path: Path) -> bool:
    """Linux tells a file's owner, by refusing a read lease. False where it cannot be told."""
    if sys.platform != "linux":
        return False
    import fcntl

    with suppress(OSError):
        info = path.lstat()
        # Closing another name of the library would release this process's locks on it.
        if stat.S_ISREG(info.st_mode) and info.st_nlink == 1:
            file = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
            try:
                # A writer that breaks the lease must not kill us, as SIGIO would.
                fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            except BlockingIOError:
                return not is_on_network(path.parent)  # shares refuse it for other causes too
            finally:
                os.close(file)
    return False


class _Notifier:
    """The system's notifications. They only say where to look, so losing one costs only time."""

    def __init__(self, roots: Sequence[Path]) -> None:
        self._roots, self._has_failed = roots, False
        self._folders = self._identities()
        self._paths: queue.SimpleQueue[tuple[str, bool]] = queue.SimpleQueue()
        self._started, self._stop = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._listen, args=(roots,), daemon=True)
        self._thread.start()
        self._started.wait()

    @property
    def is_working(self) -> bool:
        """It follows the folders that it began with, and not others that take their names."""
        self._has_failed |= self._identities() != self._folders
        return not self._has_failed

    def _identities(self) -> list[tuple[int, int] | None]:
        return [info and (info.st_dev, info.st_ino) for info in map(_stat, self._roots)]

    def _listen(self, roots: Sequence[Path]) -> None:
        given = {os.path.realpath(root): root for root in roots}  # macOS reports real paths
        try:
            for changes in watchfiles.watch(
                *given,
                watch_filter=None,
                debounce=100,
                rust_timeout=100,
                yield_on_timeout=True,
                stop_event=self._stop,
                raise_interrupt=False,
                force_polling=False,
            ):
                self._started.set()
                for change, path in changes:
                    was_deleted = change == watchfiles.Change.deleted
                    if was_deleted and path in given:  # a new folder may get the same inode
                        raise FileNotFoundError("a watched folder was removed")
                    if change == watchfiles.Change.added or not os.path.isdir(path):
                        real = next(filter(Path(path).is_relative_to, given))
                        as_given = given[real] / Path(path).relative_to(real)
                        self._paths.put((str(as_given), was_deleted))
        except Exception as error:  # too many folders, an unreadable one, or a name not in UTF-8
            write_log("watch", f"polling, since notifications failed: {error}")
        self._has_failed = True
        self._started.set()

    def take(self) -> set[tuple[str, bool]]:
        """Paths, each with whether it was deleted."""
        return {self._paths.get() for _ in range(self._paths.qsize())}

    def close(self) -> None:
        self._stop.set()
        self._thread.join()
