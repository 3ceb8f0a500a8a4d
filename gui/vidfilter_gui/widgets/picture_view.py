"""The large picture: a keyframe, or the frame being played."""

from PyQt5.QtCore import QRectF, QSize, Qt
from PyQt5.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent
from PyQt5.QtWidgets import QSizePolicy, QWidget

from vidfilter_gui.controllers.blur import Veil
from vidfilter_gui.widgets.theme import ON_STAGE, STAGE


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
