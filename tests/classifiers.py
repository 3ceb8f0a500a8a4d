"""A tiny ONNX classifier in the layout that transformers publishes."""

import json

import numpy as np
from onnx import TensorProto, helper

from clips import write_clip

RED, GREEN, BLUE = (np.full((90, 160, 3), row, np.uint8) for row in 200 * np.eye(3) + 20)


def write_classifier(folder, labels=("nsfw", "green", "blue"), ending="Identity", **config):
    """Its three logits are the mean red, green and blue, each from -2 to 2."""
    graph = helper.make_graph(
        [
            helper.make_node("GlobalAveragePool", ["pixels"], ["means"]),
            helper.make_node("Flatten", ["means"], ["logits"]),
            helper.make_node(ending, ["logits"], ["outputs"]),
        ],
        "colours",
        [helper.make_tensor_value_info("pixels", TensorProto.FLOAT, ["n", 3, 32, 32])],
        [helper.make_tensor_value_info("outputs", TensorProto.FLOAT, ["n", 3])],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    config = {"model_type": "vit", "id2label": dict(enumerate(labels)), **config}
    (folder / "config.json").write_text(json.dumps(config))
    steps = {"size": 32, "image_mean": [0.5] * 3, "image_std": [0.25] * 3}
    (folder / "preprocessor_config.json").write_text(json.dumps(steps))
    return folder


def write_colour_clips(folder):
    folder.mkdir(exist_ok=True)
    for name, picture in {"red": RED, "green": GREEN, "blue": BLUE}.items():
        write_clip(folder / f"{name}.mp4", [picture] * 5)
    return folder
