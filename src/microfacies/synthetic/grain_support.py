"""Lay grains out in a field, floating apart (mud support) or resting on each other."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator

from microfacies.arrays import Floats, Mask
from microfacies.synthetic.grains import Grain
from microfacies.synthetic.noise import find_overlap

#: Gives the specimen's next grain, at its natural size or, if one is given, at that radius.
Supply = Callable[[float | None], Grain]

#: A field may pass its share of grains by this much, which keeps it inside its class.
TOLERANCE = 0.004


class Bed:
    """The grains laid so far. They may cross the field's edges, as in a real section."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self.layers: Floats = np.zeros((*shape, 3), np.float32)
        self.taken: Mask = np.zeros(shape, bool)
        self.area = 0

    @property
    def share(self) -> float:
        return self.area / self.taken.size

    def lay(self, grain: Grain, top: int, left: int, limit: float = 1.0) -> None:
        """Add a grain, unless it would take the share of grains past `limit`."""
        here, part = find_overlap(self.taken.shape, grain.layers.shape[:2], [top, left])
        fresh = grain.outline[part] & ~self.taken[here]
        area = self.area + int(np.count_nonzero(fresh))
        if area <= limit * self.taken.size:
            self.area = area
            self.taken[here] |= fresh
            self.layers[here] += grain.layers[part] * (1 - self.layers[here][..., :1])

    def is_clear(self, outline: Mask, top: int, left: int) -> bool:
        here, part = find_overlap(self.taken.shape, outline.shape, [top, left])
        return not (self.taken[here] & outline[part]).any()


def scatter_grains(rng: Generator, shape: tuple[int, int], supply: Supply, share: float) -> Bed:
    """Lay grains at random places, none touching another, as in mud-supported rock."""
    bed = Bed(shape)
    for _ in range(1000):
        if bed.share >= share - TOLERANCE:
            break
        grain = supply(None)
        padded = cv2.copyMakeBorder(grain.outline.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
        halo = cv2.dilate(padded, np.ones((3, 3), np.uint8)) > 0
        corners = rng.integers(0, shape, (60, 2)) - np.array(halo.shape) // 2
        for top, left in corners.tolist():
            if bed.is_clear(halo, top, left):
                bed.lay(grain, top + 1, left + 1, share + TOLERANCE)
                break
    return bed


def settle_grains(rng: Generator, shape: tuple[int, int], supply: Supply, share: float) -> Bed:
    """Let each grain sink onto others, then fill the gaps, as in grain-supported rock."""
    bed = Bed(shape)
    rows, columns = shape
    margin = round(0.1 * np.sqrt(rows * columns))
    # The pile grows from row 0, on a rough floor outside the field so that no rows line up.
    pile = -rng.uniform(0.3, 1.3, 12).repeat((columns + 2 * margin) // 12 + 1) * margin
    inner = slice(margin, margin + columns)
    while pile[inner].min() < rows:
        grain = supply(None)
        outline = grain.outline[:, : len(pile)]
        solid = np.asarray(outline.any(axis=0))
        underside = np.where(solid, outline.argmax(axis=0), np.inf)
        upside = np.where(solid, len(outline) - outline[::-1].argmax(axis=0), -np.inf)
        if not solid.any():
            continue
        rests = (sliding_window_view(pile, len(solid)) - underside).max(axis=1)
        # A grain that finds the lowest hollow packs tightly; one that stops early packs loosely.
        tight = bed.area <= share * pile[inner].clip(0, rows).sum()
        at = int(np.argmin(rests + (0.1 if tight else 30) * margin * rng.random(len(rests))))
        top = int(rests[at]) - 1  # pressed a pixel into its neighbour, as by compaction
        span = pile[at : at + len(solid)]
        np.maximum(span, top + upside, out=span)
        bed.lay(grain, top, at - margin)
    _fill_gaps(bed, supply, share)
    return bed


def _fill_gaps(bed: Bed, supply: Supply, share: float) -> None:
    for _ in range(6):
        if bed.share >= share - TOLERANCE:
            return
        room = cv2.distanceTransform((~bed.taken).view(np.uint8), cv2.DIST_L2, 5)
        peaks = (room == cv2.dilate(room, np.ones((9, 9), np.uint8))) & (room > 0)
        ys, xs = np.nonzero(peaks)
        for at in np.argsort(-room[ys, xs], kind="stable")[:60]:
            y, x = int(ys[at]), int(xs[at])
            if bed.share < share - TOLERANCE and not bed.taken[y, x]:
                grain = supply(1.15 * float(room[y, x]) + 1)
                height, width = grain.layers.shape[:2]
                bed.lay(grain, y - height // 2, x - width // 2, share + TOLERANCE)
