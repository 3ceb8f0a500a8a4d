"""The histogram of the files' peaks, with the thresholds and the verdicts marked."""

from typing import NamedTuple

import numpy as np
from PyQt5.QtCore import QLineF, QRectF, Qt
from PyQt5.QtGui import QPainter, QPaintEvent, QPen
from PyQt5.QtWidgets import QStyle, QWidget

from vidfilter.rules import Rule
from vidfilter_gui.widgets.theme import theme_colour

BINS = 50

_MARK = 6  # the height of a verdict's mark
_KINDS = ("allow", "review", "block")


class Bands(NamedTuple):
    below: int
    between: int
    above: int


def count_bands(peaks: np.ndarray, rule: Rule) -> Bands:
    below, above = int(np.sum(peaks < rule.held_from)), int(np.sum(rule.is_positive(peaks)))
    return Bands(below, len(peaks) - below - above, above)


def bar_heights(peaks: np.ndarray) -> np.ndarray:
    """From 0 to 1, on a log scale: most files score near 0, and the few others matter most."""
    heights = np.log1p(np.histogram(peaks, BINS, (0, 1))[0])
    return heights / (heights.max() or 1)


class Histogram(QWidget):
    """Its axis lines up with the handle of a slider of the same width."""

    def __init__(self) -> None:
        super().__init__()
        self.rule: Rule | None = None
        self.peaks = np.empty(0)
        self.marks: dict[str, np.ndarray] = {}  # the peaks of each verdict
        self.setFixedHeight(round(3.4 * self.fontMetrics().height()) + 2 * _MARK)
        self.setAccessibleName("Histogram of the files' highest scores")
        self.setToolTip(
            "The files by their highest score, on a log scale, whatever their verdicts.\n"
            "The marks below are the files that you judged explicit (upper) and safe (lower)."
        )

    def display(self, peaks: np.ndarray, rule: Rule | None) -> None:
        self.peaks, self.rule = peaks, rule
        self.setAccessibleDescription(", ".join(filter(None, self.captions)))
        self.update()

    @property
    def captions(self) -> list[str]:
        """One for each band; that of the middle is empty if there is none."""
        if not (rule := self.rule):
            return []
        below, between, above = count_bands(self.peaks, rule)
        return [
            f"Low score: {below:,}",
            f"For review: {between:,}" * (rule.held_from < rule.threshold),
            f"Positive: {above:,}",
        ]

    def paintEvent(self, event: QPaintEvent | None) -> None:
        if not (rule := self.rule):
            return
        inset = self.style().pixelMetric(QStyle.PixelMetric.PM_SliderLength) / 2
        area = QRectF(self.rect()).adjusted(inset, self.fontMetrics().height(), -inset, -2 * _MARK)
        edges = area.left() + area.width() * np.array([0, rule.held_from, rule.threshold, 1])
        with QPainter(self) as painter:
            for kind, left, right in zip(_KINDS, edges, edges[1:], strict=False):
                band = QRectF(left, area.top(), right - left, area.height())
                painter.fillRect(band, theme_colour(kind, 30))
            step = area.width() / BINS
            for number, share in enumerate(bar_heights(self.peaks)):
                height = share * (area.height() - 2)
                bar = QRectF(area.left() + number * step, area.bottom() - height, step - 1, height)
                painter.fillRect(bar, theme_colour("muted", 170))
            for row, verdict in enumerate(("explicit", "safe")):
                top = area.bottom() + 1 + row * _MARK
                for x in np.unique(np.round(self.marks.get(verdict, np.empty(0)) * area.width())):
                    mark = QRectF(area.left() + x - 1, top, 2, _MARK - 1)
                    painter.fillRect(mark, theme_colour(verdict))
            for kind, x in zip(_KINDS[1:], edges[1:], strict=False):
                painter.setPen(QPen(theme_colour(kind), 1.5))
                painter.drawLine(QLineF(x, area.top(), x, area.bottom()))
            self._paint_captions(painter, area, (edges[1] + edges[2]) / 2)

    def _paint_captions(self, painter: QPainter, area: QRectF, middle: float) -> None:
        widths = [self.fontMetrics().horizontalAdvance(text) + 10 for text in self.captions]
        first, last = area.left(), area.right() - widths[2] + 10
        between = min(max(middle - widths[1] / 2, first + widths[0]), last - widths[1])
        for kind, text, left in zip(_KINDS, self.captions, (first, between, last), strict=True):
            painter.setPen(theme_colour(kind))
            painter.drawText(QRectF(left, 0, 9999, area.top()), Qt.AlignmentFlag.AlignLeft, text)
