"""NudeNet's network, run on one image."""

import ast
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from vidfilter.extractors.onnx_runtime import open_session, spare_threads

_STRIDE = 32
_MOST_THREADS = 2  # each number of them needs a session of its own
_BOX_VALUES = 4  # each output column is a box, then a score for each class


def run_network(rgb: np.ndarray, parts: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Every box that it proposes, (N, 4) left, top, right and bottom, and (N, parts) scores."""
    height, width = rgb.shape[:2]
    # Padding to the stride rather than to a square saves a third of the time on 16:9.
    batch = np.zeros((1, 3, height + -height % _STRIDE, width + -width % _STRIDE), np.float32)
    planes = np.ascontiguousarray(rgb.transpose(2, 0, 1))  # which then divide far more quickly
    np.divide(planes, np.float32(255), out=batch[0, :, :height, :width])
    session = _session(min(spare_threads.get(), _MOST_THREADS))
    ((output,),) = session.run(None, {session.get_inputs()[0].name: batch})
    centres, halves = output[:2].T, output[2:_BOX_VALUES].T / 2
    scores = output[[_BOX_VALUES + classes()[part] for part in parts]].T
    return np.hstack([centres - halves, centres + halves]), scores


@cache
def classes() -> dict[str, int]:
    names = ast.literal_eval(_session(1).get_modelmeta().custom_metadata_map["names"])
    return {name: index for index, name in names.items()}


@cache
def _session(threads: int) -> Any:
    weights = metadata.distribution("nudenet").locate_file("nudenet/320n.onnx")
    return open_session(Path(str(weights)), threads=threads)
