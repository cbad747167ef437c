import numpy as np
import pytest

from microfacies.embedding import neighbours
from microfacies.embedding.neighbours import Neighbours

KINDS = np.repeat(range(3), [20, 12, 4])


@pytest.fixture
def rocks():
    rng = np.random.default_rng(0)
    return Neighbours(rng.normal(size=(3, 50))[KINDS] + rng.normal(0, 0.05, (len(KINDS), 50)))


@pytest.mark.parametrize("most_for_ward", [100, 10])
def test_clusters_are_pure_and_largest_first_by_either_method(rocks, monkeypatch, most_for_ward):
    monkeypatch.setattr(neighbours, "_MOST_FOR_WARD", most_for_ward)
    clusters = rocks.cluster(range(2, len(KINDS)), 3)
    assert [KINDS[members].tolist() for members in clusters] == [[0] * 18, [1] * 12, [2] * 4]


def test_the_nearest_are_of_the_same_kind_and_the_spread_starts_with_each_kind(rocks):
    assert sorted(rocks.find_nearest(35, range(36))[:3]) == [32, 33, 34]
    spread = rocks.spread(3)
    assert (KINDS[spread[:3]].tolist(), sorted(spread)) == ([0, 1, 2], list(range(36)))


def test_too_few_specimens_are_each_a_cluster(rocks):
    assert (rocks.cluster([], 2), rocks.cluster([5, 7], 2)) == ([], [[5], [7]])
