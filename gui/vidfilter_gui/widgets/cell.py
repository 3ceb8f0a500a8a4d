"""Painting one cell of the wall, or of the keyframes."""

from typing import NamedTuple

from PyQt5.QtCore import QRectF, Qt
from PyQt5.QtGui import QColor, QImage, QPainter, QPalette, QPen

from vidfilter.standings import Standing
from vidfilter.text import printable
from vidfilter_gui.controllers.blur import fitted
from vidfilter_gui.widgets.basic import ELIDE_MIDDLE, MIDDLE_LEFT
from vidfilter_gui.widgets.theme import (
    PICTURE_BACKGROUND,
    PICTURE_TEXT,
    paint_standing,
    theme_colour,
)

PADDING = 4
_SHADE = QColor(0, 0, 0, 165)


class Cell(NamedTuple):
    image: QImage | None  # None while it loads
    name: str
    beside: str  # the name
    standing: Standing
    selected: bool
    current: bool
    where: str = ""  # this and `facts` stand at the foot of the picture
    facts: str = ""
    scrubbed: tuple[int, int] | None = None  # the keyframe under the pointer, of how many


def paint_cell(painter: QPainter, whole: QRectF, cell: Cell, palette: QPalette) -> None:
    metrics = painter.fontMetrics()
    picture = whole.adjusted(PADDING, PADDING, -PADDING, -metrics.height() - PADDING)
    if cell.selected:
        painter.fillRect(whole.adjusted(1, 1, -1, -1), palette.highlight())
    painter.fillRect(picture, PICTURE_BACKGROUND)
    if cell.image is not None and not cell.image.isNull():
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawImage(fitted(cell.image, picture), cell.image)
    elif cell.image is not None:
        painter.setPen(PICTURE_TEXT)
        painter.drawText(picture, Qt.AlignmentFlag.AlignCenter, "no preview")
    _paint_marks(painter, picture, cell)
    caption = QRectF(picture.left(), picture.bottom() + 1, picture.width(), metrics.height())
    room = round(caption.width()) - metrics.horizontalAdvance(cell.beside)
    painter.setPen((palette.highlightedText() if cell.selected else palette.text()).color())
    painter.drawText(caption, Qt.AlignmentFlag.AlignRight, cell.beside)
    name = metrics.elidedText(printable(cell.name), ELIDE_MIDDLE, room)
    painter.drawText(caption, MIDDLE_LEFT, name)
    if cell.current:
        painter.setPen(QPen(theme_colour("accent"), 2))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawRect(whole.adjusted(1, 1, -1, -1))


def _paint_marks(painter: QPainter, picture: QRectF, cell: Cell) -> None:
    line = painter.fontMetrics().height()
    if cell.standing != "nothing":
        corner = QRectF(picture.left() + 3, picture.top() + 4, picture.width() - 6, line)
        paint_standing(painter, corner, cell.standing)
    foot = picture.adjusted(0, picture.height() - line, 0, 0)
    if cell.facts:
        foot.setRight(_paint_tag(painter, foot, cell.facts, at_right=True).left() - 2)
    if cell.where:
        _paint_tag(painter, foot, printable(cell.where), at_right=False)
    if cell.scrubbed:
        width = picture.width() / cell.scrubbed[1]
        left = picture.left() + cell.scrubbed[0] * width
        painter.fillRect(QRectF(left, picture.bottom() - 4, max(width, 3), 4), PICTURE_TEXT)


def _paint_tag(painter: QPainter, area: QRectF, text: str, *, at_right: bool) -> QRectF:
    """Light text on a dark ground."""
    metrics, tag = painter.fontMetrics(), QRectF(area)
    text = metrics.elidedText(text, ELIDE_MIDDLE, round(area.width()) - 6)
    tag.setWidth(metrics.horizontalAdvance(text) + 6)
    if at_right:
        tag.moveRight(area.right())
    painter.fillRect(tag, _SHADE)
    painter.setPen(PICTURE_TEXT)
    painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, text)
    return tag
