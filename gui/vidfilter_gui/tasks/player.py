"""Silent playback. A worker process decodes, so a bad file cannot crash or hang the window."""

import pickle
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np
from PyQt5.QtCore import QObject, pyqtSignal
from PyQt5.QtGui import QImage

from vidfilter.errors import UnreadableError
from vidfilter.operations.tasks import StreamFrames
from vidfilter.workers.isolated import IsolatedWorker
from vidfilter.workers.tasks import Limits, TaskFailure
from vidfilter_gui.state.overview import Row
from vidfilter_gui.tasks.background import Background, Task

_LIMITS = Limits(timeout_s=15)
_LATE_S = 0.25  # further behind than this, play on from there rather than race to catch up
_STOP_GRACE_S = 0.5  # a stopped worker that sends a frame within this time is kept


class Player(QObject):
    frame = pyqtSignal(float, QImage)
    changed = pyqtSignal()
    ended = pyqtSignal()
    failed = pyqtSignal(object)

    def __init__(self, background: Background, lane: str) -> None:
        super().__init__()
        self._background, self._lane = background, lane
        self._task: Task | None = None
        self._worker = IsolatedWorker(pickle.dumps(None), _LIMITS)
        background.closing.connect(self._worker.interrupt)
        background.closed.connect(self._worker.close)

    @property
    def playing(self) -> bool:
        return self._task is not None

    def play(self, row: Row, start_s: float, long_side: int) -> None:
        request = StreamFrames(Path(row.path), start_s, long_side, row.item or None)
        work, finish = partial(self._stream, request), self._finish
        self._task = self._background.start(
            work, finish, failed=finish, lane=self._lane, replace=True
        )
        self.changed.emit()

    def _stream(self, request: StreamFrames, task: Task) -> None:
        origin, stop_deadline = -np.inf, np.inf
        idle = threading.Event()  # frames are dropped, not queued, while the window is busy
        idle.set()

        def show(seconds: float, image: QImage) -> None:
            self.frame.emit(seconds, image)
            idle.set()

        def on_frame(frame: tuple[float, np.ndarray]) -> bool:
            nonlocal origin
            seconds, now = max(frame[0], request.start_s), time.monotonic()
            if now > origin + seconds + _LATE_S:
                origin = now - seconds
            stopped = task.cancelled.wait(max(origin + seconds - now, 0))
            if idle.is_set() and not stopped:
                idle.clear()
                task.post(show, seconds, _to_image(frame[1]))
            return not stopped

        def abandoned() -> bool:
            nonlocal stop_deadline
            if task.cancelled.is_set() and not self._worker.loading:
                stop_deadline = min(stop_deadline, time.monotonic() + _STOP_GRACE_S)
            return time.monotonic() > stop_deadline

        outcome = self._worker.run(request, abandoned=abandoned, on_value=on_frame)
        if isinstance(outcome, TaskFailure):
            raise UnreadableError(outcome.cause)

    def _finish(self, error: Exception | None) -> None:
        self.stop()
        if error:
            self.failed.emit(error)
        else:
            self.ended.emit()

    def stop(self) -> None:
        if self._task:
            self._task.abandon()
            self._task = None
            self.changed.emit()


def _to_image(rgb: np.ndarray) -> QImage:
    pixels, (height, width, _) = rgb.tobytes(), rgb.shape
    image = QImage(pixels, width, height, 3 * width, QImage.Format.Format_RGB888)
    return image.convertToFormat(QImage.Format.Format_RGB32)
