"""Silent playback: a thread decodes and keeps time."""

import threading
import time
from contextlib import closing
from pathlib import Path

from PyQt5.QtCore import QObject, pyqtSignal
from PyQt5.QtGui import QImage

from vidfilter_gui.tasks.threads import Task, TaskRunner

_LATE_S = 0.25  # further behind than this, play on from there rather than race to catch up


class Player(QObject):
    frame = pyqtSignal(float, QImage)
    changed = pyqtSignal()
    ended = pyqtSignal()
    failed = pyqtSignal(object)

    def __init__(self, runner: TaskRunner) -> None:
        super().__init__()
        self._runner = runner
        self._task: Task | None = None

    @property
    def playing(self) -> bool:
        return self._task is not None

    def play(self, path: Path, start_s: float, long_side: int) -> None:
        self.stop()
        idle = threading.Event()  # frames are dropped, not queued, while the window is busy
        idle.set()

        def show(seconds: float, image: QImage) -> None:
            self.frame.emit(seconds, image)
            idle.set()

        def decode(task: Task) -> None:
            from vidfilter.media.playback import frames_from

            frames = frames_from(path, start_s, long_side=long_side, checkpoint=task.checkpoint)
            origin = None
            with closing(frames):
                for decoded_s, rgb in frames:
                    seconds, now = max(decoded_s, start_s), time.monotonic()
                    if origin is None or now > origin + seconds + _LATE_S:
                        origin = now - seconds
                    task.checkpoint(max(origin + seconds - now, 0))
                    if idle.is_set():
                        idle.clear()
                        height, width, _ = rgb.shape
                        pixels = rgb.tobytes()
                        image = QImage(
                            pixels, width, height, 3 * width, QImage.Format.Format_RGB888
                        )
                        task.post(show, seconds, image.convertToFormat(QImage.Format.Format_RGB32))

        self._task = self._runner.start(decode, self._finish, self._finish)
        self.changed.emit()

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
