import cv2
import numpy as np
import pdqhash
import pytest

from clips import scene
from vidfilter.features.pdq import pdq_hashes, pdq_qualities


def assert_like_the_reference(greys):
    squares = np.array([cv2.resize(grey, (64, 64), interpolation=cv2.INTER_AREA) for grey in greys])
    expected = [pdqhash.compute(np.dstack([square] * 3)) for square in squares]
    # The reference lists the highest bit first, as PDQ's hexadecimal form does.
    bits = np.unpackbits(pdq_hashes(squares)[:, ::-1], axis=1)
    assert bits.tolist() == [their_bits.tolist() for their_bits, _ in expected]
    assert pdq_qualities(squares).tolist() == [quality for _, quality in expected]
    return {quality for _, quality in expected}


@pytest.mark.parametrize("contrast", [1, 0.3, 0.15])
def test_hashes_and_qualities_are_the_reference_librarys(contrast):
    rng = np.random.default_rng(0)
    greys = [
        scene(seed, 64, 64)[..., 0] * 0.9 + rng.integers(0, 25, (64, 64)) for seed in range(20)
    ]
    qualities = assert_like_the_reference([(grey * contrast).astype(np.uint8) for grey in greys])
    assert (qualities == {100}) == (contrast == 1)


def test_so_are_those_of_photos(real_data):
    paths = sorted(real_data.glob("sports/*/*.jpg"))[::10]
    assert_like_the_reference([cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in paths])
