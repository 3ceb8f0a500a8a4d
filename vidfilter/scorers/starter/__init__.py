"""The model that needs no training: the detector that NudeNet's makers ship."""

from collections.abc import Iterable, Sequence
from importlib import metadata

import numpy as np

from vidfilter.errors import ModelError
from vidfilter.scorers.starter.network import classes, run_network

NAME = "starter"
DEFAULT_PARTS = (
    "ANUS_EXPOSED",
    "BUTTOCKS_EXPOSED",
    "FEMALE_BREAST_EXPOSED",
    "FEMALE_GENITALIA_EXPOSED",
    "MALE_GENITALIA_EXPOSED",
)


class Starter:
    """A keyframe's score is that of the surest box among the classes in `parts`."""

    threshold = 0.4
    extractor = None

    def __init__(self, parts: Iterable[str] | None = None) -> None:
        self.parts = DEFAULT_PARTS if parts is None else _checked(parts)
        listed = ",".join(self.parts)
        self.name = NAME if self.parts == DEFAULT_PARTS else f"{NAME}:{listed}"
        self.fingerprint = f"nudenet-{metadata.version('nudenet')}:{listed}"

    def score(self, batch: Sequence[np.ndarray]) -> np.ndarray:
        return np.array([float(run_network(rgb, self.parts)[1].max()) for rgb in batch])


def _checked(parts: Iterable[str]) -> tuple[str, ...]:
    wanted = tuple(sorted({part.strip().upper() for part in parts} - {""}))
    if wanted == DEFAULT_PARTS:
        return wanted
    unknown = [part for part in wanted if part not in classes()]
    if unknown or not wanted:
        fault = f"unknown part {', '.join(unknown)}" if unknown else "no part is named"
        raise ModelError(f"{fault}; choose from {', '.join(sorted(classes()))}")
    return wanted
