"""Writing a plain Vision Transformer as ONNX, from its safetensors, without PyTorch.

Nothing can compare the result with the original, so any setting or tensor that is not known here
raises `NotPlain`.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

# Other words in a name of timm's stand for changes that its configuration does not show.
_TIMM_NAME = re.compile(r"vit_(tiny|small|base|large)_patch\d+_\d+(\.\w+)?")
_TIMM_SIZES = {  # width, layers, heads
    "tiny": (192, 12, 3),
    "small": (384, 12, 6),
    "base": (768, 12, 12),
    "large": (1024, 24, 16),
}
_TIMM_ARGUMENTS = re.compile(r"global_pool|in_chans|num_classes|img_size|\w*drop\w*_rate")
_TIMM_NAMES = {
    "timm_model.": "",
    "vit.embeddings.cls_token": "cls_token",
    "vit.embeddings.position_embeddings": "pos_embed",
    "vit.embeddings.patch_embeddings.projection": "patch_embed.proj",
    "vit.encoder.layer": "blocks",
    "layernorm_before": "norm1",
    "attention.attention": "attn",
    "attention.output.dense": "attn.proj",
    "layernorm_after": "norm2",
    "intermediate.dense": "mlp.fc1",
    "output.dense": "mlp.fc2",
    "vit.layernorm": "norm",
    "classifier": "head",
}
_NUMBERS = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}
_CONTRIB = "com.microsoft"  # ONNX Runtime's own operators


class NotPlain(Exception):
    """Says what sets a network apart from the ViT that is built here."""


@dataclass(frozen=True)
class Vit:
    width: int
    layers: int
    heads: int
    epsilon: float

    @classmethod
    def from_timm(cls, config: Mapping[str, Any]) -> "Vit":
        if not (name := _TIMM_NAME.fullmatch(config["architecture"])):
            raise NotPlain(f"its architecture is {config['architecture']}")
        arguments = config.get("model_args") or {}
        _require(config, global_pool="token")
        _require(arguments, global_pool="token", in_chans=3)
        for key in arguments:
            if not _TIMM_ARGUMENTS.fullmatch(key):
                raise NotPlain(f"it sets {key}")
        return cls(*_TIMM_SIZES[name[1]], epsilon=1e-6)

    @classmethod
    def from_transformers(cls, config: Mapping[str, Any], processor: Mapping[str, Any]) -> "Vit":
        _require({"model_type": None, **config}, model_type="vit", hidden_act="gelu")
        _require(config, qkv_bias=True, pruned_heads={}, is_causal=False, auto_map=None)
        _require(processor, do_resize=True, auto_map=None)
        kind = processor.get("image_processor_type") or processor.get("feature_extractor_type")
        if kind and not kind.startswith(("ViTImageProcessor", "ViTFeatureExtractor")):
            raise NotPlain(f"its pictures are prepared by {kind}")
        return cls(
            int(config.get("hidden_size", 768)),
            int(config.get("num_hidden_layers", 12)),
            int(config.get("num_attention_heads", 12)),
            float(config.get("layer_norm_eps", 1e-12)),
        )

    def write(self, weights: Path, size: tuple[int, int], target: Path) -> None:
        """The network takes (1, 3, *size) pixels, and gives the logits."""
        g = _Graph(_read_tensors(weights), self)
        kernel, bias = g.layer("patch_embed.proj")
        if len(bias) != self.width:
            raise NotPlain(f"its width is {len(bias)}, not {self.width}")
        x = g.op("Conv", "pixels", kernel, bias, strides=kernel.shape[2:])
        x = g.op(
            "Transpose", g.op("Reshape", x, np.array([1, self.width, -1], "i8")), perm=[0, 2, 1]
        )
        x = g.op("Add", g.op("Concat", g.take("cls_token"), x, axis=1), g.take("pos_embed"))
        for index in range(self.layers):
            x = g.block(x, f"blocks.{index}", is_last=index == self.layers - 1)
        logits = g.linear(g.norm(x, "norm"), *g.layer("head"))
        if g.unused:
            raise NotPlain(f"it has the tensor {min(g.unused)}")
        declare = partial(helper.make_tensor_value_info, elem_type=TensorProto.FLOAT)
        g.graph.input.append(declare("pixels", shape=[1, 3, *size]))
        g.graph.output.append(declare(logits, shape=None))
        target.write_bytes(g.model.SerializeToString())


def _require(settings: Mapping[str, Any], **defaults: object) -> None:
    for key, default in defaults.items():
        if settings.get(key, default) != default:
            raise NotPlain(f"its {key} is {settings[key]}")


def _read_tensors(path: Path) -> dict[str, np.ndarray]:
    """As float32, under timm's names. The file is a length, a JSON index and the numbers."""
    content, tensors = path.read_bytes(), {}
    start = 8 + int.from_bytes(content[:8], "little")
    index = json.loads(content[8:start])
    index.pop("__metadata__", None)
    for name, entry in index.items():
        if entry["dtype"] not in _NUMBERS:
            raise NotPlain(f"its weights are {entry['dtype']}")
        begin, end = entry["data_offsets"]
        values = np.frombuffer(memoryview(content)[start:][begin:end], _NUMBERS[entry["dtype"]])
        if entry["dtype"] == "BF16":  # the upper half of a float32
            values = (values.astype("u4") << 16).view("f4")
        for theirs, ours in _TIMM_NAMES.items():
            name = name.replace(theirs, ours)
        tensors[name] = values.astype("f4", copy=False).reshape(entry["shape"])
    if sum(tensor.nbytes for tensor in tensors.values()) > 2e9:
        raise NotPlain("it is too large for one ONNX file")
    return tensors


class _Graph:
    """Collects nodes. A method that adds some returns the name of their result."""

    def __init__(self, tensors: dict[str, np.ndarray], vit: Vit) -> None:
        self.unused, self._vit = tensors, vit
        # Fixed versions, so that the file and its fingerprint are the same on every machine.
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid(_CONTRIB, 1)]
        empty = helper.make_graph([], "vit", [], [])
        self.model = helper.make_model(empty, opset_imports=opsets, ir_version=9)
        self.graph = self.model.graph

    def take(self, name: str) -> np.ndarray:
        if name not in self.unused:
            raise NotPlain(f"it has no tensor {name}")
        return self.unused.pop(name)

    def layer(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        return self.take(f"{name}.weight"), self.take(f"{name}.bias")

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """An input is the name of a result, or an array."""
        result = f"n{len(self.graph.node)}"
        node = helper.make_node(kind, [], [result], **attributes)
        for index, one in enumerate(inputs):
            node.input.append(one if isinstance(one, str) else f"{result}.{index}")
            if not isinstance(one, str):
                self.graph.initializer.append(numpy_helper.from_array(one, node.input[-1]))
        self.graph.node.append(node)
        return result

    def norm(self, x: str, name: str) -> str:
        return self.op("LayerNormalization", x, *self.layer(name), epsilon=self._vit.epsilon)

    def linear(self, x: str, weight: np.ndarray, bias: np.ndarray) -> str:
        return self.op("Add", self.op("MatMul", x, weight.T), bias)

    def block(self, x: str, at: str, *, is_last: bool) -> str:
        if f"{at}.attn.qkv.weight" in self.unused:  # timm keeps the three in one
            weight, bias = self.layer(f"{at}.attn.qkv")
            query, key, value = zip(np.split(weight, 3), np.split(bias, 3), strict=True)
        else:
            query, key, value = (self.layer(f"{at}.attn.{n}") for n in ("query", "key", "value"))
        y = asking = self.norm(x, f"{at}.norm1")
        if is_last:  # the head reads the class token alone
            x, asking = (self.op("Gather", one, np.zeros(1, "i8"), axis=1) for one in (x, y))
        projected = self.linear(asking, *query), self.linear(y, *key), self.linear(y, *value)
        y = self.op("MultiHeadAttention", *projected, domain=_CONTRIB, num_heads=self._vit.heads)
        x = self.op("Add", x, self.linear(y, *self.layer(f"{at}.attn.proj")))
        y = self.op("Gelu", self.linear(self.norm(x, f"{at}.norm2"), *self.layer(f"{at}.mlp.fc1")))
        return self.op("Add", x, self.linear(y, *self.layer(f"{at}.mlp.fc2")))
