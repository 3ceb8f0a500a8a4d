"""The catalog's rows, the ways to look them up, and what sorting and filtering need of each.

That is kept in arrays, since a pass over 50,000 rows in Python would make each key lag.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from operator import attrgetter

import numpy as np

from vidfilter.results import VideoResult
from vidfilter.rules import Decision, Reason
from vidfilter_gui.state.row import awaits_verdict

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
    """Making one is slow, and any thread may do so. Rows are numbered in order of path.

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
