"""The model file: NumPy arrays and a JSON header in one .npz, described in docs/python.md."""

import io
import json
import math
import zipfile
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from vidfilter.errors import ModelError
from vidfilter.extractors.embedding import EMBEDDER, Embedder
from vidfilter.features.encoder import FrameEncoder
from vidfilter.features.settings import EncoderSettings
from vidfilter.fs.outputs import OutputKind, open_output
from vidfilter.scorers.margins import GaussianTerm, LinearTerm, Margins, Sigmoid
from vidfilter.scorers.registry import pack_model, unpack_model
from vidfilter.scorers.svm import SvmModel

FORMAT = "vidfilter-model"
VERSION = 2
MAX_BYTES = 900_000_000  # a library keeps its model in one SQLite value, which ends at 10^9
_MAX_HEADER_BYTES = 1_000_000
_MAX_TERMS = 16
_MAX_MAGNITUDE = 1e12  # so that squares and their sums stay finite in float32
_ENCODER = "encoder."
_ZIP_MARK = b"PK\x03\x04"


def model_bytes(model: SvmModel) -> bytes:
    numbers, classifier_arrays = model.classifier_parts()
    header: dict[str, Any] = {"format": FORMAT, "version": VERSION, "max_shot": model.max_shot}
    arrays: dict[str, Any] = {**classifier_arrays}
    if isinstance(model.encoder, Embedder):
        header["encoder"] = model.encoder.key
    else:
        header["encoder"] = model.encoder.settings.to_dict()
        arrays |= {_ENCODER + key: array for key, array in model.encoder.to_arrays().items()}
    header["fallback"] = model.brings and model.brings.name
    if model.brings:
        arrays["fallback"] = np.frombuffer(pack_model(model.brings), np.uint8)
    header_array = np.frombuffer(json.dumps(header | numbers).encode(), np.uint8)
    stream = io.BytesIO()
    np.savez(stream, header=header_array, **arrays)
    _check_size(stream.getbuffer().nbytes, model.name)
    return stream.getvalue()


def _is_model(stream: BinaryIO) -> bool:
    """Whether this is a model of any version, sound or not."""
    try:
        with zipfile.ZipFile(stream) as archive, archive.open("header.npy") as header:
            return f'"{FORMAT}"'.encode() in header.read(_MAX_HEADER_BYTES)
    except Exception:  # see `parse_model`
        return False


MODEL_FILE = OutputKind("a model", _is_model)


def write_model(model: SvmModel, path: Path) -> None:
    data = model_bytes(model)
    with open_output(Path(path), MODEL_FILE) as stream:
        stream.write(data)


def read_model(path: Path) -> SvmModel:
    path = Path(path)
    try:
        size = path.stat().st_size
        if not path.is_file():
            raise ModelError(f"the model {path} is not a file")
        _check_size(size, path.name)
        data = path.read_bytes()
    except OSError as error:
        raise ModelError(f"cannot read the model {path}: {error.strerror or error}") from error
    return parse_model(data, path.name)


def parse_model(data: bytes, name: str) -> SvmModel:
    if not data.startswith(_ZIP_MARK):
        raise _not_a_model(name)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            _check_size(sum(member.file_size for member in archive.infolist()), name)
            header = _read_header(archive, name)
            arrays = {
                member.filename.removesuffix(".npy"): _read_array(archive, member)
                for member in archive.infolist()
            }
        return _build_model(header, arrays, name)
    except ModelError:
        raise
    # zipfile, its decompressors and NumPy's header parser raise a dozen unrelated types.
    except Exception as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ModelError(f"the model {name} is damaged: {cause}") from error


def _not_a_model(name: str) -> ModelError:
    return ModelError(f"{name} is not a vidfilter model; `vidfilter train` makes one")


def _check_size(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise ModelError(
            f"{name} is too large for a model: {size // 10**6:,} MB,"
            f" where the limit is {MAX_BYTES // 10**6:,} MB"
        )


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> np.ndarray:
    # Only these two methods, and only when given a size, unpack no more than was asked for.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{member.filename} is packed in a way that NumPy does not write")
    with archive.open(member) as stream:
        data = stream.read(member.file_size)  # reaching the end compares the checksum
    array = np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)
    if array.dtype.kind not in "fiu":
        raise ValueError(f"{member.filename} does not hold numbers")
    for extreme in (array.min(initial=0), array.max(initial=0)):
        _number(float(extreme), f"a value in {member.filename}")
    return array


def _read_header(archive: zipfile.ZipFile, name: str) -> dict[str, Any]:
    if "header.npy" not in archive.namelist():
        raise _not_a_model(name)
    member = archive.getinfo("header.npy")
    if member.file_size > _MAX_HEADER_BYTES:
        raise _not_a_model(name)
    header = json.loads(_read_array(archive, member).tobytes())
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise _not_a_model(name)
    version = header["version"]
    if type(version) is not int or version < 1:
        raise ValueError("its version is not a positive whole number")
    if version > VERSION:
        raise ModelError(
            f"{name} was made by a newer vidfilter (model format {version}, where this one"
            f" reads {VERSION}); upgrade vidfilter"
        )
    return _migrated(header)


def _migrated(header: dict[str, Any]) -> dict[str, Any]:
    """The header as the current version would have written it."""
    if header["version"] == 1:
        header |= {"version": 2, "max_shot": None, "fallback": None}
    return header


def _build_encoder(
    fields: object, arrays: dict[str, np.ndarray], name: str
) -> FrameEncoder | Embedder:
    if fields == EMBEDDER.key:
        return EMBEDDER
    if isinstance(fields, str):
        raise ModelError(
            f"{name} needs embeddings that this vidfilter does not make; train it again"
        )
    return FrameEncoder.from_arrays(
        EncoderSettings.from_dict(fields),
        {key.removeprefix(_ENCODER): arrays[key] for key in arrays if key.startswith(_ENCODER)},
    )


def _build_model(header: dict[str, Any], arrays: dict[str, np.ndarray], name: str) -> SvmModel:
    encoder = _build_encoder(header["encoder"], arrays, name)
    if not 1 <= len(header["terms"]) <= _MAX_TERMS:
        raise ValueError(f"it must have from 1 to {_MAX_TERMS} terms")
    terms = tuple(
        _build_term(fields, arrays, f"term{index}") for index, fields in enumerate(header["terms"])
    )
    ends = [term.start + term.width for term in terms]
    if [0, *ends] != [*(term.start for term in terms), encoder.size]:
        raise ValueError(f"its terms do not read each of the encoder's {encoder.size} values once")
    threshold = _number(header["threshold"], "the threshold")
    if not 0 <= threshold <= 1:
        raise ValueError("the threshold is not from 0 to 1")
    max_shot = header["max_shot"]
    if max_shot is not None and not (isinstance(max_shot, int | float) and max_shot >= 0):
        raise ValueError("max_shot is not 0 or more seconds")
    brings = None
    if header["fallback"] is not None:
        if (packed := arrays["fallback"].tobytes()).startswith(_ZIP_MARK):
            raise ValueError("its second opinion is itself a model file")
        try:
            brings = unpack_model(packed, str(header["fallback"]))
        except ModelError as error:
            raise ValueError(f"its second opinion cannot be used ({error})") from error
    return SvmModel(
        name=name,
        brings=brings,
        max_shot=max_shot,
        encoder=encoder,
        margins=Margins(terms, _number(header["intercept"], "the intercept")),
        sigmoid=Sigmoid(*(_number(header["sigmoid"][key], key) for key in ("slope", "offset"))),
        threshold=threshold,
    )


def _build_term(
    fields: dict[str, Any], arrays: dict[str, np.ndarray], key: str
) -> GaussianTerm | LinearTerm:
    start, coefficients = fields["start"], arrays[f"{key}.coefficients"]
    if coefficients.ndim != 1 or not len(coefficients):
        raise ValueError(f"{key} has no row of coefficients")
    if type(start) is not int:
        raise ValueError(f"the start of {key} is not a whole number")
    if fields["kernel"] == "linear":
        return LinearTerm(start, coefficients)
    if fields["kernel"] != "gaussian":
        raise ValueError(f"{key} has an unknown kernel")
    support, gamma = arrays[f"{key}.support"], _number(fields["gamma"], "gamma")
    if support.ndim != 2 or not support.size or len(support) != len(coefficients):
        raise ValueError(f"{key} does not have one support vector for each coefficient")
    if gamma <= 0:
        raise ValueError("gamma is not positive")
    return GaussianTerm(start, support, coefficients, gamma)


def _number(value: object, what: str) -> float:
    if not isinstance(value, int | float) or not math.fabs(value) <= _MAX_MAGNITUDE:
        raise ValueError(f"{what} is not an ordinary number")
    return float(value)
