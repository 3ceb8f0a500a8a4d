"""The list, which shows the same rows as the wall, with columns."""

from collections.abc import Callable
from typing import Any, NamedTuple

from PyQt5.QtCore import QAbstractTableModel, QModelIndex, QRectF, Qt
from PyQt5.QtGui import QPainter, QPaintEvent
from PyQt5.QtWidgets import QHeaderView, QStyledItemDelegate, QTableView

from vidfilter.standings import WORDS
from vidfilter.text import clock, printable, score_text
from vidfilter_gui.controllers.review import Review
from vidfilter_gui.state.catalog import Catalog
from vidfilter_gui.state.details import local_time
from vidfilter_gui.state.overview import Row
from vidfilter_gui.widgets.basic import ELIDE_MIDDLE, MIDDLE_LEFT, plain_tooltip, size_text
from vidfilter_gui.widgets.theme import paint_standing, theme_colour
from vidfilter_gui.widgets.wall import click, move_to
from vidfilter_gui.widgets.wall_view import EMPTY

Role = Qt.ItemDataRole
_ROOT = QModelIndex()
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


def _kind(row: Row) -> str:
    length = f" {clock(row.duration_s)}" * row.is_moving
    return (row.kind or "other").capitalize() + length + ", fast" * row.fast


def _date(row: Row) -> str:
    """An item has only its container's, which stands in brackets."""
    date = row.modified and local_time(f"{row.modified.isoformat()}Z", "%Y-%m-%d")
    return f"({date})" if date and row.item else date or ""


class Column(NamedTuple):
    order: str
    title: str
    text: Callable[[Row], str]
    widest: str = ""  # a sample that sets the width; without one, it shares what is left
    largest_first: bool = False


COLUMNS = (
    Column("name", "Name", lambda row: printable(row.name)),
    Column("standing", "Result", lambda row: WORDS[row.standing].title, "Confirmed explicit___"),
    Column("folder", "Folder", lambda row: printable(row.folder)),
    Column("kind", "Kind", _kind, "Video 00:00_"),
    Column("size", "Size", lambda row: size_text(row.size) * (row.size >= 0), "000 bytes_", True),
    Column("modified", "Date", _date, "(0000-00-00)_", True),
    Column("peak", "Score", lambda row: score_text(row.peak) * (row.peak >= 0), "Score___", True),
)
_ORDERS = [column.order for column in COLUMNS]


class _Model(QAbstractTableModel):
    def __init__(self, parent: QTableView, catalog: Catalog) -> None:
        super().__init__(parent)
        self.catalog, self.count = catalog, 0

    def set_count(self, count: int) -> None:
        self.beginResetModel()
        self.count = count
        self.endResetModel()

    def rowCount(self, parent: QModelIndex = _ROOT) -> int:
        return 0 if parent.isValid() else self.count

    def columnCount(self, parent: QModelIndex = _ROOT) -> int:
        return 0 if parent.isValid() else len(COLUMNS)

    def data(self, index: QModelIndex, role: int = Role.DisplayRole) -> Any:
        if role == Role.DisplayRole:
            return COLUMNS[index.column()].text(self.catalog.at(index.row()))
        if role == Role.ToolTipRole:
            return plain_tooltip(self.catalog.at(index.row()).location)
        return None

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole
    ) -> Any:
        if orientation == Qt.Orientation.Horizontal:
            if role == Role.DisplayRole:
                return f" {COLUMNS[section].title} "
            if role == Role.TextAlignmentRole:
                return int(_RIGHT if COLUMNS[section].largest_first else MIDDLE_LEFT)
        return None


class _CellDelegate(QStyledItemDelegate):
    """Paints a cell in one call; the stock delegate would ask the model seven times."""

    def paint(self, painter: Any, option: Any, index: Any) -> None:
        catalog, column, palette = index.model().catalog, COLUMNS[index.column()], option.palette
        row, area = catalog.at(index.row()), QRectF(option.rect).adjusted(6, 0, -6, 0)
        if selected := catalog.selected[catalog.shown[index.row()]]:
            painter.fillRect(option.rect, palette.highlight())
        if column.order == "standing":
            paint_standing(painter, area, row.standing)
            return
        mode = Qt.TextElideMode.ElideLeft if column.order == "folder" else ELIDE_MIDDLE
        text = option.fontMetrics.elidedText(column.text(row), mode, round(area.width()))
        painter.setPen((palette.highlightedText() if selected else palette.text()).color())
        painter.drawText(area, _RIGHT if column.largest_first else MIDDLE_LEFT, text)


class ListView(QTableView):
    """The selection is the catalog's, and Qt's own is not used."""

    def __init__(self, review: Review) -> None:
        super().__init__()
        self._review, self._model = review, _Model(self, review.catalog)
        self._current_id: int | None = None
        self.setModel(self._model)
        self.setItemDelegate(_CellDelegate(self))
        self.setAccessibleName("List")
        self.setSelectionMode(QTableView.SelectionMode.NoSelection)
        self.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerItem)
        self.setShowGrid(False)
        self.setAlternatingRowColors(True)
        self.setTabKeyNavigation(False)
        self.setAutoScroll(False)
        self._set_up_headers()
        review.changed.connect(self._refresh)

    def _set_up_headers(self) -> None:
        header, metrics = self.horizontalHeader(), self.fontMetrics()
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(metrics.height() + 12)
        header.sectionPressed.disconnect()
        header.sectionEntered.disconnect()
        header.setHighlightSections(False)
        header.setMinimumSectionSize(metrics.horizontalAdvance("Score___"))
        for section, column in enumerate(COLUMNS):
            if column.widest:
                header.resizeSection(section, metrics.horizontalAdvance(column.widest) + 8)
            else:
                header.setSectionResizeMode(section, QHeaderView.ResizeMode.Stretch)
        header.sectionClicked.connect(self._sort_by)

    def _sort_by(self, section: int) -> None:
        view, order = self._review.catalog.view, COLUMNS[section].order
        self._review.change_view(order=order, reverse=view.order == order and not view.reverse)

    def _refresh(self) -> None:
        catalog, current = self._review.catalog, self._review.current
        bar, count = self.verticalScrollBar(), 0 if catalog.layout.wall else len(catalog.shown)
        top, before, position = bar.value(), self.currentIndex().row(), catalog.position(current)
        was_visible = top <= before <= top + bar.pageStep()
        if count != self._model.count:
            self._model.set_count(count)
            self.updateGeometries()
        if count and current and position is not None:
            self.setCurrentIndex(self._model.index(position, 0))
            if current.id != self._current_id:
                self.scrollTo(self._model.index(min(position + 2, count - 1), 0))
                self.scrollTo(self.currentIndex())
            elif was_visible:  # hold it still while the rows around it change
                bar.setValue(top + position - before)
        self._current_id = current.id if count and current else None
        self._show_order()
        self.viewport().update()

    def _show_order(self) -> None:
        view, header = self._review.catalog.view, self.horizontalHeader()
        header.setSortIndicatorShown(view.order in _ORDERS)
        if view.order in _ORDERS:
            section = _ORDERS.index(view.order)
            descending = view.reverse != COLUMNS[section].largest_first
            header.setSortIndicator(section, Qt.SortOrder(int(descending)))

    def keyPressEvent(self, event: Any) -> None:
        position, page = self.currentIndex().row(), self.verticalScrollBar().pageStep()
        targets = {
            **{Qt.Key.Key_Up: position - 1, Qt.Key.Key_Down: position + 1},
            **{Qt.Key.Key_PageUp: position - page, Qt.Key.Key_PageDown: position + page},
            **{Qt.Key.Key_Home: 0, Qt.Key.Key_End: self._model.count},
        }
        if event.key() in targets:
            move_to(self._review, targets[event.key()], event.modifiers())
        else:
            event.ignore()

    def mousePressEvent(self, event: Any) -> None:
        if (position := self.indexAt(event.pos()).row()) >= 0:
            top = self.verticalScrollBar().value()
            click(self._review, position, event)
            self.verticalScrollBar().setValue(top)

    def mouseMoveEvent(self, event: Any) -> None:
        """A shaky click must not move on."""

    def showEvent(self, event: Any) -> None:
        super().showEvent(event)
        self.scrollTo(self.currentIndex())

    def paintEvent(self, event: QPaintEvent | None) -> None:
        super().paintEvent(event)
        if not self._model.count:
            with QPainter(self.viewport()) as painter:
                painter.setPen(theme_colour("muted"))
                painter.drawText(self.viewport().rect(), Qt.AlignmentFlag.AlignCenter, EMPTY)
