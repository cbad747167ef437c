"""Find the copies of a picture: renamed, saved again, resized, relit, flipped or turned."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from microfacies.views.fingerprint import SKETCH_BYTES, SKETCH_SIDE, Relief, stack_sketches

#: Unrelated sketches agree at 0 ± 0.09, and those of copies at 0.8 or more.
_SAME = 0.65
#: Up to this many pairs, comparing them all is quicker than sorting.
_MOST_IN_FULL = 4_000_000
_SHUFFLES = 24
_BESIDE = 4
#: The reliefs of copies of one size mostly agree at 0.8 or more, and those of two lights seldom.
_SAME_RELIEF, _GRID = 0.75, (64, 64)


def find_copies(these: NDArray[np.int8], those: NDArray[np.int8]) -> set[tuple[int, int]]:
    """The pairs of rows whose sketches show one picture, in any of its eight orientations."""
    grids = those.reshape(-1, SKETCH_SIDE, SKETCH_SIDE)
    turned = [np.rot90(each, n, (1, 2)) for each in (grids, grids[:, ::-1]) for n in range(4)]
    known, least = np.reshape(turned, (8, -1, SKETCH_BYTES)), _SAME * SKETCH_BYTES
    if len(these) * len(those) <= _MOST_IN_FULL:
        found = [np.argwhere(these.astype(np.float32) @ each.T >= least) for each in known]
    else:
        rows, found = known.reshape(-1, SKETCH_BYTES), []
        for this, that in _pair_by_sorting(these > 0, rows > 0):
            same = (these[this] * rows[that]).sum(axis=1) >= least
            found.append(np.c_[this, that % len(those)][same])
    return {(this, that) for this, that in np.concatenate(found).tolist()}


def is_retaken(one: bytes, other: bytes) -> bool:
    """Whether fingerprints whose sketches match are two exposures of a field, and not copies.

    Those have one size and one orientation, and differ in their fine detail.
    """
    first, second = Relief.of(one), Relief.of(other)
    if not (first and second) or (first.level, first.shape) != (second.level, second.shape):
        return False
    sketches = stack_sketches([one, other]).astype(int)
    if sketches[0] @ sketches[1] < _SAME * SKETCH_BYTES:
        return False
    agreement = cv2.matchTemplate(
        first.unpack_signs(_GRID), second.unpack_signs(_GRID), cv2.TM_CCOEFF_NORMED
    )
    return bool(agreement.item() < _SAME_RELIEF)


def _pair_by_sorting(
    these: NDArray[np.bool_], those: NDArray[np.bool_]
) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """Pairs of rows that mostly agree, found beside each other when sorted by 32 of their signs.

    Each sorting gives a copy a small chance, and there are 192 of them (Charikar 2002).
    """
    rng = np.random.default_rng(0)
    for _ in range(_SHUFFLES):
        columns = rng.permutation(SKETCH_BYTES)
        ours, theirs = (np.packbits(side.take(columns, axis=1), axis=1) for side in (these, those))
        for keys, known in zip(ours.view("<u4").T, theirs.view("<u4").T, strict=True):
            order = np.argsort(known.astype(np.int64) << 31 | np.arange(len(known)))
            places = np.searchsorted(known[order], keys)[:, None] + np.arange(-_BESIDE, _BESIDE)
            beside = order.take(places, mode="clip")
            unlike = ours.view("<u8")[:, None] ^ theirs.view("<u8").take(beside, axis=0)
            this, place = np.nonzero(np.bitwise_count(unlike).sum(axis=2) < SKETCH_BYTES / 4)
            yield this, beside[this, place]
