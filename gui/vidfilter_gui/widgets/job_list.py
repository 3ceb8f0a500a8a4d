"""Shows each job with a progress bar and a Cancel button."""

import time

from PyQt5.QtCore import Qt, QTimer
from PyQt5.QtWidgets import QProgressBar, QPushButton, QWidget

from vidfilter.text import counted
from vidfilter_gui.tasks.background import Background, Task
from vidfilter_gui.widgets.basic import ElidedLabel, hbox, plain_label, vbox

_STEPS = 1000
_REFRESH_MS = 200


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
    def __init__(self, job: Task) -> None:
        super().__init__()
        self._job, self.text, self.estimate = job, ElidedLabel(), plain_label()
        self.bar = QProgressBar()
        self.bar.setRange(0, 0)
        self.bar.setTextVisible(False)
        self.bar.setFixedSize(200, 10)
        self.button = QPushButton("Cancel")
        self.button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.button.clicked.connect(lambda: job.cancelled.set())
        parts = self.text, self.estimate, self.bar, self.button
        self.setLayout(hbox(*parts, grow=self.text, spacing=10))
        self._first: tuple[float, float] | None = None

    def refresh(self) -> None:
        job = self._job
        if job.cancelled.is_set():
            self.button.setEnabled(False)
            self.text.show_text(f"Stopping: {job.title}")
        elif not job.progress:
            self.text.show_text(f"{job.title}…" if job.has_begun else f"Waiting: {job.title}")
        else:
            self._show_progress(*job.progress)

    def _show_progress(self, fraction: float, detail: str) -> None:
        # The rate counts from the first step, so that start-up does not inflate the estimate.
        self._first = self._first or ((time.monotonic(), fraction) if fraction else None)
        if self._first and self._first[1] < 1:
            since, done = self._first
            share = (fraction - done) / (1 - done)
            self.estimate.setText(time_left(share, time.monotonic() - since))
        self.bar.setRange(0, _STEPS)
        self.bar.setValue(round(_STEPS * fraction))
        self.text.show_text(self._job.title + f": {detail}" * bool(detail))


class JobList(QWidget):
    def __init__(self, background: Background) -> None:
        super().__init__()
        self._background, self._layout, self._timer = background, vbox(), QTimer(self)
        self.rows: dict[Task, JobRow] = {}
        self.setLayout(self._layout)
        self.hide()
        for due in (background.changed, self._timer.timeout):
            due.connect(self._refresh)
        background.closed.connect(self._timer.stop)

    def _refresh(self) -> None:
        jobs = self._background.jobs
        for ended in [self.rows.pop(job) for job in self.rows.keys() - jobs]:
            ended.hide()
            ended.deleteLater()
        for job in jobs:
            if job not in self.rows:
                self.rows[job] = JobRow(job)
                self._layout.addWidget(self.rows[job])
            self.rows[job].refresh()
        self.setVisible(bool(jobs))
        self._timer.start(_REFRESH_MS) if jobs else self._timer.stop()
