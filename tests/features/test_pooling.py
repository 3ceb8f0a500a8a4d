"""BossaNova, BOSSA and the bags of words."""

import literal
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from vidfilter.features import BagOfWords, BossaNova, Codebook, hue_sift, spatial_pyramid
from vidfilter.features.bags import fit_branches

LEVELS = {8: [(1, 1), (2, 2), (3, 1)], 21: [(1, 1), (2, 2), (4, 4)]}


@pytest.fixture(scope="module")
def features(frames):
    return hue_sift(frames[0])


@pytest.fixture(scope="module")
def codebook(frames):
    return Codebook.fit(np.concatenate([hue_sift(frame).descriptors for frame in frames]), 24)


def test_a_case_worked_by_hand():
    # Distances 1 and 3 are 0.5 and 3 sigmas; 3 is the upper limit, which still counts.
    encoder = BossaNova(Codebook([[0.0], [4.0]], [2.0, 1.0]), bins=2, neighbors=2, count_weight=2)
    near, far = np.exp([-1 / 4, -3]) / np.exp([-1 / 4, -3]).sum()
    expected = np.sqrt(np.array([near, 0, 0, far, 4 * near, 4 * far]) / 5)
    assert_allclose(encoder.encode([[1.0]]), expected, atol=1e-6)


@given(
    bins=st.integers(1, 12),
    neighbors=st.integers(1, 30),
    lambdas=st.sampled_from([(0, 3), (0.4, 2), (1, 1.2)]),
    count_weight=st.sampled_from([0, 1e-3, 1, 5]),
)
def test_bossanova_agrees_with_the_equations(
    features, codebook, bins, neighbors, lambdas, count_weight
):
    descriptors = features.descriptors[::7]
    found = BossaNova(codebook, bins, neighbors, *lambdas, count_weight).encode(descriptors)
    expected = literal.bossanova(
        [descriptors], codebook.centers, codebook.sigmas, bins, neighbors, lambdas, count_weight
    )
    assert found.dtype == np.float32
    assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("cells", [8, 21])
def test_a_pyramid_joins_its_cells_and_normalises_once(features, codebook, cells):
    parts = literal.pyramid_cells(
        features.descriptors, features.positions, features.image_shape, LEVELS[cells]
    )
    found = BossaNova(codebook).encode(features.descriptors, spatial_pyramid(features, cells))
    assert_allclose(found, literal.bossanova(parts, codebook.centers, codebook.sigmas), atol=1e-5)


def test_finer_levels_can_count_for_less(features, codebook):
    bag = BagOfWords(codebook)
    even = bag.encode(features.descriptors, spatial_pyramid(features, 21))
    weights = np.repeat([1, 0.5, 0.25], np.multiply([1, 4, 16], len(codebook)))
    found = bag.encode(features.descriptors, spatial_pyramid(features, 21, level_weight=0.5))
    assert_allclose(found, literal.unit(even * weights), atol=1e-6)


@pytest.mark.parametrize("block_norm", ["parts", "codewords"])
def test_bossa_counts_hard_and_normalises_blocks(features, codebook, block_norm):
    histograms, counts = literal.pool(
        features.descriptors, codebook.centers, codebook.sigmas, 10, 1, 0, 3
    )
    blocks = list(histograms) if block_norm == "codewords" else [histograms.ravel()]
    expected = np.concatenate([literal.unit(block, 1) for block in [*blocks, counts]])
    bossa = BossaNova(
        codebook, neighbors=1, count_weight=1, power_norm=False, block_norm=block_norm
    )
    assert_allclose(bossa.encode(features.descriptors), expected, atol=1e-6)


def test_a_descriptor_far_from_every_codeword_still_counts():
    encoder = BossaNova(Codebook([[0.0], [1.0]], [0.01, 0.01]), bins=1)
    assert_allclose(encoder.encode([[500.0]]), [0, 0, 0, 1])


@pytest.mark.parametrize("root", [False, True])
def test_bag_of_words_counts_nearest_codewords_in_each_cell(features, codebook, root):
    counts = []
    for part in literal.pyramid_cells(
        features.descriptors, features.positions, features.image_shape, LEVELS[8]
    ):
        counts.extend(literal.pool(part, codebook.centers, codebook.sigmas, 1, 1, 0, 1)[1])
    found = BagOfWords(codebook, root=root).encode(
        features.descriptors, spatial_pyramid(features, 8)
    )
    assert_allclose(found, literal.unit(np.sqrt(counts) if root else np.array(counts)), atol=1e-6)


def test_a_hierarchical_bag_counts_the_nearest_branch_of_the_nearest_word(features, codebook):
    branches = codebook.centers[:, None] + np.random.default_rng(0).normal(0, 0.02, (24, 3, 165))
    counts = np.zeros((24, 3))
    for descriptor in features.descriptors:
        word = np.linalg.norm(codebook.centers - descriptor, axis=1).argmin()
        counts[word, np.linalg.norm(branches[word] - descriptor, axis=1).argmin()] += 1
    found = BagOfWords(codebook, branches=branches).encode(features.descriptors)
    assert_allclose(found, literal.unit(counts.ravel()), atol=1e-6)


def test_branches_cluster_each_words_members_however_few():
    sample = np.float32([[0], [1], [8], [9], [101]])
    branches = fit_branches(sample, Codebook([[4], [100], [900]], [1, 1, 1]), 2, seed=0)
    assert np.sort(branches[..., 0]).tolist() == [[0.5, 8.5], [101, 101], [900, 900]]


@pytest.mark.parametrize("encoder", [BossaNova, BagOfWords])
@pytest.mark.parametrize(
    ("descriptors", "message"),
    [
        (np.zeros((4, 128)), r"shape \(any, 165\)"),
        (np.zeros(165), "shape"),
        (np.full((4, 165), np.nan), "finite"),
        (None, "real numbers"),
    ],
)
def test_bad_descriptors_are_refused(codebook, encoder, descriptors, message):
    with pytest.raises(ValueError, match=message):
        encoder(codebook).encode(descriptors)


def test_a_layout_of_other_descriptors_is_refused(features, codebook):
    with pytest.raises(ValueError, match="same descriptors"):
        BossaNova(codebook).encode(features.descriptors[1:], spatial_pyramid(features, 8))


@pytest.mark.parametrize(
    "options", [{"bins": 0}, {"neighbors": 0}, {"lambda_min": 3}, {"count_weight": -1}]
)
def test_bad_options_are_named(codebook, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        BossaNova(codebook, **options)
