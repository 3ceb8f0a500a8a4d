"""benchmarks/scene15.py, on a few generated textures."""

import importlib
import json
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.spatial.distance import pdist, squareform

from vidfilter.features import EncoderSettings, fit_encoder

QUICK = ["--splits=3", "--train=4", '--settings={"words": 8, "gaussians": 2, "pca": 6}']


@pytest.fixture
def load(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module


@pytest.fixture
def run(load, monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["scene15.py", *map(str, arguments)])
        load("scene15").main()
        return capsys.readouterr()

    return run


@pytest.fixture
def stripes(tmp_path):
    """Three classes: noisy stripes that run down, across and aslant."""
    rng = np.random.default_rng(0)
    y, x = np.indices((48, 56))
    for name, ramp in {"down": x, "across": y, "aslant": x + y}.items():
        (tmp_path / name).mkdir()
        for number in range(7):
            image = 128 + 80 * np.sin(ramp / 2 + number) + rng.normal(0, 8, ramp.shape)
            cv2.imwrite(str(tmp_path / name / f"{number}.png"), image.astype(np.uint8))
    return tmp_path


def test_every_method_tells_stripes_apart(run, stripes):
    output = run(stripes, *QUICK, "--format=jsonl")
    accuracy = {r["name"]: r["accuracy"] for r in map(json.loads, output.out.splitlines())}
    assert accuracy.keys() >= {"bow", "bossa", "fisher", "bossanova", "bossanova+fisher"}
    assert 0.85 < min(accuracy.values()) <= max(accuracy.values()) == 1
    assert "peak memory" in output.err


def test_the_ablation_has_eight_rows_and_eight_sources(run, stripes):
    lines = run(stripes, *QUICK, "--ablation").out.splitlines()
    assert len(lines) == 16
    assert lines[7].startswith("8 weight+soft+norm    100.0 +/- 0.0")
    assert "8-7 [0.00, 0.00]" in lines[7]


def test_too_few_images_are_refused(run, stripes, capsys):
    with pytest.raises(SystemExit):
        run(stripes)
    assert "has 7 images; it needs more than 100" in capsys.readouterr().err


def test_test_images_are_not_trained_on(load):
    # Each image is like itself alone, so only a leak could do better than chance.
    splits = load("scene15_protocol").Splits(np.arange(60) % 3, 4, 10)
    outcome = splits.score(load("scene15_kernels").linear(np.eye(60)))
    assert_allclose(outcome.accuracies, 1 / 3)


def test_the_kernel_from_stored_dot_products_is_that_of_the_vectors(load, frames):
    images = [*frames, *(frame[::-1] for frame in frames)]
    encoder = fit_encoder(EncoderSettings(words=8, count_weight=1), frames)
    kernels = load("scene15_kernels")
    parts = kernels.dot_products(encoder, images, kernels.bossa_parts(encoder.settings))
    kernel = load("scene15_ablation").reweighted(*parts, 3.0, unit_length=True)
    vectors = np.array([encoder.with_count_weight(3).encode(image) for image in images])
    mean = pdist(vectors[:4], "sqeuclidean").mean()
    expected = np.exp(-squareform(pdist(vectors, "sqeuclidean")) / mean)
    assert_allclose(kernel(np.arange(4)), expected[:, :4], atol=2e-3)


def test_one_search_gives_what_the_three_hard_encoders_give(load, frames):
    encoder = fit_encoder(EncoderSettings(words=8, pyramid=21, level_weight=0.5), frames)
    found = load("scene15").hard_assignments(encoder, frames)
    for name in ("bow", "root bow", "bossa"):
        changes = {"encoder": name.removeprefix("root "), "root_bow": name == "root bow"}
        own = load("scene15_kernels").variant(encoder, **changes)
        vectors = np.array([own.encode(frame) for frame in frames])
        assert_allclose(found[name], vectors @ vectors.T, rtol=2e-3)


def test_intervals_and_shares_of_variation(load):
    ablation = load("scene15_ablation")
    differences = np.array([0.3, 0.1, 0.5, 0.2])
    expected = stats.ttest_1samp(differences, 0).confidence_interval()
    assert_allclose(ablation.paired_interval(differences), expected)
    # Effects of 1 and 2 either side of the mean, and noise of 1: squares of 1, 4 and 1.
    table = {row: 2 * ("soft" in row) + 4 * ("norm" in row) + np.r_[-1, 1] for row in ablation.ROWS}
    shares = {name: share for name, share in ablation.shares_of_variation(table).items() if share}
    assert shares == pytest.approx({"soft": 1 / 6, "norm": 4 / 6, "splits": 1 / 6})
