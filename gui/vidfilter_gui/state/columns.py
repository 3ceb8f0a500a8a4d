"""What sorting and filtering need of each row, as arrays. A pass over 50,000 rows in Python would
make the threshold's slider lag."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from vidfilter.rules import DECISIONS, LABELS, UNREAD, Rule, decide
from vidfilter_gui.state.row import Row

EXPLICIT, SAFE, UNREVIEWED, UNHASHED = range(4)
VERDICTS = {"explicit": EXPLICIT, "safe": SAFE, "none": UNREVIEWED}
URGENCY = {"block": 3, "review": 2, "allow": 0}

# What has no picture was not checked, so it comes before what is clean.
_URGENCIES = np.array([URGENCY[decision] + (why == "no_video") for decision, why in DECISIONS])
_STORED = np.dtype(
    [(name, float) for name in ("score", "peak", "length", "copy_share")]
    + [(name, bool) for name in ("unreadable", "unread", "second_opinion", "has_items")]
    + [(name, int) for name in ("verdict", "keyframes", "model")],
    align=True,
)
_DERIVED = np.dtype(
    [("threshold", float), ("by_peak", bool)]
    + [(name, int) for name in ("label", "urgency", "unjudged_urgency")],
    align=True,
)


def _verdict(row: Row) -> int:
    return VERDICTS[row.verdict or "none"] if row.sha256 else UNHASHED


def _stored(row: Row) -> tuple[float, ...]:
    return (
        *(row.score, row.peak, row.duration_s or 0.0, row.copy_share),
        *(row.status != "ok", row.status in UNREAD, row.second_opinion, bool(row.items)),
        *(_verdict(row), len(row.scores), row.model or 0),
    )


class Columns:
    """`urgency` is that of the decision, and `unjudged_urgency` that which it would be without the
    file's verdict. Orders use the second, so that a verdict moves no row."""

    def __init__(self, rows: Sequence[Row]) -> None:
        for number, row in enumerate(rows):
            row.number = number
        self.rows = np.fromiter(rows, object, len(rows))
        self._stored = np.fromiter(map(_stored, rows), _STORED, len(rows))
        self._derived = np.zeros(len(rows), _DERIVED)
        self._scores = np.fromiter(chain.from_iterable(row.scores for row in rows), float)
        self.label(rows)

    def __getitem__(self, name: str) -> np.ndarray:
        return (self._stored if name in (_STORED.names or ()) else self._derived)[name]

    def replace(self, pairs: Sequence[tuple[Row, Row]]) -> None:
        """Put each new row in the place of an old one that has the same scores."""
        for old, new in pairs:
            new.number = old.number
            self.rows[new.number], self._stored[new.number] = new, _stored(new)
        self.label([new for _, new in pairs])

    def label(self, rows: Iterable[Row]) -> None:
        for rule, numbers in _by_rule(rows):
            self._label(rule, numbers)

    def relabel(self, rule: Rule, model: int | None) -> None:
        """Give a rule to the files and items that a model scored."""
        numbers = np.flatnonzero(self["model"] == (model or 0))
        for row in self.rows[numbers].tolist():
            row.rule = rule
        containers = self.rows[self["has_items"]].tolist()
        for item in (item for file in containers for item in file.items if item.model == model):
            item.rule = rule
        self._label(rule, numbers)
        self.label(file for file in containers if file.model != model)

    def _label(self, rule: Rule, numbers: np.ndarray) -> None:
        keyframes, found = self["keyframes"], np.flatnonzero(rule.is_positive(self._scores))
        positives = np.diff(np.searchsorted(found, keyframes.cumsum()), prepend=0)
        self["label"][numbers] = rule.label_index(positives, keyframes, self["unread"])[numbers]
        self["threshold"][numbers] = rule.threshold
        self["by_peak"][numbers] = rule.vote == "any"
        self._decide(rule, numbers)

    def judge(self, rows: Sequence[Row]) -> None:
        """Call it when their verdicts have changed."""
        self["verdict"][[row.number for row in rows]] = list(map(_verdict, rows))
        for rule, numbers in _by_rule(rows):
            self._decide(rule, numbers)

    def _decide(self, rule: Rule, numbers: np.ndarray) -> None:
        known = ("copy_share", "unread", "peak", "second_opinion")
        facts = {name: self[name][numbers] for name in known}
        facts["label_index"], verdicts = self["label"][numbers], self["verdict"][numbers]
        lines = rule.decision_index(explicit=verdicts == EXPLICIT, safe=verdicts == SAFE, **facts)
        self["urgency"][numbers] = _URGENCIES[lines]
        lines = rule.decision_index(explicit=False, safe=False, **facts)
        self["unjudged_urgency"][numbers] = _URGENCIES[lines]
        for row in self.rows[numbers[self["has_items"][numbers]]]:
            self["label"][row.number] = LABELS.index(row.label)
            for name, file in (("urgency", row), ("unjudged_urgency", row.unjudged())):
                self[name][row.number] = _URGENCIES[DECISIONS.index(decide(file))]


def _by_rule(rows: Iterable[Row]) -> list[tuple[Rule, np.ndarray]]:
    rules: dict[int, Rule] = {}  # by identity, which is quick to hash
    numbers: dict[int, list[int]] = defaultdict(list)
    for row in rows:
        rules[key := id(row.rule)] = row.rule
        numbers[key].append(row.number)
    return [(rules[key], np.array(numbers[key], int)) for key in rules]
