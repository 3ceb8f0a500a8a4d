import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from vidfilter.features import Codebook


def codebook_of(centers):
    return Codebook(centers, np.ones(len(centers)))


@given(words=st.integers(1, 300), k=st.integers(1, 64), count=st.integers(0, 600))
def test_nearest_agrees_with_a_stable_sort_even_among_many_ties(words, k, count):
    rng = np.random.default_rng(words)
    centers, descriptors = rng.integers(0, 4, (words, 5)), rng.integers(0, 4, (count, 5))
    k = min(k, words)
    every = np.linalg.norm(descriptors[:, None] - centers, axis=2)
    expected = np.sort(np.argsort(every, axis=1, kind="stable")[:, :k], axis=1)
    nearest, distances = codebook_of(centers).nearest(descriptors, k)
    assert_array_equal(nearest, expected)
    assert_allclose(distances, np.take_along_axis(every, expected, axis=1), rtol=1e-6)


def test_a_descriptor_on_a_centre_is_at_no_distance():
    centers = np.random.default_rng(0).random((50, 165), np.float32)
    nearest, distances = codebook_of(centers).nearest(centers, 1)
    assert nearest.ravel().tolist() == list(range(50))
    assert not distances.any()


def test_sigma_is_the_rms_distance_within_each_cluster():
    sample = np.random.default_rng(0).normal(size=(2000, 4))
    codebook = Codebook.fit(sample, 6)
    distances = np.linalg.norm(sample[:, None] - codebook.centers, axis=2)
    for word in range(6):
        members = distances.argmin(axis=1) == word
        assert_allclose(codebook.centers[word], sample[members].mean(axis=0), atol=0.05)
        assert codebook.sigmas[word] == pytest.approx(np.mean(distances[members, word] ** 2) ** 0.5)


def test_a_cluster_of_no_width_gets_the_median_sigma():
    sample = np.r_[np.random.default_rng(0).normal(size=(300, 2)), np.full((3000, 2), 50.0)]
    codebook = Codebook.fit(sample, 4)
    flat = codebook.centers[:, 0] > 40
    assert codebook.sigmas[flat] == pytest.approx([np.median(codebook.sigmas[~flat])])


@pytest.mark.parametrize("distinct", [0, 1, 7, 8])
def test_too_few_distinct_descriptors_are_refused(distinct):
    with pytest.raises(ValueError, match="too few distinct descriptors"):
        Codebook.fit(np.tile(np.eye(8)[:distinct], (20, 1)), 8)


@pytest.mark.parametrize(
    ("centers", "sigmas", "message"),
    [
        ([1, 2], [1, 1], "centers must have shape"),
        (np.zeros((0, 3)), [], "at least one centre"),
        ([[np.nan]], [1], "centers must be finite"),
        ([[1e30]], [1], "no larger than"),
        ([["a"]], [1], "real numbers"),
        ([[1], [2]], [1], r"sigmas must have shape \(2\)"),
        ([[1]], [0], "sigmas must be positive"),
        ([[1]], [np.inf], "sigmas must be finite"),
    ],
)
def test_a_bad_codebook_is_refused(centers, sigmas, message):
    with pytest.raises(ValueError, match=message):
        Codebook(centers, sigmas)
