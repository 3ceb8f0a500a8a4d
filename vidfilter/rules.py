"""The vote, the label, and how a verdict overrides it."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

from vidfilter.errors import VidfilterError

Vote = Literal["majority", "any"]
Label = Literal["flagged", "review", "clean"]
Verdict = Literal["explicit", "safe"]

LABELS: tuple[Label | None, ...] = (None, "clean", "review", "flagged")
DEFAULT_VOTE: Vote = "majority"


@dataclass(frozen=True)
class Rule:
    """A keyframe is positive when its score reaches `threshold`; `vote` says how many must be."""

    threshold: float
    vote: Vote = DEFAULT_VOTE

    def __post_init__(self) -> None:
        if not 0 <= self.threshold <= 1:
            raise VidfilterError(f"the threshold must be from 0 to 1, not {self.threshold}")
        if self.vote not in get_args(Vote):
            raise VidfilterError(f"the vote must be 'majority' or 'any', not {self.vote!r}")

    def overridden(self, threshold: float | None = None, vote: Vote | None = None) -> "Rule":
        """This rule, with whichever of the two is given."""
        return Rule(
            self.threshold if threshold is None else threshold,
            self.vote if vote is None else vote,
        )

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


def effective_label(label: Label | None, verdict: Verdict | None) -> Label | None:
    """The label to act on: a verdict outranks the model's."""
    if verdict is None:
        return label
    return "flagged" if verdict == "explicit" else "clean"
