"""Silent playback: a thread decodes and keeps time, and the stage shows what it sends."""

import threading
import time
from contextlib import closing
from pathlib import Path

from PyQt5.QtCore import QObject, QRectF, QSize, Qt, pyqtSignal
from PyQt5.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent
from PyQt5.QtWidgets import QSizePolicy, QWidget

from vidfilter_gui.background import Background, Task
from vidfilter_gui.theme import ON_STAGE, STAGE
from vidfilter_gui.veil import Veil

_LATE_S = 0.25  # further behind than this, play on from there rather than race to catch up


class Player(QObject):
    frame = pyqtSignal(float, QImage)
    changed = pyqtSignal()
    ended = pyqtSignal()
    failed = pyqtSignal(object)

    def __init__(self, background: Background) -> None:
        super().__init__()
        self._background = background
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

        self._task = self._background.start(decode, self._finish, self._finish)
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


class Stage(QWidget):
    """The large picture, or words in its place. A click reveals it."""

    def __init__(self, veil: Veil) -> None:
        super().__init__()
        self._veil = veil
        self.image, self.words = QImage(), ""
        self.setMinimumHeight(90)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setAccessibleName("Picture")
        veil.changed.connect(self.update)

    def display(self, image: QImage, words: str = "") -> None:
        self.image, self.words = image, words
        self.update()

    def long_side(self) -> int:
        """How large to decode."""
        return min(max(round(self.width() * self.devicePixelRatioF()), 320), 1280)

    def sizeHint(self) -> QSize:
        return QSize(480, 270)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if event and event.button() == Qt.MouseButton.LeftButton and not self.image.isNull():
            self._veil.toggle()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        area = QRectF(self.rect())
        with QPainter(self) as painter:
            painter.fillRect(area, STAGE)
            painter.setPen(ON_STAGE)
            if self.image.isNull():
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(area.adjusted(16, 0, -16, 0), flags, self.words)
                return
            self._veil.paint(painter, area, self.image)
            if not self._veil.revealed:
                self._paint_hint(painter, area, "Blurred · R reveals")

    def _paint_hint(self, painter: QPainter, area: QRectF, text: str) -> None:
        height = self.fontMetrics().height() + 8
        hint = QRectF(0, 0, self.fontMetrics().horizontalAdvance(text) + height, height)
        hint.moveCenter(area.center())
        hint.moveBottom(area.bottom() - 8)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(STAGE.lighter(250))
        painter.setOpacity(0.85)
        painter.drawRoundedRect(hint, height / 2, height / 2)
        painter.setOpacity(1)
        painter.setPen(ON_STAGE)
        painter.drawText(hint, Qt.AlignmentFlag.AlignCenter, text)
