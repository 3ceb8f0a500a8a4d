"""Getting a model by name, and packing one for the library."""

import os
from collections.abc import Iterable
from pathlib import Path

from vidfilter.errors import ModelError
from vidfilter.extractors.store import models_folder
from vidfilter.scorers import classifier, starter
from vidfilter.scorers.protocol import Scorer

_STARTER_MARKS = b"starter:", b"starter 2:"  # stored models may have either
_CLASSIFIER_MARK = b"classifier:"


def load_model(
    source: str | os.PathLike[str] = starter.NAME, *, parts: Iterable[str] | None = None
) -> Scorer:
    """Load "starter", a file made by `vidfilter train`, or an added model by its name.

    `parts` replaces the NudeNet classes that the starter counts.
    """
    if source == starter.NAME:
        return starter.Starter(parts.split(",") if isinstance(parts, str) else parts)
    if parts is not None:
        raise ModelError("parts can be chosen for the starter alone")
    if isinstance(source, str) and not os.path.isfile(source):
        if classifier.is_added(source):
            return classifier.read_classifier(models_folder() / source)
        if not os.path.lexists(source) and not source.endswith(".npz"):
            known = ", ".join([starter.NAME, *classifier.added_names()])
            raise ModelError(
                f"cannot read the model {source}: it is not a file, nor a model's name ({known}); "
                "`vidfilter models add` adds a published classifier"
            )
    from vidfilter.scorers.model_file import read_model  # late: the features take time to import

    return read_model(Path(source))


def pack_model(model: Scorer) -> bytes:
    if isinstance(model, starter.Starter):
        return _STARTER_MARKS[-1] + ",".join(model.parts).encode()
    if isinstance(model, classifier.Classifier):  # its network stays in the models folder
        return _CLASSIFIER_MARK + model.to_json()
    from vidfilter.scorers.model_file import model_bytes
    from vidfilter.scorers.svm import SvmModel

    assert isinstance(model, SvmModel)
    return model_bytes(model)


def unpack_model(content: bytes, name: str) -> Scorer:
    if content.startswith(_STARTER_MARKS):
        return starter.Starter(content.partition(b":")[2].decode().split(","))
    if content.startswith(_CLASSIFIER_MARK):
        return classifier.Classifier.from_json(content.removeprefix(_CLASSIFIER_MARK), name)
    from vidfilter.scorers.model_file import parse_model

    return parse_model(content, name)
