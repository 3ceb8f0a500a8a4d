"""Files that became blocked or due for review where the reviewer would not come to them."""

import time

from PyQt5.QtCore import QObject, pyqtSignal

from vidfilter.results import VideoResult
from vidfilter_gui.controllers.review import Review
from vidfilter_gui.state.row import awaits_verdict

FRESH_S = 3.0  # a reviewer who has looked over the page may already be reaching for the key


class Arrivals(QObject):
    """A file is `waiting` until it is shown or judged, or no longer needs a reviewer."""

    changed = pyqtSignal()

    def __init__(self, review: Review) -> None:
        super().__init__()
        self._review, self._catalog = review, review.catalog
        self._paths: set[str] = set()
        self._arrived_at: dict[str, float] = {}
        self.waiting: list[VideoResult] = []  # the most urgent first
        self.blocked = 0  # how many of them are
        review.sync.became_urgent.connect(self._add)
        review.changed.connect(self._refresh)

    def is_fresh(self, row: VideoResult) -> bool:
        """Whether it became blocked or due for review only a moment ago."""
        arrived_at = self._arrived_at.get(row.location)
        return arrived_at is not None and time.monotonic() - arrived_at < FRESH_S

    def _add(self, rows: list[VideoResult]) -> None:
        catalog, now = self._catalog, time.monotonic()
        recent = {path: at for path, at in self._arrived_at.items() if now - at < FRESH_S}
        self._arrived_at = recent | {row.location: now for row in rows}
        if catalog.view.order == "likeliest" and not catalog.view.reverse:
            # What lies ahead in this order is less urgent than what the reviewer is at.
            here = catalog.position(self._review.current) or 0
            rows = [row for row in rows if (catalog.position(catalog.cell_of(row)) or 0) <= here]
        self._paths.update(row.location for row in rows)
        self._refresh()

    def _refresh(self) -> None:
        catalog, current = self._catalog, self._review.current
        rows = [row for path in self._paths if (row := catalog.rows.get(path))]
        rows = [row for row in rows if awaits_verdict(row) and row.decision != "allow"]
        rows = [row for row in rows if row is not current]
        self._paths = {row.location for row in rows}
        rows.sort(key=lambda row: (row.decision != "block", -(row.peak or 0), row.location))
        self.blocked = sum(row.decision == "block" for row in rows)
        if rows or self.waiting:
            self.waiting = rows
            self.changed.emit()

    def next_listed(self) -> VideoResult | None:
        """The most urgent one that the filters let through."""
        cells = (self._catalog.cell_of(row) for row in self.waiting if awaits_verdict(row))
        return next((cell for cell in cells if cell and cell is not self._review.current), None)

    def show_next(self) -> None:
        if self.waiting:
            self._review.go_to(self.waiting[0].location)

    def dismiss(self) -> None:
        self._paths.clear()
        self._refresh()
