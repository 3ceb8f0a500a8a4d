"""The wall of thumbnails: selecting by mouse and keyboard, and scrubbing."""

from collections.abc import Callable
from typing import Any

from PyQt5.QtCore import QEvent, QPoint, Qt, pyqtSignal
from PyQt5.QtWidgets import QApplication, QToolTip

from vidfilter_gui.controllers.review import Review
from vidfilter_gui.tasks.thumbnails import Thumbnails
from vidfilter_gui.widgets.basic import plain_tooltip
from vidfilter_gui.widgets.wall_view import WallView

Key, Modifier = Qt.Key, Qt.KeyboardModifier


def move_to(review: Review, position: int, modifiers: Any) -> None:
    """Shift selects a run of rows, and Ctrl leaves the selection as it is."""
    shift, control = modifiers & Modifier.ShiftModifier, modifiers & Modifier.ControlModifier
    review.move_to(position, extend=bool(shift), keep_selection=bool(control))


def click(review: Review, position: int, event: Any) -> None:
    """A right click on the selection leaves it for the menu."""
    left, catalog = event.button() == Qt.MouseButton.LeftButton, review.catalog
    if left and event.modifiers() & Modifier.ControlModifier:
        review.toggle_selected(position)
    elif left or not catalog.selected[catalog.shown[position]]:
        move_to(review, position, event.modifiers())


class Wall(WallView):
    opened = pyqtSignal()  # by a double click

    def __init__(
        self, review: Review, thumbnails: Thumbnails, moved_to: Callable[[str], str]
    ) -> None:
        super().__init__(review, thumbnails, moved_to)
        self._pressed_at: QPoint | None = None
        self.viewport().setMouseTracking(True)

    def position_at(self, point: QPoint) -> int | None:
        position = self.grid.position_at(point.x(), point.y() + self.top)
        inside = self.viewport().rect().contains(point) and 0 <= position < len(self.catalog.shown)
        return position if inside else None

    def _steps(self) -> dict[int, int]:
        columns, page = self.grid.columns, self.grid.columns * self.grid.rows
        return {
            **{Key.Key_Left: -1, Key.Key_Right: 1, Key.Key_Up: -columns, Key.Key_Down: columns},
            **{Key.Key_PageUp: -page, Key.Key_PageDown: page},
            **{Key.Key_Home: -len(self.catalog.shown), Key.Key_End: len(self.catalog.shown)},
        }

    def event(self, event: Any) -> bool:
        """Here the arrows move about the grid, and so are kept from the menus."""
        overridable = event.type() == QEvent.Type.ShortcutOverride and event.key() in self._steps()
        if overridable and not event.modifiers() & Modifier.AltModifier:
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: Any) -> None:
        if event.key() not in self._steps() or not len(self.catalog.shown):
            event.ignore()
            return
        step, position = self._steps()[event.key()], self.catalog.position(self.review.current)
        if event.key() in (Key.Key_PageUp, Key.Key_PageDown):
            bar = self.verticalScrollBar()
            bar.setValue(bar.value() + (bar.pageStep() if step > 0 else -bar.pageStep()))
        target = (
            0 if position is None else min(max(position + step, 0), len(self.catalog.shown) - 1)
        )
        move_to(self.review, target, event.modifiers())
        self.scroll_to(target)

    def mousePressEvent(self, event: Any) -> None:
        if (position := self.position_at(event.pos())) is None:
            return
        top = self.top
        click(self.review, position, event)
        if event.button() == Qt.MouseButton.LeftButton and not event.modifiers():
            self._pressed_at = event.pos()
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
                self.review.move_to(position, extend=True)
        elif position is not None and (row := self.catalog.at(position)).keyframes > 1:
            share = (event.x() - self.cell_rect(position).left()) / self.grid.cell_width
            self.scrubbed = row.id, min(int(share * row.keyframes), row.keyframes - 1)
        if self.scrubbed != before:
            self.viewport().update()

    def viewportEvent(self, event: Any) -> bool:
        if event.type() == QEvent.Type.Leave:
            self.scrubbed = None
            self.viewport().update()
        elif event.type() == QEvent.Type.ToolTip:
            if (position := self.position_at(event.pos())) is not None:
                sharing = self.catalog.with_copies(self.catalog.shown[position : position + 1])
                tip = plain_tooltip(*(self.catalog.row(one).location for one in sharing[:6]))
                QToolTip.showText(event.globalPos(), tip, self.viewport(), self.cell_rect(position))
            return True
        return super().viewportEvent(event)
