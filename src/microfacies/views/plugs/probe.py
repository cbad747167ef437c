"""A slice reduced to what finding the rock needs, so that no full-size slice is kept."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from microfacies.arrays import Floats, Mask
from microfacies.views.plugs.outline import Outline, find_outline, is_noise, measure_depth

_SIDE = 256
_PATCH = 96


@dataclass(frozen=True)
class Probe:
    """One slice, at most 256 pixels on a side."""

    index: int
    #: Averaged and free of NaN, for finding shapes.
    grey: Floats
    #: Single voxels on the same grid, since averaging narrows the range and blends labels.
    voxels: Floats
    #: The middle of the slice at full size, where grains too fine for `grey` still show.
    patch: Floats
    #: The value that fills the corners, if one does.
    padding_grey: float | None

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


def reduce_slice(index: int, pixels: NDArray[Any]) -> Probe:
    """Make the probe of slice number `index`, touching only a bounded number of its `pixels`."""
    rows, columns = pixels.shape
    shrink = max(1.0, max(rows, columns) / _SIDE)
    size = (max(1, round(columns / shrink)), max(1, round(rows / shrink)))
    # Two by two samples for each pixel halve the noise at a fraction of the cost of all of them.
    samples = 1 if shrink == 1 else 2
    picked = _as_floats(
        pixels.take(_space_samples(rows, size[1] * samples), axis=0).take(
            _space_samples(columns, size[0] * samples), axis=1
        )
    )
    voxels = picked[::samples, ::samples].copy()
    missing = np.isnan(picked)
    if missing.any():
        picked[missing] = 0 if missing.all() else np.median(picked[~missing])
    corners, counts = np.unique(voxels[[0, 0, -1, -1], [0, -1, 0, -1]], return_counts=True)
    corner = float(corners[counts.argmax()])
    side = min(_PATCH, rows // 3, columns // 3)
    top, left = (rows - side) // 2, (columns - side) // 2
    return Probe(
        index,
        np.asarray(cv2.resize(picked, size, interpolation=cv2.INTER_AREA), np.float32),
        voxels,
        _as_floats(pixels[top : top + side, left : left + side]),
        corner if counts.max() > 1 and not np.isnan(corner) else None,
    )


def _space_samples(length: int, count: int) -> NDArray[np.intp]:
    return ((np.arange(count) + 0.5) * length / count).astype(np.intp)


def _as_floats(pixels: NDArray[Any]) -> Floats:
    values = pixels.astype(np.float32)
    # Infinities and the huge fill values of float formats both mean "no voxel".
    values[np.abs(values) > 1e15] = np.nan
    return values
