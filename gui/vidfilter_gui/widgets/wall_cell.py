"""Painting one cell of the wall."""

from typing import NamedTuple

from PyQt5.QtCore import QRectF, Qt
from PyQt5.QtGui import QColor, QImage, QPainter, QPalette, QPen

from vidfilter.results import VideoResult
from vidfilter.text import clock, counted, printable
from vidfilter_gui.controllers.blur import fitted
from vidfilter_gui.state.row import is_moving
from vidfilter_gui.widgets.basic import ELIDE_MIDDLE, MIDDLE_LEFT
from vidfilter_gui.widgets.theme import PICTURE_BACKGROUND, PICTURE_TEXT, paint_pill, theme_colour

PADDING = 4
_SHADE = QColor(0, 0, 0, 165)
_STATUS = {"partial": "read in part", "failed": "not read", "no_video": "no picture"}


class Cell(NamedTuple):
    row: VideoResult
    image: QImage | None  # None while it loads
    files: int
    selected: bool
    current: bool
    caption: str = ""
    scrubbed: int | None = None  # the keyframe under the pointer


def paint_cell(painter: QPainter, whole: QRectF, cell: Cell, palette: QPalette) -> None:
    row, line = cell.row, painter.fontMetrics().height()
    picture = whole.adjusted(PADDING, PADDING, -PADDING, -line - PADDING)
    if cell.selected:
        painter.fillRect(whole.adjusted(1, 1, -1, -1), palette.highlight())
    painter.fillRect(picture, PICTURE_BACKGROUND)
    if cell.image is not None and not cell.image.isNull():
        painter.drawImage(fitted(cell.image, picture), cell.image)
    elif cell.image is not None:
        painter.setPen(PICTURE_TEXT)
        text = "no thumbnail" if row.scores else _STATUS.get(row.status, "")
        painter.drawText(picture, Qt.AlignmentFlag.AlignCenter, text)
    if row.verdict and cell.scrubbed is None and not cell.current:
        painter.fillRect(picture, _SHADE)  # so that what awaits a verdict stands out
    _paint_marks(painter, picture, cell)
    caption = QRectF(picture.left(), picture.bottom() + 1, picture.width(), line)
    painter.setPen((palette.highlightedText() if cell.selected else palette.text()).color())
    _paint_caption(painter, caption, cell)
    if cell.current:
        painter.setPen(QPen(theme_colour("accent"), 2))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawRect(whole.adjusted(1, 1, -1, -1))


def _paint_marks(painter: QPainter, picture: QRectF, cell: Cell) -> None:
    row, line = cell.row, painter.fontMetrics().height()
    corner = QRectF(picture.left() + 3, picture.top() + 4, 0, line)
    if row.verdict:
        paint_pill(painter, corner, row.verdict, row.verdict, solid=True)
    elif row.decision != "allow" and row.scores:
        word = "copy" if row.reason == "copy" else row.decision
        paint_pill(painter, corner, word, row.decision)
    if cell.files > 1:
        _paint_tag(painter, picture, f"\N{MULTIPLICATION SIGN}{cell.files:,}", top=True)
    if row.scores and (facts := _facts(row)):
        _paint_tag(painter, picture, facts, top=False)
    if cell.scrubbed is not None:
        width = picture.width() / len(row.scores)
        mark = QRectF(
            picture.left() + cell.scrubbed * width, picture.bottom() - 4, max(width, 3), 4
        )
        positive = row.rule.is_positive(row.scores[cell.scrubbed])
        painter.fillRect(mark, theme_colour("block") if positive else PICTURE_TEXT)


def _facts(row: VideoResult) -> str:
    if row.status in ("partial", "failed"):
        return _STATUS["partial"]
    if row.items:
        return counted(len(row.items), "item")
    return " ".join(["fast"] * row.fast + [clock(row.duration_s or 0)] * is_moving(row))


def _paint_tag(painter: QPainter, picture: QRectF, text: str, *, top: bool) -> None:
    """Light text on a dark ground, in a corner at the right."""
    metrics = painter.fontMetrics()
    tag = QRectF(0, 0, metrics.horizontalAdvance(text) + 6, metrics.height())
    tag.moveTopRight(picture.topRight()) if top else tag.moveBottomRight(picture.bottomRight())
    painter.fillRect(tag, _SHADE)
    painter.setPen(PICTURE_TEXT)
    painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, text)


def _paint_caption(painter: QPainter, area: QRectF, cell: Cell) -> None:
    metrics = painter.fontMetrics()
    if cell.caption:
        painter.drawText(area, Qt.AlignmentFlag.AlignRight, caption := printable(cell.caption))
        area = area.adjusted(0, 0, -metrics.horizontalAdvance(caption) - 6, 0)
    name = metrics.elidedText(printable(cell.row.path.name), ELIDE_MIDDLE, round(area.width()))
    painter.drawText(area, MIDDLE_LEFT, name)
