"""Long work, each piece with a line of progress and a way to cancel it."""

import time
from collections.abc import Callable
from typing import Any

from PyQt5.QtCore import Qt, pyqtSignal
from PyQt5.QtWidgets import QProgressBar, QPushButton, QWidget

from vidfilter.errors import Cancelled
from vidfilter.library import Library
from vidfilter.text import counted
from vidfilter_gui.controllers.library_sync import Mirror
from vidfilter_gui.tasks.threads import Background, Task
from vidfilter_gui.widgets.basic import Line, across, down, plain_label

_STEPS = 1000
_REPORT_EVERY_S = 0.1


def time_left(fraction: float, elapsed_s: float) -> str:
    if fraction <= 0 or elapsed_s < 1:
        return ""
    seconds = elapsed_s * (1 - fraction) / fraction
    if seconds < 57:
        return f"about {counted(max(5 * round(seconds / 5), 5), 'second')} left"
    hours, minutes = divmod(round(seconds / 60), 60)
    return (
        f"about {hours} h {minutes} min left"
        if hours
        else f"about {counted(minutes, 'minute')} left"
    )


class JobLine(QWidget):
    def __init__(self, title: str) -> None:
        super().__init__()
        self.title, self.text, self.estimate = title, Line(), plain_label()
        self.text.show_text(f"Waiting: {title}")
        self.bar = QProgressBar()
        self.bar.setRange(0, 0)
        self.bar.setTextVisible(False)
        self.bar.setFixedSize(200, 10)
        self.button = QPushButton("Cancel")
        self.button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        layout = across(self.text, self.estimate, self.bar, self.button, grow=self.text)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(10)
        self.setLayout(layout)
        self._first: tuple[float, float] | None = None

    def display(self, fraction: float, detail: str) -> None:
        if self.button.isEnabled():
            # The pace counts from the first step, so that start-up does not inflate the estimate.
            self._first = self._first or ((time.monotonic(), fraction) if fraction else None)
            if self._first and self._first[1] < 1:
                since, done = self._first
                self.estimate.setText(
                    time_left((fraction - done) / (1 - done), time.monotonic() - since)
                )
            self.bar.setRange(0, _STEPS)
            self.bar.setValue(round(_STEPS * fraction))
            self.text.show_text(f"{self.title}: {detail}" if detail else self.title)


class Work:
    """What a job's thread is given."""

    def __init__(self, library: Library, task: Task, line: JobLine) -> None:
        self.library, self.checkpoint, self.post = library, task.checkpoint, task.post
        self._line, self._reported = line, 0.0

    def progress(self, fraction: float, detail: str = "") -> None:
        if time.monotonic() > self._reported + _REPORT_EVERY_S:
            self._reported = time.monotonic()
            self.post(self._line.display, fraction, detail)


class Jobs(QWidget):
    """Jobs that change the model or the files take turns; the others start at once."""

    changed = pyqtSignal()
    failed = pyqtSignal(object)
    said = pyqtSignal(str)

    def __init__(self, library: Library, background: Background, mirror: Mirror) -> None:
        super().__init__()
        self._library_path, self._background, self._mirror = library.path, background, mirror
        self._layout = down()
        self._layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(self._layout)
        self.hide()
        self.lines: dict[JobLine, Task | None] = {}
        self._turns: dict[JobLine, Callable[[], None]] = {}  # the first is running

    @property
    def busy(self) -> bool:
        return bool(self._turns)

    def run(
        self,
        title: str,
        work: Callable[[Work], Any],
        done: Callable[[Any], None],
        *,
        writes: bool = False,
        before: Callable[[], None] = lambda: None,
        after: Callable[[], None] = lambda: None,
    ) -> JobLine:
        """`before` and `after` enclose the work on the GUI thread, however it ends."""
        line = JobLine(title)

        def perform(task: Task) -> Any:
            self._background.catch_up(task)  # the work must see every verdict given before it
            with Library(self._library_path) as library:
                return work(Work(library, task, line))

        def end(outcome: Callable[[], None]) -> None:
            after()
            if writes:
                self._mirror.refresh()
            self._remove(line)
            outcome()

        def begin() -> None:
            line.text.show_text(f"{title}…")
            self._mirror.save_rule()
            before()
            self.lines[line] = self._background.start(
                perform,
                lambda result: end(lambda: done(result)),
                lambda error: end(lambda: self._report(title, error)),
            )

        self.lines[line] = None
        line.button.clicked.connect(lambda: self.cancel(line))
        self._layout.addWidget(line)
        self.show()
        waits = writes and self.busy
        if writes:
            self._turns[line] = begin
        if not waits:
            begin()
        self.changed.emit()
        return line

    def cancel(self, line: JobLine) -> None:
        if task := self.lines[line]:
            task.cancel()
            line.button.setEnabled(False)
            line.text.show_text(f"Cancelling: {line.title}")
        else:
            self._remove(line)

    def _report(self, title: str, error: Exception) -> None:
        if isinstance(error, Cancelled):
            self.said.emit(f"Cancelled: {title}")
        else:
            self.failed.emit(error)

    def _remove(self, line: JobLine) -> None:
        del self.lines[line]
        self._turns.pop(line, None)
        line.hide()
        line.deleteLater()
        self.setVisible(bool(self.lines))
        first = next(iter(self._turns), None)
        if first and not self.lines[first]:
            self._turns[first]()
        self.changed.emit()
