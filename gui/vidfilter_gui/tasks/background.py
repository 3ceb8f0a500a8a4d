"""The one way in which work leaves the GUI thread, and its outcome comes back."""

import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from PyQt5.QtCore import QObject, Qt, pyqtSignal

from vidfilter.checkpoint import watched_by
from vidfilter.errors import Cancelled, VidfilterError
from vidfilter.fs.log import report_traceback
from vidfilter.library import Library
from vidfilter.text import printable

Result = TypeVar("Result")

VERDICTS = "verdicts"  # the lane for short writes, which closing the window does not cancel
SCORING = "scoring"  # the lane for scans and for changes of the model
_PAUSE_S = 0.5


def ignore(outcome: object) -> None:
    """For an outcome that needs no answer."""


class _Lane:
    """A thread that runs its tasks in order, with a connection of its own to the library."""

    def __init__(self, library_path: Path) -> None:
        self._path = library_path
        self._library: Library | None = None
        self.thread = ThreadPoolExecutor(1, "vidfilter")

    def library(self) -> Library:
        self._library = self._library or Library(self._path)
        return self._library

    def close(self) -> None:
        self.thread.submit(lambda: self._library.close() if self._library else None)
        self.thread.shutdown()


class Task:
    """The GUI thread may cancel it. The work uses its library, and reports to it.

    With a `title` it is a job, which the window lists.
    """

    def __init__(self, lane: _Lane, send: Callable[[Any], None], title: str) -> None:
        self.lane, self._send, self.title = lane, send, title
        self.cancelled = threading.Event()
        self.has_begun = self._abandoned = False
        self.progress: tuple[float, str] | None = None  # the share that is done, and a detail

    @property
    def library(self) -> Library:
        return self.lane.library()

    def abandon(self) -> None:
        """Cancel, and drop all its callbacks, including those already posted."""
        self._abandoned = True
        self.cancelled.set()

    def checkpoint(self, fraction: float | None = None, detail: str = "") -> None:
        if self.cancelled.is_set():
            raise Cancelled(f"cancelled: {self.title}")
        if fraction is not None:
            self.progress = fraction, detail

    def pause(self) -> None:
        """Before slow work that the reviewer's next key would replace."""
        self.cancelled.wait(_PAUSE_S)
        self.checkpoint()

    def call(self, callback: Callable[..., object], *arguments: object) -> None:
        if not self._abandoned:
            callback(*arguments)

    def post(self, callback: Callable[..., object], *arguments: object) -> None:
        """Have the GUI thread make a call. Calls arrive in the order in which they are posted."""
        self._send(partial(self.call, callback, *arguments))


class Background(QObject):
    changed = pyqtSignal()  # a job has been added, or has ended
    job_starting = pyqtSignal()  # the last moment to queue what it must see
    failed = pyqtSignal(object)
    closing = pyqtSignal()  # end whatever a task may be waiting for
    closed = pyqtSignal()
    _arrived = pyqtSignal(object)

    def __init__(self, library_path: Path) -> None:
        super().__init__()
        self._arrived.connect(self._deliver, Qt.ConnectionType.QueuedConnection)  # type: ignore[call-arg]
        self._library_path, self._closed = library_path, False
        self._lanes = {VERDICTS: _Lane(library_path)}
        self.tasks: dict[Task, str] = {}  # with their lanes' names, until their outcome has come

    @property
    def jobs(self) -> list[Task]:
        jobs = (task for task in self.tasks if task.title)
        return [job for job in jobs if job.has_begun or not job.cancelled.is_set()]

    def start(
        self,
        work: Callable[[Task], Result],
        done: Callable[[Result], object] = ignore,
        *,
        failed: Callable[[Exception], object] | None = None,
        title: str = "",
        lane: str = "",
        replace: bool = False,
    ) -> Task:
        """Tasks of one lane run in order, and one without a lane runs at once.

        With `replace`, the lane's earlier tasks are abandoned. A job sees every verdict that was
        given before it began.
        """
        for earlier in (task for task, name in self.tasks.items() if replace and name == lane):
            earlier.abandon()
        if title:
            self.job_starting.emit()
        thread = self._lanes.get(lane) or _Lane(self._library_path)
        if lane:
            self._lanes[lane] = thread
        task = Task(thread, self._arrived.emit, title)
        if not self._closed:  # a timer may outlast the window
            self.tasks[task] = lane
            thread.thread.submit(self._run, task, work, done, failed or self.failed.emit)
        if title:
            self.changed.emit()
        return task

    def _run(self, task: Task, work: Callable[[Task], Any], done: Any, failed: Any) -> None:
        try:
            task.checkpoint()
            task.has_begun = True
            if task.title:
                written = self._lanes[VERDICTS].thread.submit(ignore, None)
                while not wait([written], 0.05).done:
                    task.checkpoint()
            with watched_by(task.checkpoint):
                report, outcome = done, work(task)
        except Exception as error:
            if not isinstance(error, VidfilterError):
                report_traceback(error)
            elif self._closed and task.lane is self._lanes[VERDICTS]:  # no window can say so
                print(f"error: {printable(str(error))}", file=sys.stderr)
            # Its frames would keep files and connections open, for another thread to close.
            report, outcome = failed, error.with_traceback(None)
        self._arrived.emit(partial(self._end, task, report, outcome))

    def _end(self, task: Task, report: Callable[[Any], object], outcome: object) -> None:
        if not self.tasks.pop(task):
            task.lane.close()
        task.call(report, outcome)
        if task.title:
            self.changed.emit()

    def _deliver(self, call: Callable[[], None]) -> None:
        if not self._closed:
            call()

    def close(self) -> None:
        """Cancel all but the writing of verdicts, and join the threads."""
        if self._closed:
            return
        self._closed, verdicts = True, self._lanes[VERDICTS]
        for task in (task for task in self.tasks if task.lane is not verdicts):
            task.cancelled.set()
        self.closing.emit()
        for lane in {*self._lanes.values(), *(task.lane for task in self.tasks)} - {verdicts}:
            lane.close()
        verdicts.close()
        self.closed.emit()


def error_message(error: BaseException) -> str:
    """An error as a sentence."""
    if not isinstance(error, VidfilterError):
        return f"Something unexpected went wrong: {type(error).__name__}: {error}"
    first, space, rest = str(error).partition(" ")
    # A message may begin with a file's name, which must keep its case.
    is_word = first.removesuffix(":").isalpha()
    return f"{first.capitalize() if is_word else first}{space}{rest}".rstrip(".") + "."
