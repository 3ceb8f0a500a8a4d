"""The blur. Every picture from a video reaches the screen through `Blur.paint`."""

from PyQt5.QtCore import QObject, QRectF, QSizeF, Qt, pyqtSignal
from PyQt5.QtGui import QImage, QPainter

from vidfilter_gui.state.preferences import Preferences

_SMOOTH_SIDE = 96  # from here up, the painter's own scaling shows no grid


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
            image = blurred(image, self.preferences.blur)
        elif image.width() > 1.5 * (width := size.width() * painter.device().devicePixelRatioF()):
            image = _resized(image, width / image.width())  # the painter would skip pixels
        if self.preferences.greyscale:
            image = image.convertToFormat(QImage.Format.Format_Grayscale8)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawImage(target, image)


def blurred(image: QImage, strength: int) -> QImage:
    """Average down to between 32 and 4 cells across, so that the detail is gone, not just dim."""
    cells = 32 * 0.8 ** (strength - 1)
    image = _resized(image, min(cells / max(image.width(), image.height()), 0.5))
    while max(image.width(), image.height()) < _SMOOTH_SIDE:
        image = _resized(image, 2)
    return image


def _resized(image: QImage, factor: float) -> QImage:
    return image.scaled(
        max(round(image.width() * factor), 1),
        max(round(image.height() * factor), 1),
        Qt.AspectRatioMode.IgnoreAspectRatio,
        Qt.TransformationMode.SmoothTransformation,
    )
