"""The large picture: a keyframe, or the frame being played."""

from PyQt5.QtCore import QRectF, QSize, Qt
from PyQt5.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen
from PyQt5.QtWidgets import QSizePolicy, QWidget

from vidfilter.results import Detection
from vidfilter_gui.controllers.blur import Blur
from vidfilter_gui.widgets.theme import PICTURE_BACKGROUND, PICTURE_TEXT, fill_rounded

_BOX = QColor("#ffd54a")


def paint_detection(painter: QPainter, picture: QRectF, detection: Detection) -> None:
    """The box, and the class as the guess that it is."""
    part, left, top, right, bottom = detection
    width, height = picture.width(), picture.height()
    box = QRectF(left * width, top * height, (right - left) * width, (bottom - top) * height)
    box.translate(picture.topLeft())
    painter.setPen(QPen(_BOX, 2, Qt.PenStyle.DashLine))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawRect(box)
    text, metrics = f"Model's guess: {part.replace('_', ' ').lower()}?", painter.fontMetrics()
    tag = QRectF(0, 0, metrics.horizontalAdvance(text) + 8, metrics.height())
    most_left = max(painter.device().width() - tag.width(), 0)
    tag.moveTo(min(box.left() - 1, most_left), max(box.top() - tag.height(), 0))
    painter.fillRect(tag, _BOX)
    painter.setPen(PICTURE_BACKGROUND)
    painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, text)


def paint_hint(painter: QPainter, area: QRectF) -> None:
    text, metrics = "Blurred · R reveals", painter.fontMetrics()
    height = metrics.height() + 8
    hint = QRectF(0, 0, metrics.horizontalAdvance(text) + height, height)
    hint.moveCenter(area.center())
    hint.moveBottom(area.bottom() - 8)
    painter.setOpacity(0.85)
    fill_rounded(painter, hint, PICTURE_BACKGROUND.lighter(250), height / 2)
    painter.setOpacity(1)
    painter.setPen(PICTURE_TEXT)
    painter.drawText(hint, Qt.AlignmentFlag.AlignCenter, text)


class PictureView(QWidget):
    """Shows an image, or a placeholder text without one. A click toggles the blur."""

    def __init__(self, blur: Blur) -> None:
        super().__init__()
        self._blur = blur
        self.image, self.placeholder = QImage(), ""
        self.detection: Detection | None = None
        self.setMinimumHeight(90)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setAccessibleName("Picture")
        blur.changed.connect(self.update)

    def display(
        self, image: QImage, placeholder: str = "", detection: Detection | None = None
    ) -> None:
        self.image, self.placeholder, self.detection = image, placeholder, detection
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
            shown = self._blur.paint(painter, area, self.image)
            if not self._blur.revealed:  # a class over it could not be checked, and would alarm
                paint_hint(painter, area)
            elif self.detection:
                paint_detection(painter, shown, self.detection)
