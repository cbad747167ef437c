"""The plug's tilt and its cross-section, from the probes that cut it whole."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from microfacies.arrays import Floats, Mask
from microfacies.errors import UnreadableError
from microfacies.views.plugs.outline import (
    BLUR,
    close_mask,
    erode,
    fill_hull,
    open_mask,
    take_quantiles,
)
from microfacies.views.plugs.probe import Probe


class Tilt:
    """How far the plug lies from where it is on its middle slice, in pixels of a probe."""

    def __init__(self, plug: Sequence[Probe]) -> None:
        """Fit it as the median slope between the outlines' centres (Theil and Sen)."""
        indices = np.array([p.index for p in plug])
        moments = [cv2.moments(p.outline.inside.astype(np.uint8)) for p in plug]
        centres = np.array([(m["m10"] / m["m00"], m["m01"] / m["m00"]) for m in moments])
        a, b = np.triu_indices(len(plug), 1)
        slopes = (centres[b] - centres[a]) / (indices[b] - indices[a])[:, None]
        self._middle = plug[len(plug) // 2].index
        self._slope: Floats = np.median(slopes, axis=0) if a.size else np.zeros(2)
        self._slope[np.abs(self._slope) * np.ptp(indices) < 1] = 0

    def find_offset(self, index: int) -> Floats:
        return self._slope * (index - self._middle)

    def move(self, mask: Mask, index: int, sign: int = 1) -> Mask:
        """Carry `mask` along the axis to slice `index`, or with `sign` -1 back from it."""
        shift = np.column_stack([np.eye(2), np.rint(sign * self.find_offset(index))])
        if not shift[:, 2].any():
            return mask
        size = mask.shape[::-1]
        return cv2.warpAffine(mask.astype(np.uint8), shift, size, flags=cv2.INTER_NEAREST) > 0


def select_whole_slices(probes: Sequence[Probe]) -> list[Probe]:
    """The probes that cut the whole plug: alike in area and texture, and together the richest.

    Slices through an oblique end differ from each other, and air and holders have little texture.
    """
    probes = [p for p in probes if p.middle.any() and np.isfinite(p.voxels[p.middle]).any()]
    levels = np.array([p.smooth[p.middle].mean(dtype=float) for p in probes])
    textures = np.array([p.measure_texture(p.middle) for p in probes])
    # A fine mud may show only noise too, but it is denser than the air around it or beyond it.
    airs = [p.outline.air for p in probes if p.outline.air is not None]
    air = min([*airs, *levels], default=0.0)
    dense = levels - air > 3 * textures
    solid = dense | np.array([not p.is_featureless for p in probes], bool)
    solid &= textures > 0
    if not solid.any():
        raise UnreadableError(
            "The slices sampled show only air and noise, with no plug edge and no texture. Check "
            "that the plug was in the field of view, and that this is the reconstruction."
        )
    areas = np.array([p.outline.inside.sum() for p in probes])
    framed = np.array([p.outline.inside.all() for p in probes])
    # An end cap has the area of the plug, and in a fine rock nearly its texture.
    same_grey = np.abs(levels - levels[:, None]) <= 0.15 * (levels - air)[:, None]
    # Beds may differ in grey and texture too, but then both show grains.
    grainy = np.array([p.is_grainy(p.middle) for p in probes])
    alike = (same_grey | framed) & _are_within(textures, 2) & (grainy == grainy[:, None])
    alike |= grainy & grainy[:, None] & _are_within(textures, 3)
    alike &= _are_within(areas, 1.08) & (framed == framed[:, None]) & solid & solid[:, None]
    # Capped, so that a few slices full of edges cannot outvote the rest.
    weights = np.minimum(textures, np.percentile(textures[solid], 75)) ** 2 * areas
    weights *= [0.2 if p.is_featureless else 1 for p in probes]
    best = int((alike @ weights).argmax())
    return [p for p, agrees in zip(probes, alike[best], strict=True) if agrees]


def _are_within(values: Floats, factor: float) -> Mask:
    return (values <= factor * values[:, None]) & (values[:, None] <= factor * values)


class CrossSection:
    """What a slice through the whole plug looks like, to hold other slices against."""

    def __init__(self, plug: Sequence[Probe], probes: Sequence[Probe]) -> None:
        self.tilt = tilt = Tilt(plug)
        # Pores at the surface dent each outline in another place, so a few may dissent.
        outlines = [tilt.move(p.outline.inside, p.index, -1) for p in plug]
        self.inside: Mask = np.sum(outlines, axis=0) > 0.7 * len(plug)
        self.inner = erode(self.inside, BLUR)
        self.sectors = _split_sectors(erode(self.inner, BLUR))
        # Laminae that lie flat give each slice its own grey, so every probe within the plug counts.
        between = [p for p in probes if plug[0].index <= p.index <= plug[-1].index]
        pooled = [p.smooth[tilt.move(self.inner, p.index)] for p in between]
        pooled = [values for values in pooled if values.size] or [plug[0].smooth.ravel()]
        lowest, low, level, high = take_quantiles(np.concatenate(pooled), 0.005, 0.1, 0.5, 0.95)
        airs = [p.outline.air for p in plug if p.outline.air is not None]
        contrast = abs(level - (float(np.median(airs)) if airs else lowest))
        self.greys = (max(low - 0.1 * contrast, level - 0.5 * contrast), high + 0.1 * contrast)
        levels = [take_quantiles(values, 0.5)[0] for values in pooled]
        self.levels = (min(levels) - 0.1 * contrast, max(levels) + 0.1 * contrast)
        self.usual: list[float] = np.percentile([*map(self.measure, plug)], 25, axis=0).tolist()

    def mark_solid(self, probe: Probe) -> Mask:
        """The solid rock on `probe`, carried back to the section."""
        mask = (probe.smooth >= self.greys[0]) & (probe.smooth <= self.greys[1])
        return self.tilt.move(mask, probe.index, -1) & self.inside

    def measure(self, probe: Probe) -> tuple[int, int, float]:
        """The area that rock spans, its solid area, and the texture of the plainest sector.

        The first falls at an oblique end, the second in rubble, and the third against an end cap.
        """
        solid = self.mark_solid(probe) & self.inner
        spanned = fill_hull(open_mask(solid, 1)) & self.inner
        sectors = (self.tilt.move(sector, probe.index) for sector in self.sectors)
        plainest = min(map(probe.measure_texture, sectors), default=0.0)
        return int(np.count_nonzero(spanned)), int(np.count_nonzero(solid)), plainest

    def is_whole(self, probe: Probe) -> bool:
        """Whether rock fills the section on `probe`."""
        inner = probe.smooth[self.tilt.move(self.inner, probe.index)]
        usual_grey = (
            inner.size and self.levels[0] <= take_quantiles(inner, 0.5)[0] <= self.levels[1]
        )
        spanned, solid, texture = self.measure(probe)
        if spanned < 0.975 * self.usual[0] or solid < 0.7 * self.usual[1]:
            return False
        if texture >= (0.6 if usual_grey else 0.85) * self.usual[2]:
            return True
        # A tight bed is plainer than the rest as well, but unlike a cap it has grains throughout.
        sectors = (self.tilt.move(sector, probe.index) for sector in self.sectors)
        return texture > 0.2 * self.usual[2] and all(probe.is_grainy(s) for s in sectors)

    def is_empty(self, probe: Probe) -> bool:
        """Whether `probe` is blank, or featureless and darker than any lamina of the rock."""
        texture = probe.measure_texture(self.inside)
        dark = take_quantiles(probe.smooth.ravel(), 0.5)[0] < self.levels[0] - 3 * texture
        return texture == 0 or (dark and probe.is_featureless)

    def trim(self, usable: Sequence[Probe]) -> Mask:
        """The section less its chips and grooves: bays in the edge that no slice fills."""
        solid = np.any([self.mark_solid(p) for p in usable], axis=0)
        radius = 0.1 * math.sqrt(self.inside.sum())
        pad = math.ceil(radius) + 2
        filled = close_mask(np.pad(solid, pad), radius).astype(np.uint8)
        contours, _ = cv2.findContours(filled, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(filled, contours, -1, (1,), cv2.FILLED)
        return erode(self.inside & (filled[pad:-pad, pad:-pad] > 0), 1)


def _split_sectors(mask: Mask) -> list[Mask]:
    """`mask` cut like a cake, into six."""
    if not mask.any():
        return []
    y, x = np.mgrid[: mask.shape[0], : mask.shape[1]]
    turn = np.arctan2(y - y[mask].mean(), x - x[mask].mean()) / (2 * np.pi) % 1
    return [mask & (np.floor(6 * turn) == sector) for sector in range(6)]
