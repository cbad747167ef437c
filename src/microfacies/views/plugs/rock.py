"""Finding the rock in a scan: which slices cut the whole plug, and a box on each that is all rock.

A first pass outlines a few slices spread over the scan. The largest group of them that agree is the
plug: it gives the axis, the cross-section and what the rock looks like. A second pass walks out
from that group to each end, and stops where rock no longer fills the cross-section.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from microfacies.arrays import Floats, Mask
from microfacies.errors import UnreadableError, join_names
from microfacies.readers.contents import Box
from microfacies.readers.ct.volume import Volume
from microfacies.views.plugs.cross_section import CrossSection, Tilt, select_whole_slices
from microfacies.views.plugs.probe import Probe
from microfacies.views.view import Raster, crop

_PROBES = 16
_END_PROBES = 8
_MOST_LABELS = 8
_SMALLEST_SIDE = 16
#: The greys that are shown as black and as white.
Window = tuple[float, float]


@dataclass(frozen=True)
class Rock:
    """Where the rock is in a scan."""

    #: The first and last usable slice, inclusive.
    first: int
    last: int
    #: The width and height of the box.
    size: tuple[int, int]
    #: The box's top left corner, as x and y, on the first slice and on the last.
    corners: Sequence[Sequence[int]] = ((0, 0), (0, 0))
    #: The 0.5 and 99.5 percentiles of the grey inside the boxes.
    window: Window = (0, 1)

    def locate_box(self, index: int) -> Box:
        """The x, y, width and height of the box on slice `index`. It follows a tilted plug."""
        along = min(max((index - self.first) / max(self.last - self.first, 1), 0), 1)
        x, y = (round(a + along * (b - a)) for a, b in zip(*self.corners, strict=True))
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
    probes = [Probe(at, volume.read(at)) for at in space_slices(0, count - 1, _PROBES)]
    _check_greyscale(probes)
    plug = select_whole_slices(probes)
    section = CrossSection(plug, probes)
    fills_frame = bool(section.inside.all())
    ends = []
    for outward in (probes[::-1], probes):
        if fills_frame and not section.is_empty(outward[-1]):
            # With no air to be seen, a dark patch on an end slice is a pore.
            ends.append(outward[-1].index)
        else:
            ends.append(_find_end(volume, outward, plug[len(plug) // 2], section))
    first, last = ends
    usable = [p for p in probes if first <= p.index <= last]
    rock = Rock(first, last, (columns, rows))
    if not fills_frame:
        rock = _narrow_box(rock, section.trim(usable), section.tilt)
    if min(size := rock.size) < _SMALLEST_SIDE:
        raise UnreadableError(
            f"The largest box of rock is {size[0]}×{size[1]} pixels, and {_SMALLEST_SIDE} each way "
            "is the least that shows a texture. Use a reconstruction with smaller voxels."
        )
    return replace(rock, window=_measure_window(usable, rock, (columns, rows)))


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


def _find_end(volume: Volume, outward: list[Probe], middle: Probe, section: CrossSection) -> int:
    """The last whole slice in the direction in which `outward` runs."""
    # The plug's middle probe always counts, so that the two ends cannot cross.
    whole = [i for i, p in enumerate(outward) if p is middle or section.is_whole(p)]
    end = outward[whole[-1]].index
    if whole[-1] == len(outward) - 1:
        return end
    beyond = outward[whole[-1] + 1].index
    gap = space_slices(min(end, beyond), max(end, beyond), _END_PROBES + 2)[1:-1]
    verdicts = {index: section.is_whole(Probe(index, volume.read(index))) for index in gap}
    for index in gap if beyond > end else gap[::-1]:
        if not verdicts[index]:
            break
        end = index
    # The last hollows of an end face look like vugs, so stay a fiftieth of the length clear of it.
    to_middle = middle.index - end
    clearance = math.ceil(abs(to_middle) / 25) if abs(to_middle) > 3 else 0
    return end + int(math.copysign(clearance, to_middle))


def _narrow_box(rock: Rock, section: Mask, tilt: Tilt) -> Rock:
    """`rock`, whose box is the whole frame, with the largest box in `section` in its place."""
    ends, frame = (rock.first, rock.last), rock.size
    for index in ends:
        section = section & tilt.move(np.ones_like(section), index, -1)
    scale = np.divide(frame, section.shape[::-1])
    corner, size = _find_largest_box(section)
    size = np.floor(size * scale)
    corners = np.rint([(corner + tilt.find_offset(at)) * scale for at in ends]).clip(
        0, frame - size
    )
    return Rock(*ends, (int(size[0]), int(size[1])), corners.astype(int).tolist())


def _find_largest_box(mask: Mask) -> tuple[Floats, Floats]:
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


def _measure_window(probes: Sequence[Probe], rock: Rock, frame: tuple[int, int]) -> Window:
    scale = np.tile(np.divide(probes[0].voxels.shape[::-1], frame), 2)
    boxes = (np.rint(scale * rock.locate_box(p.index)).astype(int).tolist() for p in probes)
    values = np.hstack([crop(p.voxels, box).ravel() for p, box in zip(probes, boxes, strict=True)])
    if (window := choose_window(values)) is None:
        raise UnreadableError(
            "The plug has one grey throughout, so it shows no texture. Export the reconstruction "
            "again, with a grey window that covers the rock."
        )
    return window


def choose_window(values: Raster) -> Window | None:
    """The 0.5 and 99.5 percentiles of the finite `values`. None where all of those are alike."""
    values = values[np.isfinite(values)]
    if values.size == 0 or values.min() == values.max():
        return None
    low, high = np.percentile(values, [0.5, 99.5])
    return (float(low), float(high)) if low < high else (float(values.min()), float(values.max()))
