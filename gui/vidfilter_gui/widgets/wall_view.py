"""The wall's scrolling and painting, and its record of what the reviewer has seen."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
from PyQt5.QtCore import QEvent, QPoint, QRect, QRectF, Qt
from PyQt5.QtGui import QGuiApplication, QImage, QPainter, QRegion
from PyQt5.QtWidgets import QAbstractScrollArea

from vidfilter.text import clock
from vidfilter_gui.controllers.review import Review
from vidfilter_gui.state.overview import Row
from vidfilter_gui.state.wall import Grid, Page
from vidfilter_gui.tasks.thumbnails import Picture, Thumbnails
from vidfilter_gui.widgets.cell import PADDING, Cell, paint_cell
from vidfilter_gui.widgets.theme import scaled_font, theme_colour

EMPTY = "Nothing passes these filters."
SEEN_AFTER_S = 0.3  # so that a key pressed twice, or as a file arrives, clears nothing unseen
_SIDE_STEP = 32  # pictures come in few sizes, so that resizing the window reloads few


def desktop() -> QRegion | None:
    """What the screens cover, unless Qt draws on none."""
    if QGuiApplication.platformName() == "offscreen":
        return None
    screens = (QRegion(screen.geometry()) for screen in QGuiApplication.screens())
    return reduce(QRegion.united, screens, QRegion())


class WallView(QAbstractScrollArea):
    def __init__(
        self, review: Review, thumbnails: Thumbnails, moved_to: Callable[[str], str]
    ) -> None:
        super().__init__()
        self.review, self.catalog, self._thumbnails = review, review.catalog, thumbnails
        self.grid, self._moved_to = Grid(), moved_to
        self.scrubbed: tuple[int, int] | None = None  # a row's id, and the keyframe
        self._laid_out = self.catalog.shown, self.catalog.rows["id"]
        self._current_id: int | None = None
        self._painted_at: dict[tuple[int, Any], float] = {}  # by id and thumbnail
        self._exposed = True  # not so while the window is on another desktop, say
        self.setAccessibleName("Wall")
        self.setFont(scaled_font(self.font(), 0.85))
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumWidth(42 * self.fontMetrics().averageCharWidth())
        review.changed.connect(self._refresh)
        review.view_changed.connect(self._show_new_view)
        for changed in (review.blur.changed, review.keyframe_chosen, thumbnails.arrived):
            changed.connect(self.viewport().update)

    @property
    def top(self) -> int:
        return self.verticalScrollBar().value()

    def positions(self, *, wholly: bool) -> range:
        bottom = self.top + self.viewport().height()
        return self.grid.between(self.top, bottom, len(self._laid_out[0]), wholly=wholly)

    def cell_rect(self, position: int) -> QRect:
        x, y = self.grid.corner(position)
        return QRect(x, y - self.top, self.grid.cell_width, self.grid.cell_height)

    def page(self) -> Page:
        if not (self.isVisible() and self._exposed):
            return Page()
        screens, origin = desktop(), self.viewport().mapToGlobal(QPoint())
        rows = [
            self.catalog.at(position)
            for position in self.positions(wholly=True)
            if screens is None
            or (QRegion(self.cell_rect(position).translated(origin)) - screens).isEmpty()
        ]
        due = time.monotonic() - SEEN_AFTER_S
        seen = {row.id for row in rows if self._painted_at.get(self._key(row), due + 1) <= due}
        images = {row.id: self._image(row, self.catalog.keyframe_to_show(row)) for row in rows}
        missing = {id for id, image in images.items() if image is not None and image.isNull()}
        return Page(rows, seen, missing)

    def _key(self, row: Row) -> tuple[int, Any]:
        return row.id, row.thumbnail(self.catalog.keyframe_to_show(row))

    def start_page_at(self, row: Row | None) -> None:
        if (position := self.catalog.position(row)) is not None:
            self._place(position, QPoint())

    def _place(self, position: int, at: QPoint) -> None:
        """Scroll so that a cell has its corner at this point of the view."""
        grid, bar = self.grid, self.verticalScrollBar()
        grid = replace(grid, blanks=(at.x() // grid.cell_width - position) % grid.columns)
        top = max(grid.corner(position)[1] - at.y(), 0)
        self.grid = grid if top else replace(grid, blanks=0)
        most = self.grid.height(len(self._laid_out[0])) - grid.rows * grid.cell_height
        bar.blockSignals(True)
        bar.setRange(0, max(most, top))
        bar.setValue(top)
        bar.blockSignals(False)
        bar.setPageStep(grid.rows * grid.cell_height)
        bar.setSingleStep(-(-grid.cell_height // 3))  # a notch of the wheel is three steps
        self.viewport().update()

    def scroll_to(self, position: int) -> None:
        """By as few whole rows as will show the cell."""
        if position not in self.positions(wholly=True):
            grid, y = self.grid, self.grid.corner(position)[1]
            last_row = (grid.rows - 1) * grid.cell_height
            self.verticalScrollBar().setValue(y if y < self.top else y - last_row)

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        self.scrubbed = None
        if not self.top and self.grid.blanks:
            self._place(0, QPoint())
        self.viewport().update()

    def _refresh(self) -> None:
        """The first cell on screen that is still listed stays where it is."""
        (shown, ids), catalog, current = self._laid_out, self.catalog, self.review.current
        if shown is not catalog.shown:
            anchor, on_screen = (0, QPoint()), self.positions(wholly=False) if self.top else ()
            numbers = catalog.rows.numbers_of(ids[shown[np.array(on_screen, int)]])
            for before, number in zip(on_screen, numbers, strict=True):
                if (now := catalog.position_of(number)) is not None:
                    anchor = now, self.cell_rect(before).topLeft()
                    break
            self._laid_out = catalog.shown, catalog.rows["id"]
            self._place(*anchor)
        id, position = current.id if current else None, catalog.position(current)
        if id != self._current_id and position is not None:
            self.scroll_to(position)
        self._current_id = id
        self.viewport().update()

    def _lay_out(self) -> None:
        size, metrics = self.viewport().size(), self.fontMetrics()
        width = self.catalog.layout.cell_width * metrics.horizontalAdvance("0")
        self.grid = Grid.filling(size.width(), size.height(), width, metrics.height() + PADDING)

    def _show_new_view(self) -> None:
        self._lay_out()
        self._place(0, QPoint())
        self.scroll_to(self.catalog.position(self.review.current) or 0)

    def resizeEvent(self, event: Any) -> None:
        page, position = self.positions(wholly=True), self.catalog.position(self.review.current)
        self._lay_out()
        self._place(page[0] if page else 0, QPoint())
        if position is not None and (position in page or not page):
            self.scroll_to(position)

    def event(self, event: Any) -> bool:
        if event.type() == QEvent.Type.WindowActivate:  # another window may have covered the wall
            self._see_again()
        return super().event(event)

    def eventFilter(self, watched: Any, event: Any) -> bool:
        if event.type() == QEvent.Type.Expose and watched.isExposed() != self._exposed:
            self._exposed = watched.isExposed()
            self._see_again()
        return super().eventFilter(watched, event)

    def _see_again(self) -> None:
        self._painted_at = dict.fromkeys(self._painted_at, time.monotonic())

    def showEvent(self, event: Any) -> None:
        self.window().windowHandle().installEventFilter(self)

    def hideEvent(self, event: Any) -> None:
        self._painted_at = {}

    def _pictures(self, row: Row, keyframe: int) -> list[Picture]:
        """What to show, and then what will do until that is loaded."""
        if not (thumbnail := row.thumbnail(keyframe)):
            return []
        blur, side = self.review.blur, self.grid.cell_width * self.devicePixelRatioF()
        looks = dict.fromkeys([blur.look(current=self.review.is_current(row)), blur.blurred])
        side = _SIDE_STEP * -int(-side // _SIDE_STEP)
        return [Picture(thumbnail, look, 0 if look.blur else side) for look in looks]

    def _image(self, row: Row, keyframe: int) -> QImage | None:
        images = [self._thumbnails.get(picture) for picture in self._pictures(row, keyframe)]
        return next((image for image in images if image is not None), None) if images else QImage()

    def paintEvent(self, event: Any) -> None:
        whole, painted = self.positions(wholly=True), {}
        wanted: list[Picture] = []
        with QPainter(self.viewport()) as painter:
            for position in self.positions(wholly=False):
                row = self.catalog.at(position)
                cell, keyframe = self._cell(row, position, wanted)
                paint_cell(painter, QRectF(self.cell_rect(position)), cell, self.palette())
                key = self._key(row)
                drawn = cell.image is not None and row.thumbnail(keyframe) == key[1]
                if position in whole and (drawn or key in self._painted_at):
                    painted[key] = self._painted_at.get(key, time.monotonic())
            if not len(self.catalog.shown):
                painter.setPen(theme_colour("muted"))
                painter.drawText(self.viewport().rect(), Qt.AlignmentFlag.AlignCenter, EMPTY)
        self._painted_at = painted
        for row in map(self.catalog.row, self.catalog.shown[whole.stop :][: len(whole)]):
            wanted += self._pictures(row, self.catalog.keyframe_to_show(row))[:1]
        self._thumbnails.want("wall", wanted)

    def _cell(self, row: Row, position: int, wanted: list[Picture]) -> tuple[Cell, int]:
        catalog = self.catalog
        usual = catalog.keyframe_to_show(row)
        scrubbed = self.scrubbed[1] if self.scrubbed and self.scrubbed[0] == row.id else None
        keyframe = usual if scrubbed is None or self._image(row, scrubbed) is None else scrubbed
        for index in {usual, usual if scrubbed is None else scrubbed}:
            wanted += self._pictures(row, index)[:1]
        copies = catalog.cell_size(position)
        where = self._moved_to(row.path) or (row.item and row.file_name)
        facts = ["in part"] * (row.is_unread and row.keyframes > 0) + ["fast"] * row.fast
        cell = Cell(
            image=self._image(row, keyframe),
            name=row.name,
            beside=catalog.hit(row).caption + f" \N{MULTIPLICATION SIGN}{copies:,}" * (copies > 1),
            standing=row.standing,
            selected=catalog.selected[catalog.shown[position]],
            current=self.review.is_current(row),
            where=where and f"in {where}",
            facts=" ".join(facts + [clock(row.duration_s)] * row.is_moving),
            scrubbed=None if scrubbed is None else (scrubbed, row.keyframes),
        )
        return cell, keyframe
