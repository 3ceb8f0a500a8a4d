"""A published image classifier, added by `vidfilter models add`, as a scorer."""

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from vidfilter.errors import ModelError
from vidfilter.extractors import embedding, onnx_runtime, store
from vidfilter.scorers.preprocessing import Preprocessing
from vidfilter.text import printable

DESCRIPTION, NETWORK = "classifier.json", "model.onnx"
EXTERNAL_WEIGHTS = ("model.onnx_data", "model.onnx.data")
# What reading JSON of the wrong shape raises.
MALFORMED = (ValueError, TypeError, LookupError, AttributeError, RecursionError)
_ACTIVATIONS = ("softmax", "sigmoid", "none", "own_sigmoid")
_FORMAT = 1
_NAME = re.compile(r"[A-Za-z0-9]([A-Za-z0-9._-]{0,98}[A-Za-z0-9_])?")
# The product's own models, model files, and what Windows takes for a device.
_RESERVED = re.compile(
    rf"starter|{embedding.NAME}|.*\.npz|(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE
)


@dataclass(frozen=True)
class Classifier:
    """A keyframe's score is the probability that a positive label applies, in its worst view."""

    name: str
    source: str
    network_sha256: str
    labels: tuple[str, ...] = field(repr=False)
    positive: tuple[int, ...]
    activation: str
    """`softmax`, or `sigmoid` for independent labels.

    If the network itself ends in one, `none` and `own_sigmoid` stand for them.
    """
    preprocessing: Preprocessing

    threshold, review_threshold = 0.8, 0.3
    extractor = None

    @property
    def fingerprint(self) -> str:
        facts = [self.network_sha256, self.positive, self.activation, self.preprocessing.stored()]
        if self.preprocessing.fit == "cover":  # so scores of the centre alone count as outdated
            facts.append("windows")
        return "classifier-" + hashlib.sha256(json.dumps(facts).encode()).hexdigest()

    @property
    def positive_labels(self) -> list[str]:
        return [self.labels[index] for index in self.positive]

    def score(self, batch: Sequence[np.ndarray]) -> np.ndarray:
        """By way of their thumbnails, so that a scan agrees with a rescore."""
        from vidfilter.media.conversion import thumbnail

        return self.from_thumbnails(map(thumbnail, batch))

    def from_thumbnails(self, jpegs: Iterable[bytes]) -> np.ndarray:
        from vidfilter.media.conversion import thumbnail_rgb

        session = _session(store.models_folder(), self)
        pictures = (self.preprocessing(thumbnail_rgb(jpeg)) for jpeg in jpegs)
        return np.array(
            [max(self._probability(run_network(session, v)) for v in views) for views in pictures]
        )

    def _probability(self, outputs: np.ndarray) -> float:
        chosen = outputs[list(self.positive)]
        if self.activation == "sigmoid":
            return float(np.exp(-np.logaddexp(0, -chosen.max())))
        if self.activation == "own_sigmoid":
            chosen = chosen.max()
        if self.activation == "softmax":
            chosen = np.exp(chosen - np.logaddexp.reduce(outputs))
        return float(np.clip(chosen.sum(), 0, 1))

    def to_json(self) -> bytes:
        """All but the name, which is the folder's."""
        facts = {key: value for key, value in asdict(self).items() if key != "name"}
        facts["preprocessing"] = self.preprocessing.stored()
        return json.dumps({"format": _FORMAT, **facts}, indent=1).encode()

    @classmethod
    def from_json(cls, content: bytes, name: str) -> "Classifier":
        try:
            facts = json.loads(content)
            if facts["format"] != _FORMAT:
                raise ModelError(f"{name} was added by a newer vidfilter; upgrade this one")
            model = cls(
                name,
                str(facts["source"]),
                str(facts["network_sha256"]),
                tuple(map(str, facts["labels"])),
                tuple(facts["positive"]),
                facts["activation"],
                Preprocessing.from_stored(facts["preprocessing"]),
            )
            if not model.positive_labels or model.activation not in _ACTIVATIONS:
                raise ValueError
        except MALFORMED as error:
            raise ModelError(f"the {DESCRIPTION} of {name} is damaged; add it again") from error
        return model


def is_name(text: str) -> bool:
    """Whether an added model may be called this."""
    return bool(_NAME.fullmatch(text)) and not _RESERVED.fullmatch(text)


def is_added(name: str) -> bool:
    return is_name(name) and name in added_names()


def added_names() -> list[str]:
    found = (path.parent.name for path in store.models_folder().glob(f"*/{DESCRIPTION}"))
    return sorted(filter(is_name, found))


def read_classifier(folder: Path) -> Classifier:
    try:
        return Classifier.from_json((folder / DESCRIPTION).read_bytes(), printable(folder.name))
    except OSError as error:
        raise ModelError(f"cannot read {folder / DESCRIPTION}: {error.strerror}") from error


def hash_network(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in (folder / name for name in (NETWORK, *EXTERNAL_WEIGHTS)):
        if path.is_file():
            with path.open("rb") as stream:
                hashlib.file_digest(stream, lambda: digest)
    return digest.hexdigest()


def run_network(session: Any, pixels: np.ndarray) -> np.ndarray:
    """One output for each label, from (3, H, W) pixels."""
    entry = session.get_inputs()[0]
    batch = pixels[None].astype("f2" if entry.type == "tensor(float16)" else "f4", copy=False)
    outputs = np.ravel(session.run(None, {entry.name: batch})[0]).astype(float)
    if not np.isfinite(outputs).all():
        raise ModelError("the classifier gave an output that is not a number")
    return outputs


def network_folder(model: Classifier) -> Path:
    """By content, since a library or a cluster's worker may know the network by another name."""
    for name in added_names():
        folder = store.models_folder() / name
        with suppress(ModelError):
            if read_classifier(folder).network_sha256 == model.network_sha256:
                return folder
    raise ModelError(
        f"the model {model.name} ({model.source}) is not in {store.models_folder()}; "
        "add it with `vidfilter models add`, or choose another with --model"
    )


@cache
def _session(models_folder: Path, model: Classifier) -> Any:
    folder = network_folder(model)
    if hash_network(folder) != model.network_sha256:
        raise ModelError(f"{folder / NETWORK} is damaged; remove the model and add it again")
    return onnx_runtime.open_session(folder / NETWORK, gpu=True)
