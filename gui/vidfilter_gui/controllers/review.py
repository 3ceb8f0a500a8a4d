"""The current row and keyframe, the selection, and the list that they are in."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from PyQt5.QtCore import QObject, pyqtSignal

from vidfilter.library import Library, StoredModel
from vidfilter.results import Keyframe, VideoResult
from vidfilter_gui.controllers.blur import Blur
from vidfilter_gui.state.catalog import Catalog
from vidfilter_gui.state.overview import Row
from vidfilter_gui.state.view import NO_FILTERS, RankedList, View


def keyframe_at(keyframes: Sequence[Keyframe], seconds: float) -> int:
    return max(bisect_right(keyframes, seconds, key=lambda keyframe: keyframe.passage[0]) - 1, 0)


class Review(QObject):
    """Only the reviewer changes `current`: new results and a new rule never do."""

    row_changed = pyqtSignal()  # to another row, or to none
    changed = pyqtSignal()  # the list, the selection, a decision or a verdict
    view_changed = pyqtSignal()  # the filters, the order or the layout
    keyframe_chosen = pyqtSignal()

    def __init__(self, library: Library, catalog: Catalog, blur: Blur) -> None:
        super().__init__()
        self._library, self.catalog, self.blur = library, catalog, blur
        self.current: Row | None = None
        self.record: VideoResult | None = None  # of the current row
        self.second_scores: dict[StoredModel, Sequence[float]] = {}  # of its keyframes
        self.keyframe = 0
        self._anchor: Row | None = None  # from which Shift extends the selection
        self._before_ranked: tuple[View, Row | None] = View(), None

    @property
    def keyframes(self) -> Sequence[Keyframe]:
        return self.record.keyframes if self.record else ()

    def is_current(self, row: Row | None) -> bool:
        return bool(row and self.current and row.id == self.current.id)

    def show(self, row: Row | None, *, keep_selection: bool = False) -> None:
        with self._library.reading():  # if this fails, nothing has changed
            before, record = self.current, self._read(row)
            self.second_scores = self._library.second_scores(row.reading) if row and record else {}
        if not keep_selection:
            self.catalog.selected[:], self._anchor = False, row
            self.catalog.selected[[self.catalog.number(row)] if row else []] = True
        times = [keyframe.time_s for keyframe in self.keyframes]
        is_other = (before and (before.id, before.content)) != (row and (row.id, row.content))
        if is_other:
            self.blur.move_on()
        self.current, self.record = row, record
        if is_other or times != [keyframe.time_s for keyframe in self.keyframes]:
            self._open_at_first_keyframe()
        self.changed.emit()

    def _open_at_first_keyframe(self) -> None:
        self.keyframe = self.catalog.keyframe_to_show(self.current) if self.current else 0
        self.row_changed.emit()

    def _read(self, row: Row | None) -> VideoResult | None:
        """None if the library is ahead of the catalog, which then follows at the next poll."""
        record = self._library.part_still_at(row.path, row.item, row.content) if row else None
        if row and record and (record.reading or 0) == row.reading:
            return self._library.with_keyframes(record)
        return None

    def reload(self) -> None:
        """Follow a change to the catalog."""
        catalog, before, was_empty = self.catalog, self.current, not len(self.catalog.shown)
        catalog.sort_and_filter(keep=before)
        row = catalog.find(before.id) if before else None
        if not before and was_empty:
            self.show_first()
        elif before and row and row.content == before.content:
            self.show(row, keep_selection=True)
        else:  # it has moved or gone, and a pending key press must not judge something else
            moved = catalog.place_of(before.content) if before else None
            catalog.sort_and_filter(keep=moved)
            self.show(moved)

    def show_first(self) -> None:
        self.show(self.catalog.next_unreviewed(None) or self.catalog.first(self.catalog.shown))

    def change_view(self, **fields: Any) -> None:
        catalog, before = self.catalog, self.catalog.view
        catalog.set_view(view := replace(before, **fields))
        catalog.sort_and_filter()
        if (view.order, view.reverse) != (before.order, before.reverse) or "ranked" in fields:
            self.show(catalog.first(catalog.shown))
            self._open_at_first_keyframe()
        elif view.group == before.group and (cell := catalog.cell_of(self.current)):
            self.show(cell)
        else:
            self.show_first()
        self.view_changed.emit()

    def change_layout(self, **fields: Any) -> None:
        self.catalog.layout = replace(self.catalog.layout, **fields)
        self.change_view()

    def clear_filters(self) -> None:
        self.change_view(**NO_FILTERS)

    def show_ranked(self, ranked: RankedList) -> None:
        """List these rows alone, in this order, until `leave_ranked`."""
        if not self.catalog.view.ranked:
            self._before_ranked = replace(self.catalog.view, search=""), self.current
        self.change_view(**NO_FILTERS, order="ranked", reverse=False, ranked=ranked)

    def leave_ranked(self) -> None:
        view, row = self._before_ranked
        self.change_view(**vars(view))
        self.go_to(row)

    def go_to(self, row: Row | None) -> None:
        """Show a row even if the filters hide it."""
        if row and self.catalog.number(row) >= 0:
            self.catalog.sort_and_filter(keep=row)
            self.show(self.catalog.find(row.id))

    def step(self, rows: int) -> None:
        position = self.catalog.position(self.current)
        self.move_to(0 if position is None else position + rows)

    def move_to(self, position: int, *, extend: bool = False, keep_selection: bool = False) -> None:
        """With `extend`, select the run of rows that leads there."""
        catalog = self.catalog
        if not len(catalog.shown):
            return
        position = min(max(position, 0), len(catalog.shown) - 1)
        if extend:
            start = catalog.position(self._anchor)
            first, last = sorted((position if start is None else start, position))
            catalog.selected[:] = False
            catalog.selected[catalog.shown[first : last + 1]] = True
        self.show(catalog.at(position), keep_selection=extend or keep_selection)

    def toggle_selected(self, position: int | None = None) -> None:
        """Add a row, by default the current one, to the selection, or take it out."""
        catalog = self.catalog
        number = catalog.number(self.current) if position is None else catalog.shown[position]
        catalog.selected[number] ^= True
        others = catalog.shown[catalog.selected[catalog.shown]]
        # A verdict must go to what is highlighted.
        self._anchor = catalog.row(
            number if catalog.selected[number] or not len(others) else others[0]
        )
        self.show(self._anchor, keep_selection=bool(len(others)))

    def select_all(self) -> None:
        self.catalog.selected[self.catalog.shown] = True
        self.show(self.current or self.catalog.first(self.catalog.shown), keep_selection=True)

    def choose_keyframe(self, index: int) -> None:
        if self.keyframes:
            self.keyframe = min(max(index, 0), len(self.keyframes) - 1)
            self.keyframe_chosen.emit()

    def chosen(self) -> np.ndarray:
        """The numbers of the selection, if it holds the current row, and else of that alone."""
        catalog, number = self.catalog, self.catalog.number(self.current)
        if number >= 0 and catalog.selected[number] and np.count_nonzero(catalog.selected) > 1:
            return catalog.shown[catalog.selected[catalog.shown]]
        return np.array([number] * (number >= 0), int)

    def targets(self) -> np.ndarray:
        """What a verdict applies to: the chosen rows, and the copies in their cells."""
        return self.catalog.with_copies(self.chosen())
