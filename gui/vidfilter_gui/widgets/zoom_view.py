"""The chosen keyframe at the file's full resolution."""

from functools import lru_cache
from typing import Any

from PyQt5.QtCore import QPointF, QRectF, QSizeF, Qt, pyqtSignal
from PyQt5.QtGui import QImage, QPainter
from PyQt5.QtWidgets import QWidget

from vidfilter.library import Library
from vidfilter_gui.controllers.blur import fitted
from vidfilter_gui.controllers.review import Review
from vidfilter_gui.tasks.player import Player
from vidfilter_gui.tasks.thumbnails import Look, stored_image, with_look
from vidfilter_gui.widgets.picture_view import paint_hint
from vidfilter_gui.widgets.theme import PICTURE_BACKGROUND

_LONG_SIDE = 10_000  # a larger picture is reduced to this
_MOST_MAGNIFIED = 8


class ZoomView(QWidget):
    """The thumbnail stands in until a worker has decoded the frame."""

    title_changed = pyqtSignal()

    def __init__(self, review: Review, library: Library, player: Player) -> None:
        super().__init__()
        self._review, self._library, self.player = review, library, player
        self.image = self._thumbnail = QImage()
        self.title, self.magnification = "", 1.0  # relative to the size that fits
        self._offset, self._dragged_from = QPointF(), QPointF()
        self._shown = lru_cache(maxsize=2)(self._with_look)
        self.setAccessibleName("Zoom")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.OpenHandCursor)
        self.player.frame.connect(self._show_frame)
        self.player.failed.connect(lambda error: self._set_title(f"Only a preview: {error}"))
        for moved in (review.row_changed, review.keyframe_chosen):
            moved.connect(self._load)
        review.blur.changed.connect(self.update)

    def showEvent(self, event: Any) -> None:
        self._load()

    def hideEvent(self, event: Any) -> None:
        self.player.stop()
        self._set_image(QImage())

    def _load(self) -> None:
        review, row = self._review, self._review.current
        if not self.isVisible():
            return
        self.player.stop()
        source = row.thumbnail(review.keyframe) if row and review.keyframes else None
        self._thumbnail = stored_image(self._library, source)
        self.magnification, self._offset = 1.0, QPointF()
        self._set_image(self._thumbnail)
        self._set_title("Reading it at full resolution…" if source else "No picture")
        if row and source:
            self.player.play(row, review.keyframes[review.keyframe].time_s, _LONG_SIDE)

    def _show_frame(self, seconds: float, image: QImage) -> None:
        self.player.stop()
        self._set_image(image)
        size = f"{image.width():,} \N{MULTIPLICATION SIGN} {image.height():,}"
        self._set_title(f"{size} · the wheel zooms, and a drag moves")

    def _set_title(self, title: str) -> None:
        self.title = title
        self.title_changed.emit()

    def _set_image(self, image: QImage) -> None:
        self.image = image
        self._shown.cache_clear()
        self.update()

    def _with_look(self, look: Look, long_side: int) -> QImage:
        small = look.blur and not self._thumbnail.isNull()  # which is quicker to blur
        return with_look(self._thumbnail if small else self.image, look, long_side)

    def target(self) -> QRectF:
        """Where the whole picture lies, which may be beyond the widget's edges."""
        area = QRectF(self.rect())
        target = QRectF(QPointF(), fitted(self.image, area).size() * self.magnification)
        target.moveCenter(area.center() + self._offset)
        return target

    def _actual_size(self) -> float:
        """The magnification at which a pixel of the picture is a pixel of the screen."""
        fitting = fitted(self.image, QRectF(self.rect())).width() * self.devicePixelRatioF()
        return self.image.width() / fitting if fitting else 1.0

    def toggle_actual_size(self, about: QPointF | None = None) -> None:
        wanted = self._actual_size() if self.magnification == 1 else 1.0
        self._magnify(wanted, QRectF(self.rect()).center() if about is None else about)

    def _magnify(self, magnification: float, about: QPointF) -> None:
        actual = self._actual_size()
        magnification = min(max(magnification, min(actual, 1)), _MOST_MAGNIFIED * max(actual, 1))
        about -= QRectF(self.rect()).center()
        offset = about + (self._offset - about) * (magnification / self.magnification)
        self.magnification = magnification
        self._move(offset)

    def _move(self, offset: QPointF) -> None:
        slack = (self.target().size() - QSizeF(self.size())).expandedTo(QSizeF(0, 0)) / 2
        x, y = slack.width(), slack.height()
        self._offset = QPointF(min(max(offset.x(), -x), x), min(max(offset.y(), -y), y))
        self.update()

    def wheelEvent(self, event: Any) -> None:
        self._magnify(self.magnification * 1.25 ** (event.angleDelta().y() / 120), event.position())

    def mousePressEvent(self, event: Any) -> None:
        self._dragged_from = event.localPos() - self._offset

    def mouseMoveEvent(self, event: Any) -> None:
        self._move(event.localPos() - self._dragged_from)

    def mouseDoubleClickEvent(self, event: Any) -> None:
        self.toggle_actual_size(event.localPos())
        self.mousePressEvent(event)

    def paintEvent(self, event: Any) -> None:
        look, target = self._review.blur.look(), self.target()
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), PICTURE_BACKGROUND)
            if not self.image.isNull():
                side = max(target.width(), target.height()) * self.devicePixelRatioF()
                side = 1 << round(side).bit_length()  # few sizes, so that the wheel seldom rescales
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
                painter.drawImage(target, self._shown(look, 0 if look.blur else side))
                if look.blur:
                    paint_hint(painter, QRectF(self.rect()))
