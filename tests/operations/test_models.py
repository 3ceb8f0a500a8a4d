"""Adding, listing and removing classifiers, from folders."""

import errno
import os
import pickle
import shutil

import numpy as np
import pytest
from scipy.special import expit, softmax

from classifiers import BLUE, GREEN, RED, write_classifier
from vidfilter import load_model
from vidfilter.errors import Cancelled, ModelError, VidfilterError
from vidfilter.extractors import store
from vidfilter.operations.models import add_model, list_models, remove_model
from vidfilter.scorers.registry import pack_model, unpack_model

LOGITS = (np.array([RED[0, 0], GREEN[0, 0], BLUE[0, 0]]) / 255 - 0.5) / 0.25


@pytest.fixture
def source(tmp_path):
    return write_classifier(tmp_path / "colours")


def scores(name="colours"):
    return pickle.loads(pickle.dumps(load_model(name))).score([RED, GREEN, BLUE])


def stored():
    return sorted(path.name for path in store.models_folder().glob("*") if path.name != ".lock")


def refused(source, match, *arguments, **options):
    with pytest.raises(VidfilterError, match=match):
        add_model(str(source), *arguments, **options)
    assert stored() == []


@pytest.mark.parametrize("ending", ["Identity", "Softmax"])
def test_the_score_is_the_sum_of_the_positive_probabilities(tmp_path, ending):
    add_model(str(write_classifier(tmp_path / "colours", ending=ending)), ["nsfw", "BLUE"])
    assert scores() == pytest.approx(softmax(LOGITS, axis=1)[:, [0, 2]].sum(axis=1), abs=0.01)


def test_independent_labels_give_the_highest_probability(tmp_path):
    labels = "porn", "explicit", "safe"
    write_classifier(tmp_path / "colours", labels, problem_type="multi_label_classification")
    add_model(str(tmp_path / "colours"))
    assert scores() == pytest.approx(expit(LOGITS)[:, :2].max(axis=1), abs=0.01)


@pytest.mark.parametrize("problem", [None, "multi_label_classification"])
def test_a_network_that_ends_in_a_sigmoid_gets_no_second_activation(tmp_path, problem):
    labels = "porn", "explicit", "safe"
    add_model(str(write_classifier(tmp_path / "colours", labels, "Sigmoid", problem_type=problem)))
    assert scores() == pytest.approx(expit(LOGITS)[:, :2].max(axis=1), abs=0.01)


@pytest.mark.parametrize(
    ("labels", "positive"),
    [
        (("SFW", "NSFW", "not_nsfw"), ["NSFW"]),
        (("NonPorn", "Pornography", "sexy"), ["Pornography"]),
        (("Non-Explicit Nudity", "Explicit Nudity", "hentai"), ["Explicit Nudity", "hentai"]),
    ],
)
def test_labels_are_positive_by_their_names(tmp_path, labels, positive):
    assert add_model(str(write_classifier(tmp_path / "m", labels))).positive_labels == positive


def test_other_labels_have_to_be_chosen(tmp_path):
    source = write_classifier(tmp_path / "m", ("tabby, tabby cat", "dog", "hot dog"))
    refused(source, "labels are tabby, dog, hot dog.*--positive-label")
    refused(source, "Did you mean tabby", ["taby"])
    refused(source, "every label", ["tabby", "dog", "hot dog"])
    assert add_model(str(source), ["tabby cat", "dog"]).positive == (0, 1)


@pytest.mark.parametrize(
    "name",
    ["", "..", "../up", "a/b", "a\\b", "/m", ".work", "Starter", "siglip2", "m.npz", "NUL", "m\n"],
)
def test_a_name_cannot_leave_the_folder_or_shadow_another_model(source, name):
    refused(source, "cannot be called", name=name)
    with pytest.raises(ModelError):
        remove_model(name)


def test_a_name_is_not_taken_over(source):
    add_model(str(source))
    with pytest.raises(ModelError, match="already"):
        add_model(str(source), ["green"], name="Colours")
    assert load_model("colours").positive == (0,)


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("config.json", None, "no config.json"),
        ("config.json", "[", "not understood"),
        ("config.json", "[]", "not understood"),
        pytest.param("config.json", "[" * 100_000, "not understood", id="nested"),
        ("config.json", '{"id2label": {"0": "nsfw", "1": "sfw"}}', "3 outputs for 2 labels"),
        ("preprocessor_config.json", None, "no preprocessor_config.json"),
        ("preprocessor_config.json", '{"size": 100000}', "out of range"),
        ("preprocessor_config.json", '{"size": 32, "image_std": 0}', "out of range"),
        ("preprocessor_config.json", '{"size": 33}', "does not run"),
        ("model.onnx", "junk", "does not run"),
        ("model.onnx", None, "neither model.safetensors nor an ONNX file"),
    ],
)
def test_a_faulty_folder_leaves_nothing(source, file, content, message):
    (source / file).unlink()
    if content:
        (source / file).write_text(content)
    refused(source, message)


def test_pickled_weights_are_refused(source):
    (source / "model.onnx").rename(source / "pytorch_model.bin")
    refused(source, "pickles")


def test_a_full_disk_or_a_stop_leaves_nothing(source, monkeypatch):
    def stop(done, total):
        raise Cancelled("stopped")

    def fail(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    refused(source, "stopped", on_progress=stop)
    monkeypatch.setattr(os, "fsync", fail)
    refused(source, "No space left")
    usage = shutil.disk_usage(source)._replace(free=10)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    refused(source, "needs 1 MB")


def test_one_install_runs_at_a_time_and_clears_what_a_killed_one_left(source):
    (store.models_folder() / ".work" / "new").mkdir(parents=True)
    with store.installing("other"), pytest.raises(ModelError, match="another vidfilter"):
        add_model(str(source))
    assert stored() == ["other"]


def test_a_stored_folder_works_on_another_machine(source, tmp_path, monkeypatch):
    model, original = add_model(str(source)), store.models_folder() / "colours"
    expected = scores()
    monkeypatch.setenv("VIDFILTER_MODELS", str(tmp_path / "elsewhere"))
    shutil.copytree(original, tmp_path / "elsewhere" / "copied")
    assert add_model(str(original), name="added").fingerprint == model.fingerprint
    assert add_model(str(original), ["green"], "green").fingerprint != model.fingerprint
    assert scores("copied").tolist() == scores("added").tolist() == expected.tolist()
    known_as_before = unpack_model(pack_model(model), "colours")
    assert known_as_before.score([RED]).tolist() == [expected[0]]


def test_a_folder_that_was_copied_in_part_is_named_as_such(source):
    add_model(str(source))
    folder = store.models_folder() / "colours"
    (folder / "model.onnx").unlink()
    assert list_models()[1].kind == "damaged"
    (folder / "classifier.json").unlink()
    with pytest.raises(ModelError, match="not a whole model"):
        add_model(str(source))


def test_a_damaged_model_is_reported_and_can_be_removed(source):
    add_model(str(source))
    folder = store.models_folder() / "colours"
    (folder / "model.onnx").write_bytes(b"cut")
    with pytest.raises(ModelError, match=r"model\.onnx is damaged"):
        scores()
    (folder / "classifier.json").write_text('{"format": 1}')
    assert [(model.name, model.kind) for model in list_models()][1:] == [("colours", "damaged")]
    remove_model("colours")
    assert stored() == []
    with pytest.raises(ModelError, match=r"nor a model's name \(starter\)"):
        load_model("colours")
