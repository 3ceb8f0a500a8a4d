"""The rule that turns scores into a decision, and the words for what is decided."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Literal, TypeVar, get_args

from vidfilter.errors import VidfilterError

Vote = Literal["majority", "any"]
Status = Literal["ok", "partial", "failed", "no_video"]
Label = Literal["flagged", "review", "clean"]
Verdict = Literal["explicit", "safe"]
Decision = Literal["block", "review", "allow"]
Reason = Literal["verdict", "list", "copy", "score", "unread", "second_opinion", "no_video"]
_Row = TypeVar("_Row")

UNREAD = ("partial", "failed")
DEFAULT_VOTE: Vote = "majority"
BLOCKING_COPY_SHARE = 0.5
GRAVEST_FIRST: tuple[tuple[Decision, Reason], ...] = (
    ("block", "verdict"),
    ("block", "list"),
    ("block", "copy"),
    ("block", "score"),
    ("review", "copy"),
    ("review", "score"),
    ("review", "second_opinion"),
    ("review", "unread"),
    ("allow", "score"),
    ("allow", "verdict"),
    ("allow", "list"),
    ("allow", "no_video"),
)


def tally(counts: Counter[Decision]) -> str:
    """As in "2 block, 0 review, 17 allow"."""
    return ", ".join(f"{counts[decision]:,} {decision}" for decision in get_args(Decision))


def voting(rows: Sequence[_Row], votes: bytes) -> Sequence[_Row]:
    """Those of the keyframes proper. `votes` has a byte for each row, or is empty if all vote."""
    return list(compress(rows, votes)) if votes else rows


@dataclass(frozen=True)
class Rule:
    """A keyframe is positive when its score reaches `threshold`; `vote` says how many must be.

    A file whose peak reaches `review_threshold` goes to a reviewer, unless the vote blocks it.
    """

    threshold: float
    vote: Vote = DEFAULT_VOTE
    review_threshold: float = 1.0

    def __post_init__(self) -> None:
        for name, value in (("", self.threshold), ("review ", self.review_threshold)):
            if not 0 <= value <= 1:
                raise VidfilterError(f"the {name}threshold must be from 0 to 1, not {value}")
        if self.vote not in get_args(Vote):
            raise VidfilterError(f"the vote must be 'majority' or 'any', not {self.vote!r}")

    def __str__(self) -> str:
        return (
            f"threshold {self.threshold:g}, review threshold {self.review_threshold:g},"
            f" vote {self.vote}"
        )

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

    @property
    def held_from(self) -> float:
        """The peak from which a file is not allowed."""
        return min(self.threshold, self.review_threshold)

    def is_positive(self, score: Any) -> Any:
        """For one score, or for each in an array."""
        return score >= self.threshold

    def flags(self, positives: Any, keyframes: Any) -> Any:
        """Whether the vote carries: for one video's counts, or for arrays of them."""
        return positives > (keyframes / 2 if self.vote == "majority" else 0)

    def weigh(self, scores: Sequence[float], votes: bytes = b"") -> tuple[Decision, int]:
        """What a picture's or video's scores alone ask for, and how many keyframes are positive."""
        if not scores or max(scores) < self.held_from:
            return "allow", 0
        scores = voting(scores, votes)
        positives = sum(map(self.is_positive, scores))
        return "block" if self.flags(positives, len(scores)) else "review", positives
