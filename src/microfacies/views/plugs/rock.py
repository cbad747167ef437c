"""Finding the rock in a scan: which slices cut the whole plug, and a box on each that is all rock.

A first pass outlines a few slices spread over the scan. The largest group of them that agree is the
plug: it gives the axis, the cross-section and what the rock looks like. A second pass walks out
from that group to each end, and stops where rock no longer fills the cross-section.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from microfacies.arrays import Mask
from microfacies.errors import UnreadableError, join_names
from microfacies.readers.ct.volume import Volume
from microfacies.views.plugs.cross_section import CrossSection, Tilt, fit_tilt, select_whole_slices
from microfacies.views.plugs.probe import Probe, reduce_slice

_PROBES = 16
_END_PROBES = 8
_MOST_LABELS = 8
_SMALLEST_SIDE = 16


@dataclass(frozen=True)
class Rock:
    """Where the rock is in a scan."""

    #: The first and last usable slice, inclusive.
    first: int
    last: int
    #: The width and height of the box.
    size: tuple[int, int]
    #: The box's top left corner, as x and y, on the first slice and on the last.
    start: tuple[int, int]
    end: tuple[int, int]
    #: The 0.5 and 99.5 percentiles of the grey inside the boxes.
    window: tuple[float, float]

    def box(self, index: int) -> tuple[int, int, int, int]:
        """The x, y, width and height of the box on slice `index`. It follows a tilted plug."""
        along = min(max((index - self.first) / max(self.last - self.first, 1), 0), 1)
        x, y = (round(a + along * (b - a)) for a, b in zip(self.start, self.end, strict=True))
        return x, y, *self.size


def find_rock(volume: Volume) -> Rock:
    """Find the plug in `volume`, from at most 32 slices read in two ascending passes.

    Raises UnreadableError where the scan is blank, segmented or holds no rock of a usable size.
    """
    count, rows, columns = volume.shape
    if count < 1 or min(rows, columns) < _SMALLEST_SIDE:
        raise UnreadableError(
            f"The volume has {count} slices of {columns}×{rows} pixels, and the rock must span at "
            f"least {_SMALLEST_SIDE} pixels each way. Check the volume's shape and axis."
        )

    def probe(index: int) -> Probe:
        return reduce_slice(index, volume.read(index))

    probes = [probe(index) for index in space_slices(0, count - 1, _PROBES)]
    _check_greyscale(probes)
    plug = select_whole_slices(probes)
    tilt = fit_tilt(plug)
    section = CrossSection(plug, probes, tilt)
    fills_frame = bool(section.inside.all())
    ends = []
    for outward in (probes[::-1], probes):
        if fills_frame and not section.is_empty(outward[-1]):
            # With no air to be seen, a dark patch on an end slice is a pore.
            ends.append(outward[-1].index)
        else:
            ends.append(_find_end(outward, plug, section.is_whole, probe))
    first, last = ends
    usable = [p for p in probes if first <= p.index <= last]
    if fills_frame:
        size, start, end = (columns, rows), (0, 0), (0, 0)
    else:
        size, start, end = _place_box(section.trim(usable), tilt, (first, last), (columns, rows))
    if min(size) < _SMALLEST_SIDE:
        raise UnreadableError(
            f"The largest box of rock is {size[0]}×{size[1]} pixels, and {_SMALLEST_SIDE} each way "
            "is the least that shows a texture. Use a reconstruction with smaller voxels."
        )
    placed = Rock(first, last, size, start, end, (0.0, 1.0))
    return Rock(first, last, size, start, end, _measure_window(usable, placed, (columns, rows)))


def space_slices(first: int, last: int, most: int) -> list[int]:
    """Up to `most` equally spaced slices, from `first` to `last` inclusive."""
    return [round(index) for index in np.linspace(first, last, min(most, last - first + 1))]


def _check_greyscale(probes: Sequence[Probe]) -> None:
    seen: set[float] = set()
    for probe in probes:
        seen.update(np.unique(probe.voxels[np.isfinite(probe.voxels)])[: _MOST_LABELS + 1].tolist())
        if len(seen) > _MOST_LABELS:
            return
    values = join_names((f"{value:g}" for value in sorted(seen)), most=_MOST_LABELS)
    sampled = f"Every voxel sampled on {len(probes)} slice{'s' * (len(probes) > 1)}"
    if not seen:
        raise UnreadableError(f"{sampled} is NaN or masked. Export the reconstruction again.")
    if len(seen) == 1:
        raise UnreadableError(
            f"{sampled} is {values}, so the volume is blank. Export the reconstruction again, "
            "with a grey window that covers the rock."
        )
    raise UnreadableError(
        f"The volume holds only {len(seen)} distinct values ({values}), so it looks segmented. "
        "The model needs the greyscale reconstruction: give that instead."
    )


def _find_end(
    outward: Sequence[Probe],
    plug: Sequence[Probe],
    is_whole: Callable[[Probe], bool],
    probe: Callable[[int], Probe],
) -> int:
    """The last whole slice in the direction in which `outward` runs."""
    # The plug's middle probe always counts, so that the two ends cannot cross.
    middle = plug[len(plug) // 2]
    whole = [i for i, p in enumerate(outward) if p is middle or is_whole(p)]
    end = outward[whole[-1]].index
    if whole[-1] == len(outward) - 1:
        return end
    beyond = outward[whole[-1] + 1].index
    gap = space_slices(min(end, beyond), max(end, beyond), _END_PROBES + 2)[1:-1]
    verdicts = {index: is_whole(probe(index)) for index in gap}
    for index in gap if beyond > end else gap[::-1]:
        if not verdicts[index]:
            break
        end = index
    # The last hollows of an end face look like vugs, so stay a fiftieth of the length clear of it.
    to_middle = middle.index - end
    clearance = math.ceil(abs(to_middle) / 25) if abs(to_middle) > 3 else 0
    return end + int(math.copysign(clearance, to_middle))


def _place_box(
    section: Mask, tilt: Tilt, ends: tuple[int, int], frame: tuple[int, int]
) -> tuple[tuple[int, int], tuple[int, int], tuple[int, int]]:
    """The largest box in `section` at full size: its size, and its corner at each end."""
    for index in ends:
        section = section & tilt.move(np.ones_like(section), index, -1)
    scale = np.divide(frame, section.shape[::-1])
    corner, size = _find_largest_box(section)
    size = np.floor(size * scale)
    start, end = (
        np.clip(np.rint((corner + tilt.offset(index)) * scale), 0, frame - size) for index in ends
    )
    return (int(size[0]), int(size[1])), (int(start[0]), int(start[1])), (int(end[0]), int(end[1]))


def _find_largest_box(mask: Mask) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The corner and size of the largest box in `mask` that spans its middle column."""
    if not mask.any():
        return np.zeros(2), np.zeros(2)
    middle = int(np.median(np.nonzero(mask)[1]))
    # How far each row reaches from the middle, then how far all rows from a top to a bottom do.
    below = np.triu(np.ones((len(mask),) * 2, bool))
    left, right = (
        np.minimum.accumulate(np.where(below, side.cumprod(axis=1).sum(axis=1), mask.size), axis=1)
        for side in (mask[:, :middle][:, ::-1], mask[:, middle:])
    )
    heights = below.cumsum(axis=1)
    top, bottom = np.unravel_index(((left + right) * heights * (right > 0)).argmax(), below.shape)
    width = left[top, bottom] + right[top, bottom]
    return np.array([middle - left[top, bottom], top]), np.array([width, heights[top, bottom]])


def _measure_window(
    probes: Sequence[Probe], rock: Rock, frame: tuple[int, int]
) -> tuple[float, float]:
    crops = []
    for probe in probes:
        scale = np.divide(probe.voxels.shape[::-1], frame)
        x, y, width, height = np.rint(np.tile(scale, 2) * rock.box(probe.index)).astype(int)
        crops.append(probe.voxels[y : y + height, x : x + width].ravel())
    values = np.concatenate(crops)
    values = values[np.isfinite(values)]
    if values.size == 0 or values.min() == values.max():
        raise UnreadableError(
            "The plug has one grey throughout, so it shows no texture. Export the reconstruction "
            "again, with a grey window that covers the rock."
        )
    low, high = np.percentile(values, [0.5, 99.5])
    return (float(low), float(high)) if low < high else (float(values.min()), float(values.max()))
