"""The list of videos: their labels, their order and which are shown."""

import os
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain

import numpy as np

from vidfilter.library.lookup import Summary
from vidfilter.rules import LABELS, Label, Rule, Verdict

GROUPS = ("all", "flagged", "review", "clean", "unreadable")
ORDERS = ("likeliest", "unsure", "name", "label", "verdict", "score", "peak", "length", "cause")

_RANKS = {"flagged": 3, "review": 2, None: 1, "clean": 0}  # what was not read is not clean
_EXPLICIT, _SAFE, _UNREVIEWED, _UNHASHED = range(4)
_VERDICTS = {"explicit": _EXPLICIT, "safe": _SAFE, "none": _UNREVIEWED}
_COLUMNS = np.dtype(
    [(name, float) for name in ("score", "peak", "length")]
    + [("unreadable", bool), ("verdict", int), ("keyframes", int)],
    align=True,
)
_LABELLING = np.dtype([("threshold", float), ("by_peak", bool), ("rank", int)], align=True)


class Row:
    """One file. A re-read makes a new row, so `path` is what identifies it."""

    __slots__ = (
        *("duration_s", "message", "model", "number", "path", "peak", "rule", "score", "scores"),
        *("fast", "sha256", "status", "verdict"),
    )

    def __init__(self, summary: Summary) -> None:
        self.path, self.sha256, self.model = summary.path, summary.sha256, summary.model
        self.status, self.message = summary.status, summary.message
        self.verdict, self.duration_s = summary.verdict, summary.duration_s
        self.fast, self.rule = bool(summary.fast), summary.rule
        self.scores = scores = tuple(sorted(summary.scores))
        self.score = sum(scores) / len(scores) if scores else -1.0
        self.peak = scores[-1] if scores else -1.0
        self.number = 0  # its place in the catalog's columns

    @property
    def name(self) -> str:
        return self.path.rpartition(os.sep)[2]

    @property
    def positives(self) -> int:
        return len(self.scores) - bisect_left(self.scores, True, key=self.rule.is_positive)

    @property
    def label(self) -> Label | None:
        return self.rule.label(self.positives, len(self.scores), partial=self.status != "ok")

    def columns(self) -> tuple[float, ...]:
        # Verdicts are keyed by content, so a file without a hash cannot have one.
        verdict = _VERDICTS[self.verdict or "none"] if self.sha256 else _UNHASHED
        length, unreadable = self.duration_s or 0.0, self.status != "ok"
        return self.score, self.peak, length, unreadable, verdict, len(self.scores)


@dataclass(frozen=True)
class View:
    """`verdict` is "any", "none", "explicit" or "safe"; each word of `search` is in the path."""

    group: str = "all"
    verdict: str = "any"
    search: str = ""
    order: str = "likeliest"
    reverse: bool = False


class Catalog:
    """After any change, `sort_and_filter` brings `shown` and the counts up to date.

    It works on arrays, since a pass over 50,000 rows in Python would make the slider lag.
    """

    def __init__(self) -> None:
        self.rows: dict[str, Row] = {}
        self.view = View()
        self.update((), complete=True)
        self.sort_and_filter()

    def update(self, rows: Iterable[Row], *, complete: bool) -> None:
        """Add or replace rows; if they are `complete`, drop all others."""
        if complete:
            self.rows = {}
        self.rows.update((row.path, row) for row in rows)
        self._by_path = [self.rows[path] for path in sorted(self.rows)]
        by_rule: dict[int, list[int]] = defaultdict(list)  # by identity, which is quick to hash
        for number, row in enumerate(self._by_path):
            row.number = number
            by_rule[id(row.rule)].append(number)
        self._objects = np.fromiter(self._by_path, object)
        self._columns = np.fromiter(map(Row.columns, self._by_path), _COLUMNS)
        self._scores = np.fromiter(chain.from_iterable(row.scores for row in self._by_path), float)
        self._labelling = np.zeros(len(self.rows), _LABELLING)
        for numbers in by_rule.values():
            self._apply(self._by_path[numbers[0]].rule, numbers)
        self._order: np.ndarray | None = None
        self._found: np.ndarray | None = None

    def set_view(self, view: View) -> None:
        if (view.order, view.reverse) != (self.view.order, self.view.reverse):
            self._order = None
        if view.search != self.view.search:
            self._found = None
        self.view = view

    def relabel(self, rule: Rule, model: int | None) -> None:
        rows = [row for row in self._by_path if row.model == model]
        for row in rows:
            row.rule = rule
        self._apply(rule, [row.number for row in rows])
        self._order = None

    def _apply(self, rule: Rule, numbers: list[int]) -> None:
        chosen, columns = np.array(numbers, int), self._columns
        keyframes, found = columns["keyframes"], np.flatnonzero(rule.is_positive(self._scores))
        positives = np.diff(np.searchsorted(found, keyframes.cumsum()), prepend=0)
        labels = rule.label_index(positives, keyframes, columns["unreadable"])[chosen]
        self._labelling["rank"][chosen] = np.array([_RANKS[label] for label in LABELS])[labels]
        self._labelling["threshold"][chosen] = rule.threshold
        self._labelling["by_peak"][chosen] = rule.vote == "any"

    def set_verdicts(self, verdicts: Mapping[str, Verdict | None]) -> None:
        """Copies share a verdict. No row moves, even when the order is by verdict."""
        for row in self._by_path:
            if row.sha256 and row.sha256 in verdicts:
                row.verdict = verdicts[row.sha256]
                self._columns["verdict"][row.number] = _VERDICTS[row.verdict or "none"]

    def sort_and_filter(self, keep: Row | None = None) -> None:
        """Sort and filter. `keep` is shown even if it no longer passes the filters."""
        view, columns, ranks = self.view, self._columns, self._labelling["rank"]
        if self._order is None:
            order = np.argsort(self._sort_keys(ranks), stable=True)
            self._order = order[::-1] if view.reverse else order
        if self._found is None:
            self._found = np.ones(len(columns), bool)
            for word in view.search.casefold().split():
                self._found &= np.array(
                    [word in row.path.casefold() for row in self._by_path], bool
                )
        passing = self._found
        if view.verdict != "any":
            passing = passing & (columns["verdict"] == _VERDICTS[view.verdict])
        groups = {label: passing & (ranks == rank) for label, rank in _RANKS.items() if label}
        groups |= {"all": passing.copy(), "unreadable": passing & columns["unreadable"]}
        self.counts = {group: int(members.sum()) for group, members in groups.items()}
        self.reviewed = int((columns["verdict"] < _UNREVIEWED).sum())
        if keep:
            groups[view.group][keep.number] = True
        self._shown = self._order[groups[view.group][self._order]]
        self.shown: list[Row] = self._objects[self._shown].tolist()

    def _sort_keys(self, ranks: np.ndarray) -> np.ndarray:
        columns = self._columns
        deciding = np.where(self._labelling["by_peak"], columns["peak"], columns["score"])
        match self.view.order:
            case "likeliest":
                return -3 * ranks - np.maximum(deciding, 0)
            case "unsure":
                return np.where(deciding < 0, np.inf, abs(deciding - self._labelling["threshold"]))
            case "name":
                return np.array([row.name.casefold() for row in self._by_path], object)
            case "cause":
                return np.array([row.message or "" for row in self._by_path], object)
            case "label":
                return -ranks
            case "verdict":
                return columns["verdict"]
            case highest_first:
                return -columns[highest_first]

    def same_video(self, old: Row) -> Row | None:
        """The current row of the same video, even if the file has moved."""
        row = self.rows.get(old.path)
        if row and row.sha256 == old.sha256:
            return row
        return next((r for r in self._by_path if r.sha256 and r.sha256 == old.sha256), None)

    def position(self, row: Row | None) -> int | None:
        if row is None or self.rows.get(row.path) is not row:
            return None
        return next(iter(np.flatnonzero(self._shown == row.number).tolist()), None)

    def next_unreviewed(self, after: Row | None) -> Row | None:
        """The first shown row after this one that awaits a verdict, wrapping round at the end."""
        position = self.position(after)
        waiting = np.flatnonzero(self._columns["verdict"][self._shown] == _UNREVIEWED)
        if position is not None:
            waiting = np.concatenate([waiting[waiting > position], waiting[waiting < position]])
        return self.shown[waiting[0]] if len(waiting) else None
