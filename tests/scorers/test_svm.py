import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from vidfilter.errors import ModelError
from vidfilter.extractors.signature import SIGNATURE, shipped_encoder
from vidfilter.media.keyframe_image import KeyframeImage
from vidfilter.scan.needs import Needs
from vidfilter.scorers.margins import GaussianTerm, LinearTerm, Margins, Sigmoid
from vidfilter.scorers.svm import SvmModel


def signatures(count, seed):
    rows = np.random.default_rng(seed).random((count, SIGNATURE.size), np.float32) ** 3
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def literal_kernel(vectors, support, gamma):
    support = support.astype(float)
    return np.array([np.exp(-gamma * ((row - support) ** 2).sum(axis=1)) for row in vectors])


@pytest.fixture(scope="module")
def model():
    coefficients = np.random.default_rng(1).normal(size=400) * 5
    coefficients -= coefficients.mean()
    return SvmModel.on_signatures(signatures(400, 0), coefficients, gamma=1.3, intercept=0.2)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_scores_follow_the_formula(model, dtype):
    rows = signatures(20, 2).astype(dtype)
    (term,) = model.margins.terms
    margins = literal_kernel(rows, term.support, 1.3) @ term.coefficients + 0.2
    calibrated = replace(model, sigmoid=Sigmoid(2, -0.5))
    expected = 1 / (1 + np.exp(-(2 * margins - 0.5)))
    assert expected.std() > 0.1
    np.testing.assert_allclose(calibrated.score(rows), expected, atol=1e-5)


def test_a_score_does_not_depend_on_its_batch(model):
    rows = signatures(1600, 3)  # more than one chunk
    together = model.score(rows)
    alone = [model.score(row[None])[0] for row in rows[::40]]
    np.testing.assert_allclose(alone, together[::40], atol=1e-5, rtol=0)
    assert model.score(rows[:0]).shape == (0,)


def test_terms_add_up_over_their_own_columns():
    rng = np.random.default_rng(0)
    rows, support = rng.random((7, 5)), rng.random((4, 3))
    coefficients, weights = rng.normal(size=(4, 2)), rng.normal(size=(2, 2))
    margins = Margins(
        (GaussianTerm(0, support, coefficients, 0.7), LinearTerm(3, weights)), np.array([1, -1])
    )
    expected = literal_kernel(rows[:, :3], support, 0.7) @ coefficients + rows[:, 3:] @ weights
    np.testing.assert_allclose(margins(rows), expected + np.array([1, -1]), atol=1e-6)


def test_a_model_with_its_own_encoder_reads_the_picture(model):
    own = replace(model, encoder=shipped_encoder().with_count_weight(1))
    rgb = np.random.default_rng(0).integers(0, 255, (48, 64, 3), np.uint8)
    assert model.extractor.stored and not own.extractor.stored
    assert own.fingerprint != model.fingerprint
    scores = Needs([own, model]).compute([image := KeyframeImage.of(rgb)])
    expected = model.score(own.encoder.encode(image.rgb).astype(np.float16)[None])
    assert scores[own.fingerprint] == expected != scores[model.fingerprint]


def test_wrong_or_damaged_signatures_are_not_scored(model):
    with pytest.raises(ModelError, match="2816"):
        model.score(np.zeros((2, 5), np.float32))
    with pytest.raises(ModelError, match="not numbers"):
        model.score(np.full((1, SIGNATURE.size), np.nan, np.float32))


def test_the_fingerprint_follows_the_numbers_and_not_the_name(model):
    (term,) = model.margins.terms
    assert replace(model, name="other").fingerprint == model.fingerprint
    changed = [
        replace(model, sigmoid=Sigmoid(2)),
        replace(model, margins=Margins((term,), 0.3)),
        replace(model, margins=Margins((replace(term, gamma=1.0),), 0.2)),
        replace(model, margins=Margins((replace(term, support=term.support[::-1]),), 0.2)),
    ]
    assert len({other.fingerprint for other in [model, *changed]}) == 5


def test_a_worker_scores_a_pickled_model_without_scikit_learn(model):
    row = signatures(1, 4)[0]
    expected = model.score(row[None])[0]
    script = (
        "import pickle, sys, vidfilter.scorers.model_file, vidfilter.training\n"
        "model, row = pickle.load(sys.stdin.buffer)\n"
        "print(model.score(row[None])[0], 'sklearn' in sys.modules)"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", script], input=pickle.dumps((model, row))
    )
    score, loaded = output.split()
    assert float(score) == pytest.approx(expected, abs=1e-5)
    assert loaded == b"False"
