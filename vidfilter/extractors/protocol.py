"""What every extractor offers."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import numpy as np

VECTOR_TYPE = "<f2"  # as stored, so that a rescore agrees with a scan


@runtime_checkable
class ReadsThumbnails(Protocol):
    """An extractor or a scorer for which a keyframe's stored thumbnail is as good as the frame."""

    def from_thumbnails(self, jpegs: Sequence[bytes]) -> np.ndarray:
        """What `extract` or `score` gives for these keyframes."""


class Extractor(Protocol):
    """Turns pictures into vectors. It is pickled on its way to the workers. Subclass it."""

    name: str
    version: str
    """Changes whenever new vectors cannot be compared with old ones."""
    size: int
    stored: bool = True
    """Whether a library keeps its vectors."""

    @property
    def key(self) -> str:
        return f"{self.name}-{self.version}"

    def extract(self, pictures: Sequence[np.ndarray]) -> np.ndarray:
        """(H, W, 3) uint8 RGB keyframes at the working size, to (N, size) of VECTOR_TYPE."""
