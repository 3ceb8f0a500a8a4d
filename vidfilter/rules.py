"""The vote, the label and the decision."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol, get_args

from vidfilter.errors import VidfilterError

Vote = Literal["majority", "any"]
Status = Literal["ok", "partial", "failed", "no_video"]
Label = Literal["flagged", "review", "clean"]
Verdict = Literal["explicit", "safe"]
Decision = Literal["block", "review", "allow"]
Reason = Literal["verdict", "copy", "score", "unread", "second_opinion", "no_video"]

LABELS: tuple[Label | None, ...] = (None, "clean", "review", "flagged")
UNREAD = ("partial", "failed")
DEFAULT_VOTE: Vote = "majority"
BLOCKING_COPY_SHARE = 0.5

# The lines of the decision table, in the order of the conditions in `Rule.decision_index`.
DECISIONS: tuple[tuple[Decision, Reason], ...] = (
    ("block", "verdict"),
    ("allow", "verdict"),
    ("block", "copy"),
    ("block", "score"),
    ("review", "copy"),
    ("review", "unread"),
    ("review", "score"),
    ("review", "second_opinion"),
    ("allow", "score"),
    ("allow", "no_video"),
)


@dataclass(frozen=True)
class Rule:
    """A keyframe is positive when its score reaches `threshold`; `vote` says how many must be.

    A video whose peak reaches `review_threshold` goes to a reviewer, whatever its label.
    """

    threshold: float
    vote: Vote = DEFAULT_VOTE
    review_threshold: float | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.threshold <= 1:
            raise VidfilterError(f"the threshold must be from 0 to 1, not {self.threshold}")
        if not 0 <= (review := self.review_threshold or 0) <= 1:
            raise VidfilterError(f"the review threshold must be from 0 to 1, not {review}")
        if self.vote not in get_args(Vote):
            raise VidfilterError(f"the vote must be 'majority' or 'any', not {self.vote!r}")

    def overridden(
        self,
        threshold: float | None = None,
        vote: Vote | None = None,
        review_threshold: float | None = None,
    ) -> "Rule":
        """This rule, with whichever of the three is given."""
        given: dict[str, Any] = {"threshold": threshold, "vote": vote}
        given["review_threshold"] = review_threshold
        return replace(self, **{name: value for name, value in given.items() if value is not None})

    def is_positive(self, score: Any) -> Any:
        """For one score, or for each in an array."""
        return score >= self.threshold

    def flags(self, positives: Any, keyframes: Any) -> Any:
        """Whether the vote carries: for one video's counts, or for arrays of them."""
        return positives > (keyframes / 2 if self.vote == "majority" else 0)

    def label(self, positives: int, keyframes: int, *, partial: bool = False) -> Label | None:
        return LABELS[self.label_index(positives, keyframes, partial)]

    def label_index(self, positives: Any, keyframes: Any, partial: Any) -> Any:
        """The label's place in LABELS: for one video, or for arrays of them."""
        doubtful = (positives > 0) | partial
        return (keyframes > 0) * (1 + doubtful + self.flags(positives, keyframes))

    def decision_index(
        self,
        *,
        explicit: Any,
        safe: Any,
        copy_share: Any,
        label_index: Any,
        unread: Any,
        peak: Any,
        second_opinion: Any,
    ) -> Any:
        """The first line of DECISIONS that applies: for one video, or for arrays of them.

        `peak` is negative for a video without keyframes.
        """
        near = self.review_threshold is not None and peak >= self.review_threshold
        conditions = (
            explicit,
            safe,
            copy_share >= BLOCKING_COPY_SHARE,
            label_index == LABELS.index("flagged"),
            copy_share > 0,
            unread,
            (label_index == LABELS.index("review")) | near,
            second_opinion,
            label_index > 0,
        )
        index: Any = len(conditions)
        for line in reversed(range(len(conditions))):
            index = index + (line - index) * conditions[line]
        return index


class Findings(Protocol):
    """What is known of a file or an item. `status` and `verdict` already stand for its items."""

    @property
    def rule(self) -> Rule: ...
    @property
    def own_scores(self) -> Sequence[float]: ...
    @property
    def status(self) -> Status: ...
    @property
    def verdict(self) -> Verdict | None: ...
    @property
    def copy_share(self) -> float: ...
    @property
    def second_opinion(self) -> bool: ...
    @property
    def items(self) -> Sequence["Findings"]: ...


def label_of(file: Findings) -> Label | None:
    """The worst of a file's own label and its items'."""
    return _worst_label(file, file.items)


def effective_label(file: Findings) -> Label | None:
    """The label to act on: a verdict on the file, or on an item, outranks the model's."""
    if file.verdict is None:
        return _worst_label(file, _not_cleared(file))
    return "flagged" if file.verdict == "explicit" else "clean"


def decide(file: Findings) -> tuple[Decision, Reason]:
    """The first line of the decision table that applies to a file or to one of its items."""
    line = min(map(_own_line, (file, *([] if file.verdict else _not_cleared(file)))))
    if DECISIONS[line][0] == "allow" and not file.verdict:
        return "allow", "no_video" if file.status == "no_video" else "score"
    return DECISIONS[line]


def _not_cleared(file: Findings) -> list[Findings]:
    return [item for item in file.items if item.verdict != "safe"]


def _worst_label(file: Findings, items: Sequence[Findings]) -> Label | None:
    label = LABELS[max(map(_own_label_index, (file, *items)))]
    if label == "clean" and file.status != "ok":
        return None if file.status == "no_video" else "review"  # a cover does not clear a song
    return label


def _own_label_index(part: Findings) -> int:
    scores, rule = part.own_scores, part.rule
    return rule.label_index(sum(map(rule.is_positive, scores)), len(scores), part.status in UNREAD)


def _own_line(part: Findings) -> int:
    return part.rule.decision_index(
        explicit=part.verdict == "explicit",
        safe=part.verdict == "safe",
        copy_share=part.copy_share,
        label_index=_own_label_index(part),
        unread=part.status in UNREAD,
        peak=max(part.own_scores, default=-1.0),
        second_opinion=part.second_opinion,
    )
