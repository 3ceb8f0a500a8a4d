"""The list of files: their order, which are shown, and which share a cell of the wall."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from vidfilter.results import VideoResult
from vidfilter.rules import Verdict
from vidfilter_gui.state.row import (
    UNREVIEWED,
    URGENCY,
    VERDICTS,
    RowIndex,
    awaits_verdict,
    index_of,
    most_suspicious,
)
from vidfilter_gui.state.view import RANKED, RankedList, View, as_prefix


class Replacement(NamedTuple):
    later: RowIndex
    earlier: RowIndex
    earlier_numbers: np.ndarray  # of each row of `later`


class Catalog:
    """After any change, `sort_and_filter` brings `shown` and the counts up to date."""

    def __init__(self) -> None:
        self._index = RowIndex((), {})
        self.view = View()
        self.ranked: RankedList | None = None
        self.pinned: set[str] = set()  # paths that are shown although the filters hide them
        self._similarity: Mapping[str, int] = {}
        self._suspicious: dict[str, int] = {}  # the keyframe to show, by path
        self._order: np.ndarray | None = None
        self._found: np.ndarray | None = None
        self.sort_and_filter()

    @property
    def rows(self) -> dict[str, VideoResult]:
        """By path. It is replaced and never changed, so other threads may read it."""
        return self._index.by_path

    @property
    def columns(self) -> np.ndarray:
        return self._index.columns

    def prepare(
        self, rows: Iterable[VideoResult], copy_groups: Mapping[str, Hashable]
    ) -> Replacement:
        """The slow part of `replace`, for another thread."""
        index, earlier = RowIndex(rows, copy_groups), self._index
        return Replacement(index, earlier, earlier.numbers_of(index.rows))

    def replace(self, replacement: Replacement) -> list[VideoResult]:
        """Take these rows in place of all others. Returns as `update` does."""
        index, earlier, numbers = replacement
        if earlier is not self._index:  # files came meanwhile, and the rows have other numbers
            numbers = self._index.numbers_of(index.rows)
        was = self._urgencies(numbers)
        self._index, self._order, self._found, self._suspicious = index, None, None, {}
        return self._risen(np.arange(len(was)), was)

    def update(self, rows: Sequence[VideoResult]) -> list[VideoResult]:
        """Add or replace rows.

        Returns those that await a verdict and have just become blocked or due for review.
        """
        index, before = self._index, self.rows
        if not (rows := [row for row in rows if before.get(row.location) is not row]):
            return []  # as after most verdicts, which were shown before they were stored
        numbers, after = index.numbers_of(rows), before | {row.location: row for row in rows}
        was = self._urgencies(numbers)
        if (numbers >= 0).all():
            index.put(rows)
            index.by_path = after
        else:
            self._index = RowIndex(after.values(), index.copy_groups)
        self._order, self._suspicious = None, {}
        if self.view.search or self._index is not index:
            self._found = None
        return self._risen(self._index.numbers_of(rows), was)

    def _number(self, row: VideoResult) -> int:
        return self._index.numbers[row.location]

    def _urgencies(self, numbers: np.ndarray) -> np.ndarray:
        return np.append(self.columns["urgency"], 0)[numbers]  # so that -1 gives 0

    def _risen(self, numbers: np.ndarray, was: np.ndarray) -> list[VideoResult]:
        now = self.columns["urgency"][numbers]
        risen = self._index.rows[numbers[(now > was) & (now >= URGENCY["review"])]]
        return [row for row in risen if awaits_verdict(row)]

    def set_similarity(self, hashes: Iterable[str]) -> None:
        """Content in an order in which neighbours look alike."""
        self._similarity, self._order = {sha256: n for n, sha256 in enumerate(hashes)}, None

    def set_view(self, view: View, ranked: RankedList | None = None) -> None:
        old, other_list = self.view, ranked is not self.ranked
        if other_list or (view.order, view.reverse) != (old.order, old.reverse):
            self._order = None
        if other_list or (view.search, view.folder) != (old.search, old.folder):
            self._found = None
        self.view, self.ranked = view, ranked
        self.pinned.clear()

    def set_verdicts(self, verdicts: Mapping[str, Verdict | None]) -> None:
        """Show verdicts, by content, until the library has stored them. No row moves."""
        files = {row.location: row for row in self.holding(verdicts)}
        for file in self._index.containers:
            if any(item.content in verdicts for item in file.items):
                files[file.location] = file
        for file in files.values():
            for part in (part for part in file.parts if part.content in verdicts):
                part.verdict = verdicts[part.content or ""]
                part.marked &= part.verdict == "explicit"
                part.decide()
            if file.items:
                file.decide_by_items()
        self._index.put(files.values())
        self._suspicious = {}

    def holding(self, hashes: Iterable[str]) -> list[VideoResult]:
        """The files that have this content, in order of path."""
        first_of = self._index.first_of
        numbers = [first_of[sha256] for sha256 in hashes if sha256 in first_of]
        return self._index.rows[np.isin(self._index.contents, numbers)].tolist()

    def place_of(self, sha256: str | None) -> VideoResult | None:
        """A file, or else an item, that has this content."""
        if (number := self._index.first_of.get(sha256 or "")) is not None:
            return self._index.rows[number]
        items = (item for file in self._index.containers for item in file.items)
        return next((item for item in items if sha256 and item.sha256 == sha256), None)

    def sort_and_filter(self, keep: VideoResult | None = None) -> None:
        """`keep` is shown, in a cell of the wall, even if it no longer passes the filters."""
        view, columns = self.view, self.columns
        if self._order is None:
            order = np.argsort(self._sort_keys(), stable=True)
            self._order = order[::-1] if view.reverse else order
        if self._found is None:
            self._found = self._find()
        passing = self._found
        if view.verdict != "any":
            passing = passing & (columns["verdict"] == VERDICTS[view.verdict])
        urgency = np.where(columns["urgency"] < URGENCY["review"], 0, columns["urgency"])
        groups = {decision: passing & (urgency == rank) for decision, rank in URGENCY.items()}
        groups |= {"all": passing.copy(), "unreadable": passing & columns["unreadable"]}
        self.counts = {group: int(members.sum()) for group, members in groups.items()}
        self.reviewed = int((columns["verdict"] < UNREVIEWED).sum())
        pinned = (self.rows.get(path) for path in self.pinned)
        groups[view.group][[self._number(row) for row in (keep, *pinned) if row]] = True
        listed = self._order[groups[view.group][self._order]]
        self._cells = np.full(len(self.rows), -1)  # the row that stands for each listed one
        self._cells[listed] = listed
        self._shown = self._collapse(listed, keep) if view.wall and view.collapse else listed
        self._sizes = np.bincount(self._cells[listed], minlength=len(self.rows))
        self._positions = np.full(len(self.rows), -1)
        self._positions[self._shown] = np.arange(len(self._shown))
        self.shown: list[VideoResult] = self._index.rows[self._shown].tolist()

    def _find(self) -> np.ndarray:
        rows = self._index.rows
        found = np.full(len(rows), self.ranked is None)
        found[self._ranked_numbers()] = True
        for word in self.view.search.casefold().split():
            found &= np.array([_has_word(row, word) for row in rows], bool)
        if self.view.folder:
            prefix = as_prefix(self.view.folder)
            found &= np.array([row.location.startswith(prefix) for row in rows], bool)
        return found

    def _ranked_numbers(self) -> list[int]:
        paths = self.ranked.hits if self.ranked else ()
        return [self._index.numbers[path] for path in paths if path in self.rows]

    def _collapse(self, listed: np.ndarray, keep: VideoResult | None) -> np.ndarray:
        """Copies share a cell while they stand alike, so that a cell hides nothing that differs."""
        columns, count, footage = self.columns, len(self.rows), self._index.footage[listed]
        standing = (8 * columns["verdict"] + 2 * columns["urgency"] + columns["unreadable"])[listed]
        sample, mixed = np.zeros(count, int), np.zeros(count, bool)
        sample[footage] = standing
        mixed[footage[sample[footage] != standing]] = True
        keys = np.where(mixed[footage], self._index.contents[listed], footage)
        places, first = np.arange(len(listed)), np.full(count, len(listed))
        np.minimum.at(first, keys, places)
        leaders = listed[first[keys]]
        if keep:
            leaders[keys == keys[listed == self._number(keep)]] = self._number(keep)
        self._cells[listed] = leaders
        return leaders[first[keys] == places]

    def _sort_keys(self) -> np.ndarray:
        columns, rows = self.columns, self._index.rows
        deciding = np.where(columns["by_peak"], columns["peak"], columns["score"])
        match self.view.order:
            case "likeliest":
                return -3 * columns["unjudged_urgency"] - deciding
            case "unsure":
                return np.where(deciding < 0, np.inf, abs(deciding - columns["threshold"]))
            case "similar":
                last = len(self._similarity)
                places = np.array([self._similarity.get(row.sha256, last) for row in rows])
                return places - (last + 1) * columns["unjudged_urgency"]
            case "arrival":
                times = np.array([row.arrived_at or "" for row in rows], str)
                return -np.unique(times, return_inverse=True)[1]
            case "name":
                return np.array([row.path.name.casefold() for row in rows], object)
            case "cause":
                return np.array([row.message or "" for row in rows], object)
            case "decision":
                return -columns["urgency"]
            case "verdict":
                return columns["verdict"]
            case order if order == RANKED:
                keys, numbers = np.zeros(len(rows)), self._ranked_numbers()
                keys[numbers] = np.arange(-len(numbers), 0)
                return keys
            case highest_first:
                return -columns[highest_first]

    def same_video(self, old: VideoResult) -> VideoResult | None:
        """The current row of the same video, even if the file has moved."""
        row = self.rows.get(old.location)
        if row and row.sha256 == old.sha256:
            return row
        return next(iter(self.holding([old.sha256 or ""])), None)

    def position(self, row: VideoResult | None) -> int | None:
        if row is None or self.rows.get(row.location) is not row:
            return None
        return position if (position := int(self._positions[self._number(row)])) >= 0 else None

    def cell_of(self, row: VideoResult) -> VideoResult | None:
        """The shown row that stands for this one."""
        return self._index.rows[number] if (number := self._cells[self._number(row)]) >= 0 else None

    def cell_size(self, row: VideoResult) -> int:
        return int(self._sizes[self._number(row)])

    def with_copies(self, rows: Collection[VideoResult]) -> list[VideoResult]:
        """These rows, and then the others in their cells."""
        numbers = [self._number(row) for row in rows]
        others = np.isin(self._cells, numbers)
        others[numbers] = False
        return [*rows, *self._index.rows[others]]

    def keyframe_to_show(self, row: VideoResult) -> int:
        hit = self.ranked.hits.get(row.location) if self.ranked else None
        index = index_of(row, hit.sha256, hit.keyframe) if hit else None
        if index is None and row.location not in self._suspicious:
            self._suspicious[row.location] = most_suspicious(row)
        return self._suspicious[row.location] if index is None else index

    def next_unreviewed(
        self, after: VideoResult | None, skip: Iterable[VideoResult] = ()
    ) -> VideoResult | None:
        """The first shown row after this one that awaits a verdict, wrapping round at the end."""
        position, awaiting = self.position(after), self.columns["verdict"] == UNREVIEWED
        awaiting[[self._number(row) for row in skip]] = False
        waiting = np.flatnonzero(awaiting[self._shown])
        if position is not None:
            waiting = np.concatenate([waiting[waiting > position], waiting[waiting < position]])
        return self.shown[waiting[0]] if len(waiting) else None


def _has_word(file: VideoResult, word: str) -> bool:
    names = (file.location, *(item.item or "" for item in file.items))
    return any(word in name.casefold() for name in names)
