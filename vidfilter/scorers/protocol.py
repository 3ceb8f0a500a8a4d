"""The seam between the scanner and its models."""

from typing import Protocol

import numpy as np


class FrameScorer(Protocol):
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
    def reads_signatures(self) -> bool:
        """Whether stored signatures are enough for it, so that it can rescore a library."""

    def score(self, rgb: np.ndarray, signature: np.ndarray) -> float:
        """Score an (H, W, 3) uint8 keyframe at the working size, given its signature too."""

    def score_signatures(self, signatures: np.ndarray) -> np.ndarray:
        """Score (N, D) stored signatures. Raises ModelError unless `reads_signatures`."""
