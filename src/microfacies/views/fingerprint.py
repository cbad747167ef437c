"""Know a picture again after it was renamed, saved again, resized, relit, flipped or turned."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from microfacies.views.view import View

_SIDE = 16
FINGERPRINT_BYTES = _SIDE * _SIDE
#: Unrelated pictures agree at 0 ± 0.09, and copies at 0.8 or more.
_SAME = 0.65
_BLOCK = 512


def fingerprint(view: View) -> bytes:
    """Whether each cell of a coarse grid is lighter or darker than its neighbours.

    Signs keep a scale bar or a vignette from outweighing the rock, and cannot rebuild the picture.
    """
    grey = view.grey()
    # Whole-number shrinking takes OpenCV's fast path, so step to a multiple of the grid first.
    fine = 8 * (_SIDE + 2)
    grey = cv2.resize(grey, (4 * fine, 4 * fine), interpolation=cv2.INTER_LINEAR)
    grey = cv2.resize(grey, (2 * fine, 2 * fine), interpolation=cv2.INTER_AREA)
    cells = cv2.resize(grey.astype(np.float32), (_SIDE + 2,) * 2, interpolation=cv2.INTER_AREA)
    relief = cv2.Laplacian(cells, cv2.CV_32F)[1:-1, 1:-1]
    return bytes(np.sign(relief - np.median(relief)).astype(np.int8).tobytes())


def stacked(fingerprints: list[bytes]) -> NDArray[np.int8]:
    """One row a fingerprint."""
    return np.frombuffer(b"".join(fingerprints), np.int8).reshape(-1, FINGERPRINT_BYTES)


def matches(these: NDArray[np.int8], those: NDArray[np.int8]) -> Iterator[tuple[int, int]]:
    """The pairs of rows that show the same picture, in any of its eight orientations."""
    grids = those.reshape(-1, _SIDE, _SIDE).astype(np.float32)
    for mirrored in (grids, grids[:, ::-1]):
        for turns in range(4):
            others = np.rot90(mirrored, turns, axes=(1, 2)).reshape(-1, FINGERPRINT_BYTES)
            others = np.ascontiguousarray(others)
            for start in range(0, len(these), _BLOCK):
                agreement = these[start : start + _BLOCK].astype(np.float32) @ others.T
                for this, that in np.argwhere(agreement >= _SAME * FINGERPRINT_BYTES):
                    yield start + int(this), int(that)
