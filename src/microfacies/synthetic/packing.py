"""Random packings of spheres, large enough to fill a plug."""

import itertools

import numpy as np
from numpy.typing import NDArray

from microfacies.synthetic.bodies import Points, draw_frame

_SPHERES = 300


def pack_spheres(
    rng: np.random.Generator, shape: tuple[int, ...], radii: Points, share: float
) -> tuple[Points, NDArray[np.int64]]:
    """Centres of spheres that take `share` of the space, and each one's index into `radii`.

    Pushing every sphere apart would cost more than the rest of the plug. One periodic box is
    packed instead, and repeated at a slant to the voxels so that no slice shows the period.
    """
    sizes = rng.integers(len(radii), size=_SPHERES)
    side = float((4 / 3 * np.pi * (radii[sizes] ** 3).sum() / share) ** (1 / 3))
    box = _push_apart(rng.uniform(0, side, (_SPHERES, 3)), radii[sizes], side) - side / 2
    turn = draw_frame(rng, rng.normal(size=3))
    half = np.array(shape) / 2
    count = int(np.linalg.norm(half) / side) + 2
    origins = side * np.array(list(itertools.product(range(-count, count + 1), repeat=3))) @ turn
    origins = origins[(np.abs(origins) < half + 0.87 * side + 2 * radii.max()).all(axis=1)]
    centres = (origins[:, None] + box @ turn + half).reshape(-1, 3)
    return centres, np.tile(sizes, len(origins))


def _push_apart(centres: Points, radii: Points, side: float) -> Points:
    def nearest_image(offsets: Points) -> Points:
        return np.asarray(offsets - side * np.rint(offsets / side))

    for _ in range(3):
        apart = np.linalg.norm(nearest_image(centres[:, None] - centres), axis=2)
        i, j = np.nonzero(np.triu(apart < 1.4 * (radii[:, None] + radii), 1))
        for _ in range(10):
            offsets = nearest_image(centres[i] - centres[j])
            distances = np.linalg.norm(offsets, axis=1) + 1e-9
            pushes = 0.45 * offsets.T * ((radii[i] + radii[j]) / distances - 1).clip(0)
            for axis, push in enumerate(pushes):
                centres[:, axis] += np.bincount(i, push, _SPHERES) - np.bincount(j, push, _SPHERES)
    return centres % side
