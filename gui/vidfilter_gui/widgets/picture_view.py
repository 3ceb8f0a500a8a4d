"""The large picture: a keyframe, or the frame being played."""

from PyQt5.QtCore import QRectF, QSize, Qt
from PyQt5.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent
from PyQt5.QtWidgets import QSizePolicy, QWidget

from vidfilter_gui.controllers.blur import Blur
from vidfilter_gui.widgets.theme import PICTURE_BACKGROUND, PICTURE_TEXT, fill_rounded


class PictureView(QWidget):
    """Shows an image, or a placeholder text without one. A click toggles the blur."""

    def __init__(self, blur: Blur) -> None:
        super().__init__()
        self._blur = blur
        self.image, self.placeholder = QImage(), ""
        self.setMinimumHeight(90)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setAccessibleName("Picture")
        blur.changed.connect(self.update)

    def display(self, image: QImage, placeholder: str = "") -> None:
        self.image, self.placeholder = image, placeholder
        self.update()

    def long_side(self) -> int:
        """How large to decode."""
        return min(max(round(self.width() * self.devicePixelRatioF()), 320), 1280)

    def sizeHint(self) -> QSize:
        return QSize(480, 270)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if event and event.button() == Qt.MouseButton.LeftButton and not self.image.isNull():
            self._blur.toggle()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        area = QRectF(self.rect())
        with QPainter(self) as painter:
            painter.fillRect(area, PICTURE_BACKGROUND)
            painter.setPen(PICTURE_TEXT)
            if self.image.isNull():
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(area.adjusted(16, 0, -16, 0), flags, self.placeholder)
                return
            self._blur.paint(painter, area, self.image)
            if not self._blur.revealed:
                self._paint_hint(painter, area, "Blurred · R reveals")

    def _paint_hint(self, painter: QPainter, area: QRectF, text: str) -> None:
        height = self.fontMetrics().height() + 8
        hint = QRectF(0, 0, self.fontMetrics().horizontalAdvance(text) + height, height)
        hint.moveCenter(area.center())
        hint.moveBottom(area.bottom() - 8)
        painter.setOpacity(0.85)
        fill_rounded(painter, hint, PICTURE_BACKGROUND.lighter(250), height / 2)
        painter.setOpacity(1)
        painter.setPen(PICTURE_TEXT)
        painter.drawText(hint, Qt.AlignmentFlag.AlignCenter, text)
