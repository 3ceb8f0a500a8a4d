from fractions import Fraction

import numpy as np
import pytest

from vidfilter.training.conformal import examples_needed, highest_threshold, miss_limit


@pytest.mark.parametrize("share", ["0.05", "0.1", "0.01", "0.07", "0.3", "0.9"])
def test_the_threshold_is_the_textbook_order_statistic(share):
    for count in range(130):
        rank = int(Fraction(share) * (count + 1))
        scores = np.random.default_rng(count).permutation(count) + 1
        assert highest_threshold(scores, float(share)) == (rank or None)
        assert (count >= examples_needed(float(share))) == (rank > 0)


@pytest.mark.parametrize(("count", "exact"), [(19, 1 / 20), (38, 1 / 39), (59, 3 / 60)])
def test_the_rate_and_its_limit_hold_over_many_draws(count, exact):
    """For uniform scores, a threshold is its own miss rate."""
    draws = np.random.default_rng(0).random((2000, count))
    rates = np.array([highest_threshold(scores, 0.05) for scores in draws])
    assert rates.mean() == pytest.approx(exact, rel=0.07)
    limit = miss_limit(int(np.sum(draws[0] < rates[0])), count)
    assert np.mean(rates <= limit) == pytest.approx(0.95, abs=0.015)


def test_weights_undo_verdicts_that_favour_high_scores():
    rng, plain, weighted = np.random.default_rng(0), [], []
    for scores in rng.random((500, 400)):
        weights = np.where(scores < 0.3, 8.0, 1.0)
        seen = rng.random(len(scores)) < 1 / weights
        plain.append(highest_threshold(scores[seen], 0.1))
        weighted.append(highest_threshold(scores[seen], 0.1, weights[seen], 8.0))
    assert 0.08 < np.mean(weighted) <= 0.105 < 0.25 < np.mean(plain)
