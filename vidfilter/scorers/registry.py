"""Getting a model by name, and packing one for the library."""

import os
from collections.abc import Iterable
from pathlib import Path

from vidfilter.errors import ModelError
from vidfilter.scorers import starter
from vidfilter.scorers.protocol import Scorer

_STARTER_MARKS = {1: b"starter:", 2: b"starter 2:"}


def load_model(
    source: str | os.PathLike[str] = starter.NAME, *, parts: Iterable[str] | None = None
) -> Scorer:
    """Load a file made by `vidfilter train`, or the starter for the string "starter".

    `parts` replaces the NudeNet classes that the starter counts.
    """
    if source == starter.NAME:
        return starter.Starter(parts.split(",") if isinstance(parts, str) else parts)
    if parts is not None:
        raise ModelError("parts can be chosen for the starter alone")
    from vidfilter.scorers.model_file import read_model  # late: the features take time to import

    return read_model(Path(source))


def pack_model(model: Scorer) -> bytes:
    if isinstance(model, starter.Starter):
        return _STARTER_MARKS[model.version] + ",".join(model.parts).encode()
    from vidfilter.scorers.model_file import model_bytes
    from vidfilter.scorers.svm import SvmModel

    assert isinstance(model, SvmModel)
    return model_bytes(model)


def unpack_model(content: bytes, name: str) -> Scorer:
    for version, mark in _STARTER_MARKS.items():
        if content.startswith(mark):
            return starter.Starter(content.removeprefix(mark).decode().split(","), version)
    from vidfilter.scorers.model_file import parse_model

    return parse_model(content, name)
