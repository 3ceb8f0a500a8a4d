import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vidfilter
from vidfilter.evaluation.measures import interpolated_average_precision


def test_by_hand():
    truth = [[1, 0, 0], [0, 0, 0], [1, 1, 0], [0, 0, 0]]
    scores = [[0.9, 0.8, 0], [0.6, 0.1, 0], [0.5, 0.7, 0], [0.1, 0.2, 0]]
    first, second = (6 * 1 + 5 * 2 / 3) / 11, 1 / 2
    measures = vidfilter.annotation_measures(truth, scores)
    assert measures.map == pytest.approx(((1 + 2 / 3) / 2 + 1 / 2) / 2)
    assert measures.miap == pytest.approx((first + second) / 2)
    assert measures.gmiap == pytest.approx((first * second) ** 0.5)
    assert measures.f_ex == pytest.approx((2 / 3 + 0 + 1 + 1) / 4)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 9)), max_size=40))
def test_interpolation_against_its_definition(pairs):
    truth, scores = map(np.array, zip((True, 5), *pairs, strict=True))
    points = [(truth[scores >= cut].sum(), truth[scores >= cut].mean()) for cut in set(scores)]
    expected = [
        max(precision for found, precision in points if 10 * found >= tenths * truth.sum())
        for tenths in range(11)
    ]
    assert interpolated_average_precision(truth, scores) == pytest.approx(np.mean(expected))


@pytest.mark.parametrize(
    ("truth", "scores"),
    [([1, 0], [1, 0]), ([[1, 0]], [[1]]), ([[0]], [[1]]), ([[2]], [[1]]), ([[1]], [[np.nan]])],
)
def test_bad_input(truth, scores):
    with pytest.raises(vidfilter.VidfilterError):
        vidfilter.annotation_measures(truth, scores)
