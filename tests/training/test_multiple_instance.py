import numpy as np
import pytest

from vidfilter.training.svm.fitting import harmless_keyframes

VIDEOS, PLACE = np.divmod(np.arange(4000), 10)
LABELS = VIDEOS < 200
NOISE = np.random.default_rng(0).normal(size=4000)


@pytest.mark.parametrize("explicit_of_ten", [1, 3, 6, 10])
def test_harmless_keyframes_are_found_and_explicit_ones_spared(explicit_of_ten):
    truth = LABELS & (explicit_of_ten > PLACE)
    harmless = harmless_keyframes(NOISE + 8 * truth, LABELS, VIDEOS)
    assert harmless[truth].mean() < 0.03 and not harmless[~LABELS].any()
    assert harmless.sum() >= 0.95 * (LABELS & ~truth).sum()


def test_classes_that_merely_overlap_lose_nothing():
    assert not harmless_keyframes(NOISE + 1.6 * LABELS, LABELS, VIDEOS).any()


def test_every_positive_video_keeps_a_keyframe():
    assert np.bincount(VIDEOS, harmless_keyframes(NOISE, LABELS, VIDEOS)).max() == 9
