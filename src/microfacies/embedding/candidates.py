"""Propose a few views that may share rock with each view, so that not all pairs are checked."""

from collections.abc import Callable, Iterator, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from microfacies.arrays import Floats, Integers
from microfacies.views.fingerprint import LEAST_CELLS, Relief

#: The places of two views, or of two specimens, in their list.
Pair = tuple[int, int]
Vectors = NDArray[np.int8]
_DEVIATION = 32
_CODES, _AXES = 4, 64
_LAGS = 80
_CELLS_A_LANDMARK = 128
#: A landmark's patch samples the cells at these distances from it, down and across.
_PATCH = np.arange(-7, 8, 2)
#: Patches of unrelated rock seldom correlate better than this.
_BY_CHANCE = 0.35
#: Offsets are counted in bins of this many cells.
_BIN = 4


def propose_pairs(reliefs: Sequence[Relief], owners: Integers, count: int) -> list[Pair]:
    """Pairs of views with different owners, earlier first. The likeliest lead, and some repeat.

    One search finds a field's other light where the stage stood still, and one where it moved. The
    third finds overlaps and crops, and gives each view `count` candidates.
    """
    still = _pair_by_vector(_lay_whole, reliefs, owners, 2)
    moved = _pair_by_vector(_autocorrelate, reliefs, owners, count // 2)
    voted = _pair_by_landmarks(reliefs, owners)
    return _keep_best(voted, count) + _keep_best(still, 2) + _keep_best(moved, count // 2)


def _lay_whole(relief: Relief) -> Floats:
    return relief.unpack_signs((60, 80))


def _autocorrelate(relief: Relief) -> Floats:
    """How the relief resembles itself at each offset, which a shift leaves nearly as it was."""
    from scipy import fft

    amplitude = np.abs(fft.rfft2(relief.unpack_signs(), (256, 288)))
    # Without the smooth part, which all rock of one texture shares.
    lags = fft.irfft2(amplitude / (cv2.blur(amplitude, (15, 15)) + 1) - 1)
    return np.asarray(np.c_[lags[:_LAGS, 1:_LAGS], lags[:_LAGS, 1 - _LAGS :]])


def _pair_by_vector(
    describe: Callable[[Relief], Floats], reliefs: Sequence[Relief], owners: Integers, count: int
) -> Integers:
    vectors = np.concatenate([quantise(describe(each).reshape(1, -1)) for each in reliefs])
    found = zip(*find_correlated(vectors, owners, 2048, 2, count), strict=True)
    this, that, likeness = (np.concatenate(each) for each in found)
    return np.sort(np.c_[this, that])[np.argsort(-likeness, kind="stable")]


def _pair_by_landmarks(reliefs: Sequence[Relief], owners: Integers) -> Integers:
    """Like landmarks vote for their two views and the offset between them (a Hough transform)."""
    ballots = []
    # A crop has finer cells than its whole, so it is also searched at each coarser level in use.
    for level in sorted({relief.level for relief in reliefs}):
        shapes = {at: r.count_cells(level) for at, r in enumerate(reliefs) if r.level <= level}
        views = [at for at, shape in shapes.items() if min(shape) >= LEAST_CELLS]
        found = [_find_landmarks(reliefs[at].unpack_signs(shapes[at])) for at in views]
        view = np.repeat(views, [len(places) for places, _ in found])
        places, patches = (np.concatenate(each) for each in zip(*found, strict=True))
        del found
        this, that, weights = _match_patches(patches, owners[view])
        pair = view[this] * len(reliefs) + view[that]
        for margin in (1, 1 + _BIN // 2):  # Twice, so that no bin's edge splits the vote.
            down, across = ((places[this] - places[that] + margin) // _BIN % 128).T
            bins, which = np.unique(pair << 14 | down << 7 | across, return_inverse=True)
            votes, is_shared = np.bincount(which, weights), np.bincount(which) > 1
            ballots.append((bins[is_shared] >> 14, votes[is_shared]))
    pair, votes = (np.concatenate(each) for each in zip(*ballots, strict=True))
    return np.column_stack(divmod(pair[np.argsort(-votes, kind="stable")], len(reliefs)))


def _find_landmarks(signs: Floats) -> tuple[NDArray[np.int16], Vectors]:
    """The places of the plainest light and dark spots, and the patch round each."""
    reach, width = _PATCH[-1], signs.shape[1]
    smooth = cv2.GaussianBlur(signs, (0, 0), 1)
    strength = np.abs(smooth)
    is_peak = strength == cv2.dilate(strength, np.ones((5, 5), np.uint8))
    places = np.argwhere(is_peak[reach:-reach, reach:-reach]) + reach
    order = np.argsort(-strength[*places.T], kind="stable")
    places = places[order[: signs.size // _CELLS_A_LANDMARK]]
    cells = (places @ [width, 1])[:, None] + (_PATCH[:, None] * width + _PATCH).ravel()
    return places.astype(np.int16), quantise(smooth.take(cells))


def _match_patches(patches: Vectors, owners: Integers) -> tuple[Integers, Integers, Floats]:
    """Each pair of like patches once, earlier first, and how far their likeness is above chance."""
    keys, weights = [np.zeros(0, np.int64)], [np.zeros(0, np.float32)]
    for this, that, likeness in find_correlated(patches, owners, 256, 4):
        key = np.minimum(this, that) * len(patches) + np.maximum(this, that)
        keys.append(key[likeness > _BY_CHANCE])
        weights.append(likeness[likeness > _BY_CHANCE] - _BY_CHANCE)
    pairs, first = np.unique(np.concatenate(keys), return_index=True)
    return pairs // len(patches), pairs % len(patches), np.concatenate(weights)[first]


def _keep_best(pairs: Integers, count: int) -> list[Pair]:
    """Of `pairs`, one a row and best first, those among the `count` best of either view."""
    pairs = pairs[np.sort(np.unique(pairs[:, 0] << 32 | pairs[:, 1], return_index=True)[1])]
    ends = np.argsort(pairs.ravel(), kind="stable")
    view = pairs.ravel()[ends]
    ranks = np.arange(len(view)) - np.searchsorted(view, view)
    return [(this, that) for this, that in pairs[np.unique(ends[ranks < count] // 2)].tolist()]


def quantise(rows: Floats) -> Vectors:
    """Give each row one mean and deviation, in a byte a value, for `find_correlated`."""
    rows = rows - rows.mean(axis=1, keepdims=True)
    rows *= _DEVIATION / (rows.std(axis=1, keepdims=True) + 1e-6)
    return np.asarray(rows.clip(-127, 127), np.int8)


def find_correlated(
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
