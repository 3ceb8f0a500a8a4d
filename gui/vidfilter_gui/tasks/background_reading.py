"""Keeping a figure that is slow to read up to date."""

import time
from collections.abc import Callable
from typing import Any

from PyQt5.QtCore import QObject, QTimer

from vidfilter.library import Library
from vidfilter_gui.tasks.threads import Failed, Task, TaskRunner

_DELAY_S = 0.3


class BackgroundReading(QObject):
    """One reading runs at a time, and all requests made meanwhile share the next."""

    def __init__(
        self,
        runner: TaskRunner,
        library: Library,
        read: Callable[[Library, Task], Any],
        done: Callable[[Any], None],
        failed: Failed = lambda error: None,
    ) -> None:
        super().__init__(runner)
        self._runner, self._path, self._read = runner, library.path, read
        self._done, self._failed = done, failed
        self._wanted = self._running = False
        self._took_s = 0.0
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        # By way of a task, whose calls are dropped once the window has closed.
        self._timer.timeout.connect(lambda: runner.new_task().post(self._begin))

    @property
    def pending(self) -> bool:
        return self._wanted or self._running

    def request(self) -> None:
        if not self.pending:  # reading a large library gets a fifth of the time
            self._timer.start(round(1000 * min(max(_DELAY_S, 4 * self._took_s), 20)))
        self._wanted = True

    def _begin(self) -> None:
        self._wanted, self._running = False, True

        def read(task: Task) -> Any:
            self._runner.wait_for_queue(task)
            started = time.thread_time()
            try:
                with Library(self._path) as library:
                    return self._read(library, task)
            finally:
                self._took_s = time.thread_time() - started

        def end(report: Callable[[Any], None], outcome: object) -> None:
            again, self._wanted, self._running = self._wanted, False, False
            if again:
                self.request()
            report(outcome)

        self._runner.start(
            read, lambda result: end(self._done, result), lambda error: end(self._failed, error)
        )
