"""An approximate search for each vector's nearest, in time that grows as a sort does."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from microfacies.arrays import Floats, Integers

Vectors = NDArray[np.int8]
_DEVIATION = 32
_CODES, _AXES = 4, 64


def standardise(rows: Floats) -> Vectors:
    """Rows of one mean and deviation, in a byte a value, as `find_nearest` takes them."""
    rows = rows - rows.mean(axis=1, keepdims=True)
    rows *= _DEVIATION / (rows.std(axis=1, keepdims=True) + 1e-6)
    return np.asarray(rows.clip(-127, 127), np.int8)


def find_nearest(
    vectors: Vectors, owners: Integers, block: int, rounds: int, count: int = 1
) -> Iterator[tuple[Integers, Integers, Floats]]:
    """Yield rows, one of the `count` best correlated rows of another owner, and that correlation.

    Each round sorts the rows so that like ones tend to lie together, and compares them in full
    within each `block`. So it is exact up to `block` rows, and beyond them misses weak matches.
    """
    rng, (total, size) = np.random.default_rng(0), vectors.shape
    for _ in range(rounds if total > block else min(1, total)):
        order = _sort_by_direction(vectors, rng) if total > block else np.arange(total)
        for rows in np.array_split(order, -(-total // block)):
            some = vectors[rows].astype(np.float32)
            products = some @ some.T
            products[owners[rows][:, None] == owners[rows]] = 0
            for _ in range(count):
                best = np.arange(len(rows)), products.argmax(axis=1)
                likeness = products[best] / (size * _DEVIATION**2)
                yield rows[likeness > 0], rows[best[1]][likeness > 0], likeness[likeness > 0]
                products[best] = 0


def _sort_by_direction(vectors: Vectors, rng: np.random.Generator) -> Integers:
    """Order by which of some random axes lies nearest: a cross-polytope hash (Andoni 2015)."""
    axes = rng.choice(np.array([-1, 1], np.float32), (vectors.shape[1], _CODES * _AXES))
    keys = []
    for some in np.array_split(vectors, -(-len(vectors) // 1024)):
        along = (some.astype(np.float32) @ axes).reshape(-1, _CODES, _AXES)
        axis = np.abs(along).argmax(axis=2)
        is_ahead = np.take_along_axis(along, axis[..., None], 2)[..., 0] > 0
        keys.append((2 * axis + is_ahead) @ (2 * _AXES) ** np.arange(_CODES))
    return np.argsort(np.concatenate(keys), kind="stable")
