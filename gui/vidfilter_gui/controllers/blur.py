"""Whether pictures are revealed. Every picture reaches the screen through `Blur.paint`."""

import numpy as np
from PyQt5.QtCore import QObject, QRectF, QSizeF, Qt, pyqtSignal
from PyQt5.QtGui import QImage, QPainter

from vidfilter.media.blur import blur
from vidfilter_gui.state.preferences import Preferences


class Blur(QObject):
    changed = pyqtSignal()

    def __init__(self, preferences: Preferences) -> None:
        super().__init__()
        self.preferences = preferences
        self.revealed = False

    def set_preferences(self, preferences: Preferences) -> None:
        self.preferences = preferences
        self.changed.emit()

    def set_revealed(self, revealed: bool) -> None:
        self.revealed = revealed
        self.changed.emit()

    def toggle(self) -> None:
        self.set_revealed(not self.revealed)

    def paint(self, painter: QPainter, area: QRectF, image: QImage, *, hide: bool = False) -> None:
        """Draw a picture in the middle of an area; `hide` blurs it even when revealed."""
        size = QSizeF(image.size()).scaled(area.size(), Qt.AspectRatioMode.KeepAspectRatio)
        target = QRectF(area.topLeft(), size)
        target.moveCenter(area.center())
        if hide or not self.revealed:
            image = _blurred(image, self.preferences.blur)
        elif image.width() > 1.5 * (width := size.width() * painter.device().devicePixelRatioF()):
            # The painter would skip pixels.
            image = image.scaledToWidth(
                max(round(width), 1), Qt.TransformationMode.SmoothTransformation
            )
        if self.preferences.greyscale:
            image = image.convertToFormat(QImage.Format.Format_Grayscale8)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawImage(target, image)


def _blurred(image: QImage, strength: int) -> QImage:
    image = image.convertToFormat(QImage.Format.Format_RGB32)
    bits = image.constBits().asstring(image.sizeInBytes())
    small = blur(np.frombuffer(bits, np.uint8).reshape(image.height(), -1, 4), strength)
    height, width, _ = small.shape
    return QImage(small.tobytes(), width, height, QImage.Format.Format_RGB32).copy()
