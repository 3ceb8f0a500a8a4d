"""From keyframe scores to a video's label."""

from dataclasses import dataclass
from typing import Literal, get_args

from vidfilter.errors import VidfilterError

Vote = Literal["majority", "any"]
Label = Literal["flagged", "review", "clean"]


@dataclass(frozen=True)
class Rule:
    """A keyframe is positive when its score reaches `threshold`; `vote` says how many must be."""

    threshold: float
    vote: Vote = "majority"

    def __post_init__(self) -> None:
        if not 0 <= self.threshold <= 1:
            raise VidfilterError(f"the threshold must be from 0 to 1, not {self.threshold}")
        if self.vote not in get_args(Vote):
            raise VidfilterError(f"the vote must be 'majority' or 'any', not {self.vote!r}")

    def label(self, positives: int, keyframes: int, *, partial: bool = False) -> Label | None:
        if not keyframes:
            return None
        if positives > (keyframes / 2 if self.vote == "majority" else 0):
            return "flagged"
        return "review" if positives or partial else "clean"
