"""The model that needs no training: the detector that NudeNet's makers ship."""

from collections.abc import Iterable, Sequence
from importlib import metadata
from typing import TYPE_CHECKING

import numpy as np

from vidfilter.errors import ModelError
from vidfilter.scorers.protocol import DETECTION_TYPE
from vidfilter.scorers.starter.network import classes

if TYPE_CHECKING:
    from vidfilter.media.keyframe_image import KeyframeImage

NAME = "starter"
DEFAULT_PARTS = (
    "ANUS_EXPOSED",
    "BUTTOCKS_EXPOSED",
    "FEMALE_BREAST_EXPOSED",
    "FEMALE_GENITALIA_EXPOSED",
    "MALE_GENITALIA_EXPOSED",
)
_BOX_KEPT = 0.1  # the box of a lower score is noise


class Starter:
    """A keyframe's score is that of the surest box among the classes in `parts`."""

    threshold, review_threshold = 0.6, 0.3
    extractor = None

    def __init__(self, parts: Iterable[str] | None = None) -> None:
        self.parts = DEFAULT_PARTS if parts is None else _checked(parts)
        listed = ",".join(self.parts)
        self.name = NAME if self.parts == DEFAULT_PARTS else f"{NAME}:{listed}"
        self.fingerprint = f"nudenet-{metadata.version('nudenet')}:{listed}:2"

    def score(self, batch: Sequence[np.ndarray]) -> np.ndarray:
        from vidfilter.media.keyframe_image import KeyframeImage

        return self.detect([KeyframeImage.of(rgb) for rgb in batch])[0]

    def detect(self, images: Sequence["KeyframeImage"]) -> tuple[np.ndarray, np.ndarray]:
        from vidfilter.scorers.starter import multi_view  # late: only workers need OpenCV and Numba

        found = [multi_view.Search(image, self.parts).confirmed() for image in images]
        boxes = [(one.part if one.score >= _BOX_KEPT else "", one.shares) for one in found]
        return np.array([one.score for one in found]), np.array(boxes, DETECTION_TYPE)


def _checked(parts: Iterable[str]) -> tuple[str, ...]:
    wanted = tuple(sorted({part.strip().upper() for part in parts} - {""}))
    if wanted == DEFAULT_PARTS:
        return wanted
    unknown = [part for part in wanted if part not in classes()]
    if unknown or not wanted:
        fault = f"unknown part {', '.join(unknown)}" if unknown else "no part is named"
        raise ModelError(f"{fault}; choose from {', '.join(sorted(classes()))}")
    return wanted
