import literal
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from vidfilter.features import dense_sift, hue_sift, opponent_sift


def noise(height, width, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), dtype=np.uint8)


def test_hue_sift_is_literal_sift_then_a_quarter_of_literal_hue(photo):
    features = hue_sift(photo)
    assert features.descriptors.dtype == np.float32
    assert_allclose(features.descriptors[:, :128], literal.sift(literal.grey(photo)), atol=1e-5)
    assert_allclose(features.descriptors[:, 128:], 0.25 * literal.hue(photo), atol=1e-6)
    assert_array_equal(features.positions, np.add(literal.corners(photo.shape, 4, 6), 6))


def test_root_sift_and_hue_weight_are_options(photo):
    descriptors = hue_sift(photo, root_sift=False, hue_weight=2).descriptors
    expected = np.c_[literal.sift(literal.grey(photo), root=False), 2 * literal.hue(photo)]
    assert_allclose(descriptors, expected, atol=1e-5)


@given(height=st.integers(16, 45), width=st.integers(16, 45), step=st.integers(2, 40))
def test_any_size_and_step_agree_with_the_literal_steps(height, width, step):
    image = noise(height, width, seed=step)
    expected = np.c_[literal.sift(literal.grey(image), 4, step), literal.hue(image, 4, step)]
    found = hue_sift(image, step=step, hue_weight=1).descriptors
    assert_allclose(found**2, expected**2, atol=1e-5)


def test_scales_grow_by_a_fifth_and_step_half_a_patch(photo):
    bin_sizes = [4, 5, 6, 7, 8, 10, 12, 14]  # the ninth patch, of 68 pixels, does not fit
    features = hue_sift(photo, scales=9, hue_weight=1)
    grey = literal.grey(photo)
    expected = [
        np.c_[literal.sift(grey, b, 2 * b), literal.hue(photo, b, 2 * b)] for b in bin_sizes
    ]
    assert_allclose(features.descriptors, np.concatenate(expected), atol=1e-5)
    centers = [np.add(literal.corners(photo.shape, b, 2 * b), 1.5 * b) for b in bin_sizes]
    assert_array_equal(features.positions, np.concatenate(centers))


def test_opponent_sift_describes_the_three_opponent_channels(photo):
    red, green, blue = photo.astype(float).transpose(2, 0, 1)
    channels = (
        (red - green) / 2**0.5,
        (red + green - 2 * blue) / 6**0.5,
        (red + green + blue) / 3**0.5,
    )
    expected = np.hstack([literal.sift(channel) for channel in channels]) / 3**0.5
    assert_allclose(opponent_sift(photo).descriptors, expected, atol=1e-4)


def test_dense_sift_takes_grey_or_colour(photo):
    assert_array_equal(dense_sift(photo).descriptors, hue_sift(photo).descriptors[:, :128])
    assert_allclose(dense_sift(photo[..., 1]).descriptors, literal.sift(photo[..., 1]), atol=1e-5)


@pytest.mark.parametrize(
    ("ramp", "direction"), [((0, 1), 0), ((1, 1), 1), ((1, 0), 2), ((0, -1), 4)]
)
def test_a_ramp_fills_one_direction(ramp, direction):
    image = (100 + np.tensordot(ramp, np.indices((30, 30)), 1)).astype(np.uint8)
    by_direction = dense_sift(image).descriptors.reshape(-1, 8).sum(axis=0)
    assert np.flatnonzero(by_direction).tolist() == [direction]


def test_flat_and_grey_patches_stay_zero_beside_busy_ones():
    image = noise(100, 100)
    image[40:, 40:] = 77
    features = hue_sift(image)
    inside = (features.positions > 52).all(axis=1)
    assert inside.sum() > 20
    assert not features.descriptors[inside].any()


def test_a_flat_colour_has_one_hue_and_no_sift():
    descriptors = hue_sift(np.full((20, 20, 3), (255, 0, 0), np.uint8)).descriptors
    expected = np.zeros((4, 165))
    expected[:, 128 + 6] = 0.25  # red lies at 60 degrees
    assert_allclose(descriptors, expected, atol=1e-7)


def test_how_the_pixels_are_held_does_not_matter(photo):
    frozen = photo.copy()
    frozen.flags.writeable = False
    reversed_twice = photo[..., ::-1].copy()[..., ::-1]
    for image in (photo / 255, np.asfortranarray(photo), frozen, reversed_twice):
        assert_allclose(hue_sift(image).descriptors, hue_sift(photo).descriptors, atol=1e-6)


@pytest.mark.parametrize("size", [(0, 0), (1, 1), (15, 320), (320, 15)])
def test_an_image_smaller_than_a_patch_has_no_descriptors(size):
    features = hue_sift(noise(*size))
    assert features.descriptors.shape == (0, 165)
    assert features.positions.shape == (0, 2)


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (None, "shape"),
        (np.zeros((20, 20), np.uint8), "shape"),
        (np.zeros((20, 20, 4), np.uint8), "shape"),
        (np.zeros((2, 20, 20, 3), np.uint8), "shape"),
        (np.zeros((20, 20, 3), np.uint16), "uint8"),
        (np.full((20, 20, 3), 200.0), "from 0 to 1"),
        (np.full((20, 20, 3), np.nan), "from 0 to 1"),
    ],
)
def test_what_is_not_a_colour_image_is_refused(image, message):
    with pytest.raises(ValueError, match=message):
        hue_sift(image)
