"""A video's scores over time, with the threshold and the playhead."""

from collections.abc import Sequence
from typing import Any

from PyQt5.QtCore import QLineF, QRectF, Qt, pyqtSignal
from PyQt5.QtGui import QPainter, QPaintEvent, QPen
from PyQt5.QtWidgets import QWidget

from vidfilter.results import Keyframe
from vidfilter.rules import Rule
from vidfilter.text import clock
from vidfilter_gui.widgets.basic import MIDDLE_LEFT
from vidfilter_gui.widgets.theme import paint_polygon, scaled_font, theme_colour


class Timeline(QWidget):
    clicked = pyqtSignal(float)

    def __init__(self) -> None:
        super().__init__()
        self._keyframes: Sequence[Keyframe] = ()
        self._rule, self._playhead_s, self._length_s = Rule(0), 0.0, 1.0
        self.setFont(scaled_font(self.font(), 0.85))
        self.setFixedHeight(5 * self.fontMetrics().height() + 8)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleName("Scores over time")

    def set_scores(self, keyframes: Sequence[Keyframe], rule: Rule) -> None:
        self._keyframes, self._rule = keyframes, rule
        self._length_s = max(keyframes[-1].end_s, 0.001) if keyframes else 1.0
        self.update()

    def set_playhead(self, seconds: float) -> None:
        self._playhead_s = seconds
        self.update()

    def plot(self) -> QRectF:
        metrics = self.fontMetrics()
        right = metrics.horizontalAdvance("0.00") + 6
        return QRectF(self.rect()).adjusted(0, 4, -right, -metrics.height() - 2)

    def _x(self, seconds: float, plot: QRectF) -> float:
        return plot.left() + plot.width() * min(seconds / self._length_s, 1.0)

    def _seconds(self, x: float) -> float:
        return self._length_s * min(max(x / self.plot().width(), 0.0), 1.0)

    def mousePressEvent(self, event: Any) -> None:
        if self._keyframes and event.button() == Qt.MouseButton.LeftButton:
            self.clicked.emit(self._seconds(event.x()))

    def paintEvent(self, event: QPaintEvent | None) -> None:
        plot = self.plot()
        with QPainter(self) as painter:
            painter.fillRect(plot, self.palette().base())
            if self._keyframes:
                self._paint_scores(painter, plot)
                self._paint_marks(painter, plot)

    def _paint_scores(self, painter: QPainter, plot: QRectF) -> None:
        def span(start_s: float, end_s: float, height: float) -> QRectF:
            left, right = self._x(start_s, plot), self._x(end_s, plot)
            width = max(right - left - (right - left > 5), 1.5)
            return QRectF(left, plot.bottom() - height, width, height)

        colours = theme_colour("muted", 130), theme_colour("guess", 220)
        # Lowest first, so that no neighbour covers a peak in a long video.
        for keyframe in sorted(self._keyframes, key=lambda keyframe: keyframe.score):
            bar = span(*keyframe.passage, max(keyframe.score * plot.height(), 2))
            painter.fillRect(bar, colours[self._rule.is_positive(keyframe.score)])

    def _paint_marks(self, painter: QPainter, plot: QRectF) -> None:
        text_colour, height = self.palette().text().color(), self.fontMetrics().height()
        y = plot.bottom() - self._rule.threshold * plot.height()
        painter.setPen(QPen(text_colour, 1, Qt.PenStyle.DashLine))
        painter.drawLine(QLineF(plot.left(), y, plot.right(), y))
        beside = QRectF(plot.right() + 4, max(y - height / 2, 0), self.width(), height)
        painter.drawText(beside, MIDDLE_LEFT, f"{self._rule.threshold:.2f}")
        painter.setPen(theme_colour("muted"))
        below = QRectF(plot.left(), plot.bottom() + 2, plot.width(), height)
        painter.drawText(below, Qt.AlignmentFlag.AlignLeft, clock(0))
        painter.drawText(below, Qt.AlignmentFlag.AlignRight, clock(self._length_s))
        x, top = self._x(self._playhead_s, plot), plot.top()
        painter.fillRect(QRectF(x - 1, top, 2, plot.height()), theme_colour("accent"))
        paint_polygon(
            painter, theme_colour("accent"), (x - 5, top - 4), (x + 5, top - 4), (x, top + 3)
        )
