"""Which specimens look alike: their neighbours, their clusters, and a spread across them all."""

from collections.abc import Sequence

import numpy as np

from microfacies.arrays import Floats, Integers

_COMPONENTS = 32
#: A spread takes the farthest specimen this many times, and then the rest as they come.
_MOST_FARTHEST = 500


class Neighbours:
    """Specimens, one a row of `vectors`, as points on their principal components.

    Specimens go by their row. No label is needed.

    >>> neighbours = Neighbours(np.array([[0.0, 0], [9, 9], [0, 1], [9, 8], [0, 3]]))
    >>> neighbours.find_nearest(4, range(5))
    [2, 0, 3, 1]
    >>> neighbours.cluster(range(5), 2)
    [[2, 0, 4], [1, 3]]
    """

    def __init__(self, vectors: Floats, seed: int = 0) -> None:
        from sklearn.utils.extmath import randomized_svd

        deviation = vectors.std(axis=0)
        # Nearly dead channels must not be blown up into noise.
        floor = 0.05 * np.median(deviation[deviation > 0]) if deviation.any() else 1
        standard = (vectors - vectors.mean(axis=0)) / (deviation + floor)
        count = min(_COMPONENTS, *standard.shape)
        left, sizes, _ = randomized_svd(standard, count, random_state=seed)
        self.points: Floats = left * sizes / np.sqrt(len(deviation))
        self._seed = seed

    def find_nearest(self, specimen: int, among: Sequence[int]) -> list[int]:
        """The others of `among`, with the one that looks most like `specimen` first."""
        others = np.array([other for other in among if other != specimen], int)
        return self._sort_by_distance(others, self.points[specimen])

    def cluster(self, among: Sequence[int], count: int) -> list[list[int]]:
        """At most `count` clusters of `among`, largest first, each with its most typical first."""
        from sklearn.cluster import KMeans

        members = np.array(among, int)
        points = self.points[members]
        distinct = len(np.unique(points.round(3), axis=0))
        fit = KMeans(min(count, distinct), n_init=3, random_state=self._seed).fit(points)
        clusters = [
            self._sort_by_distance(members[fit.labels_ == at], centre)
            for at, centre in enumerate(fit.cluster_centers_)
        ]
        return sorted(filter(None, clusters), key=len, reverse=True)

    def spread(self, count: int) -> list[int]:
        """Every specimen: the most typical of `count` clusters, then always the farthest left."""
        everyone = range(len(self.points))
        order = [members[0] for members in self.cluster(everyone, count)]
        gaps = np.full(len(everyone), np.inf)
        for step in everyone[:_MOST_FARTHEST]:
            if step == len(order):
                order.append(int(gaps.argmax()))
            gaps = np.minimum(gaps, np.linalg.norm(self.points - self.points[order[step]], axis=1))
        return list(dict.fromkeys([*order, *everyone]))

    def _sort_by_distance(self, specimens: Integers, point: Floats) -> list[int]:
        distances = np.linalg.norm(self.points[specimens] - point, axis=1)
        return [int(each) for each in specimens[np.argsort(distances, kind="stable")]]
