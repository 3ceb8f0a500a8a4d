"""Converting real classifiers, with the extra "hub" and the network."""

import json
import pickle

import numpy as np
import pytest
import skimage.data
from PIL import Image

from vidfilter import load_model
from vidfilter.errors import ModelError
from vidfilter.extractors import onnx_runtime, store
from vidfilter.operations.models import add_model
from vidfilter.scorers import classifier_import, preprocessing
from vidfilter.scorers.classifier import run_network

pytestmark = pytest.mark.usefixtures("hub_models")
PHOTOS = [skimage.data.chelsea()[:, 1:], skimage.data.coffee()[::2, ::2].copy()]
TIMM_VIT = "timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k"


def original(repository):
    """The network, from pixels to logits, by the makers' own libraries."""
    import timm
    import transformers

    if repository.startswith("timm/"):
        return timm.create_model(f"hf_hub:{repository}", pretrained=True).eval()
    model = transformers.AutoModelForImageClassification.from_pretrained(repository)
    return lambda pixels: model(pixels).logits


def assert_same_logits(model, network, tolerance):
    import torch

    session = onnx_runtime.open_session(store.models_folder() / model.name / "model.onnx")
    for pixels in (model.preprocessing(photo)[0] for photo in PHOTOS):
        with torch.no_grad():
            expected = network(torch.from_numpy(pixels)[None])[0]
        np.testing.assert_allclose(run_network(session, pixels), expected, atol=tolerance)


@pytest.fixture
def no_extra(monkeypatch):
    monkeypatch.setattr(classifier_import, "find_spec", lambda name: None)


@pytest.mark.parametrize("repository", ["timm/resnet18.a1_in1k", "microsoft/resnet-50"])
def test_a_resnet_scores_as_its_original_does(repository):
    add_model(repository, ["tabby"], "tabby")
    assert_same_logits(model := load_model("tabby"), original(repository), 0.01)
    tabby, coffee = model.score(PHOTOS)
    assert tabby > 100 * coffee


@pytest.mark.parametrize(
    ("repository", "label"), [(TIMM_VIT, "281"), ("google/vit-base-patch16-224", "tabby")]
)
def test_a_vit_scores_as_its_original_does_without_the_extra(no_extra, repository, label):
    assert_same_logits(model := add_model(repository, [label], "tabby"), original(repository), 1e-3)
    tabby, coffee = model.score(PHOTOS)
    assert tabby > 100 * coffee


def test_the_extra_knows_imagenets_names():
    assert add_model(TIMM_VIT, ["basketball"], "ball").positive == (430,)


def test_the_shape_of_marqos_classifier(no_extra, tmp_path):
    import timm

    network = timm.create_model("vit_tiny_patch16_384", num_classes=2).eval()
    labels = {"label_names": ["NSFW", "SFW"]}
    timm.models._hub.save_for_hf(network, tmp_path, labels, safe_serialization=True)
    assert_same_logits(model := add_model(str(tmp_path), name="m"), network, 1e-4)
    assert (model.positive, model.preprocessing.crop) == ((0,), (384, 384))


@pytest.mark.parametrize(("side", "number"), [(224, "bfloat16"), (384, "float16")])
def test_the_shapes_of_falconsais_and_adamcodds(no_extra, tmp_path, side, number):
    import torch
    import transformers

    config = transformers.ViTConfig(image_size=side, id2label={0: "normal", 1: "nsfw"})
    network = transformers.ViTForImageClassification(config).eval().to(getattr(torch, number))
    network.save_pretrained(tmp_path)
    transformers.ViTImageProcessor(size=side).save_pretrained(tmp_path)
    model = add_model(str(tmp_path), name="m")
    assert_same_logits(model, lambda pixels: network.float()(pixels).logits, 1e-4)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("ViT", {}),
        ("DeiT", {}),
        ("Beit", {}),
        ("ConvNext", {"size": {"shortest_edge": 224}}),
        ("ConvNext", {"size": {"shortest_edge": 384}}),
        ("Bit", {}),
        ("CLIP", {}),
        ("Siglip", {}),
        ("MobileNetV2", {}),
        ("MobileViT", {"size": {"shortest_edge": 288}}),
        ("PoolFormer", {}),
    ],
)
def test_colours_and_size_are_those_of_transformers(kind, settings):
    import transformers

    processor = getattr(transformers, f"{kind}ImageProcessor")(**settings)
    steps = preprocessing.from_transformers(json.loads(processor.to_json_string()), "")
    rgb = PHOTOS[0] if kind in ("ViT", "Siglip") else np.full((99, 99, 3), (9, 99, 199), np.uint8)
    expected = processor(Image.fromarray(rgb), return_tensors="pt")["pixel_values"]
    np.testing.assert_allclose(steps(rgb), expected, atol=2.1 / min(steps.std))


@pytest.mark.parametrize("crop_mode", ["center", "squash", "border"])
@pytest.mark.parametrize("size", [(3, 224, 224), (3, 192, 256)])
def test_a_picture_that_timm_would_not_cut_is_prepared_as_by_timm(crop_mode, size):
    import timm

    config = {"input_size": size, "crop_mode": crop_mode, "crop_pct": 1.0}
    prepare = timm.data.create_transform(**timm.data.resolve_data_config(pretrained_cfg=config))
    rgb = PHOTOS[0][: size[1] * 5 // 4, : size[2] * 5 // 4]
    expected = prepare(Image.fromarray(rgb))[None]
    np.testing.assert_allclose(preprocessing.from_timm(config)(rgb), expected, atol=1e-5)


class Trap:
    """Unpickling it makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def small_vit(folder, head=True):
    import transformers

    config = transformers.ViTConfig(
        hidden_size=8, num_hidden_layers=1, num_attention_heads=2, intermediate_size=8
    )
    config.id2label = {0: "normal", 1: "nsfw"}
    kind = transformers.ViTForImageClassification if head else transformers.ViTModel
    kind(config).save_pretrained(folder)
    transformers.ViTImageProcessor().save_pretrained(folder)
    return folder


def test_a_repositorys_code_is_never_run(tmp_path, monkeypatch):
    folder = small_vit(tmp_path / "vit")
    for module in ("custom", "transformers"):
        (folder / f"{module}.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    edit(folder / "config.json", auto_map={"AutoModelForImageClassification": "custom.Model"})
    monkeypatch.chdir(folder)
    assert add_model(".").positive_labels == ["nsfw"]
    edit(folder / "config.json", model_type="custom")
    with pytest.raises(ModelError, match="never runs a repository's own code"):
        add_model(".", name="custom")
    assert not (tmp_path / "ran").exists()


def test_a_wrapped_eva_in_bfloat16_converts_and_loads_no_pickle(tmp_path):
    """The layout of Freepik's classifier, made small, with random weights."""
    import transformers

    shape = {"depth": 1, "embed_dim": 48, "num_heads": 3}
    config = transformers.TimmWrapperConfig(architecture="eva02_base_patch14_448", model_args=shape)
    config.id2label = dict(enumerate(["neutral", "low", "medium", "high"]))
    transformers.TimmWrapperForImageClassification(config).bfloat16().save_pretrained(
        tmp_path / "m"
    )
    (tmp_path / "trap.pth").write_bytes(pickle.dumps(Trap(tmp_path / "ran")))
    edit(
        tmp_path / "m" / "config.json",
        model_args=shape | {"checkpoint_path": str(tmp_path / "trap.pth")},
        pretrained_cfg={"input_size": [3, 448, 448], "crop_mode": "squash", "crop_pct": 1.0},
    )
    assert add_model(str(tmp_path / "m"), ["medium", "high"]).positive == (2, 3)
    assert not (tmp_path / "ran").exists()


def test_a_model_without_a_head_is_refused(tmp_path):
    with pytest.raises(ModelError, match="not a trained image classifier"):
        add_model(str(small_vit(tmp_path / "vit", head=False)))


def test_a_conversion_that_differs_is_refused():
    steps = preprocessing.from_timm({})
    flat, logits = steps(np.full((9, 9, 3), classifier_import._COLOUR, np.uint8))[0], np.eye(3)
    classifier_import._compare(logits, {"flat": flat, "logits": logits}, steps)
    with pytest.raises(ModelError, match="cannot reproduce"):
        classifier_import._compare(logits, {"flat": flat[::-1], "logits": logits}, steps)
    with pytest.raises(ModelError, match="does not agree"):
        classifier_import._compare(logits + 0.2, {"flat": flat, "logits": logits}, steps)
