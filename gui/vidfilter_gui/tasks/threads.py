"""Threads, and the one place where their work crosses to the GUI thread."""

import queue
import sys
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from PyQt5.QtCore import QObject, Qt, pyqtSignal

from vidfilter.errors import Cancelled, VidfilterError
from vidfilter.fs.log import report_traceback
from vidfilter.library import Library
from vidfilter.text import printable

Result = TypeVar("Result")
Failed = Callable[[Exception], None]


class Task:
    """A handle on background work: the GUI thread cancels it, and the work posts callbacks."""

    def __init__(self, send: Callable[[Callable[[], None]], None]) -> None:
        self._send = send
        self.cancelled = threading.Event()
        self._abandoned = False

    def cancel(self) -> None:
        self.cancelled.set()

    def abandon(self) -> None:
        """Cancel, and drop all its callbacks, including those already posted."""
        self._abandoned = True
        self.cancel()

    def checkpoint(self) -> None:
        if self.cancelled.is_set():
            raise Cancelled("cancelled")

    def post(self, callback: Callable[..., object], *arguments: object) -> None:
        """Have the GUI thread make a call. Calls arrive in the order in which they are posted."""

        def deliver() -> None:
            if not self._abandoned:
                callback(*arguments)

        self._send(deliver)

    def run(self, work: Callable[[], Any], done: Callable[[Any], None], failed: Failed) -> None:
        try:
            result = work()
        except Exception as error:
            if not isinstance(error, VidfilterError):
                report_traceback(error)
            # Its frames would keep files and connections open, for another thread to close.
            self.post(failed, error.with_traceback(None))
        else:
            self.post(done, result)


class SerialThread:
    """Makes calls one at a time, in order, and last of all `on_close`."""

    def __init__(self, name: str, on_close: Callable[[], None]) -> None:
        calls: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()

        def serve() -> None:
            while call := calls.get():
                call()
            on_close()

        self.submit = calls.put
        self._thread = threading.Thread(target=serve, name=name, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self.submit(None)
        self._thread.join()


class TaskRunner(QObject):
    """`start` runs work on a new thread; `queue` runs it on the one library thread, in order."""

    _arrived = pyqtSignal(object)

    def __init__(self, library_path: Path) -> None:
        super().__init__()
        self._arrived.connect(self._deliver, Qt.ConnectionType.QueuedConnection)  # type: ignore[call-arg]
        self._closed = False
        self._running: dict[threading.Thread, Task] = {}
        self._library_path = library_path
        self._library: Library | None = None  # used by the library thread only
        self._library_thread = SerialThread("vidfilter library", self._close_library)

    def new_task(self) -> Task:
        return Task(self._arrived.emit)

    def start(
        self, work: Callable[[Task], Result], done: Callable[[Result], None], failed: Failed
    ) -> Task:
        task = self.new_task()
        run = partial(task.run, partial(work, task), done, failed)
        thread = threading.Thread(target=run, name="vidfilter task", daemon=True)
        self._running = {old: self._running[old] for old in self._running if old.is_alive()}
        self._running[thread] = task
        thread.start()
        return task

    def queue(
        self, work: Callable[[Library], Result], done: Callable[[Result], None], failed: Failed
    ) -> None:
        """Short work on the library, which may have to wait for another program's lock."""

        def request() -> Result:
            try:
                return work(self._open_library())
            except VidfilterError as error:
                if self._closed:  # a last verdict may be lost, and no window is left to say so
                    print(f"error: {printable(str(error))}", file=sys.stderr)
                raise

        self._library_thread.submit(partial(self.new_task().run, request, done, failed))

    def wait_for_queue(self, task: Task) -> None:
        """Block a task's thread until everything queued so far has run."""
        reached = threading.Event()
        self._library_thread.submit(reached.set)
        while not reached.wait(0.05):
            task.checkpoint()

    def close(self) -> None:
        """Cancel every task, run what is queued, and join the threads."""
        self._closed = True
        for task in self._running.values():
            task.cancel()
        self._library_thread.close()
        for thread in self._running:
            thread.join()

    def _deliver(self, call: Callable[[], None]) -> None:
        if not self._closed:
            call()

    def _open_library(self) -> Library:
        self._library = self._library or Library(self._library_path)
        return self._library

    def _close_library(self) -> None:
        if self._library:
            self._library.close()


def error_message(error: BaseException) -> str:
    """An error as a sentence."""
    if not isinstance(error, VidfilterError):
        return f"Something unexpected went wrong: {type(error).__name__}: {error}"
    first, space, rest = str(error).partition(" ")
    # A message may begin with a file's name, which must keep its case.
    return f"{first.capitalize() if first.isalpha() else first}{space}{rest}".rstrip(".") + "."
