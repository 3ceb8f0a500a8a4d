"""ViTs with random weights, converted without PyTorch, against a literal version in NumPy."""

import json
import subprocess
import sys

import numpy as np
import pytest
from scipy.special import erf, softmax

from vidfilter.errors import ModelError
from vidfilter.extractors import onnx_runtime, store
from vidfilter.operations.models import add_model
from vidfilter.scorers import classifier_import
from vidfilter.scorers.classifier import run_network

PATCH = 16
TIMM = {
    "architecture": "vit_tiny_patch16_384",
    "global_pool": "token",
    "model_args": {"num_classes": 2, "in_chans": 3, "global_pool": "token", "img_size": [32, 48]},
    "label_names": ["NSFW", "SFW"],
    "pretrained_cfg": {"input_size": [3, 32, 48]},
}
TRANSFORMERS = {
    "model_type": "vit",
    "id2label": {0: "normal", 1: "nsfw"},
    "hidden_size": 24,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "layer_norm_eps": 0.01,
}
SHAPES = {"timm": (192, 12, 3, 1e-6), "transformers": (24, 2, 4, 0.01)}
TRANSFORMERS_BLOCK = {
    "norm1": "layernorm_before",
    "norm2": "layernorm_after",
    "attn.proj": "attention.output.dense",
    "mlp.fc1": "intermediate.dense",
    "mlp.fc2": "output.dense",
}


@pytest.fixture(autouse=True)
def no_extra(monkeypatch):
    monkeypatch.setattr(classifier_import, "find_spec", lambda name: None)


def random_weights(width, layers):
    """Under timm's names. They are multiples of 1/256 below 1, which 16 bits hold exactly."""
    shapes = {"patch_embed.proj": (width, 3, PATCH, PATCH), "norm": (width,), "head": (2, width)}
    for at in (f"blocks.{index}" for index in range(layers)):
        shapes |= {f"{at}.norm1": (width,), f"{at}.norm2": (width,)}
        shapes |= {f"{at}.attn.qkv": (3 * width, width), f"{at}.attn.proj": (width, width)}
        shapes |= {f"{at}.mlp.fc1": (2 * width, width), f"{at}.mlp.fc2": (width, 2 * width)}
    shapes = {f"{name}.bias": shape[:1] for name, shape in shapes.items()} | {
        f"{name}.weight": shape for name, shape in shapes.items()
    }
    shapes |= {"cls_token": (1, 1, width), "pos_embed": (1, 7, width)}
    random = np.random.default_rng(0)
    return {
        name: random.integers(-n, n, shape) / 256
        for name, shape in shapes.items()
        for n in [250 if len(shape) == 1 or width < 100 else 40]
    }


def as_transformers(weights, layers):
    named = {
        "vit.embeddings.cls_token": weights["cls_token"],
        "vit.embeddings.position_embeddings": weights["pos_embed"],
    }
    for end in ("weight", "bias"):
        patches = weights[f"patch_embed.proj.{end}"]
        named[f"vit.embeddings.patch_embeddings.projection.{end}"] = patches
        named[f"vit.layernorm.{end}"] = weights[f"norm.{end}"]
        named[f"classifier.{end}"] = weights[f"head.{end}"]
        for index in range(layers):
            at = f"vit.encoder.layer.{index}"
            for ours, theirs in TRANSFORMERS_BLOCK.items():
                named[f"{at}.{theirs}.{end}"] = weights[f"blocks.{index}.{ours}.{end}"]
            parts = np.split(weights[f"blocks.{index}.attn.qkv.{end}"], 3)
            for name, part in zip(("query", "key", "value"), parts, strict=True):
                named[f"{at}.attention.attention.{name}.{end}"] = part
    return named


def write_vit(folder, library, number="F32", tensors=None, processor=None, **settings):
    """A tensor that is given as None is left out."""
    width, layers, *_ = SHAPES[library]
    weights = random_weights(width, layers)
    named = weights if library == "timm" else as_transformers(weights, layers)
    index, data = {"__metadata__": {"format": "pt"}}, bytearray()
    for name, values in (named | (tensors or {})).items():
        if values is not None:
            stored = values.astype("<f2" if number == "F16" else "<f4").ravel()
            start = len(data)
            data += (stored.view("<u2")[1::2] if number == "BF16" else stored).tobytes()
            index[name] = {
                "dtype": number,
                "shape": values.shape,
                "data_offsets": [start, len(data)],
            }
    header = json.dumps(index).encode()
    (folder / "model.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + data)
    config = (TIMM if library == "timm" else TRANSFORMERS) | settings
    (folder / "config.json").write_text(json.dumps(config))
    steps = {"size": {"height": 32, "width": 48}} | (processor or {})
    (folder / "preprocessor_config.json").write_text(json.dumps(steps))
    return weights


def literal_logits(w, pixels, width, layers, heads, epsilon):
    def linear(x, name):
        return x @ w[f"{name}.weight"].reshape(-1, x.shape[-1]).T + w[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + epsilon)
        return x * w[f"{name}.weight"] + w[f"{name}.bias"]

    patches = [
        pixels[:, top : top + PATCH, left : left + PATCH].ravel()
        for top in range(0, pixels.shape[1], PATCH)
        for left in range(0, pixels.shape[2], PATCH)
    ]
    x = np.vstack([w["cls_token"][0], linear(np.array(patches), "patch_embed.proj")])
    x = x + w["pos_embed"][0]
    for at in (f"blocks.{index}" for index in range(layers)):
        parts = np.hsplit(linear(norm(x, f"{at}.norm1"), f"{at}.attn.qkv"), 3 * heads)
        mixed = [
            softmax(parts[h] @ parts[heads + h].T / np.sqrt(width / heads), axis=1)
            @ parts[2 * heads + h]
            for h in range(heads)
        ]
        x = x + linear(np.hstack(mixed), f"{at}.attn.proj")
        y = linear(norm(x, f"{at}.norm2"), f"{at}.mlp.fc1")
        x = x + linear(y * (1 + erf(y / np.sqrt(2))) / 2, f"{at}.mlp.fc2")
    return linear(norm(x[0], "norm"), "head")


@pytest.mark.parametrize(
    ("library", "number"),
    [("timm", "F32"), ("transformers", "F32"), ("transformers", "F16"), ("transformers", "BF16")],
)
def test_the_network_is_the_literal_one(tmp_path, library, number):
    weights = write_vit(tmp_path, library, number)
    assert add_model(str(tmp_path), name="m").positive_labels[0].lower() == "nsfw"
    folder = store.models_folder() / "m"
    assert {path.name for path in folder.iterdir()} == {"classifier.json", "model.onnx"}
    pixels = np.random.default_rng(1).normal(size=(3, 32, 48))
    logits = run_network(onnx_runtime.open_session(folder / "model.onnx"), pixels)
    assert logits == pytest.approx(literal_logits(weights, pixels, *SHAPES[library]), abs=2e-5)


def test_the_command_imports_no_pytorch(tmp_path):
    write_vit(tmp_path, "transformers")
    command = ["-X", "importtime", "-m", "vidfilter", "models", "add", tmp_path, "--as", "m"]
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "vidfilter.scorers.vit" in imported
    assert not imported & {"torch", "timm", "transformers", "safetensors"}


@pytest.mark.parametrize(
    ("library", "changes", "reason"),
    [
        ("timm", {"architecture": "vit_tiny_patch16_clip_224"}, "its architecture is"),
        ("timm", {"architecture": "vit_small_patch16_224"}, "width is 192, not 384"),
        ("timm", {"global_pool": "avg"}, "global_pool is avg"),
        ("timm", {"model_args": {"global_pool": "max"}}, "global_pool is max"),
        ("timm", {"model_args": {"act_layer": "relu"}}, "sets act_layer"),
        ("timm", {"tensors": {"blocks.0.ls1.gamma": np.ones(192)}}, "has the tensor blocks.0.ls1"),
        ("timm", {"tensors": {"cls_token": None}}, "no tensor cls_token"),
        ("transformers", {"model_type": "deit"}, "model_type is deit"),
        ("transformers", {"hidden_act": "gelu_new"}, "hidden_act is gelu_new"),
        ("transformers", {"qkv_bias": False}, "qkv_bias"),
        ("transformers", {"pruned_heads": {0: [1]}}, "pruned_heads"),
        ("transformers", {"auto_map": {"AutoModel": "own.Model"}}, "auto_map"),
        ("transformers", {"num_hidden_layers": 1}, "has the tensor blocks.1"),
        ("transformers", {"tensors": {"classifier.weight": None}}, "no tensor head"),
        ("transformers", {"number": "I32"}, "weights are I32"),
        ("transformers", {"processor": {"image_processor_type": "Own"}}, "prepared by Own"),
    ],
)
def test_any_other_network_needs_the_extra(tmp_path, library, changes, reason):
    write_vit(tmp_path, library, **changes)
    with pytest.raises(ModelError, match=rf'{reason}.*pip install --prefer-binary "\.\[hub\]"'):
        add_model(str(tmp_path), name="m")


@pytest.mark.parametrize(
    "changes",
    [
        {"num_attention_heads": 5},
        {"num_attention_heads": 0},
        {"hidden_size": None},
        {"processor": {"size": 64}},
        {"tensors": {"classifier.bias": np.array([np.nan, 0])}},
        {"tensors": {"vit.embeddings.patch_embeddings.projection.weight": np.ones(3)}},
    ],
)
def test_settings_that_do_not_fit_the_weights_are_refused(tmp_path, changes):
    write_vit(tmp_path, "transformers", **changes)
    with pytest.raises(ModelError, match=r"does not run|not understood"):
        add_model(str(tmp_path), name="m")


@pytest.mark.parametrize("length", [0, 20, -4])
def test_cut_weights_are_refused(tmp_path, length):
    write_vit(tmp_path, "transformers")
    weights = tmp_path / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:length])
    with pytest.raises(ModelError, match=r"model\.safetensors is not understood"):
        add_model(str(tmp_path), name="m")


def test_a_label_without_a_name_is_chosen_by_its_number(tmp_path):
    write_vit(tmp_path, "timm", label_names=None)
    with pytest.raises(ModelError, match=r"names no labels.*number"):
        add_model(str(tmp_path), ["basketball"], "m")
    assert add_model(str(tmp_path), ["1"], "m").positive == (1,)
