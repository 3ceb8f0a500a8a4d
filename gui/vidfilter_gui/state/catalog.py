"""The rows that are listed, in their order; which are selected, and which share a cell."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from vidfilter.rules import Verdict
from vidfilter.standings import CONFIRMED, GUESSES, Standing
from vidfilter_gui.state.ordering import in_order, passing
from vidfilter_gui.state.overview import STANDINGS, Overview, Row, is_one_of
from vidfilter_gui.state.view import GROUPS, Hit, Layout, View


class Unsaved(NamedTuple):
    """A verdict that is shown until the library has stored it."""

    hashes: Sequence[str]
    verdict: Verdict | None


class Catalog:
    """After any change, `sort_and_filter` brings `shown` and the counts up to date.

    A position is a place in `shown`, which holds the numbers of rows. The masks are by number.
    """

    def __init__(self, layout: Layout) -> None:
        self.rows, self.view, self.layout = Overview(), View(), layout
        self.threshold = 0.0
        self.unsaved: list[Unsaved] = []
        self.selected = np.zeros(0, bool)
        self.pinned = np.zeros(0, bool)  # shown although the filters hide them
        self.arrived = np.zeros(0, bool)  # came to need a look where the reviewer had passed
        self._similar = np.zeros(0, np.int64)
        self._order: np.ndarray | None = None
        self._passing: np.ndarray | None = None
        self.sort_and_filter()

    def update(self, changed: Overview, everything: Overview | None = None) -> np.ndarray:
        """Take changed decisions, and first perhaps all rows anew.

        Returns the numbers of the rows that have just come to be suspected or possible.
        """
        before = self.rows["unjudged"].copy()
        if everything is not None:
            numbers = self.rows.same_rows(everything)  # -1 gives the value that is appended
            before = np.append(before, len(STANDINGS))[numbers]
            self.selected, self.pinned, self.arrived = (
                np.append(mask, False)[numbers]
                for mask in (self.selected, self.pinned, self.arrived)
            )
            self.rows, self._order, self._passing = everything, None, None
        self.rows.update(changed)
        # Copies that are judged together become each other's copies, which must not move them.
        is_kept = is_one_of(self.rows["standing"], CONFIRMED) & (before < len(STANDINGS))
        self.rows["unjudged"][is_kept] = before[is_kept]
        if (self.rows["unjudged"] != before).any():
            self._order = None
        risen = self.rows["unjudged"] < before
        return np.flatnonzero(risen & is_one_of(self.rows["standing"], GUESSES))

    def set_view(self, view: View) -> None:
        old = self.view
        if (view.order, view.reverse, view.ranked) != (old.order, old.reverse, old.ranked):
            self._order = None
        if replace(view, group=old.group, order=old.order, reverse=old.reverse) != old:
            self._passing = None
        self.view, self.pinned[:] = view, False

    def set_similar(self, ids: np.ndarray) -> None:
        self._similar, self._order = ids, None

    def sort_and_filter(self, keep: Row | None = None) -> None:
        """`keep` is shown, in a cell of the wall, even if it no longer passes the filters."""
        rows, kept = self.rows, self.number(keep)
        self.standings = rows["standing"].copy()
        self.row = lru_cache(1024)(self._make_row)  # each frame asks for the same ones
        for hashes, verdict in self.unsaved:
            judged = rows.holding(hashes)
            self.standings[judged] = (
                STANDINGS.index(verdict) if verdict else rows["unjudged"][judged]
            )
        if self._order is None:
            self._order = in_order(rows, self.view, self.threshold, self._similar)
        if self._passing is None:
            self._passing = passing(rows, self.view)
        found = self.count(self._passing)
        self.counts = {name: sum(map(found.__getitem__, GROUPS[name].standings)) for name in GROUPS}
        self._awaiting = ~self.having(CONFIRMED)
        self.reviewed = len(rows) - int(np.count_nonzero(self._awaiting))
        listed = self._passing & self.having(GROUPS[self.view.group].standings) | self.pinned
        listed[kept : kept + 1] |= kept >= 0
        self.shown = self._order[listed[self._order]]
        # For each row that shares a cell with copies, the row that the cell shows.
        self._leaders = np.full(len(rows), -1, np.int32)
        if self.layout.wall and self.layout.collapse:
            sharing = self.shown[rows.has_copies[self.shown]]
            self._leaders[sharing] = self._choose_leaders(sharing, kept)
            listed[sharing] = self._leaders[sharing] == sharing
            self.shown = self.shown[listed[self.shown]]
        self._sizes = np.bincount(self._leaders[self._leaders >= 0])
        self._positions = np.full(len(rows), -1, np.int32)
        self._positions[self.shown] = np.arange(len(self.shown), dtype=np.int32)

    def _choose_leaders(self, numbers: np.ndarray, kept: int) -> np.ndarray:
        """Copies share a cell while they stand alike, so that a cell hides nothing that differs."""
        footage = self.rows["footage"][numbers]
        state = 2 * self.standings[numbers] + self.rows["is_unread"][numbers]
        _, first, group = np.unique(footage, return_index=True, return_inverse=True)
        mixed = np.bincount(group, state != state[first][group]) > 0
        identical = self.rows["content"][numbers].view(np.int64)[::4] + state
        keys = np.where(mixed[group], identical, footage)
        _, first, group = np.unique(keys, return_index=True, return_inverse=True)
        first[group[numbers == kept]] = np.flatnonzero(numbers == kept)
        return numbers[first[group]]

    def having(self, standings: Iterable[Standing]) -> np.ndarray:
        return is_one_of(self.standings, standings)

    def count(self, mask: np.ndarray) -> dict[Standing, int]:
        chosen = self.standings[mask]
        return {one: int(np.count_nonzero(chosen == code)) for code, one in enumerate(STANDINGS)}

    def count_stored(self) -> list[int]:
        """How many rows the library itself has as confirmed explicit, and as confirmed safe."""
        return [int(np.sum(self.rows["standing"] == STANDINGS.index(one))) for one in CONFIRMED]

    def _make_row(self, number: int) -> Row:
        return self.rows.row(number, self.standings[number])

    def at(self, position: int) -> Row:
        return self.row(self.shown[position])

    def first(self, numbers: np.ndarray) -> Row | None:
        return self.row(numbers[0]) if len(numbers) else None

    def number(self, row: Row | None) -> int:
        """-1 if it is gone."""
        return int(self.rows.numbers_of([row.id])[0]) if row else -1

    def find(self, id: int) -> Row | None:
        numbers = self.rows.numbers_of([id])
        return self.first(numbers[numbers >= 0])

    def place_of(self, sha256: str | None) -> Row | None:
        """A file, or else an item, that has this content."""
        return self.first(np.flatnonzero(self.rows.holding([sha256]))) if sha256 else None

    def position(self, row: Row | None) -> int | None:
        return self.position_of(self.number(row))

    def position_of(self, number: int) -> int | None:
        position = int(self._positions[number]) if number >= 0 else -1
        return position if position >= 0 else None

    def cell_positions(self, numbers: np.ndarray) -> np.ndarray:
        """Of the cells that stand for these rows; -1 for a row that is not listed."""
        leaders = self._leaders[numbers]
        return self._positions[np.where(leaders >= 0, leaders, numbers)]

    def cell_of(self, row: Row | None) -> Row | None:
        """The shown row that stands for this one."""
        number = self.number(row)
        position = self.cell_positions(np.array([number]))[0] if number >= 0 else -1
        return self.at(position) if position >= 0 else None

    def cell_size(self, position: int) -> int:
        number = self.shown[position]
        return int(self._sizes[number]) if self._leaders[number] == number else 1

    def with_copies(self, numbers: np.ndarray) -> np.ndarray:
        """These rows, and then the others in their cells."""
        others = np.isin(self._leaders, numbers)
        others[numbers] = False
        return np.concatenate([numbers, np.flatnonzero(others)])

    def pin(self, rows: Iterable[Row]) -> None:
        numbers = self.rows.numbers_of([row.id for row in rows])
        self.pinned[self.with_copies(numbers[numbers >= 0])] = True

    def hit(self, row: Row) -> Hit:
        return self.view.ranked.hits.get(row.id, Hit()) if self.view.ranked else Hit()

    def keyframe_to_show(self, row: Row) -> int:
        found = self.hit(row).keyframe
        return row.peak_keyframe if found is None or found >= row.keyframes else found

    def next_unreviewed(self, after: Row | None, skip: Iterable[Row] = ()) -> Row | None:
        """The first shown row after this one that awaits a verdict, wrapping round at the end."""
        position, skipped = self.position(after), {row.id for row in (*skip, after) if row}
        waiting = np.flatnonzero(self._awaiting[self.shown])
        if position is not None:
            waiting = np.roll(waiting, -np.searchsorted(waiting, position))
        rows = (self.at(int(one)) for one in waiting)
        return next((row for row in rows if row.awaits_verdict and row.id not in skipped), None)
