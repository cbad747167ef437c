"""A plug as a person looks at it: whole slices, and a section along its length, in one grey window.

One stored slice is in memory at a time, so the size of a scan costs only time.
"""

from collections.abc import Sequence
from contextlib import closing

import numpy as np

from microfacies.arrays import Floats
from microfacies.catalog.specimen import Source
from microfacies.errors import UnreadableError
from microfacies.readers.contents import Box
from microfacies.readers.ct.volume import reslice
from microfacies.views.plugs.rock import choose_window
from microfacies.views.plugs.slices import apply_window, open_volume
from microfacies.views.scale import decide_scale
from microfacies.views.view import Axis, Pixels, Raster, fit_within

#: A lengthwise section takes its lines from at most this many stored slices.
_MOST_LINES = 320


class PlugOverview:
    """What it takes to draw a plug's scan. It holds no voxels, and keeps no file open."""

    def __init__(self, source: Source, axis: Axis, slices: Sequence[int], box: Box) -> None:
        """Read three slices of a scan whose rock fills `box` on the rising `slices`."""
        self.source, self.axis = source, axis
        x, y, width, height = box
        #: The row of each slice through which the lengthwise section passes.
        self.row = y + height // 2
        # The rock's extent along the plug, down a slice and across it; then in the stored order.
        extent = (slices[0], slices[-1] + 1), (y, y + height), (x, x + width)
        order = {"z": (0, 1, 2), "y": (1, 0, 2), "x": (1, 2, 0)}[axis]
        (first, end), rows, columns = stored = [extent[at] for at in order]
        with closing(open_volume(source)) as volume:
            if any(span[1] > size for span, size in zip(stored, volume.shape, strict=True)):
                raise UnreadableError(
                    f"{source.name} is smaller than when it was analysed. Run the command again."
                )
            probes = (volume.read(first + (end - first) * sixth // 6) for sixth in (1, 3, 5))
            step = 1 + max(width, height) // 256
            rock = np.stack([each[slice(*rows, step), slice(*columns, step)] for each in probes])
        self.window = choose_window(rock) or (0, 1)
        count, self.height, self.width = (volume.shape[order.index(at)] for at in range(3))
        scale = decide_scale(source, volume.voxel)
        self.pixel_size_um = scale.um if scale else None
        apart = volume.voxel and volume.voxel.between_slices_um
        #: False where no distance between slices is stated, and they are drawn a pixel apart.
        self.is_to_scale = axis != "z" or bool(apart)
        #: How far along the plug each slice lies, in pixel widths from the first.
        self.positions: Floats = np.arange(count, dtype=float)
        if axis == "z" and volume.positions is not None:
            usual = np.quantile(np.diff(volume.positions), 0.5, method="lower")
            self.positions = (volume.positions - volume.positions[0]) / usual
        if axis == "z" and scale and apart:
            self.positions *= apart / scale.um

    @property
    def ends(self) -> tuple[float, float]:
        """Where the scan starts and stops along the plug: half a step beyond its outer slices."""
        half = np.diff(self.positions)[[0, -1]] / 2 if len(self.positions) > 1 else (0.5, 0.5)
        return -float(half[0]), float(self.positions[-1] + half[1])

    def read_slice(self, index: int) -> Raster:
        """The stored values of one whole slice across the plug."""
        with closing(open_volume(self.source)) as volume:
            if self.axis == "z":
                return volume.read(index)
            return reslice(volume, self.axis, [index]).read(0)

    def read_lengthwise(self) -> Raster:
        """The stored values of a section along the plug, in rows evenly spread between `ends`."""
        with closing(open_volume(self.source)) as volume:
            if self.axis != "z":
                return volume.read(self.row) if self.axis == "y" else volume.read(self.row).T
            start, stop = self.ends
            finest = np.diff(self.positions).min(initial=stop - start)
            count = min(_MOST_LINES, round((stop - start) / max(finest, 1e-9)))
            wanted = start + (np.arange(count) + 0.5) * (stop - start) / count
            nearest = np.interp(wanted, self.positions, np.arange(len(self.positions))).round()
            slices, repeats = np.unique(nearest.astype(int), return_inverse=True)
            # A copy, since a view of one row would keep its whole slice in memory.
            return np.stack([volume.read(at)[self.row].copy() for at in slices.tolist()])[repeats]

    def draw(self, values: Raster, side: int, black: float = 0, white: float = 1) -> Pixels:
        """`values` in 8 bits, with no side longer than `side`.

        `black` and `white` set the contrast, on a scale where the rock's window is 0 to 1.
        """
        grey = np.nan_to_num(apply_window(values, self.window), copy=False, nan=black)
        pixels = (grey.clip(black, white) - black) * (255 / (white - black)) + 0.5
        return fit_within(pixels.astype(np.uint8), side)
