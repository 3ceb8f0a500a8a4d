"""What every model offers to a scan."""

from typing import Any, Protocol, runtime_checkable

import numpy as np

from vidfilter.extractors.protocol import Extractor
from vidfilter.rules import DEFAULT_VOTE, Rule, Vote

# A class, or "" if nothing was seen, and its left, top, right and bottom as shares of the picture.
DETECTION_TYPE = np.dtype([("part", "U32"), ("box", "f8", 4)])


class Scorer(Protocol):
    """Scores keyframes from 0 to 1. It is pickled on its way to the workers."""

    @property
    def name(self) -> str:
        """What records and messages call it."""

    @property
    def fingerprint(self) -> str:
        """Equal for two models only if they give the same scores."""

    @property
    def threshold(self) -> float:
        """The score from which a keyframe is positive, unless the user says otherwise."""

    @property
    def review_threshold(self) -> float:
        """The peak from which a file goes to review, unless the user says otherwise."""

    @property
    def extractor(self) -> Extractor | None:
        """Whose vectors it needs, or None if it needs the pictures."""

    def score(self, batch: Any) -> np.ndarray:
        """(N,) scores for the extractor's (N, D) vectors, or for N pictures as it takes them."""


@runtime_checkable
class Detector(Protocol):
    """A scorer that looks beyond the working picture, and says what it saw and where."""

    def detect(self, images: Any) -> tuple[np.ndarray, np.ndarray]:
        """(N,) scores and (N,) rows of DETECTION_TYPE, for N consecutive `KeyframeImage`s."""


def default_rule(scorer: Scorer, vote: Vote = DEFAULT_VOTE) -> Rule:
    return Rule(scorer.threshold, vote, scorer.review_threshold)


def brought_by(scorer: Scorer) -> Scorer | None:
    """The second opinion that a model's file carries: the detector that it replaced."""
    return getattr(scorer, "brings", None)


def stored_extractor(scorer: Scorer) -> Extractor | None:
    """The extractor whose stored vectors are enough for a model to rescore a library, if any."""
    return scorer.extractor if scorer.extractor and scorer.extractor.stored else None
