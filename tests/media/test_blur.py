import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vidfilter.media.blur import STRENGTHS, blur

sides = st.integers(1, 1200)


@given(sides, sides, st.sampled_from(STRENGTHS), st.sampled_from([0, 1, 128, 255]))
def test_a_flat_picture_of_any_shape_keeps_its_colour(height, width, strength, level):
    blurred = blur(np.full((height, width, 3), level, np.uint8), strength)
    assert (blurred.dtype, blurred.shape[2]) == (np.uint8, 3)
    assert 96 <= max(blurred.shape[:2]) < 128
    assert (blurred == level).all()


@pytest.mark.parametrize(("strength", "cells"), [(1, 32), (5, 13), (10, 4)])
def test_it_matches_a_literal_blur_of_the_cell_means(strength, cells):
    picture = np.random.default_rng(0).integers(0, 256, (cells * 3, cells * 3, 3), np.uint8)
    means = picture.reshape(cells, 3, cells, 3, 3).mean(axis=(1, 3))
    blurred = blur(picture, strength)
    zoom, centres = len(blurred) / cells, np.indices((cells, cells)) + 0.5
    for y, x in np.random.default_rng(1).integers(0, len(blurred), (50, 2)):
        squared = (centres[0] - (y + 0.5) / zoom) ** 2 + (centres[1] - (x + 0.5) / zoom) ** 2
        weights = np.exp(-squared / (2 * 0.5**2))
        expected = (means * weights[..., None]).sum(axis=(0, 1)) / weights.sum()
        assert blurred[y, x] == pytest.approx(expected, abs=0.51)
