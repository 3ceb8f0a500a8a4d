"""A file in the list, or one of its items."""

import os
import sys
from array import array
from copy import copy
from pathlib import Path
from typing import NamedTuple, cast

from vidfilter.library.lookup import Summary
from vidfilter.results import with_items
from vidfilter.rules import Decision, Label, Reason, Status, decide, label_of

SHORTEST_SPAN_S = 0.5  # anything shorter is shown without times


class Thumbnail(NamedTuple):
    """Names a stored keyframe. `reading` tells it from one that a rescan has put in its place."""

    sha256: str
    keyframe: int
    reading: int | None = None


class Row:
    """A re-read makes a new row, so `path` is what identifies it. As in a Summary, `status`,
    `verdict` and `scores` stand for its items too."""

    __slots__ = (
        *("arrived_at", "copy_of", "copy_share", "duration_s", "fast", "is_cover", "item", "items"),
        *("message", "model", "number", "own_scores", "own_verdict", "path", "peak", "reading"),
        *("rule", "score", "scores", "second_opinion", "sha256", "status", "verdict"),
        *("format", "_most_suspicious"),
    )

    def __init__(self, summary: Summary) -> None:
        self.path, self.sha256, self.model = summary.path, summary.sha256, summary.model
        self.status = cast(Status, sys.intern(summary.status))
        self.message, self.reading = summary.message, summary.video
        self.verdict, self.own_verdict = summary.verdict, summary.own_verdict
        self.duration_s, self.arrived_at = summary.duration_s, summary.arrived_at
        self.fast, self.rule = bool(summary.fast), summary.rule
        self.copy_of, self.copy_share = summary.copy_of, summary.copy_share
        self.second_opinion = bool(summary.second_opinion)
        self.item, self.is_cover = summary.item, bool(summary.is_cover)
        self.format = summary.format and sys.intern(summary.format)
        self.own_scores = scores = array("d", summary.own_scores)  # half the size of a tuple
        self.items: tuple[Row, ...] = ()
        if summary.items:
            self.items, scores = tuple(map(Row, summary.items)), array("d", summary.scores)
        self.scores = scores
        self.score = sum(scores) / len(scores) if scores else -1.0
        self.peak = max(scores) if scores else -1.0
        self.number = 0  # its place in the catalog's columns
        self._most_suspicious: int | None = None

    def sharing(self, old: "Row | None") -> "Row":
        """Point to an earlier row's equal values, or a re-read would double the list's memory."""
        if old and (old.sha256, old.scores, old.arrived_at) == (
            self.sha256,
            self.scores,
            self.arrived_at,
        ):
            self.path, self.sha256, self.arrived_at = old.path, old.sha256, old.arrived_at
            self.scores, self.score, self.peak = old.scores, old.score, old.peak
            if not self.items:
                self.own_scores = old.scores
        return self

    @property
    def name(self) -> str:
        return self.path.rpartition(os.sep)[2]

    @property
    def folder(self) -> str:
        return str(Path(self.path).parent)

    @property
    def is_moving(self) -> bool:
        """A still picture is given the length of one frame."""
        return (self.duration_s or 0) >= SHORTEST_SPAN_S

    @property
    def parts(self) -> tuple["Row", ...]:
        return self, *self.items

    @property
    def positives(self) -> int:
        return sum(map(self.rule.is_positive, self.scores))

    @property
    def label(self) -> Label | None:
        return label_of(self)

    @property
    def decision(self) -> Decision:
        return decide(self)[0]

    @property
    def reason(self) -> Reason:
        return decide(self)[1]

    @property
    def awaits_verdict(self) -> bool:
        """Verdicts are keyed by content, so a file without a hash cannot have one."""
        return bool(self.sha256) and not self.verdict

    def unjudged(self) -> "Row":
        """As it would be without a verdict of its own."""
        row = copy(self)
        row.verdict = None
        return row

    def update_verdict(self) -> None:
        """Call it when `own_verdict` or an item's verdict has changed."""
        self.verdict, self._most_suspicious = self.own_verdict, None
        if self.items:
            self.verdict = with_items(self, self.items)["verdict"]

    def most_suspicious(self) -> int:
        """An index into `scores`. An item's verdict, or its being a copy, outranks its scores."""
        if not self.items:
            return self.scores.index(self.peak) if self.scores else 0
        if self._most_suspicious is None:
            weights = {"explicit": 2, None: 0, "safe": -2}
            ranked = [
                (0 if part is self else weights[part.verdict] + part.copy_share, score)
                for part in self.parts
                for score in part.own_scores
            ]
            self._most_suspicious = ranked.index(max(ranked)) if ranked else 0
        return self._most_suspicious

    def thumbnail(self, index: int) -> Thumbnail | None:
        """Where the keyframe behind one of `scores` is stored."""
        for part in self.parts:
            if index < len(part.own_scores):
                return Thumbnail(part.sha256 or "", index, part.reading)
            index -= len(part.own_scores)
        return None

    def index_of(self, sha256: str | None, keyframe: int) -> int | None:
        """The reverse of `thumbnail`."""
        before = 0
        for part in self.parts:
            if part.sha256 == sha256 and keyframe < len(part.own_scores):
                return before + keyframe
            before += len(part.own_scores)
        return None
