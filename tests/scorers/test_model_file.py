import io
import json
import pickle
import tracemalloc
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vidfilter.errors import ModelError
from vidfilter.scorers import model_file
from vidfilter.scorers.model_file import model_bytes, parse_model, read_model, write_model
from vidfilter.scorers.svm import SvmModel

# Made once by the first release, from patterns. It detects nothing, and must never be remade.
VERSION_1 = Path(__file__).parents[1] / "releases/1/own_encoder.npz"
FINGERPRINT_1 = "539f7113fb85c3fa1e78a8e815e985dbc1db5a67bdb35fa04053e81d27157822"
NEW_FIELDS = {"version": 2, "max_shot": None, "fallback": None}


def pattern(k):
    y, x = np.mgrid[:48, :64]
    return (np.stack([x * k + y * y, x * y // k, y * 5 * k], axis=-1) % 256).astype(np.uint8)


def saved(**arrays):
    stream = io.BytesIO()
    np.savez(stream, **arrays)
    return stream.getvalue()


def altered(header=None, arrays=None):
    """The version 1 file with some header fields or arrays replaced; None removes an array."""
    with np.load(VERSION_1) as original:
        members = dict(original) | (arrays or {})
    text = json.dumps(json.loads(members["header"].tobytes()) | (header or {}))
    members["header"] = np.frombuffer(text.encode(), np.uint8)
    return saved(**{key: array for key, array in members.items() if array is not None})


def test_a_version_1_file_still_gives_its_scores():
    model = read_model(VERSION_1)
    assert (model.name, model.threshold, model.extractor.stored) == (VERSION_1.name, 0.5, False)
    assert model.score(np.linspace(0, 0.3, 24)[None]) == pytest.approx(0.477681, abs=1e-5)
    scores = model.score(model.extractor.extract([pattern(2), pattern(7)]))
    assert scores == pytest.approx([0.2601, 0.3633], abs=0.005)


def test_a_version_1_file_keeps_its_fingerprint_when_it_is_saved_as_version_2():
    model = read_model(VERSION_1)
    assert (model.fingerprint, model.max_shot) == (FINGERPRINT_1, None)
    data = model_bytes(replace(model, max_shot=2.5))
    assert json.loads(np.load(io.BytesIO(data))["header"].tobytes())["version"] == 2
    again = parse_model(data, "mine")
    assert (again.fingerprint, again.max_shot) == (FINGERPRINT_1, 2.5)


def test_a_model_comes_back_the_same_from_exactly_the_path_given(tmp_path):
    support = np.random.default_rng(0).random((3, 2816)).astype(np.float16) / 30
    model = SvmModel.on_signatures(support, [1, -2, 1], gamma=2, intercept=0.1)
    write_model(model, tmp_path / "mine.model")
    assert [path.name for path in tmp_path.iterdir()] == ["mine.model"]
    again = read_model(tmp_path / "mine.model")
    assert (again.name, again.fingerprint) == ("mine.model", model.fingerprint)
    assert again.extractor.stored
    assert again.score(support).tolist() == model.score(support).tolist()
    assert model_bytes(again) == model_bytes(model)


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"words",
        pickle.dumps({"format": "vidfilter-model"}),
        saved(weights=np.ones(3)),
        altered({"format": "something else"}),
    ],
    ids=["empty", "text", "pickle", "other npz", "other format"],
)
def test_foreign_files(data):
    with pytest.raises(ModelError, match="mine is not a vidfilter model"):
        parse_model(data, "mine")


def test_a_model_on_other_embeddings_is_refused():
    with pytest.raises(ModelError, match="needs embeddings that this vidfilter does not make"):
        parse_model(altered(NEW_FIELDS | {"encoder": "siglip2-0"}), "mine")


def test_a_newer_file_says_to_upgrade_whatever_else_it_holds():
    with pytest.raises(ModelError, match=r"newer vidfilter.*upgrade"):
        parse_model(altered({"version": 3}, {"new": np.array(["text"])}), "mine")


@pytest.mark.parametrize(
    ("header", "arrays"),
    [
        ({"version": "1"}, None),
        ({"version": 2}, None),
        (NEW_FIELDS | {"max_shot": -1}, None),
        (NEW_FIELDS | {"max_shot": "5"}, None),
        (NEW_FIELDS | {"fallback": "starter"}, None),
        (NEW_FIELDS | {"fallback": "starter"}, {"fallback": np.ones(3)}),
        (NEW_FIELDS | {"fallback": "a"}, {"fallback": np.frombuffer(altered(), np.uint8)}),
        ({"intercept": float("nan")}, None),
        ({"threshold": 2}, None),
        ({"sigmoid": {"slope": 1}}, None),
        ({"terms": []}, None),
        ({"terms": [{"kernel": "gaussian", "start": 0, "gamma": -1}]}, None),
        ({"terms": [{"kernel": "gaussian", "start": 13, "gamma": 1}]}, None),
        ({"terms": [{"kernel": "cubic", "start": 0}]}, None),
        ({"encoder": {"words": 10**9}}, None),
        ({"terms": [{"kernel": "gaussian", "start": 0, "gamma": 1}]}, None),
        (None, {"term0.support": None}),
        (None, {"term0.support": np.ones((3, 11))}),
        (None, {"term0.support": np.ones((3, 13))}),
        (None, {"term1.coefficients": np.ones(11)}),
        (None, {"term0.support": np.ones((2, 12))}),
        (None, {"term0.support": np.full((3, 12), 1e30)}),
        (None, {"term0.coefficients": np.array([1, np.inf, 1])}),
        (None, {"term1.coefficients": np.full(12, np.nan)}),
        (None, {"term1.coefficients": np.array([{}] * 12)}),
        (None, {"encoder.centers": np.ones((4, 2))}),
    ],
)
def test_impossible_contents(header, arrays):
    with pytest.raises(ModelError, match="mine is damaged"):
        parse_model(altered(header, arrays), "mine")


@given(st.integers(0, VERSION_1.stat().st_size - 1), st.integers(1, 255))
def test_a_cut_or_changed_file_is_refused_or_means_the_same(position, change):
    data = bytearray(VERSION_1.read_bytes())
    with pytest.raises(ModelError):
        parse_model(bytes(data[:position]), "mine")
    data[position] ^= change
    try:
        model = parse_model(bytes(data), "mine")
    except ModelError:
        return
    assert model.fingerprint == read_model(VERSION_1).fingerprint


def test_the_size_limit_holds_on_disk_unpacked_and_when_writing(monkeypatch):
    model = read_model(VERSION_1)
    monkeypatch.setattr(model_file, "MAX_BYTES", 5000)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.npy", bytes(100_000))
    for refused in (
        lambda: read_model(VERSION_1),
        lambda: parse_model(packed.getvalue(), "mine"),
        lambda: model_bytes(model),
    ):
        with pytest.raises(ModelError, match="too large"):
            refused()


def test_paths_that_are_not_files(tmp_path):
    with pytest.raises(ModelError, match="cannot read the model"):
        read_model(tmp_path / "absent.npz")
    with pytest.raises(ModelError, match="not a file"):
        read_model(tmp_path)


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
def test_a_member_that_understates_its_size_is_not_unpacked(method):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        archive.writestr("header.npy", bytes(10_000_000))
        archive.getinfo("header.npy").file_size = 100
    tracemalloc.start()
    try:
        with pytest.raises(ModelError, match="damaged"):
            parse_model(packed.getvalue(), "mine")
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()


def test_a_file_that_numpy_compressed_means_the_same():
    packed = io.BytesIO()
    with np.load(VERSION_1) as members:
        np.savez_compressed(packed, **members)
    assert parse_model(packed.getvalue(), "mine").fingerprint == read_model(VERSION_1).fingerprint
