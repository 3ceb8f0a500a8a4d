"""Rows that came to need a look where the reviewer would not come to them."""

import time

import numpy as np
from PyQt5.QtCore import QObject, pyqtSignal

from vidfilter.standings import GUESSES
from vidfilter_gui.controllers.review import Review
from vidfilter_gui.state.overview import Row

FRESH_S = 3.0  # a reviewer who has looked over the page may already be reaching for the key


class Arrivals(QObject):
    """A row is `waiting` until it is shown or judged, or no longer needs a look."""

    changed = pyqtSignal()

    def __init__(self, review: Review) -> None:
        super().__init__()
        self._review, self._catalog = review, review.catalog
        self._recent: list[tuple[float, np.ndarray]] = []  # when these ids came
        self.waiting = np.zeros(0, int)  # numbers, the most urgent first
        review.changed.connect(self._refresh)

    def is_fresh(self, row: Row) -> bool:
        """Whether it came to need a look only a moment ago."""
        return any(time.monotonic() - at < FRESH_S and row.id in ids for at, ids in self._recent)

    def add(self, numbers: np.ndarray) -> None:
        catalog, now = self._catalog, time.monotonic()
        self._recent = [(at, ids) for at, ids in self._recent if now - at < FRESH_S]
        self._recent.append((now, catalog.rows["id"][numbers]))
        if catalog.view.order == "likeliest" and not catalog.view.reverse:
            # What lies ahead in this order is less urgent than what the reviewer is at.
            here = catalog.position(self._review.current) or 0
            numbers = numbers[catalog.cell_positions(numbers) <= here]
        catalog.arrived[numbers] = True
        self._refresh()

    def _refresh(self) -> None:
        catalog = self._catalog
        if not (len(self.waiting) or catalog.arrived.any()):
            return
        catalog.arrived &= catalog.having(GUESSES)
        catalog.arrived[self._review.targets()] = False
        numbers = np.flatnonzero(catalog.arrived)
        keys = -catalog.rows["peak"][numbers], catalog.standings[numbers]
        self.waiting = numbers[np.lexsort(keys)]
        self.changed.emit()

    def next_listed(self) -> Row | None:
        """The most urgent one that the filters let through."""
        catalog = self._catalog
        positions = catalog.cell_positions(self.waiting)
        cells = (catalog.at(position) for position in positions[positions >= 0])
        return next((cell for cell in cells if cell.awaits_verdict), None)

    def show_next(self) -> None:
        self._review.go_to(self._catalog.first(self.waiting))

    def dismiss(self) -> None:
        self._catalog.arrived[:] = False
        self._refresh()
