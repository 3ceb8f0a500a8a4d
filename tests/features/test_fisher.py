import literal
import numpy as np
import pytest
from numpy.testing import assert_allclose
from skimage.feature import fisher_vector
from sklearn.mixture import GaussianMixture

from vidfilter.features import FisherVector, dense_sift, spatial_pyramid


def improved(gradients):
    return literal.unit(np.sign(gradients) * np.sqrt(np.abs(gradients)))


def test_it_agrees_with_the_equations_in_every_cell(frames):
    features = dense_sift(frames[0], step=4)
    sample = features.descriptors[:, 40:52]
    fisher = FisherVector.fit(sample, 5)
    mixture = [array.astype(float) for array in (fisher.weights, fisher.means, fisher.variances)]
    levels = [(1, 1), (2, 2), (3, 1)]
    cells = literal.pyramid_cells(sample, features.positions, features.image_shape, levels)
    expected = improved(np.concatenate([literal.fisher_gradients(c, *mixture) for c in cells]))
    found = fisher.encode(sample, spatial_pyramid(features, 8))
    assert_allclose(found * abs(found), expected * abs(expected), atol=1e-6)


def test_it_agrees_with_scikit_image():
    rng = np.random.default_rng(0)
    mixture = GaussianMixture(4, covariance_type="diag", random_state=0).fit(rng.random((500, 6)))
    sample = rng.random((3000, 6)) ** 2
    # Theirs starts with a gradient for each weight, and has the other sign for the deviations.
    by_mean, by_deviation = fisher_vector(sample, mixture)[4:].reshape(2, -1)
    found = FisherVector(mixture.weights_, mixture.means_, mixture.covariances_).encode(sample)
    assert_allclose(found, improved(np.r_[by_mean, -by_deviation]), atol=1e-4)


def test_fitting_recovers_a_known_mixture():
    rng = np.random.default_rng(0)
    sample = np.r_[rng.normal([0, 0], [1, 0.5], (6000, 2)), rng.normal([4, 1], [0.5, 2], (2000, 2))]
    fisher = FisherVector.fit(sample, 2)
    order = fisher.means[:, 0].argsort()
    assert_allclose(fisher.weights[order], [0.75, 0.25], atol=0.01)
    assert_allclose(fisher.means[order], [[0, 0], [4, 1]], atol=0.1)
    assert_allclose(np.sqrt(fisher.variances[order]), [[1, 0.5], [0.5, 2]], rtol=0.05)


def test_flat_patches_do_not_collapse_a_gaussian():
    sample = np.r_[np.random.default_rng(0).random((300, 8)), np.zeros((3000, 8))]
    fisher = FisherVector.fit(sample, 3)
    assert fisher.variances.min() == pytest.approx(0.01 * sample.var(axis=0).mean(), rel=1e-3)
    assert np.linalg.norm(fisher.encode(sample + 100)) == pytest.approx(1)


@pytest.mark.parametrize(
    ("weights", "variances", "message"),
    [
        ([1, 1], [[1]], "weights must have shape"),
        ([0], [[1]], "positive"),
        ([1], [[-1]], "positive"),
    ],
)
def test_a_bad_mixture_is_refused(weights, variances, message):
    with pytest.raises(ValueError, match=message):
        FisherVector(weights, [[0]], variances)
