"""The real embedder, against the transformers library."""

import runpy

import numpy as np
import pytest
import skimage.data

from vidfilter.extractors import embedding, onnx_runtime
from vidfilter.media.conversion import thumbnail, thumbnail_rgb

PHOTOS = "astronaut", "chelsea", "coffee", "rocket"
TEXTS = "an astronaut", "Um GATO", "a cup of coffee", "a rocket at dusk", "猫", "", "word " * 99


@pytest.fixture(scope="module")
def pictures():
    return [np.ascontiguousarray(getattr(skimage.data, name)()[::2, ::2]) for name in PHOTOS]


@pytest.fixture(scope="module")
def original(hub_models, pictures):
    """The unit vectors of the pictures' thumbnails, and of the texts."""
    import torch
    import transformers

    source = {"pretrained_model_name_or_path": embedding.REPOSITORY, "revision": embedding.REVISION}
    inputs = transformers.AutoProcessor.from_pretrained(**source)(
        images=[thumbnail_rgb(thumbnail(rgb)) for rgb in pictures],
        text=[text.lower().strip() for text in TEXTS],
        padding="max_length",
        truncation=True,
        max_length=64,
        return_tensors="pt",
    )
    with torch.no_grad():
        model = transformers.AutoModel.from_pretrained(**source)
        output = model(input_ids=inputs["input_ids"], pixel_values=inputs["pixel_values"])
    return output.image_embeds.numpy(), output.text_embeds.numpy()


def test_the_int8_vision_tower_stays_close(embedder, pictures, original):
    vectors = embedder.extract(pictures)
    assert vectors.dtype == np.float16
    np.testing.assert_allclose(np.linalg.norm(vectors.astype(float), axis=1), 1, atol=1e-3)
    assert (vectors * original[0]).sum(axis=1).min() >= 0.99


@pytest.mark.filterwarnings("ignore:Duplicate provider")
def test_the_float_vision_tower_that_a_gpu_gets_is_exact(embedder, pictures, original, monkeypatch):
    monkeypatch.setattr(onnx_runtime, "gpu_providers", lambda: ["CPUExecutionProvider"])
    monkeypatch.setattr(onnx_runtime, "is_on_gpu", lambda session: True)
    monkeypatch.setattr(embedding, "_vision", embedding._vision.__wrapped__)
    np.testing.assert_allclose(embedder.extract(pictures), original[0], atol=5e-4)


def test_the_text_tower_is_exact(embedder, original):
    vectors = [embedder.embed_text(text) for text in TEXTS]
    np.testing.assert_allclose(vectors, original[1], atol=1e-5)


def test_descriptions_find_their_pictures(embedder, pictures):
    texts = np.array([embedder.embed_text(text) for text in TEXTS[:4]])
    assert (embedder.extract(pictures) @ texts.T).argmax(axis=0).tolist() == [0, 1, 2, 3]


def test_text_from_undecodable_bytes_is_embedded(embedder):
    assert np.linalg.norm(embedder.embed_text("cat \udcff\0")) == pytest.approx(1, abs=1e-5)


def test_a_scan_and_a_stored_thumbnail_agree_on_any_number_of_threads(embedder, pictures):
    stored = embedding.Embedder(threads=2).from_thumbnails([thumbnail(pictures[1])])
    np.testing.assert_allclose(embedder.extract(pictures[:2])[1:], stored, atol=1e-3)


def test_the_shipped_graphs_are_what_the_script_writes(embedder, hub_models, examples):
    models = examples.parent / "models"
    graphs = runpy.run_path(str(models / "make_siglip2_graphs.py"))["graphs"]
    written = graphs(hub_models / embedding.NAME / "model.safetensors")
    assert written == {path.name: path.read_bytes() for path in models.glob("*.onnx")}
