"""Labelled files, and an index of their keyframes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from vidfilter.fs.files import Stamp


@dataclass(frozen=True)
class Example:
    """A video or a still image. `paths` lists all its identical copies."""

    paths: tuple[Path, ...]
    stamp: Stamp
    sha256: str
    positive: bool
    group: int

    @property
    def path(self) -> Path:
        return self.paths[0]


@dataclass(frozen=True, eq=False)
class Keyframes:
    """Row i is keyframe `indices[i]` of `examples[videos[i]]`. `videos` never decreases."""

    examples: Sequence[Example]
    videos: np.ndarray
    indices: np.ndarray

    @classmethod
    def of(cls, examples: Sequence[Example], counts: np.ndarray | int = 1) -> Self:
        """All the keyframes of examples that have `counts` of them."""
        videos = np.repeat(np.arange(len(examples)), counts)
        return cls(examples, videos, np.arange(len(videos)) - np.searchsorted(videos, videos))

    @cached_property
    def labels(self) -> np.ndarray:
        return np.array([example.positive for example in self.examples], bool)[self.videos]

    @cached_property
    def groups(self) -> np.ndarray:
        return np.array([example.group for example in self.examples], int)[self.videos]

    def rows_of(self, video: int) -> slice:
        return slice(*np.searchsorted(self.videos, (video, video + 1)))

    def subset(self, wanted: np.ndarray) -> "Keyframes":
        """Those of the examples where `wanted` is True."""
        rows = wanted[self.videos]
        kept, videos = np.unique(self.videos[rows], return_inverse=True)
        return Keyframes([self.examples[video] for video in kept], videos, self.indices[rows])
