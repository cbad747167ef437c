"""Finding the rock in a scan: which slices cut the whole plug, and a box on each that is all rock.

A first pass outlines a few slices spread over the scan. The largest group of them that agree is the
plug: it gives the axis, the cross-section and what the rock looks like. A second pass walks out
from that group to each end, and stops where rock no longer fills the cross-section.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from microfacies.errors import UnreadableError, listed
from microfacies.readers.ct.volume import Volume
from microfacies.views.outline import BLUR, Mask, closed, hull, opened, shrunk
from microfacies.views.probe import Probe, reduce_slice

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


@dataclass(frozen=True)
class _Axis:
    """How far the plug lies from where it is on slice `index`, in pixels of a probe."""

    index: int
    slope: NDArray[np.float64]

    def offset(self, index: int) -> NDArray[np.float64]:
        return self.slope * (index - self.index)

    def move(self, mask: Mask, index: int, sign: int = 1) -> Mask:
        """Carry `mask` along the axis to slice `index`, or with `sign` -1 back from it."""
        shift = np.column_stack([np.eye(2), np.rint(sign * self.offset(index))])
        return cv2.warpAffine(mask.astype(np.uint8), shift, mask.shape[::-1]) > 0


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

    probes = [probe(index) for index in _spread(0, count - 1, _PROBES)]
    _check_greyscale(probes)
    plug = _agreeing(probes)
    axis = _fit_axis(plug)
    section = np.all([axis.move(p.outline.inside, p.index, -1) for p in plug], axis=0)
    between = [p for p in probes if plug[0].index <= p.index <= plug[-1].index]
    look = _Look.of(plug, between, section, axis)
    fills_frame = bool(section.all())
    ends = []
    for outward in (probes[::-1], probes):
        if fills_frame and not look.is_empty(outward[-1]):
            # With no air to be seen, a dark patch on an end slice is a pore.
            ends.append(outward[-1].index)
        else:
            ends.append(_find_end(outward, plug, look.is_whole, probe))
    first, last = ends
    usable = [p for p in probes if first <= p.index <= last]
    if fills_frame:
        size, start, end = (columns, rows), (0, 0), (0, 0)
    else:
        size, start, end = _place_box(look.trimmed(usable), axis, (first, last), (columns, rows))
    if min(size) < _SMALLEST_SIDE:
        raise UnreadableError(
            f"The largest box of rock is {size[0]}×{size[1]} pixels, and {_SMALLEST_SIDE} each way "
            "is the least that shows a texture. Use a reconstruction with smaller voxels."
        )
    placed = Rock(first, last, size, start, end, (0.0, 1.0))
    return Rock(first, last, size, start, end, _window(usable, placed, (columns, rows)))


def _spread(first: int, last: int, most: int) -> list[int]:
    return [round(index) for index in np.linspace(first, last, min(most, last - first + 1))]


def _check_greyscale(probes: Sequence[Probe]) -> None:
    seen: set[float] = set()
    for probe in probes:
        seen.update(np.unique(probe.voxels[np.isfinite(probe.voxels)])[: _MOST_LABELS + 1].tolist())
        if len(seen) > _MOST_LABELS:
            return
    values = listed((f"{value:g}" for value in sorted(seen)), most=_MOST_LABELS)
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


def _agreeing(probes: Sequence[Probe]) -> list[Probe]:
    """The probes that cut the whole plug: alike in area and texture, and together the richest.

    Slices through an oblique end differ from each other, and air and holders have little texture.
    """
    probes = [p for p in probes if p.middle.any() and np.isfinite(p.voxels[p.middle]).any()]
    levels = np.array([np.median(p.smooth[p.middle]) for p in probes])
    textures = np.array([p.texture(p.middle) for p in probes])
    # A fine mud may show only noise too, but it is denser than the air around it or beyond it.
    airs = [p.outline.air for p in probes if p.outline.air is not None]
    air = min([*airs, *levels], default=0.0)
    dense = levels - air > 3 * textures
    solid = (dense | [not p.featureless for p in probes]) & (textures > 0) if probes else dense
    if not solid.any():
        raise UnreadableError(
            "The slices sampled show only air and noise, with no plug edge and no texture. Check "
            "that the plug was in the field of view, and that this is the reconstruction."
        )
    areas = np.array([p.outline.inside.sum() for p in probes])
    framed = np.array([p.outline.inside.all() for p in probes])
    alike = (
        _within(areas, 1.08) & _within(textures, 2) & (framed == framed[:, None]) & solid
    ) & solid[:, None]
    # Capped, so that one slice full of edges cannot outvote the rest.
    ranked = np.sort(textures[solid])
    weights = np.minimum(textures, ranked[-min(3, len(ranked))]) ** 2
    best = int((alike @ weights).argmax())
    return [p for p, agrees in zip(probes, alike[best], strict=True) if agrees]


def _within(values: NDArray[np.float64], factor: float) -> Mask:
    return (values <= factor * values[:, None]) & (values[:, None] <= factor * values)


def _fit_axis(plug: Sequence[Probe]) -> _Axis:
    """The median of the slopes between the outlines' centres (Theil and Sen)."""
    indices = np.array([p.index for p in plug])
    centres = np.array([np.argwhere(p.outline.inside).mean(axis=0)[::-1] for p in plug])
    a, b = np.triu_indices(len(plug), 1)
    slope = np.zeros(2)
    if a.size:
        slope = np.median((centres[b] - centres[a]) / (indices[b] - indices[a])[:, None], axis=0)
        slope[np.abs(slope) * np.ptp(indices) < 1] = 0
    return _Axis(int(indices[len(plug) // 2]), slope)


@dataclass(frozen=True)
class _Look:
    """What a slice through the whole plug looks like."""

    section: Mask
    axis: _Axis
    #: The greys of solid rock.
    greys: tuple[float, float]
    #: The probes that set the standard.
    plug: Sequence[Probe]
    least: NDArray[np.float64]
    darkest: float

    @classmethod
    def of(
        cls, plug: Sequence[Probe], between: Sequence[Probe], section: Mask, axis: _Axis
    ) -> "_Look":
        inner = shrunk(section, BLUR)
        pooled = [p.smooth[axis.move(inner, p.index)][::3] for p in between]
        if not all(values.size for values in pooled):
            return cls(section, axis, (-np.inf, np.inf), plug, np.zeros(3), -np.inf)
        lowest, low, level, high = np.percentile(np.concatenate(pooled), [0.5, 10, 50, 95])
        airs = [p.outline.air for p in plug if p.outline.air is not None]
        contrast = abs(level - (np.median(airs) if airs else lowest))
        greys = (max(low - 0.1 * contrast, level - 0.5 * contrast), high + 0.1 * contrast)
        darkest = min(float(np.median(values)) for values in pooled)
        look = cls(section, axis, greys, plug, np.zeros(3), darkest)
        usual = np.percentile([look.measure(p) for p in plug], 25, axis=0)
        return cls(section, axis, greys, plug, usual * (0.975, 0.8, 0.6), darkest)

    def solid(self, probe: Probe) -> Mask:
        """The solid rock on `probe`, carried back to the section."""
        mask = (probe.smooth >= self.greys[0]) & (probe.smooth <= self.greys[1])
        return self.axis.move(mask, probe.index, -1) & self.section

    def measure(self, probe: Probe) -> tuple[float, float, float]:
        """How much of the section the rock spans, how much is solid, and the texture."""
        inner = shrunk(self.section, BLUR)
        solid = self.solid(probe) & inner
        area = max(int(inner.sum()), 1)
        spanned = hull(opened(solid, 1)) & inner
        texture = probe.texture(self.axis.move(shrunk(inner, BLUR), probe.index))
        return spanned.sum() / area, solid.sum() / area, texture

    def is_whole(self, probe: Probe) -> bool:
        return bool((self.measure(probe) >= self.least).all())

    def is_empty(self, probe: Probe) -> bool:
        """Whether `probe` is blank, or plainer and darker than any lamina of the rock."""
        texture = self.measure(probe)[2]
        dark = np.median(probe.smooth) < self.darkest - 2 * texture
        return texture == 0 or bool(texture < self.least[2] and dark)

    def trimmed(self, usable: Sequence[Probe]) -> Mask:
        """The section less its chips and grooves: bays in the edge that no slice fills."""
        solid = np.any([self.solid(p) for p in usable], axis=0)
        radius = 0.1 * math.sqrt(self.section.sum())
        pad = math.ceil(radius) + 2
        filled = closed(np.pad(solid, pad), radius).astype(np.uint8)
        contours, _ = cv2.findContours(filled, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(filled, contours, -1, (1,), cv2.FILLED)
        return shrunk(self.section & (filled[pad:-pad, pad:-pad] > 0), 1.5)


def _find_end(
    outward: Sequence[Probe],
    plug: Sequence[Probe],
    is_whole: Callable[[Probe], bool],
    probe: Callable[[int], Probe],
) -> int:
    """The last whole slice in the direction in which `outward` runs."""
    whole = [i for i, p in enumerate(outward) if is_whole(p)]
    if not whole:
        return plug[len(plug) // 2].index
    end = outward[whole[-1]].index
    if whole[-1] == len(outward) - 1:
        return end
    beyond = outward[whole[-1] + 1].index
    gap = _spread(min(end, beyond), max(end, beyond), _END_PROBES + 2)[1:-1]
    verdicts = {index: is_whole(probe(index)) for index in gap}
    for index in gap if beyond > end else gap[::-1]:
        if not verdicts[index]:
            break
        end = index
    return end


def _place_box(
    section: Mask, axis: _Axis, ends: tuple[int, int], frame: tuple[int, int]
) -> tuple[tuple[int, int], tuple[int, int], tuple[int, int]]:
    """The largest box in `section` at full size: its size, and its corner at each end."""
    for index in ends:
        section = section & axis.move(np.ones_like(section), index, -1)
    scale = np.divide(frame, section.shape[::-1])
    corner, size = _largest_box(section)
    size = np.floor(size * scale)
    start, end = (
        np.clip(np.rint((corner + axis.offset(index)) * scale), 0, frame - size) for index in ends
    )
    return (int(size[0]), int(size[1])), (int(start[0]), int(start[1])), (int(end[0]), int(end[1]))


def _largest_box(mask: Mask) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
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


def _window(probes: Sequence[Probe], rock: Rock, frame: tuple[int, int]) -> tuple[float, float]:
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
