"""Converting real classifiers, with the extra "hub" and the network."""

import json
import pickle

import numpy as np
import pytest
import skimage.data
from PIL import Image

from vidfilter import load_model
from vidfilter.errors import ModelError
from vidfilter.media.conversion import thumbnail, thumbnail_rgb
from vidfilter.operations.models import add_model
from vidfilter.scorers import classifier_import, preprocessing

pytestmark = pytest.mark.usefixtures("hub_models")
PHOTOS = [skimage.data.chelsea()[:, 1:], skimage.data.coffee()[::2, ::2].copy()]


def probabilities(repository, picture):
    """By the makers' own libraries."""
    import timm
    import transformers

    if repository.startswith("timm/"):
        model = timm.create_model(f"hf_hub:{repository}", pretrained=True).eval()
        prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
        return model(prepare(picture)[None])[0].softmax(0).detach()
    model = transformers.AutoModelForImageClassification.from_pretrained(repository)
    inputs = transformers.AutoImageProcessor.from_pretrained(repository)(
        picture, return_tensors="pt"
    )
    return model(**inputs).logits[0].softmax(0).detach()


@pytest.mark.parametrize(
    "repository", ["timm/resnet18.a1_in1k", "microsoft/resnet-50", "google/vit-base-patch16-224"]
)
def test_an_imagenet_model_scores_as_its_original_does(repository):
    add_model(repository, ["tabby"], "tabby")
    model = load_model("tabby")
    expected = probabilities(repository, Image.fromarray(thumbnail_rgb(thumbnail(PHOTOS[0]))))
    tabby, coffee = model.score(PHOTOS)
    assert tabby == pytest.approx(float(expected[281]), rel=0.05)
    assert tabby > 100 * coffee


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
        ("MobileViT", {}),
        ("PoolFormer", {}),
    ],
)
def test_preprocessing_is_that_of_transformers(kind, settings):
    import transformers

    processor = getattr(transformers, f"{kind}ImageProcessor")(**settings)
    steps = preprocessing.from_transformers(json.loads(processor.to_json_string()), "")
    for rgb in classifier_import._samples():
        expected = processor(Image.fromarray(rgb), return_tensors="pt")["pixel_values"][0]
        np.testing.assert_allclose(steps(rgb), expected, atol=2.1 / min(steps.std))


@pytest.mark.parametrize("crop_mode", ["center", "squash", "border"])
@pytest.mark.parametrize("size", [(3, 224, 224), (3, 192, 256)])
def test_preprocessing_is_that_of_timm(crop_mode, size):
    import timm

    config = {"input_size": size, "crop_mode": crop_mode, "crop_pct": 0.95}
    prepare = timm.data.create_transform(**timm.data.resolve_data_config(pretrained_cfg=config))
    for rgb in classifier_import._samples():
        expected = prepare(Image.fromarray(rgb))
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
    pixels, logits = np.array([steps(rgb) for rgb in classifier_import._samples()]), np.eye(3)
    original = {"pixels": pixels, "logits": logits}
    classifier_import._compare(pixels, logits, original, steps)
    with pytest.raises(ModelError, match="cannot reproduce"):
        classifier_import._compare(np.roll(pixels, 1, axis=3), logits, original, steps)
    with pytest.raises(ModelError, match="does not agree"):
        classifier_import._compare(pixels, logits + 0.2, original, steps)
