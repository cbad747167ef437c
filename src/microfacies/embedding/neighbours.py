"""Which specimens look alike: their neighbours, their clusters, and a spread across them all."""

from collections.abc import Sequence

import numpy as np

from microfacies.arrays import Floats, Integers
from microfacies.embedding.extract import Extracted
from microfacies.embedding.prepared import PreparedRows

_COMPONENTS = 32
#: A spread takes the farthest specimen this many times, and then the rest as they come.
_MOST_FARTHEST = 500
#: Ward's method finds purer clusters than k-means, but holds the distance between every pair.
_MOST_FOR_WARD = 4000


class Neighbours:
    """Specimens, one a row of `vectors`, as points on their principal components.

    Specimens go by their row. No label is needed.

    >>> neighbours = Neighbours(np.array([[0.0, 0], [9, 9], [0, 1], [9, 8], [0, 3]]))
    >>> neighbours.find_nearest(4, [0, 1, 2])
    [2, 0, 1]
    >>> [sorted(members) for members in neighbours.cluster(range(5), 2)]
    [[0, 2, 4], [1, 3]]
    """

    def __init__(self, vectors: Floats, seed: int = 0) -> None:
        from sklearn.preprocessing import normalize
        from sklearn.utils.extmath import randomized_svd

        centre, spread = fit_scaling(vectors)
        count = min(_COMPONENTS, *vectors.shape)
        left, sizes, _ = randomized_svd((vectors - centre) / spread, count, random_state=seed)
        self.points: Floats = left * sizes
        # Half whitened and of one length, so that clusters go to common rock and not to outliers.
        self.directions: Floats = normalize(left * np.sqrt(sizes))
        self._seed = seed

    @classmethod
    def of(cls, items: Sequence[Extracted], seed: int = 0) -> "Neighbours":
        """Place specimens by the mean of their views and copies, as `Embedding.prepare` gives."""
        copies = (PreparedRows(np.array(item.arrays)).with_copies for item in items)
        return cls(np.array([each.mean(axis=(0, 1), dtype=np.float32) for each in copies]), seed)

    def find_nearest(self, specimen: int, among: Sequence[int]) -> list[int]:
        """The others of `among`, with the one that looks most like `specimen` first."""
        others = np.array([other for other in among if other != specimen], int)
        return _sort_by_distance(self.directions, others, self.directions[specimen])

    def cluster(self, among: Sequence[int], count: int) -> list[list[int]]:
        """At most `count` clusters of `among`, largest first, each with its most typical first."""
        from sklearn.cluster import AgglomerativeClustering, KMeans

        if len(among) <= count:
            return [[specimen] for specimen in among]
        method = AgglomerativeClustering(count)
        if len(among) > _MOST_FOR_WARD:
            method = KMeans(count, n_init=3, random_state=self._seed)
        members = np.array(among, int)
        labels = method.fit_predict(self.directions[members])
        clusters = [members[labels == at] for at in np.unique(labels)]
        return [
            _sort_by_distance(self.directions, each, self.directions[each].mean(axis=0))
            for each in sorted(clusters, key=len, reverse=True)
        ]

    def spread(self, count: int) -> list[int]:
        """Every specimen: the middle of each of `count` regions, then always the farthest left.

        Unlike `cluster`, it gives rare rock a region of its own.
        """
        from sklearn.cluster import KMeans

        everyone, distinct = range(len(self.points)), len(np.unique(self.points.round(3), axis=0))
        fit = KMeans(min(count, distinct), n_init=3, random_state=self._seed).fit(self.points)
        sizes = np.bincount(fit.labels_, minlength=fit.n_clusters)
        middles = fit.transform(self.points).argmin(axis=0)
        order = middles[np.argsort(-sizes, kind="stable")].tolist()
        gaps = np.full(len(everyone), np.inf)
        for step in everyone[:_MOST_FARTHEST]:
            if step == len(order):
                order.append(int(gaps.argmax()))
            gaps = np.minimum(gaps, np.linalg.norm(self.points - self.points[order[step]], axis=1))
        return list(dict.fromkeys([*order, *everyone]))


def _sort_by_distance(points: Floats, specimens: Integers, point: Floats) -> list[int]:
    distances = np.linalg.norm(points[specimens] - point, axis=1)
    return [int(each) for each in specimens[np.argsort(distances, kind="stable")]]


def fit_scaling(rows: Floats) -> tuple[Floats, Floats]:
    """Find what to subtract and then divide by, so that a row ends up about 1 long."""
    spread = rows.std(axis=0)
    # Nearly dead channels must not be blown up into noise.
    floor = 0.05 * np.median(spread[spread > 0]) if spread.any() else 1
    return rows.mean(axis=0), (spread + floor + 1e-6) * np.float32(np.sqrt(len(spread)))
