"""A slice reduced to what finding the rock needs, so that no full-size slice is kept."""

from functools import cached_property

import cv2
import numpy as np

from microfacies.arrays import Floats, Integers, Mask
from microfacies.views.plugs.outline import Outline, find_outline, is_noise, measure_depth
from microfacies.views.view import Raster

_SIDE = 256
_PATCH = 96


class Probe:
    """Slice number `index`, at most 256 pixels on a side. Only so many `pixels` are touched."""

    def __init__(self, index: int, pixels: Raster) -> None:
        self.index, (rows, columns) = index, pixels.shape
        shrink = max(1.0, max(rows, columns) / _SIDE)
        size = (max(1, round(columns / shrink)), max(1, round(rows / shrink)))
        # Two by two samples for each pixel halve the noise at a fraction of the cost of them all.
        samples = 1 if shrink == 1 else 2
        lines = pixels.take(_space_samples(rows, size[1] * samples), axis=0)
        picked = _mark_missing(lines.take(_space_samples(columns, size[0] * samples), axis=1))
        #: Single voxels on the grid of `grey`, since averaging narrows the range and blends labels.
        self.voxels = picked[::samples, ::samples].copy()
        missing = np.isnan(picked)
        if missing.any():
            picked[missing] = 0 if missing.all() else np.median(picked[~missing])
        #: Averaged and free of NaN, for finding shapes.
        self.grey = np.asarray(cv2.resize(picked, size, interpolation=cv2.INTER_AREA), np.float32)
        corners, counts = np.unique(self.voxels[[0, 0, -1, -1], [0, -1, 0, -1]], return_counts=True)
        corner = float(corners[counts.argmax()])
        #: The value that fills the corners, if one does.
        self.padding_grey = corner if counts.max() > 1 and not np.isnan(corner) else None
        side = min(_PATCH, rows // 3, columns // 3)
        top, left = (rows - side) // 2, (columns - side) // 2
        #: The middle of the slice at full size, where grains too fine for `grey` still show.
        self.patch = _mark_missing(pixels[top : top + side, left : left + side])

    @cached_property
    def smooth(self) -> Floats:
        """`grey` with less noise."""
        return np.asarray(cv2.GaussianBlur(self.grey, (3, 3), 0.7), np.float32)

    @cached_property
    def outline(self) -> Outline:
        """Where the plug would be, if this slice cuts it."""
        padding = np.isnan(self.voxels)
        if self.padding_grey is not None:
            padding |= self.voxels == self.padding_grey
        return find_outline(self.smooth, padding, self.padding_grey)

    @cached_property
    def middle(self) -> Mask:
        """The inside of the outline, well clear of its edge."""
        depths = measure_depth(self.outline.inside)
        return depths >= max(0.25 * depths.max(), 0.5)

    @cached_property
    def is_featureless(self) -> bool:
        """Whether there is only noise inside the outline."""
        rows, columns = self.middle.shape
        fine = self.middle[rows // 2, columns // 2] and self.middle.mean() > 0.3
        return is_noise(self.grey, self.middle) and (
            not fine or is_noise(self.patch, np.isfinite(self.patch))
        )

    def is_grainy(self, where: Mask) -> bool:
        """Whether a region has detail, over distances too short for beam hardening to count."""
        return not is_noise(self.grey, where, lags=(5,))

    @cached_property
    def roughness(self) -> Floats:
        """How much the grey changes around each pixel, at the scale of grains and above noise."""
        blurred = cv2.GaussianBlur(self.grey, (5, 5), 1.2)
        slopes = [cv2.Sobel(blurred, cv2.CV_32F, x, 1 - x, scale=0.5) for x in (0, 1)]
        return np.asarray(np.abs(slopes[0]) + np.abs(slopes[1]), np.float32)

    def measure_texture(self, where: Mask) -> float:
        """The mean roughness of a region."""
        return float(self.roughness[where].mean()) if where.any() else 0.0


def _space_samples(length: int, count: int) -> Integers:
    return ((np.arange(count) + 0.5) * length / count).astype(np.intp)


def _mark_missing(pixels: Raster) -> Floats:
    """`pixels` as floats, with NaN for infinities and for the huge fill values of float formats."""
    values = pixels.astype(np.float32)
    values[np.abs(values) > 1e15] = np.nan
    return values
