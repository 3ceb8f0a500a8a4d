"""What is to be computed for each keyframe."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from vidfilter.extractors.protocol import Extractor, ReadsThumbnails
from vidfilter.scorers.protocol import Scorer


@dataclass(frozen=True)
class Needs:
    """The scores of `scorers` and the vectors of `extractors`."""

    scorers: Sequence[Scorer] = ()
    extractors: Sequence[Extractor] = ()

    @property
    def keys(self) -> frozenset[str]:
        """Each output's name: a scorer's fingerprint, or an extractor's key."""
        fingerprints = [scorer.fingerprint for scorer in self.scorers]
        return frozenset(fingerprints + [extractor.key for extractor in self.extractors])

    @property
    def thumbnail_readers(self) -> dict[str, ReadsThumbnails]:
        """By their keys, those that need no video file where thumbnails are stored."""
        makers = [(one.fingerprint, one) for one in self.scorers] + [
            (one.key, one) for one in self.extractors
        ]
        return {key: maker for key, maker in makers if isinstance(maker, ReadsThumbnails)}

    def only(self, keys: Collection[str]) -> "Needs":
        return Needs(
            [scorer for scorer in self.scorers if scorer.fingerprint in keys],
            [extractor for extractor in self.extractors if extractor.key in keys],
        )

    def compute(
        self, pictures: Sequence[np.ndarray], on_step: Callable[[], None] = lambda: None
    ) -> dict[str, np.ndarray]:
        """Each output by its key, with a row for each picture. No extractor runs twice."""
        outputs: dict[str, np.ndarray] = {}
        for extractor in (*self.extractors, *(scorer.extractor for scorer in self.scorers)):
            if extractor and extractor.key not in outputs:
                outputs[extractor.key] = extractor.extract(pictures)
                on_step()
        for scorer in self.scorers:
            batch = outputs[scorer.extractor.key] if scorer.extractor else pictures
            outputs[scorer.fingerprint] = scorer.score(batch)
            on_step()
        return {key: outputs[key] for key in self.keys}
