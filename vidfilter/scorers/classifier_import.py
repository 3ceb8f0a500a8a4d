"""Turning a classifier as its makers publish it into a stored one."""

import difflib
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from vidfilter.checkpoint import checkpoint
from vidfilter.errors import ModelError, install_advice
from vidfilter.extractors import onnx_runtime
from vidfilter.scorers import preprocessing
from vidfilter.scorers.classifier import (
    EXTERNAL_WEIGHTS,
    MALFORMED,
    NETWORK,
    Classifier,
    hash_network,
    run_network,
)

CONFIG, PREPROCESSOR, WEIGHTS = "config.json", "preprocessor_config.json", "model.safetensors"
_HUB_EXTRA = ("torch", "torchvision", "transformers", "timm", "onnxscript")
_COLOUR = (230, 120, 20)  # shows how each channel is scaled, and their order
_PICKLES = (".bin", ".pt", ".pth", ".ckpt", ".pkl")

_POSITIVE = re.compile(r"nsfw|porn\w*|explicit|hentai|nude|nudity|xxx")
_NEGATIONS = {"no", "non", "not", "free", "safe", "sfw", "without"}


def network_files(offered: Collection[str]) -> dict[str, str]:
    """The files that hold the network, each with its name to be: ONNX if there is any."""
    onnx = [name for name in (NETWORK, f"onnx/{NETWORK}") if name in offered]
    if not onnx and WEIGHTS in offered:
        return {WEIGHTS: WEIGHTS}
    onnx = onnx[:1] or [name for name in offered if name.endswith(".onnx")]
    if len(onnx) > 1:
        raise ModelError(f"it holds several ONNX files; call the one to use {NETWORK}")
    if not onnx:
        pickled = any(name.endswith(_PICKLES) for name in offered)
        why = "; its other weights are pickles, which can run code" if pickled else ""
        raise ModelError(f"it holds neither {WEIGHTS} nor an ONNX file{why}")
    beside = {onnx[0].removesuffix(NETWORK) + name: name for name in EXTERNAL_WEIGHTS}
    return {onnx[0]: NETWORK} | {path: name for path, name in beside.items() if path in offered}


def build(
    folder: Path,
    name: str,
    source: str,
    wanted: Sequence[str],
    fetch_network: Callable[[], None],
    *,
    is_onnx: bool,
) -> Classifier:
    """Make and check the network in a folder that holds a classifier's configuration.

    The network is large, so it is fetched only once the configuration and labels have passed.
    """
    labels, steps, multi_label = _read_configuration(folder)
    activation = "sigmoid" if multi_label else "softmax"
    if labels:
        choose_positive(labels, wanted, activation)
    pixels, original = np.array([steps(rgb)[0] for rgb in _samples()]), None
    if is_onnx:
        fetch_network()
    else:
        is_chosen = bool(labels) or "".join(wanted).isdecimal()
        original = _convert(folder, steps, pixels, cache(fetch_network), is_chosen=is_chosen)
    try:
        session = onnx_runtime.open_session(folder / NETWORK)
        outputs = np.array([run_network(session, one) for one in pixels])
        extremes = [run_network(session, steps(_flat(value, steps))[0]) for value in (0, 255)]
    except Exception as error:  # the runtime's errors share no other base
        raise ModelError(f"its ONNX network does not run on a picture: {error}") from error
    if original:
        _compare(outputs, original, steps)
        labels = labels or original["labels"].tolist()
    count = outputs.shape[1]
    labels = labels or [str(index) for index in range(count)]
    if len(labels) != count:
        raise ModelError(f"its network has {count} outputs for {len(labels)} labels")
    activation = "sigmoid" if count == 1 else activation
    if is_onnx:  # a ready network may end in its activation, which must not be applied twice
        activation = _own_activation(np.array([*outputs, *extremes])) or activation
    positive = choose_positive(labels, wanted, activation)
    return Classifier(name, source, hash_network(folder), (*labels,), positive, activation, steps)


def _own_activation(outputs: np.ndarray) -> str | None:
    """The activation that a network ends in, if its outputs for some pictures are probabilities."""
    if outputs.min() < 0 or outputs.max() > 1:
        return None
    exclusive = outputs.shape[1] > 1 and np.allclose(outputs.sum(axis=1), 1, atol=2e-3)
    return "none" if exclusive else "own_sigmoid"


def _read_configuration(folder: Path) -> tuple[list[str], preprocessing.Preprocessing, bool]:
    """The labels if it names them, the preprocessing, and whether labels are independent."""
    with _understood("configuration"):
        config = json.loads((folder / CONFIG).read_bytes())
        if "architecture" in config:
            settings = config.get("pretrained_cfg", config)
            steps = preprocessing.from_timm(settings)
        else:
            settings = json.loads((folder / PREPROCESSOR).read_bytes())
            steps = preprocessing.from_transformers(settings, config.get("model_type", ""))
        names = (
            config.get("label_names")
            or config.get("id2label")
            or settings.get("label_names")
            or settings.get("labels", ())
        )
        if isinstance(names, dict):
            names = [names[str(index)] for index in range(len(names))]
        return [*map(str, names)], steps, config.get("problem_type") == "multi_label_classification"


@contextmanager
def _understood(what: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        missing = Path(error.filename).name
        raise ModelError(f"it has no {missing}, as an image classifier would") from error
    except (*MALFORMED, ArithmeticError) as error:
        raise ModelError(f"its {what} is not understood: {error!r:.200}") from error


def _samples() -> list[np.ndarray]:
    """Pictures of soft colour, coarse and fine."""
    cells = (np.random.default_rng(n).integers(0, 256, (n, n, 3), np.uint8) for n in (3, 12, 40))
    return [np.asarray(Image.fromarray(rgb).resize((320, 320))) for rgb in cells]


def _flat(colour: int | tuple[int, ...], steps: preprocessing.Preprocessing) -> np.ndarray:
    return np.full((*steps.crop, 3), colour, np.uint8)


def _convert(
    folder: Path,
    steps: preprocessing.Preprocessing,
    pixels: np.ndarray,
    fetch_once: Callable[[], None],
    *,
    is_chosen: bool,
) -> dict[str, Any] | None:
    """Write the ONNX network. If that takes PyTorch, return what the original makes of `pixels`."""
    from vidfilter.scorers.vit import NotPlain, Vit  # late: onnx takes time to import

    try:
        with _understood("configuration"):
            if "architecture" in (config := json.loads((folder / CONFIG).read_bytes())):
                vit = Vit.from_timm(config)
            else:
                vit = Vit.from_transformers(
                    config, json.loads((folder / PREPROCESSOR).read_bytes())
                )
        if not is_chosen:  # timm knows ImageNet's names
            raise NotPlain("it names no labels (--positive-label can take a number, from 0)")
        fetch_once()
        with _understood(WEIGHTS):
            vit.write(folder / WEIGHTS, steps.crop, folder / NETWORK)
        return None
    except NotPlain as reason:
        if not all(map(find_spec, _HUB_EXTRA)):
            raise ModelError(
                f'{reason}, so it needs the extra "hub"; {install_advice("hub")}. '
                "Or add it on a machine that has the extra, and copy the stored folder"
            ) from None
    fetch_once()
    np.savez(folder / "samples.npz", pixels=pixels, flat=_flat(_COLOUR, steps))
    return _export(folder)


def _export(folder: Path) -> dict[str, Any]:
    # -P keeps the working directory, which may be the repository, out of the import path.
    command = [sys.executable, "-P", "-m", "vidfilter.scorers.onnx_export", str(folder)]
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "ORT_DISABLE_TELEMETRY": "1"}
    log = folder / "export.log"
    with (
        log.open("wb") as errors,
        subprocess.Popen(command, env=offline, stdout=subprocess.DEVNULL, stderr=errors) as process,
    ):
        try:
            while process.poll() is None:
                checkpoint()
                time.sleep(0.1)
        finally:
            process.kill()
    if process.returncode:
        last = log.read_text(errors="replace").strip().rpartition("\n")[2]
        raise ModelError(f"converting it failed: {last or f'exit status {process.returncode}'}")
    with np.load(folder / "original.npz") as arrays:
        return dict(arrays)


def _compare(
    outputs: np.ndarray, original: dict[str, Any], steps: preprocessing.Preprocessing
) -> None:
    ours, theirs = steps(_flat(_COLOUR, steps))[0], original["flat"]
    if ours.shape != theirs.shape or np.abs(ours - theirs).mean() * min(steps.std) > 0.5:
        raise ModelError("it prepares pictures in a way that vidfilter cannot reproduce")
    logits = original["logits"]
    if outputs.shape != logits.shape or not np.allclose(outputs, logits, rtol=0.02, atol=0.1):
        raise ModelError("its ONNX conversion does not agree with the original")


def choose_positive(
    labels: Sequence[str], wanted: Sequence[str], activation: str
) -> tuple[int, ...]:
    """The indices of the `wanted` labels or, if none is, of those named like nsfw."""
    chosen = {index for name in wanted for index in _named(labels, name)}
    chosen = chosen or {index for index, label in enumerate(labels) if _sounds_explicit(label)}
    if not chosen:
        raise ModelError(
            f"the model's labels are {_listed(labels)}. None is named like nsfw, porn or "
            "explicit, so say which count with --positive-label"
        )
    if len(chosen) == len(labels) > 1 and not activation.endswith("sigmoid"):
        raise ModelError(
            f"every label would be positive ({_listed(labels)}), and so would every picture; "
            "choose fewer with --positive-label"
        )
    return tuple(sorted(chosen))


def _sounds_explicit(label: str) -> bool:
    words = re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", label).lower())
    return any(map(_POSITIVE.fullmatch, words)) and not _NEGATIONS.intersection(words)


def _named(labels: Sequence[str], name: str) -> list[int]:
    """By the closest kind of match: exact, in any case, one of ImageNet's synonyms, or a number."""
    plain = name.strip().casefold()
    found = (
        [i for i, label in enumerate(labels) if label == name]
        or [i for i, label in enumerate(labels) if label.casefold() == plain]
        or [i for i, label in enumerate(labels) if plain in label.casefold().split(", ")]
        or [i for i in range(len(labels)) if str(i) == plain]
    )
    if not found:
        close = difflib.get_close_matches(plain, [label.split(", ")[0] for label in labels])
        hint = f"Did you mean {' or '.join(close)}?" if close else "Choose from those."
        raise ModelError(
            f"the model's labels are {_listed(labels)}. --positive-label {name} is none of "
            f"them. {hint}"
        )
    return found


def _listed(labels: Sequence[str]) -> str:
    return ", ".join(label.split(", ")[0] for label in labels)
