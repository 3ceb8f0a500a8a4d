import numpy as np
import pytest

from library_fixtures import embed, signatures, stock
from vidfilter.library import Library
from vidfilter.operations.similarity_order import path_through, similarity_order


def changes(kinds):
    return int((np.diff(kinds) != 0).sum())


def test_clusters_end_up_in_few_runs():
    rng = np.random.default_rng(0)
    kinds = rng.integers(20, size=3000)
    points = 3 * rng.normal(size=(20, 48))[kinds] + rng.normal(size=(3000, 48))
    path = path_through(points)
    assert sorted(path) == list(range(3000))
    assert changes(kinds[path]) < 60  # 19 at best, and 2,850 by chance


@pytest.mark.parametrize("count", [1, 33, 500])
def test_identical_points_are_each_visited_once(count):
    assert sorted(path_through(np.ones((count, 4)))) == list(range(count))


def test_embeddings_are_used_where_they_are_stored_and_else_signatures(tmp_path):
    with Library(tmp_path / "library.db", create=True) as library:
        keyframes = []
        for number in range(24):
            vectors = signatures(1, number, explicit=number % 2 and number >= 12)
            sha256 = stock(library, tmp_path / f"{number}.mp4", [0.1], vectors=vectors)
            if number < 12:
                embed(library, sha256, explicit=number % 2)
            keyframes.append((library.current_reading(sha256), 0))
        order = np.array(similarity_order(library, [*keyframes, (999, 0)]))
        assert similarity_order(library, []) == []
    assert (sorted(order[:12]), sorted(order)) == (list(range(12)), list(range(24)))
    for part in (order[:12], order[12:]):
        assert np.ptp(np.flatnonzero(part % 2)) == 5  # the six that are alike lie side by side
