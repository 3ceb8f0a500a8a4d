"""Runs long jobs, and shows each with a progress bar and a Cancel button."""

import time
from collections.abc import Callable
from typing import Any

from PyQt5.QtCore import Qt, pyqtSignal
from PyQt5.QtWidgets import QProgressBar, QPushButton, QWidget

from vidfilter.checkpoint import watched_by
from vidfilter.errors import Cancelled
from vidfilter.extractors.store import megabytes
from vidfilter.library import Library
from vidfilter.text import counted
from vidfilter_gui.controllers.library_sync import LibrarySync
from vidfilter_gui.tasks.threads import Task, TaskRunner
from vidfilter_gui.widgets.basic import ElidedLabel, hbox, plain_label, vbox

_STEPS = 1000
_REPORT_EVERY_S = 0.1


def time_left(fraction: float, elapsed_s: float) -> str:
    if fraction <= 0 or elapsed_s < 1:
        return ""
    seconds = elapsed_s * (1 - fraction) / fraction
    if seconds < 57:
        return f"about {counted(max(5 * round(seconds / 5), 5), 'second')} left"
    hours, minutes = divmod(round(seconds / 60), 60)
    amount = f"{hours} h {minutes} min" if hours else counted(minutes, "minute")
    return f"about {amount} left"


class JobRow(QWidget):
    """An `endless` job has a bar only while it has work."""

    def __init__(self, title: str, endless: bool) -> None:
        super().__init__()
        self.endless = endless
        self.title, self.text, self.estimate = (
            title,
            ElidedLabel(f"Waiting: {title}"),
            plain_label(),
        )
        self.bar = QProgressBar()
        self.bar.setRange(0, 0)
        self.bar.setTextVisible(False)
        self.bar.setFixedSize(200, 10)
        self.button = QPushButton("Stop" if endless else "Cancel")
        self.button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        parts = self.text, self.estimate, self.bar, self.button
        self.setLayout(hbox(*parts, grow=self.text, spacing=10))
        self._first: tuple[float, float] | None = None

    def display(self, fraction: float, detail: str) -> None:
        if self.button.isEnabled():
            # The rate counts from the first step, so that start-up does not inflate the estimate.
            self._first = self._first or ((time.monotonic(), fraction) if fraction else None)
            if self._first and self._first[1] < 1 and not self.endless:
                since, done = self._first
                self.estimate.setText(
                    time_left((fraction - done) / (1 - done), time.monotonic() - since)
                )
            self.bar.setVisible(fraction < 1 or not self.endless)
            self.bar.setRange(0, _STEPS)
            self.bar.setValue(round(_STEPS * fraction))
            self.text.show_text(f"{self.title}: {detail}" if detail else self.title)


class JobContext:
    """What a job is given on its thread: a library, cancellation and progress."""

    def __init__(self, library: Library, task: Task, row: JobRow) -> None:
        self.library, self._task, self.post = library, task, task.post
        self._row, self._reported = row, 0.0
        self._shown: tuple[float, str] | None = None

    def checkpoint(self, fraction: float | None = None) -> None:
        self._task.checkpoint()
        if fraction is not None:
            self.progress(fraction)

    def progress(self, fraction: float, detail: str = "") -> None:
        if time.monotonic() > self._reported + _REPORT_EVERY_S and self._shown != (
            fraction,
            detail,
        ):
            self._reported, self._shown = time.monotonic(), (fraction, detail)
            self.post(self._row.display, fraction, detail)

    def byte_progress(self, done: int, total: int) -> None:
        """For a download or a copy, which has no checkpoint of its own."""
        self.checkpoint()
        total = max(total, done, 1)
        self.progress(done / total, f"{done // 10**6:,} of {megabytes(total)}")


class JobList(QWidget):
    """Jobs that change the model or the files run one at a time; the others start at once."""

    changed = pyqtSignal()
    failed = pyqtSignal(object)
    status_message = pyqtSignal(str)

    def __init__(self, library: Library, runner: TaskRunner, sync: LibrarySync) -> None:
        super().__init__()
        self._library_path, self._runner, self._sync = library.path, runner, sync
        self._layout = vbox()
        self.setLayout(self._layout)
        self.hide()
        self.rows: dict[JobRow, Task | None] = {}
        self._writers: dict[JobRow, Callable[[], None]] = {}  # the first is running

    @property
    def busy(self) -> bool:
        return bool(self._writers)

    def run(
        self,
        title: str,
        work: Callable[[JobContext], Any],
        done: Callable[[Any], None],
        *,
        writes: bool = False,
        endless: bool = False,
    ) -> JobRow:
        row = JobRow(title, endless)

        def run_job(task: Task) -> Any:
            self._runner.wait_for_queue(task)  # the work must see every verdict given before it
            with Library(self._library_path) as library:
                job = JobContext(library, task, row)
                with watched_by(job.checkpoint):
                    return work(job)

        def end(outcome: Callable[[], None]) -> None:
            if writes:
                self._sync.refresh()
            self._remove(row)
            outcome()

        def begin() -> None:
            row.text.show_text(f"{title}…")
            self._sync.save_rule()
            self.rows[row] = self._runner.start(
                run_job,
                lambda result: end(lambda: done(result)),
                lambda error: end(lambda: self._report(title, error)),
            )

        self.rows[row] = None
        row.button.clicked.connect(lambda: self.cancel(row))
        self._layout.addWidget(row)
        self.show()
        must_wait = writes and self.busy
        if writes:
            self._writers[row] = begin
        if not must_wait:
            begin()
        self.changed.emit()
        return row

    def cancel(self, row: JobRow) -> None:
        if task := self.rows[row]:
            task.cancel()
            row.button.setEnabled(False)
            row.text.show_text(f"{'Stopping' if row.endless else 'Cancelling'}: {row.title}")
        else:
            self._remove(row)

    def _report(self, title: str, error: Exception) -> None:
        if isinstance(error, Cancelled):
            self.status_message.emit(f"Cancelled: {title}")
        else:
            self.failed.emit(error)

    def _remove(self, row: JobRow) -> None:
        del self.rows[row]
        self._writers.pop(row, None)
        row.hide()
        row.deleteLater()
        self.setVisible(bool(self.rows))
        first = next(iter(self._writers), None)
        if first and not self.rows[first]:
            self._writers[first]()
        self.changed.emit()
