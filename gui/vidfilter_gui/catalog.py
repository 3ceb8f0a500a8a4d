"""The list of videos: their labels, their order and which are shown. No Qt here."""

import math
import os
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from vidfilter.library.browsing import Summary
from vidfilter.results import Verdict
from vidfilter.voting import Label, Rule

_rule = cache(Rule)


class Row:
    """One file. A re-read makes a new row, so `path` is what identifies it."""

    __slots__ = (
        *("duration_s", "label", "message", "model", "path", "peak", "positives", "rule"),
        *("score", "scores", "searchable", "sha256", "status", "verdict"),
    )

    def __init__(self, summary: Summary) -> None:
        self.path, self.sha256, self.model = summary.path, summary.sha256, summary.model
        self.status, self.message = summary.status, summary.message
        self.verdict, self.duration_s = summary.verdict, summary.duration_s
        self.searchable = self.path.casefold()
        self.scores = scores = sorted(summary.scores)
        self.score = sum(scores) / len(scores) if scores else -1.0
        self.peak = scores[-1] if scores else -1.0
        self.relabel(_rule(summary.threshold or 0.0, summary.vote or "majority"))

    def relabel(self, rule: Rule) -> None:
        count = len(self.scores)
        self.rule = rule
        self.positives = count - bisect_left(self.scores, rule.threshold)
        self.label: Label | None = rule.label(
            self.positives, count, partial=self.status == "partial"
        )

    @property
    def name(self) -> str:
        return self.path.rpartition(os.sep)[2]

    @property
    def deciding_score(self) -> float:
        return self.peak if self.rule.vote == "any" else self.score

    @property
    def awaits_verdict(self) -> bool:
        """Verdicts hang on the content, so a file that could not even be hashed can take none."""
        return self.verdict is None and self.sha256 is not None


_RANK: dict[Label | None, int] = {"flagged": 6, "review": 4, None: 2, "clean": 0}
ORDERS: dict[str, Callable[[Row], Any]] = {
    "likeliest": lambda row: -_RANK[row.label] - row.deciding_score,
    "unsure": lambda row: abs(row.deciding_score - row.rule.threshold) if row.scores else math.inf,
    "name": lambda row: row.searchable.rpartition(os.sep)[2],
    "label": lambda row: -_RANK[row.label],
    "verdict": lambda row: row.verdict or "~",
    "score": lambda row: -row.score,
    "peak": lambda row: -row.peak,
    "length": lambda row: -(row.duration_s or 0.0),
}
GROUPS = ("all", "flagged", "review", "clean", "unreadable")


@dataclass(frozen=True)
class View:
    """`verdict` is "any", "none", "explicit" or "safe"; each word of `search` is in the path."""

    group: str = "all"
    verdict: str = "any"
    search: str = ""
    order: str = "likeliest"
    reverse: bool = False


class Catalog:
    """After any change, `arrange` brings `shown` and the counts up to date."""

    def __init__(self) -> None:
        self.rows: dict[str, Row] = {}
        self.view = View()
        self.shown: list[Row] = []
        self.counts: dict[str, int] = dict.fromkeys(GROUPS, 0)
        self.reviewed = 0
        self._ordered: list[Row] | None = None

    def update(self, rows: Iterable[Row], *, complete: bool) -> None:
        """Take in new and changed rows; if they are `complete`, drop all others."""
        if complete:
            self.rows = {}
        self.rows.update((row.path, row) for row in rows)
        self._ordered = None

    def set_view(self, view: View) -> None:
        if (view.order, view.reverse) != (self.view.order, self.view.reverse):
            self._ordered = None
        self.view = view

    def relabel(self, rule: Rule, model: int | None) -> None:
        for row in self.rows.values():
            if row.model == model:
                row.relabel(rule)
        self._ordered = None

    def set_verdicts(self, verdicts: Mapping[str, Verdict | None]) -> None:
        """Copies share a verdict. No row moves, even when the order is by verdict."""
        for row in self.rows.values():
            if row.sha256 and row.sha256 in verdicts:
                row.verdict = verdicts[row.sha256]

    def common_rule(self, model: int | None) -> Rule | None:
        """The rule that labels most of a model's videos."""
        rules = Counter(row.rule for row in self.rows.values() if row.model == model)
        return max(rules, key=rules.__getitem__, default=None)

    def arrange(self, keep: Row | None = None) -> None:
        """Sort and filter. `keep` is shown even if it no longer passes the filters."""
        view = self.view
        if self._ordered is None:
            self._ordered = [self.rows[path] for path in sorted(self.rows)]
            self._ordered.sort(key=ORDERS[view.order], reverse=view.reverse)
        rows = self._ordered
        self.reviewed = sum(1 for row in rows if row.verdict)
        if view.verdict == "none":
            rows = [row for row in rows if row.awaits_verdict]
        elif view.verdict != "any":
            rows = [row for row in rows if row.verdict == view.verdict]
        for word in view.search.casefold().split():
            rows = [row for row in rows if word in row.searchable]
        labels = Counter(row.label for row in rows)
        unreadable = [row for row in rows if row.status != "ok"]
        self.counts = {
            **{str(label): labels[label] for label in _RANK if label},
            **{"all": len(rows), "unreadable": len(unreadable)},
        }
        if view.group == "unreadable":
            rows = unreadable
        elif view.group != "all":
            rows = [row for row in rows if row.label == view.group]
        if keep and keep not in rows:
            passed = {*rows, keep}
            rows = [row for row in self._ordered if row in passed]
        self.shown = rows

    def successor(self, old: Row) -> Row | None:
        """The row that now stands for the same video, even if the file has moved."""
        row = self.rows.get(old.path)
        if row and row.sha256 == old.sha256:
            return row
        return next((r for r in self.rows.values() if r.sha256 and r.sha256 == old.sha256), None)

    def position(self, row: Row | None) -> int | None:
        return self.shown.index(row) if row and row in self.shown else None

    def next_unreviewed(self, after: Row | None) -> Row | None:
        """The first shown row after this one that awaits a verdict, wrapping round at the end."""
        position = self.position(after)
        start = 0 if position is None else position + 1
        onwards = self.shown[start:] + self.shown[:start]
        return next((row for row in onwards if row.awaits_verdict and row is not after), None)
