"""White areas, their convex hulls and their deficiencies: features 4 to 23.

Cement between grains makes one sprawling area, with a grain in each large deficiency. Cement inside
a shell makes a compact one, with only small deficiencies.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from microfacies.arrays import Mask

SMALL_DEFICIENCY, LARGE_DEFICIENCY = 100, 1000


def as_bytes(mask: Mask) -> NDArray[np.uint8]:
    """A mask as OpenCV takes it, without a copy."""
    return np.asarray(mask, np.bool_).view(np.uint8)


def convex_hull(area: Mask) -> Mask:
    """The pixels whose centres lie in or on the hull of one 8-connected area.

    The hull is that of the midpoints of the pixels' sides, as in scikit-image. OpenCV's filled
    polygons are a little thinner, which would change the count of small deficiencies.

    >>> convex_hull(np.array([[1, 0, 1], [1, 1, 1], [0, 1, 0]], bool)).astype(int).tolist()
    [[1, 1, 1], [1, 1, 1], [0, 1, 0]]
    """
    rows = np.flatnonzero(area.any(axis=1))
    hull = np.zeros(area.shape, np.bool_)
    if len(rows):
        span = slice(rows[0], rows[-1] + 1)
        columns = np.arange(area.shape[1], dtype=np.int32)
        left = _trace_flank(area[span].argmax(axis=1))
        right = area.shape[1] - 1 - _trace_flank(area[span, ::-1].argmax(axis=1))
        hull[span] = (columns >= left[:, None]) & (columns <= right[:, None])
    return hull


def _trace_flank(starts: NDArray[np.intp]) -> NDArray[np.int32]:
    """Find the hull's first column in each row, from the area's first column in each."""
    # In half pixels, every midpoint has whole coordinates.
    x, y = 2 * starts, 2 * np.arange(len(starts))
    far = x.max() + 1  # Two points out here close the hull, so its other corners are all left.
    xs = np.concatenate([x - 1, x, x, [far, far]])
    ys = np.concatenate([y, y - 1, y + 1, [-1, y[-1] + 1]])
    corners = cv2.convexHull(np.column_stack([xs, ys]).astype(np.int32)).reshape(-1, 2)
    corners = corners[corners[:, 0] < far]
    corners = corners[corners[:, 1].argsort()]
    # A centre that is off the hull at all is off it by far more than this rounding error.
    first: NDArray[Any] = np.ceil(np.interp(y, corners[:, 1], corners[:, 0]) / 2 - 1e-8)
    return first.astype(np.int32)


@dataclass(frozen=True)
class Area:
    """One white area. Its arrays cover its bounding `box` in the image."""

    box: tuple[slice, slice]
    inside: Mask
    hull: Mask
    #: The 4-connected parts of the hull less the area, numbered from 1.
    deficiencies: NDArray[Any]
    deficiency_sizes: NDArray[Any]

    @property
    def pixels(self) -> int:
        return int(np.count_nonzero(self.inside))

    @property
    def length(self) -> int:
        """The columns that it spans."""
        return int(self.inside.shape[1])

    @property
    def is_small(self) -> Mask:
        """Which deficiencies have under 100 pixels."""
        return self.deficiency_sizes < SMALL_DEFICIENCY

    @property
    def is_large(self) -> Mask:
        """Which deficiencies have over 1,000 pixels."""
        return self.deficiency_sizes > LARGE_DEFICIENCY


@dataclass(frozen=True)
class WhiteAreas:
    """All the white areas of an image."""

    #: Each pixel's area, numbered from 1.
    labels: NDArray[Any]
    #: One row an area: left, top, width and height.
    boxes: NDArray[Any]
    sizes: NDArray[Any]

    def largest(self, count: int, mask: Mask | None = None) -> list[Area]:
        """The areas of features 8 to 23. Of two with one size, the first in reading order leads.

        A masked pixel is part of no deficiency.

        >>> cup = np.array([[1, 0, 1, 0, 1], [1, 1, 1, 0, 0]], bool)
        >>> [(a.pixels, a.length, a.deficiency_sizes.tolist()) for a in white_areas(cup).largest(4)]
        [(5, 3, [1]), (1, 1, [])]
        """
        # OpenCV numbers the areas by blocks of pixels, so its order cannot settle a tie.
        ranks = self.boxes[:, 1] - self.sizes.astype(np.int64) * len(self.labels)
        worst = np.partition(ranks, count - 1)[count - 1] if len(ranks) > count else 0

        def order(at: int) -> tuple[int, int]:
            left, top, width, _ = self.boxes[at]
            return ranks[at], left + (self.labels[top, left : left + width] == at + 1).argmax()

        chosen = sorted(np.flatnonzero(ranks <= worst).tolist(), key=order)[:count]
        return [self._cut_area(at, mask) for at in chosen]

    def _cut_area(self, at: int, mask: Mask | None) -> Area:
        left, top, width, height = self.boxes[at].tolist()
        box = slice(top, top + height), slice(left, left + width)
        inside = self.labels[box] == at + 1
        hull = convex_hull(inside)
        gaps = hull & ~inside if mask is None else hull & ~inside & mask[box]
        _, labels, stats, _ = cv2.connectedComponentsWithStats(as_bytes(gaps), connectivity=4)
        return Area(box, inside, hull, labels, stats[1:, cv2.CC_STAT_AREA])


def white_areas(white: Mask) -> WhiteAreas:
    """The 8-connected parts of `white`.

    Features 4 and 5 are the number and the sum of their `sizes`; 6 and 7 count only sizes over 150.

    >>> white_areas(np.array([[1, 0, 0, 1], [0, 1, 0, 0]], bool)).sizes.tolist()
    [2, 1]
    """
    _, labels, stats, _ = cv2.connectedComponentsWithStats(as_bytes(white), connectivity=8)
    return WhiteAreas(labels, stats[1:, :4], stats[1:, cv2.CC_STAT_AREA])
