"""From pairs that belong together to groups."""

from collections.abc import Sequence

import numpy as np

from microfacies.arrays import Integers

Pair = tuple[int, int]


def find_components(count: int, pairs: Sequence[Pair]) -> Integers:
    """A number for each of `count` members, shared by all that a chain of `pairs` joins."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    ends = np.array(pairs, int).reshape(-1, 2).T
    graph = coo_array((np.ones(len(pairs)), tuple(ends)), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1])
