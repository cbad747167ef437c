"""Which specimens look alike: their neighbours, their clusters, and a spread across them all."""

from collections.abc import Sequence

import numpy as np

from microfacies.arrays import Floats, Integers

_COMPONENTS = 32
#: A spread takes the farthest specimen this many times, and then the rest as they come.
_MOST_FARTHEST = 500
#: Ward's method finds purer clusters than k-means, but holds the distance between every pair.
_MOST_FOR_WARD = 4000


class Neighbours:
    """Specimens, one a row of `vectors`, as directions from their mean. No label is needed.

    Specimens go by their row. The principal components are half whitened, so that the first
    few do not drown the rest.

    >>> neighbours = Neighbours(np.array([[0.0, 0], [9, 9], [0, 1], [9, 8], [0, 3]]))
    >>> neighbours.find_nearest(4, [0, 1, 2])
    [2, 0, 1]
    >>> [sorted(members) for members in neighbours.cluster(range(5), 2)]
    [[0, 2, 4], [1, 3]]
    """

    def __init__(self, vectors: Floats, seed: int = 0) -> None:
        from sklearn.preprocessing import normalize
        from sklearn.utils.extmath import randomized_svd

        deviation = vectors.std(axis=0)
        # Nearly dead channels must not be blown up into noise.
        floor = 0.05 * np.median(deviation[deviation > 0]) if deviation.any() else 1
        standard = (vectors - vectors.mean(axis=0)) / (deviation + floor)
        count = min(_COMPONENTS, *standard.shape)
        left, sizes, _ = randomized_svd(standard, count, random_state=seed)
        self.points: Floats = normalize(left * np.sqrt(sizes))
        self._seed = seed

    def find_nearest(self, specimen: int, among: Sequence[int]) -> list[int]:
        """The others of `among`, with the one that looks most like `specimen` first."""
        others = np.array([other for other in among if other != specimen], int)
        return self._sort_by_distance(others, self.points[specimen])

    def cluster(self, among: Sequence[int], count: int) -> list[list[int]]:
        """At most `count` clusters of `among`, largest first, each with its most typical first."""
        from sklearn.cluster import AgglomerativeClustering, KMeans

        if len(among) <= count:
            return [[specimen] for specimen in among]
        is_few = len(among) <= _MOST_FOR_WARD
        method = (
            AgglomerativeClustering(count) if is_few else KMeans(count, random_state=self._seed)
        )
        members = np.array(among, int)
        labels = method.fit_predict(self.points[members])
        clusters = sorted(
            (members[labels == at] for at in np.unique(labels)), key=len, reverse=True
        )
        return [self._sort_by_distance(each, self.points[each].mean(axis=0)) for each in clusters]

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
