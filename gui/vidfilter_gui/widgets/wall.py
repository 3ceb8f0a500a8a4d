"""The wall of thumbnails: selecting by mouse and keyboard, and scrubbing."""

from typing import Any

from PyQt5.QtCore import QEvent, QPoint, Qt, pyqtSignal
from PyQt5.QtWidgets import QApplication, QToolTip

from vidfilter_gui.controllers.review import Review
from vidfilter_gui.tasks.thumbnails import Thumbnails
from vidfilter_gui.widgets.basic import plain_tooltip
from vidfilter_gui.widgets.wall_view import WallView

Key, Modifier = Qt.Key, Qt.KeyboardModifier


class Wall(WallView):
    opened = pyqtSignal()  # by a double click

    def __init__(self, review: Review, thumbnails: Thumbnails) -> None:
        super().__init__(review, thumbnails)
        self._anchor: str | None = None  # the path from which Shift extends the selection
        self._pressed_at: QPoint | None = None
        self.viewport().setMouseTracking(True)

    def position_at(self, point: QPoint) -> int | None:
        position = self.grid.position_at(point.x(), point.y() + self.top)
        inside = self.viewport().rect().contains(point) and 0 <= position < len(self.rows)
        return position if inside else None

    def _move(self, position: int, modifiers: Any) -> None:
        """Shift selects a run of cells, and Ctrl leaves the selection as it is."""
        review, row = self.review, self.rows[position]
        selected = {row.location}
        if modifiers & Modifier.ShiftModifier:
            extending = len(review.selected) > 1 and self._anchor in review.selected
            anchor = self.catalog.rows.get(self._anchor or "") if extending else review.current
            start = self.catalog.position(anchor)
            first, last = sorted((position if start is None else start, position))
            selected = {each.location for each in self.rows[first : last + 1]}
            self._anchor = anchor.location if anchor else None
        elif modifiers & Modifier.ControlModifier:
            selected = review.selected
        review.show(row, selected)

    def toggle_selected(self, position: int | None = None) -> None:
        """Add a cell, by default the current one, to the selection, or take it out."""
        review = self.review
        if row := review.current if position is None else self.rows[position]:
            selected = review.selected ^ {row.location}
            if (
                selected and row.location not in selected
            ):  # a verdict must go to what is highlighted
                row = next((each for each in self.rows if each.location in selected), row)
            review.show(row, selected)

    def _steps(self) -> dict[int, int]:
        columns, page = self.grid.columns, self.grid.columns * self.grid.rows
        return {
            **{Key.Key_Left: -1, Key.Key_Right: 1, Key.Key_Up: -columns, Key.Key_Down: columns},
            **{Key.Key_PageUp: -page, Key.Key_PageDown: page},
            **{Key.Key_Home: -len(self.rows), Key.Key_End: len(self.rows)},
        }

    def event(self, event: Any) -> bool:
        """Here the arrows move about the grid, and so are kept from the menus."""
        overridable = event.type() == QEvent.Type.ShortcutOverride and event.key() in self._steps()
        if overridable and not event.modifiers() & Modifier.AltModifier:
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: Any) -> None:
        if event.key() not in self._steps() or not self.rows:
            event.ignore()
            return
        step, position = self._steps()[event.key()], self.catalog.position(self.review.current)
        if event.key() in (Key.Key_PageUp, Key.Key_PageDown):
            bar = self.verticalScrollBar()
            bar.setValue(bar.value() + (bar.pageStep() if step > 0 else -bar.pageStep()))
        target = 0 if position is None else min(max(position + step, 0), len(self.rows) - 1)
        self._move(target, event.modifiers())
        self.scroll_to(target)

    def mousePressEvent(self, event: Any) -> None:
        position, left = self.position_at(event.pos()), event.button() == Qt.MouseButton.LeftButton
        if position is None:
            return
        top, scrubbed = self.top, self.scrubbed
        if left and event.modifiers() & Modifier.ControlModifier:
            self.toggle_selected(position)
        elif left or self.rows[position].location not in self.review.selected:
            self._move(position, event.modifiers())
            self._pressed_at = event.pos() if left else None
            if left and scrubbed and scrubbed[0] is self.review.current:
                self.review.choose_keyframe(scrubbed[1])
        self.verticalScrollBar().setValue(top)  # scrolling under a held button would start a drag

    def mouseReleaseEvent(self, event: Any) -> None:
        self._pressed_at = None

    def mouseDoubleClickEvent(self, event: Any) -> None:
        if event.modifiers() or event.button() != Qt.MouseButton.LeftButton:
            self.mousePressEvent(event)
        elif self.position_at(event.pos()) is not None:
            self.opened.emit()

    def mouseMoveEvent(self, event: Any) -> None:
        position, before = self.position_at(event.pos()), self.scrubbed
        self.scrubbed = None
        if position is not None and self._pressed_at is not None:
            if (
                event.pos() - self._pressed_at
            ).manhattanLength() > QApplication.startDragDistance():
                self._move(position, Modifier.ShiftModifier)
        elif position is not None and len((row := self.rows[position]).scores) > 1:
            share = (event.x() - self.cell_rect(position).left()) / self.grid.cell_width
            self.scrubbed = row, min(int(share * len(row.scores)), len(row.scores) - 1)
        if self.scrubbed != before:
            self.viewport().update()

    def viewportEvent(self, event: Any) -> bool:
        if event.type() == QEvent.Type.Leave:
            self.scrubbed = None
            self.viewport().update()
        elif event.type() == QEvent.Type.ToolTip:
            if (position := self.position_at(event.pos())) is not None:
                row = self.rows[position]
                others = [copy.location for copy in self.catalog.with_copies([row])[1:6]]
                tip = plain_tooltip(row.location, row.message, *others)
                QToolTip.showText(event.globalPos(), tip, self.viewport(), self.cell_rect(position))
            return True
        return super().viewportEvent(event)
