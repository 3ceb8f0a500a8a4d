"""What the window asks of a record, and an index of all the rows with those answers."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from vidfilter.results import VideoResult
from vidfilter.rules import Decision, Reason

SHORTEST_SPAN_S = 0.5  # anything shorter is shown without times

EXPLICIT, SAFE, UNREVIEWED, UNHASHED = range(4)
VERDICTS = {"explicit": EXPLICIT, "safe": SAFE, "none": UNREVIEWED}
URGENCY = {"block": 3, "review": 2, "allow": 0}
# Orders use the urgency that a file would have without verdicts, so that a verdict moves no row.
_COLUMNS = np.dtype(
    [(name, float) for name in ("score", "peak", "length", "threshold")]
    + [(name, bool) for name in ("by_peak", "unreadable", "has_items")]
    + [(name, int) for name in ("verdict", "urgency", "unjudged_urgency")],
    align=True,
)


class Thumbnail(NamedTuple):
    """Names a stored keyframe. `reading` tells it from one that a rescan has put in its place."""

    sha256: str
    keyframe: int
    reading: int | None = None


def is_moving(row: VideoResult) -> bool:
    """A still picture is given the length of one frame."""
    return (row.duration_s or 0) >= SHORTEST_SPAN_S


def awaits_verdict(row: VideoResult) -> bool:
    """A file without a hash cannot have one. A safe container may still hold a finding."""
    return bool(row.sha256) and row.reason != "verdict" and (row.is_finding or not row.own.verdict)


def most_suspicious(row: VideoResult) -> int:
    """An index into `scores`. An item's verdict, or its being a copy, outranks its scores."""
    weights = {"explicit": 2, None: 0, "safe": -2}
    ranked = [
        (weights[part.verdict] + part.copy_share if part.item else 0, score)
        for part in row.parts
        for score in part.scores
    ]
    return ranked.index(max(ranked)) if ranked else 0


def thumbnail_of(row: VideoResult, index: int) -> Thumbnail | None:
    """Where the keyframe behind one of `scores` is stored."""
    for part in row.parts:
        if index < len(part.scores):
            return Thumbnail(part.sha256 or "", index, part.reading)
        index -= len(part.scores)
    return None


def index_of(row: VideoResult, sha256: str | None, keyframe: int) -> int | None:
    """The reverse of `thumbnail_of`."""
    before = 0
    for part in row.parts:
        if part.sha256 == sha256 and keyframe < len(part.scores):
            return before + keyframe
        before += len(part.scores)
    return None


def _urgency(decision: Decision, reason: Reason) -> int:
    """What has no picture was not checked, so it comes before what is clean."""
    return URGENCY[decision] + (reason == "no_video")


def _columns(row: VideoResult) -> tuple[float, ...]:
    verdict = UNREVIEWED if awaits_verdict(row) else EXPLICIT if row.is_banned else SAFE
    unjudged = max(_urgency(*part.unjudged_decision()) for part in row.parts)
    if row.items and unjudged < URGENCY["review"]:
        unjudged = int(row.status == "no_video")
    return (
        *((row.score or 0.0, row.peak or 0.0) if row.scores else (-1.0, -1.0)),
        *(row.duration_s or 0.0, row.rule.threshold, row.rule.vote == "any"),
        *(row.status != "ok", bool(row.items), verdict if row.sha256 else UNHASHED),
        *(_urgency(row.decision, row.reason), unjudged),
    )


class RowIndex:
    """The rows, and the ways to look them up.

    Making one is slow, and any thread may do so. Rows are numbered in order of path.
    What sorting and filtering need is in arrays, since a pass over 50,000 rows in Python would
    make each key lag.
    `copy_groups` is by hash: what has the same key shows the same footage.
    """

    def __init__(self, rows: Iterable[VideoResult], copy_groups: Mapping[str, Hashable]) -> None:
        ordered = sorted(rows, key=attrgetter("location"))
        self.rows = np.fromiter(ordered, object, len(ordered))
        self.columns = np.fromiter(map(_columns, ordered), _COLUMNS, len(ordered))
        self.by_path = {row.location: row for row in ordered}
        self.numbers = {path: number for number, path in enumerate(self.by_path)}
        self.copy_groups = copy_groups
        self.first_of: dict[str, int] = {}  # by hash
        firsts = (
            self.first_of.setdefault(self.by_path[path].sha256 or path, number)
            for path, number in self.numbers.items()
        )
        self.contents = np.fromiter(firsts, int, len(ordered))
        numbers, leaders = np.arange(len(ordered)), dict[Hashable, int]()
        for sha256, key in copy_groups.items():
            if (number := self.first_of.get(sha256)) is not None:
                numbers[number] = leaders.setdefault(key, number)
        self.footage = numbers[self.contents]

    @property
    def containers(self) -> list[VideoResult]:
        return self.rows[self.columns["has_items"]].tolist()

    def put(self, rows: Iterable[VideoResult]) -> None:
        """Take each row, new or changed, for the one that has its path and content."""
        for row in rows:
            number = self.numbers[row.location]
            self.rows[number], self.columns[number] = row, _columns(row)

    def numbers_of(self, rows: Sequence[VideoResult] | np.ndarray) -> np.ndarray:
        """For each row, the number of the one here with its path and content, or -1."""
        pairs = ((self.by_path.get(row.location), row) for row in rows)
        numbers = (
            self.numbers[new.location] if old and old.sha256 == new.sha256 else -1
            for old, new in pairs
        )
        return np.fromiter(numbers, int, len(rows))
