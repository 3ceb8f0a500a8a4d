"""Noticing files that arrive in folders, and waiting until each has stopped changing."""

import os
import queue
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import watchfiles

from vidfilter.fs.log import write_log
from vidfilter.fs.volumes import is_on_network
from vidfilter.fs.walk import paths_under

QUIET_S = 1.5
_POLL_S, _CHECK_S = 0.5, 60.0  # between walks: without notifications, and in case one was lost
_WALKING_SHARE = 0.2  # of the time, at most


class Arrivals:
    """Whatever is in the folders at the start counts as known."""

    def __init__(
        self,
        roots: Sequence[Path],
        *,
        poll: bool,
        ignores: Callable[[str], bool],
        checkpoint: Callable[[], None],
    ) -> None:
        self._roots, self._ignores, self._checkpoint = roots, ignores, checkpoint
        self._states: dict[int, int] = {}  # hashes, since a folder may hold a million files
        self._changing: dict[str, float] = {}  # when each will have been quiet, the earliest first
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
        return str(path) in self._changing

    def wait_for(self, path: Path) -> None:
        self._changing.pop(str(path), None)
        self._changing[str(path)] = time.monotonic() + QUIET_S

    def take(self, most: int) -> list[Path]:
        """Files that are new or changed, and have now been quiet for long enough."""
        for path in self._notifier.take() if self._notifier else ():
            is_folder = os.path.isdir(path)
            for file in paths_under([Path(path)], self._checkpoint) if is_folder else [path]:
                self._look_at(file)
        if time.monotonic() > max(self._walk_at, self._walked_at + self._pause_s):
            self._walk()
        ready: list[Path] = []
        while self._changing and len(ready) < most:
            path, quiet_at = next(iter(self._changing.items()))
            if quiet_at > time.monotonic():
                break
            del self._changing[path]
            if self._look_at(path) and path not in self._changing:
                ready.append(Path(path))
        return ready

    def close(self) -> None:
        if self._notifier:
            self._notifier.close()

    @property
    def _pause_s(self) -> float:
        return _CHECK_S if self._notifier and not self._notifier.has_failed else _POLL_S

    def _walk(self) -> None:
        started = time.monotonic()
        paths = paths_under(self._roots, self._checkpoint)
        present = {hash(path) for path in paths if self._look_at(path)}
        for gone in self._states.keys() - present:
            del self._states[gone]
        self._walked_at = time.monotonic()
        self._walk_at = started + (self._walked_at - started) / _WALKING_SHARE

    def _look_at(self, path: str) -> bool:
        """Wait for a file if it has changed, and say whether it is there."""
        if self._ignores(path):
            return False
        try:
            info = os.stat(path)  # noqa: PTH116
        except OSError:
            self._states.pop(hash(path), None)
            self._changing.pop(path, None)
            return False
        state = hash((info.st_size, info.st_mtime_ns, info.st_ctime_ns, info.st_ino))
        if self._states.get(hash(path)) != state:
            self._states[hash(path)] = state
            self.wait_for(Path(path))
        return True


class _Notifier:
    """The system's notifications. They only say where to look, so losing one costs only time."""

    def __init__(self, roots: Sequence[Path]) -> None:
        self.has_failed = False
        self._paths: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._started, self._stop = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._listen, args=(roots,), daemon=True)
        self._thread.start()
        self._started.wait()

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
                    if change == watchfiles.Change.added or not os.path.isdir(path):
                        real = next(filter(Path(path).is_relative_to, given))
                        self._paths.put(str(given[real] / Path(path).relative_to(real)))
        except Exception as error:  # too many folders, an unreadable one, or a name not in UTF-8
            write_log("watch", f"polling, since notifications failed: {error}")
        self.has_failed = True
        self._started.set()

    def take(self) -> set[str]:
        return {self._paths.get() for _ in range(self._paths.qsize())}

    def close(self) -> None:
        self._stop.set()
        self._thread.join()
