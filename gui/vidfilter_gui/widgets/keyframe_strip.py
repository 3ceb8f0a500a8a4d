"""The keyframes of the current video, or its pages or tiles."""

from typing import Any

from PyQt5.QtCore import QModelIndex, QRectF, QSize, QStringListModel, Qt
from PyQt5.QtWidgets import QListView, QStyledItemDelegate

from vidfilter.standings import Standing
from vidfilter.text import clock, score_text
from vidfilter_gui.controllers.review import Review
from vidfilter_gui.state.overview import Thumbnail
from vidfilter_gui.tasks.thumbnails import Picture, Thumbnails
from vidfilter_gui.widgets.cell import Cell, paint_cell
from vidfilter_gui.widgets.theme import scaled_font


class KeyframeStrip(QListView):
    def __init__(self, review: Review, thumbnails: Thumbnails) -> None:
        super().__init__()
        self._review, self._thumbnails, self._names = review, thumbnails, QStringListModel(self)
        self._wanted: list[Picture] = []
        self.setFont(scaled_font(self.font(), 0.85))
        width = 18 * self.fontMetrics().horizontalAdvance("0")
        self.setGridSize(QSize(width, width * 9 // 16 + self.fontMetrics().height() + 8))
        self.setModel(self._names)
        self.setItemDelegate(_Delegate(self))
        self.setAccessibleName("Keyframes")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.setFlow(QListView.Flow.LeftToRight)
        self.setWrapping(True)
        self.setUniformItemSizes(True)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setMinimumHeight(self.gridSize().height() + 2 * self.frameWidth())
        self.pressed.connect(lambda index: review.choose_keyframe(index.row()))
        for changed in (review.changed, review.blur.changed, thumbnails.arrived):
            changed.connect(self.viewport().update)

    def follow(self) -> None:
        """Show the current row's keyframes, at the chosen one."""
        row, keyframes = self._review.current, self._review.keyframes
        names = [f"{number:,} of {len(keyframes):,}" for number in range(1, len(keyframes) + 1)]
        if row and row.is_moving:
            names = [clock(keyframe.time_s) for keyframe in keyframes]
        if names != self._names.stringList():
            self._names.setStringList(names)
        self.setVisible(len(keyframes) > 1)
        self.setCurrentIndex(self._names.index(self._review.keyframe))
        self.scrollTo(self.currentIndex())

    def cell(self, index: QModelIndex) -> Cell:
        review, row, record = self._review, self._review.current, self._review.record
        assert row and record
        keyframe, is_chosen = record.keyframes[index.row()], index.row() == review.keyframe
        side = round(self.gridSize().width() * self.devicePixelRatioF())
        picture = Picture(
            Thumbnail(row.content, index.row(), row.reading), review.blur.look(), side
        )
        self._wanted.append(picture)
        is_suspected = record.rule.is_positive(keyframe.score) and row.standing != "safe"
        is_doubted = record.doubt and record.doubt.keyframe == index.row()
        guess: Standing = "suspected" if is_suspected else "possible" if is_doubted else "nothing"
        image, score = self._thumbnails.get(picture), score_text(keyframe.score)
        return Cell(image, index.data(), score, keyframe.verdict or guess, is_chosen, is_chosen)

    def sizeHint(self) -> QSize:
        return self.gridSize()

    def mouseMoveEvent(self, event: Any) -> None:
        """A drag must not change the chosen keyframe."""

    def paintEvent(self, event: Any) -> None:
        self._wanted = []
        super().paintEvent(event)
        self._thumbnails.want("keyframes", self._wanted)


class _Delegate(QStyledItemDelegate):
    def sizeHint(self, option: Any, index: QModelIndex) -> QSize:
        return option.widget.gridSize()

    def paint(self, painter: Any, option: Any, index: QModelIndex) -> None:
        paint_cell(painter, QRectF(option.rect), option.widget.cell(index), option.palette)
