"""Settings, and the encoder that they make."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from vidfilter.features import (
    BossaNova,
    Codebook,
    EncoderSettings,
    FrameEncoder,
    fit_encoder,
    hue_sift,
)
from vidfilter.features.settings import ENCODERS

SMALL = EncoderSettings(words=16, bins=3, gaussians=3, pca=12, pyramid=8)


@pytest.fixture(scope="module")
def variant(frames):
    """Makes encoders that differ in their settings and share what was learnt."""
    arrays = fit_encoder(replace(SMALL, encoder="bossanova+fisher"), frames).to_arrays()
    return lambda **changes: FrameEncoder.from_arrays(replace(SMALL, **changes), arrays)


@pytest.mark.parametrize("descriptor", ["huesift", "sift", "opponentsift"])
@pytest.mark.parametrize("name", ENCODERS)
def test_every_encoder_survives_being_stored(frames, photo, name, descriptor):
    encoder = fit_encoder(replace(SMALL, encoder=name, descriptor=descriptor, scales=2), frames)
    vector = encoder.encode(photo)
    assert (vector.shape, vector.dtype) == ((encoder.size,), np.float32)
    assert 0.05 < np.linalg.norm(vector) < 1.5
    assert_array_equal(encoder.encode(photo[:15]), np.zeros(encoder.size))
    settings = EncoderSettings.from_dict(json.loads(json.dumps(encoder.settings.to_dict())))
    stored = FrameEncoder.from_arrays(settings, encoder.to_arrays())
    for copy in (stored, pickle.loads(pickle.dumps(encoder))):
        assert copy.fingerprint == encoder.fingerprint
        assert_allclose(copy.encode(photo), vector, atol=1e-6)


def test_pca_keeps_the_directions_of_most_variance_and_feeds_the_pooling(frames, photo, variant):
    sample = np.concatenate([hue_sift(frame).descriptors for frame in frames]).astype(float)
    arrays = variant().to_arrays()
    mean, components = arrays["pca_mean"], arrays["pca_components"]
    largest = np.linalg.eigvalsh(np.cov(sample.T))[::-1][:12]
    assert_allclose(np.cov(components @ sample.T), np.diag(largest), atol=1e-5)
    assert_allclose(mean, sample.mean(axis=0), atol=1e-5)
    pooling = BossaNova(Codebook(arrays["centers"], arrays["sigmas"]), bins=3)
    expected = pooling.encode((hue_sift(photo).descriptors - mean) @ components.T)
    assert_allclose(variant(pyramid=1).encode(photo), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("switched", "same"),
    [
        ({"soft": False}, {"neighbors": 1}),
        ({"weighted": False}, {"count_weight": 1}),
        ({"soft": False, "weighted": False, "power_norm": False}, {"encoder": "bossa"}),
    ],
)
def test_the_switches_lead_back_to_bossa(photo, variant, switched, same):
    assert_array_equal(variant(**switched).encode(photo), variant(**same).encode(photo))
    assert not np.allclose(variant(**switched).encode(photo), variant().encode(photo))


def test_mirroring_pools_both_ways_round_as_one(photo, variant):
    counts = variant(power_norm=False, lambda_max=100)
    both = variant(power_norm=False, lambda_max=100, mirror=True)
    expected = (counts.encode(photo) + counts.encode(photo[:, ::-1])) / 2
    assert not np.allclose(counts.encode(photo), expected)
    for image in (photo, photo[:, ::-1]):
        assert_allclose(both.encode(image), expected, atol=1e-6)


def test_both_combinations_hold_both_vectors(photo, variant):
    bossanova, fisher = variant().encode(photo), variant(encoder="fisher").encode(photo)
    both = {"encoder": "bossanova+fisher", "bossanova_weight": 0.36}
    summed, joined = variant(**both), variant(**both, combination="concatenate")
    first, second = summed.blocks
    assert (first[1:], second[1:]) == (("gaussian", 0.36), ("linear", 0.64))
    assert_array_equal(summed.encode(photo)[first.columns], bossanova)
    assert_array_equal(summed.encode(photo)[second.columns], fisher)
    assert_allclose(joined.encode(photo), np.r_[0.6 * bossanova, 0.8 * fisher], atol=1e-7)
    assert joined.blocks == ((slice(0, joined.size), "linear", 1),)
    assert variant(encoder="fisher").blocks == ((slice(0, len(fisher)), "linear", 1),)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"power_norm": False},
        {"encoder": "bossanova+fisher"},
        {"encoder": "bossanova+fisher", "combination": "concatenate"},
    ],
)
def test_reweighting_equals_encoding_again(photo, variant, changes):
    encoder, images = variant(**changes), [photo, photo[::-1], photo[:3]]
    vectors = np.array([encoder.encode(image) for image in images])
    before = vectors.copy()
    expected = [encoder.with_count_weight(0.7).encode(image) for image in images]
    assert_allclose(encoder.reweight(vectors, 0.7), expected, atol=1e-6)
    assert_array_equal(vectors, before)


@pytest.mark.parametrize(
    "changes", [{"encoder": "bossa"}, {"weighted": False}, {"count_weight": 0}]
)
def test_reweighting_needs_a_count_weight(variant, changes):
    encoder = variant(**changes)
    with pytest.raises(ValueError, match="count weight"):
        encoder.reweight(np.zeros(encoder.size), 1)


def test_the_fingerprint_follows_settings_and_arrays(variant):
    arrays = variant().to_arrays()
    arrays["sigmas"][3] *= 1.001
    others = [variant(lambda_max=2), variant(step=4), FrameEncoder.from_arrays(SMALL, arrays)]
    assert len({encoder.fingerprint for encoder in [variant(), *others]}) == 4
    assert variant(lambda_max=2.0).fingerprint == others[0].fingerprint


def test_the_seed_decides_the_codebook(frames):
    first, again, other = (
        fit_encoder(SMALL, frames, seed=seed, max_descriptors=600).to_arrays()["centers"]
        for seed in (1, 1, 2)
    )
    assert_allclose(first, again, atol=1e-5)
    assert not np.allclose(first, other, atol=1e-2)


def test_of_very_many_frames_only_a_few_are_loaded(photo):
    loaded = []

    class Frames:
        def __len__(self):
            return 200_000

        def __getitem__(self, index):
            loaded.append(index)
            return photo

    fit_encoder(SMALL, Frames(), max_descriptors=1000)
    assert len(set(loaded)) == len(loaded) == 20
    assert max(loaded) > 100_000


@pytest.mark.parametrize("settings", [EncoderSettings(), SMALL, EncoderSettings(encoder="fisher")])
@pytest.mark.parametrize("sides", [[], [8], [200, 200]])
def test_blank_or_missing_frames_cannot_be_learnt_from(settings, sides):
    with pytest.raises(ValueError, match="too few"):
        fit_encoder(settings, [np.zeros((side, side, 3), np.uint8) for side in sides])


@pytest.mark.parametrize(
    "name", ["pca_mean", "pca_components", "centers", "sigmas", "weights", "means", "variances"]
)
def test_a_missing_or_damaged_array_is_named(variant, name):
    encoder = variant(encoder="bossanova+fisher")
    arrays = encoder.to_arrays()
    good = arrays.pop(name)
    for damage in ({}, {name: good[1:]}, {name: good * np.nan}, {name: good.astype(str)}):
        with pytest.raises(ValueError, match=name):
            FrameEncoder.from_arrays(encoder.settings, arrays | damage)


def test_a_projection_that_would_overflow_later_is_refused_at_once(variant):
    arrays = variant().to_arrays()
    arrays["pca_components"] *= 1e12
    with pytest.raises(ValueError, match="too large"):
        FrameEncoder.from_arrays(SMALL, arrays)


@pytest.mark.parametrize("name", EncoderSettings().to_dict())
@pytest.mark.parametrize("value", ["", [1], {}, -1, 10**400, float("nan"), float("inf")])
def test_every_setting_refuses_nonsense(name, value):
    with pytest.raises(ValueError, match=name):
        EncoderSettings.from_dict({name: value})


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([], "mapping"),
        ({"colour": 1}, "unknown encoder setting 'colour'"),
        ({"words": True}, "words"),
        ({"pyramid": True}, "pyramid"),
        ({"soft": 1}, "soft"),
        ({"descriptor": "sift", "pca": 129}, "from 1 to 128"),
        ({"words": 16384, "bins": 64, "pyramid": 21}, "the limit is 4,194,304"),
    ],
)
def test_bad_settings_are_refused(values, message):
    with pytest.raises(ValueError, match=message):
        EncoderSettings.from_dict(values)


def test_numpy_numbers_become_plain_ones():
    settings = EncoderSettings(words=np.int64(8), hue_weight=np.float32(0.5), soft=np.False_)
    assert json.dumps(settings.to_dict()) == json.dumps(
        EncoderSettings(words=8, hue_weight=0.5, soft=False).to_dict()
    )
