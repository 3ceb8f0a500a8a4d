"""The table of videos."""

from collections.abc import Callable
from itertools import groupby
from typing import Any, NamedTuple

from PyQt5.QtCore import (
    QAbstractTableModel,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QRectF,
    Qt,
)
from PyQt5.QtGui import QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PyQt5.QtWidgets import QHeaderView, QStyle, QStyledItemDelegate, QTableView

from vidfilter.results import VideoResult
from vidfilter.text import clock, printable
from vidfilter_gui.controllers.review import Review
from vidfilter_gui.state.row import is_moving
from vidfilter_gui.widgets.basic import ELIDE_MIDDLE, MIDDLE_LEFT, plain_tooltip
from vidfilter_gui.widgets.theme import paint_pill, theme_colour

Role = Qt.ItemDataRole
Select = QItemSelectionModel.SelectionFlag
FAST_SCAN = "Fast scan: only the codec's key frames were read, so short passages may be missed."
_ROOT = QModelIndex()
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


def _length_text(row: VideoResult) -> str:
    return clock(row.duration_s or 0) if is_moving(row) else ""


class Column(NamedTuple):
    order: str
    title: str
    text: Callable[[VideoResult], str]
    widest: str = ""  # a sample that sets the width; without one, it takes what is left
    numeric: bool = False


COLUMNS = (
    Column("name", "File", lambda row: printable(row.path.name)),
    Column("decision", "Decision", lambda row: row.decision, "Decision____"),
    Column("verdict", "Verdict", lambda row: row.verdict or "", "Verdict_____"),
    Column(
        "score", "Score", lambda row: f"{row.score or 0:.2f}" * bool(row.scores), "Score___", True
    ),
    Column("peak", "Peak", lambda row: f"{row.peak or 0:.2f}" * bool(row.scores), "Peak___", True),
    Column("length", "Length", _length_text, "Length___", True),
    Column("cause", "Cause", lambda row: row.message or ""),
)
_ORDERS = [column.order for column in COLUMNS]


class VideoModel(QAbstractTableModel):
    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.rows: list[VideoResult] = []

    def set_rows(self, rows: list[VideoResult]) -> None:
        self.beginResetModel()
        self.rows = rows
        self.endResetModel()

    def rowCount(self, parent: QModelIndex = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: QModelIndex = _ROOT) -> int:
        return 0 if parent.isValid() else len(COLUMNS)

    def data(self, index: QModelIndex, role: int = Role.DisplayRole) -> Any:
        if role == Role.DisplayRole:
            return COLUMNS[index.column()].text(self.rows[index.row()])
        if role == Role.ToolTipRole:
            row = self.rows[index.row()]
            return plain_tooltip(row.location, row.message, FAST_SCAN * row.fast)
        return None

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole
    ) -> Any:
        if orientation == Qt.Orientation.Horizontal:
            if role == Role.DisplayRole:
                return f" {COLUMNS[section].title} "
            if role == Role.TextAlignmentRole:
                return int(_RIGHT if COLUMNS[section].numeric else MIDDLE_LEFT)
        return None


class _CellDelegate(QStyledItemDelegate):
    """Paints a cell in one call; the stock delegate would ask the model seven times."""

    def paint(self, painter: Any, option: Any, index: Any) -> None:
        row, column = index.model().rows[index.row()], COLUMNS[index.column()]
        text, area = column.text(row), QRectF(option.rect).adjusted(6, 0, -6, 0)
        selected = option.state & QStyle.StateFlag.State_Selected
        painter.save()
        if selected:
            painter.fillRect(option.rect, option.palette.highlight())
        painter.setPen(
            (option.palette.highlightedText() if selected else option.palette.text()).color()
        )
        if column.order in ("decision", "verdict"):
            if text:
                paint_pill(painter, area, text, text, solid=column.order == "verdict")
        elif column.numeric:
            painter.drawText(area, _RIGHT, text)
        else:
            if row.fast and column.order == "name":
                area.setLeft(paint_pill(painter, area, "fast", None).right() + 6)
            width, metrics = round(area.width()), option.fontMetrics
            mode = ELIDE_MIDDLE if column.order == "name" else Qt.TextElideMode.ElideRight
            painter.drawText(area, MIDDLE_LEFT, metrics.elidedText(text, mode, width))
            used = metrics.horizontalAdvance(text) + 8
            fits = width - used > 10 * metrics.averageCharWidth()
            if row.message and fits and option.widget.isColumnHidden(_ORDERS.index("cause")):
                cause = metrics.elidedText(row.message, Qt.TextElideMode.ElideRight, width - used)
                if not selected:
                    painter.setPen(theme_colour("review"))
                painter.drawText(area.adjusted(used, 0, 0, 0), MIDDLE_LEFT, cause)
        painter.restore()


class VideoTable(QTableView):
    def __init__(self, review: Review) -> None:
        super().__init__()
        self._review = review
        self._model = VideoModel(self)
        self._shown_path: str | None = None
        self.setModel(self._model)
        self.setItemDelegate(_CellDelegate(self))
        self.setAccessibleName("Videos")
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerItem)
        self.setShowGrid(False)
        self.setAlternatingRowColors(True)
        self.setTabKeyNavigation(False)
        self.setAutoScroll(False)
        self._set_up_headers()
        review.changed.connect(self._refresh)

    def _set_up_headers(self) -> None:
        header, row_header, metrics = (
            self.horizontalHeader(),
            self.verticalHeader(),
            self.fontMetrics(),
        )
        row_header.hide()
        row_header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        row_header.setDefaultSectionSize(metrics.height() + 12)
        # With the table's own selection, a header inspects every selected row at every paint.
        header.setSelectionModel(QItemSelectionModel(self._model, self))
        header.sectionPressed.disconnect()
        header.sectionEntered.disconnect()
        header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        for section, column in enumerate(COLUMNS):
            if column.widest:
                header.resizeSection(section, metrics.horizontalAdvance(column.widest) + 8)
            else:
                header.setSectionResizeMode(section, QHeaderView.ResizeMode.Stretch)
        header.sectionClicked.connect(self._sort_by)
        self.setMinimumWidth(42 * metrics.averageCharWidth())

    def _sort_by(self, section: int) -> None:
        view, order = self._review.catalog.view, COLUMNS[section].order
        self._review.change_view(order=order, reverse=view.order == order and not view.reverse)

    def _refresh(self) -> None:
        review, bar = self._review, self.verticalScrollBar()
        if review.catalog.view.wall:
            self._model.set_rows([])
            self._shown_path = None
            return
        position = review.catalog.position(review.current)
        path = review.current.location if review.current else None
        top, before = bar.value(), self.currentIndex().row()
        visible = top <= before <= top + bar.pageStep()
        if self._model.rows != review.catalog.shown:
            self._model.set_rows(review.catalog.shown)
            self.updateGeometries()
        self._model.rows = review.catalog.shown  # equal rows may be other objects
        if position is not None:
            self._select(position)
            if path != self._shown_path:
                self.scrollTo(self._model.index(min(position + 2, len(self._model.rows) - 1), 0))
                self.scrollTo(self._model.index(position, 0))
            elif visible:  # hold it still while the rows around it change
                bar.setValue(top + position - before)
        else:
            self.selectionModel().clear()
        self._shown_path = path
        self._show_order()
        self._choose_columns()
        self.viewport().update()

    def _select(self, position: int) -> None:
        model, paths = self._model, self._review.selected
        if self.currentIndex().row() != position:
            self.setCurrentIndex(model.index(position, 0))  # Shift now extends from here
        chosen = [position]
        if paths != {model.rows[position].location}:
            chosen = [number for number, row in enumerate(model.rows) if row.location in paths]
        if chosen != self._selected_numbers():
            selection = QItemSelection()
            for _, run in groupby(enumerate(chosen), lambda pair: pair[1] - pair[0]):
                numbers = [number for _, number in run]
                selection.select(
                    model.index(numbers[0], 0), model.index(numbers[-1], len(COLUMNS) - 1)
                )
            self.selectionModel().select(selection, Select.ClearAndSelect)

    def _selected_numbers(self) -> list[int]:
        runs = self.selectionModel().selection()
        return sorted({number for run in runs for number in range(run.top(), run.bottom() + 1)})

    def _show_order(self) -> None:
        view, header = self._review.catalog.view, self.horizontalHeader()
        header.setSortIndicatorShown(view.order in _ORDERS)
        if view.order in _ORDERS:
            section = _ORDERS.index(view.order)
            descending = view.reverse != COLUMNS[section].numeric
            header.setSortIndicator(section, Qt.SortOrder(int(descending)))

    def _publish_selection(self, *, by_mouse: bool = False) -> None:
        """Qt moves the cursor and the selection in two steps, so call this after both."""
        rows, position = self._model.rows, self.currentIndex().row()
        if position >= 0:
            if by_mouse:  # scrolling under a held button would turn a click into a drag
                self._shown_path = rows[position].location
            selected = {rows[number].location for number in self._selected_numbers()}
            if rows[position] is not self._review.current or selected != self._review.selected:
                self._review.show(rows[position], selected)

    def keyPressEvent(self, event: Any) -> None:
        super().keyPressEvent(event)
        self._publish_selection()

    def viewportEvent(self, event: Any) -> bool:
        handled = super().viewportEvent(event)
        if isinstance(event, QMouseEvent) and (event.button() or event.buttons()):
            self._publish_selection(by_mouse=True)
        return handled

    def focusInEvent(self, event: Any) -> None:
        """By default Qt would put the cursor on the first row."""
        self.viewport().update()

    def keyboardSearch(self, search: str | None) -> None:
        """A mistyped letter must not jump to another video."""

    def showEvent(self, event: Any) -> None:
        super().showEvent(event)
        self.scrollTo(self.currentIndex())

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        self._choose_columns()
        super().resizeEvent(event)

    def _choose_columns(self) -> None:
        """Names come first in a narrow table, and causes in the list of unreadable files."""
        characters = self.width() / self.fontMetrics().averageCharWidth()
        causes = self._review.catalog.view.group == "unreadable"
        self.setColumnHidden(_ORDERS.index("cause"), not causes)
        for order, needed in (("score", 0), ("peak", 80), ("length", 90)):
            self.setColumnHidden(_ORDERS.index(order), causes or characters < needed)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        super().paintEvent(event)
        if not self._model.rows:
            with QPainter(self.viewport()) as painter:
                painter.setPen(theme_colour("muted"))
                text = "No file passes these filters."
                painter.drawText(self.viewport().rect(), Qt.AlignmentFlag.AlignCenter, text)
