"""Converting a transformers or timm classifier to ONNX. Only this module imports PyTorch.

It runs as a program of its own, offline, in a folder that holds the classifier's configuration, its
model.safetensors and samples.npz. It adds model.onnx, and original.npz: what the original makes of
the samples.
"""

import json
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

# Settings by which these libraries load other weights, which may be pickles, or code from the hub.
_LOADS_MORE = re.compile(
    r"^_|auto_map|_implementation|kernels$|quantization|checkpoint|weights|pretrained(?!_cfg$|_w)"
)

Prepare = Callable[[Image.Image], torch.Tensor]


class _Logits(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixel_values: torch.Tensor) -> torch.Tensor:
        return self.model(pixel_values=pixel_values).logits


def _harmless(settings: Any) -> Any:
    if not isinstance(settings, dict):
        return settings
    return {key: _harmless(value) for key, value in settings.items() if not _LOADS_MORE.search(key)}


def _from_timm(folder: Path, config: dict[str, Any]) -> tuple[torch.nn.Module, Prepare, list[str]]:
    import timm
    from safetensors.torch import load_file

    architecture, settings = config["architecture"], config.get("pretrained_cfg", config)
    if not re.fullmatch(r"[\w.]+", architecture) or not timm.is_model(architecture):
        raise ValueError(f"timm {timm.__version__} has no architecture {architecture}")
    options = config.get("model_args") or {}
    options.pop("pretrained_cfg", None)
    names = config.get("label_names") or config.get("id2label") or ()
    options["num_classes"] = config.get("num_classes") or len(names) or settings["num_classes"]
    if config.get("global_pool"):
        options.setdefault("global_pool", config["global_pool"])
    model = timm.create_model(architecture, pretrained=False, exportable=True, **options)
    weights = load_file(folder / "model.safetensors")
    model.load_state_dict({key.removeprefix("timm_model."): w for key, w in weights.items()})
    prepare = timm.data.create_transform(**timm.data.resolve_data_config(pretrained_cfg=settings))
    subset = timm.data.infer_imagenet_subset(model)
    if not subset:
        return model, prepare, []
    info = timm.data.ImageNetInfo(subset)
    return model, prepare, [info.index_to_description(i) for i in range(info.num_classes())]


def _from_transformers(folder: Path, kind: str) -> tuple[torch.nn.Module, Prepare, list[str]]:
    import transformers

    if kind not in transformers.CONFIG_MAPPING:
        raise ValueError(
            f'transformers {transformers.__version__} has no model type "{kind}", and vidfilter '
            "never runs a repository's own code"
        )
    local = {"local_files_only": True, "trust_remote_code": False}
    model, report = transformers.AutoModelForImageClassification.from_pretrained(
        folder, use_safetensors=True, attn_implementation="eager", output_loading_info=True, **local
    )
    # transformers would fill these with random numbers.
    if missing := sorted(key for key in report["missing_keys"] if "num_batches" not in key):
        raise ValueError(f"it is not a trained image classifier: it has no {missing[0]}")
    processor = transformers.AutoImageProcessor.from_pretrained(folder, **local)

    def prepare(picture: Image.Image) -> torch.Tensor:
        return processor(picture, return_tensors="pt")["pixel_values"][0]

    return _Logits(model), prepare, []


def export(folder: Path) -> None:
    for path in folder.glob("*.json"):
        path.write_text(json.dumps(_harmless(json.loads(path.read_bytes()))), "utf-8")
    config = json.loads((folder / "config.json").read_bytes())
    if "architecture" in config:
        model, prepare, labels = _from_timm(folder, config)
    else:
        model, prepare, labels = _from_transformers(folder, config.get("model_type", ""))
    model = model.float().eval()
    samples = np.load(folder / "samples.npz")
    pixels, flat = torch.from_numpy(samples["pixels"]), prepare(Image.fromarray(samples["flat"]))
    with torch.no_grad():
        logits = model(pixels)
    np.savez(folder / "original.npz", flat=flat.numpy(), logits=logits.numpy(), labels=labels)
    torch.onnx.export(
        model, (pixels[:1],), folder / "model.onnx", dynamo=True, external_data=False, verbose=False
    )


if __name__ == "__main__":
    try:
        export(Path(sys.argv[1]))
    except Exception as error:  # as the last line, which the caller shows
        sys.exit("\n" + " ".join(str(error.__cause__ or error).split())[:400])
