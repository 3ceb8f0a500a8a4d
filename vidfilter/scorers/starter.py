"""The model that needs no training: the detector that NudeNet's makers ship."""

import ast
from collections.abc import Iterable, Sequence
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from vidfilter.errors import ModelError
from vidfilter.extractors.onnx_runtime import open_session

NAME = "starter"
DEFAULT_PARTS = (
    "ANUS_EXPOSED",
    "BUTTOCKS_EXPOSED",
    "FEMALE_BREAST_EXPOSED",
    "FEMALE_GENITALIA_EXPOSED",
    "MALE_GENITALIA_EXPOSED",
)
_STRIDE = 32
_BOX_VALUES = 4  # each output column is a box, then a score for each class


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
        return np.array([self._score_picture(rgb) for rgb in batch])

    def _score_picture(self, rgb: np.ndarray) -> float:
        session, classes = _network()
        height, width = rgb.shape[:2]
        # Padding to the stride rather than to a square saves a third of the time on 16:9.
        shape = (1, 3, height + -height % _STRIDE, width + -width % _STRIDE)
        batch = np.zeros(shape, np.float32)
        np.divide(rgb.transpose(2, 0, 1), np.float32(255), out=batch[0, :, :height, :width])
        (output,) = session.run(None, {session.get_inputs()[0].name: batch})
        return float(output[0, [_BOX_VALUES + classes[part] for part in self.parts]].max())


def _checked(parts: Iterable[str]) -> tuple[str, ...]:
    wanted = tuple(sorted({part.strip().upper() for part in parts} - {""}))
    if wanted == DEFAULT_PARTS:
        return wanted
    _, classes = _network()
    unknown = [part for part in wanted if part not in classes]
    if unknown or not wanted:
        fault = f"unknown part {', '.join(unknown)}" if unknown else "no part is named"
        raise ModelError(f"{fault}; choose from {', '.join(sorted(classes))}")
    return wanted


@cache
def _network() -> tuple[Any, dict[str, int]]:
    weights = metadata.distribution("nudenet").locate_file("nudenet/320n.onnx")
    session = open_session(Path(str(weights)))
    names = ast.literal_eval(session.get_modelmeta().custom_metadata_map["names"])
    return session, {name: index for index, name in names.items()}
