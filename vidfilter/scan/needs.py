"""What is to be computed for each keyframe."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from vidfilter.extractors.protocol import Extractor, ReadsThumbnails
from vidfilter.results import detections_key
from vidfilter.scorers.protocol import Detector, Scorer

if TYPE_CHECKING:
    from vidfilter.media.keyframe_image import KeyframeImage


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
        self, images: Sequence["KeyframeImage"], on_step: Callable[[], None] = lambda: None
    ) -> dict[str, np.ndarray]:
        """Each output by its key, with a row for each keyframe. No extractor runs twice.

        A detector's scores come with its detections.
        """
        pictures, keys = [image.rgb for image in images], set(self.keys)
        outputs: dict[str, np.ndarray] = {}
        for extractor in (*self.extractors, *(scorer.extractor for scorer in self.scorers)):
            if extractor and extractor.key not in outputs:
                outputs[extractor.key] = extractor.extract(pictures)
                on_step()
        for scorer in self.scorers:
            if isinstance(scorer, Detector):
                keys.add(key := detections_key(scorer.fingerprint))
                outputs[scorer.fingerprint], outputs[key] = scorer.detect(images)
            else:
                batch = outputs[scorer.extractor.key] if scorer.extractor else pictures
                outputs[scorer.fingerprint] = scorer.score(batch)
            on_step()
        return {key: outputs[key] for key in keys}
