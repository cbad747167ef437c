"""Where a whole-section scan shows bare glass.

Glass is white in plane light and black under crossed polars, but so are pores, cement and opaque
grains, and from afar a mudstone is as even as glass. So an area is glass only if it is even, has
the tone of glass, lies at the edge or is very large, and shows nothing but noise from close up.
"""

from dataclasses import dataclass
from itertools import compress

import cv2
import numpy as np

from microfacies.arrays import Floats, Integers, Mask
from microfacies.views.scans.slide import SQUARE, Slide
from microfacies.views.view import Pixels

#: Grey levels. Between the two lies most rock, and dimly lit glass.
_BLACK, _WHITE = 45, 195
#: The most that the channels of tinted glass differ by; blue epoxy is far beyond it.
_TINT, _DIM_TINT = 60, 25
#: Areas of tones this close are the same thing, parted by seams or by the rock.
_SAME_TONE = 12
#: How much darker uneven lighting may make a part of the glass.
_SHADING = 24
#: Shares of the scan. An enclosed area below the first is a pore or a crystal. So are all
#: the areas of a tone, where together they are below the second.
_LEAST_ENCLOSED, _LEAST_GLASS = 0.02, 0.01
#: Beyond these, an even area is glass even where the scan shows nothing else.
_SURELY_BLACK, _SURELY_WHITE = 22, 218


@dataclass(frozen=True)
class _EvenArea:
    """Even cells that touch each other."""

    cells: Integers
    tone: Floats
    grey: float
    #: The grey of its most shaded part.
    dimmest: float
    #: Its share of the scan.
    share: float
    is_at_edge: bool


def find_glass(slide: Slide) -> Mask:
    """True for the cells of `slide` that are bare glass, or were not scanned."""
    areas = _select_glass(_find_even_areas(slide), slide)
    bare = _spread_glass(areas, slide.scanned)
    if bare.mean() > 0.999:  # A very fine mudstone is likelier than an empty slide.
        sure = [area for area in areas if not _SURELY_BLACK < area.grey < _SURELY_WHITE]
        bare = _spread_glass(sure, slide.scanned)
    return bare


def _spread_glass(glass: list[_EvenArea], scanned: Mask) -> Mask:
    # Cells beside the rock are not even, and nor are those at dust, scratches and seams.
    bare = cv2.dilate(_draw_areas(glass, scanned.shape), SQUARE, iterations=2)
    bare[~scanned] = 1
    return np.asarray(cv2.morphologyEx(bare, cv2.MORPH_CLOSE, SQUARE, iterations=2) > 0)


def _find_even_areas(slide: Slide) -> list[_EvenArea]:
    """The even areas with a tone that glass can have, the likeliest to be glass first."""
    grey, even, edge = slide.grey, slide.even, slide.edge.ravel()
    tones = slide.colour.reshape(grey.size, -1)
    areas = []
    for band in (grey <= _BLACK, (grey > _BLACK) & (grey < _WHITE), grey >= _WHITE):
        solid = cv2.morphologyEx((even & band).astype(np.uint8), cv2.MORPH_OPEN, SQUARE)
        labels = cv2.connectedComponents(solid, connectivity=4)[1].ravel()
        order = np.argsort(labels, kind="stable")
        for cells in np.split(order, np.cumsum(np.bincount(labels))[:-1])[1:]:
            some = cells[:: 1 + len(cells) // 1000]
            tone = np.median(tones[some], axis=0)
            if np.ptp(tone) <= _TINT:
                share = len(cells) / grey.size
                level, dimmest = np.percentile(grey.flat[some], (50, 2))
                areas.append(_EvenArea(cells, tone, level, dimmest, share, bool(edge[cells].any())))
    return sorted(
        areas, key=lambda area: (_BLACK < area.grey < _WHITE, not area.is_at_edge, -area.share)
    )


def _select_glass(areas: list[_EvenArea], slide: Slide) -> list[_EvenArea]:
    """The `areas` that are glass. Each tone is judged once, with all the areas that have it."""
    grey = slide.grey
    glass: list[_EvenArea] = []
    while areas:
        first = areas[0]
        near = np.abs(np.array([area.tone for area in areas]) - first.tone).max(1) <= _SAME_TONE
        alike, areas = list(compress(areas, near)), list(compress(areas, ~near))
        if sum(area.share for area in alike) < _LEAST_GLASS:
            continue
        outer = _select_outer(alike, grey)
        if sum(area.share for area in outer) < _LEAST_GLASS:
            continue
        # Rock only takes light away, so it is darker than the glass that it lies on.
        white = min((area.dimmest for area in glass if area.grey > _BLACK), default=None)
        least = _WHITE if white is None else white - _SHADING
        if _BLACK < first.grey < least and not _is_round_a_chip(outer, glass, grey):
            continue
        if slide.shows_only_noise(_draw_areas(outer, grey.shape)):
            glass += outer
    return glass


def _draw_areas(areas: list[_EvenArea], shape: tuple[int, ...]) -> Pixels:
    picture = np.zeros(shape, np.uint8)
    for area in areas:
        picture.flat[area.cells] = 1
    return picture


def _select_outer(alike: list[_EvenArea], grey: Pixels) -> list[_EvenArea]:
    """The areas of one tone that are no pores. Those that only a seam parts count as one."""
    near = cv2.dilate(_draw_areas(alike, grey.shape), SQUARE, iterations=3) > 0
    joined = near & (np.abs(grey - alike[0].grey) <= _SHADING + _SAME_TONE)
    labels = cv2.connectedComponents(joined.astype(np.uint8), connectivity=4)[1]
    groups = np.array([labels.flat[area.cells].max() for area in alike])
    edge = np.bincount(groups, [area.is_at_edge for area in alike])
    share = np.bincount(groups, [area.share for area in alike])
    return list(compress(alike, ((edge > 0) | (share >= _LEAST_ENCLOSED))[groups]))


def _is_round_a_chip(areas: list[_EvenArea], glass: list[_EvenArea], grey: Pixels) -> bool:
    """Whether grey areas lie round one darker body, as dim glass does and a matrix does not."""
    if areas[0].grey < _WHITE and np.ptp(areas[0].tone) > _DIM_TINT:
        return False
    rest = 1 - cv2.dilate(_draw_areas(areas + glass, grey.shape), SQUARE, iterations=3)
    if rest.mean() < 0.03 or np.median(grey[rest > 0]) > areas[0].grey:
        return False
    outline = rest > cv2.erode(rest, SQUARE, borderValue=(0,))
    beside = cv2.dilate(_draw_areas(areas, grey.shape), SQUARE, iterations=4)
    bodies = cv2.connectedComponentsWithStats(rest)[2][1:, cv2.CC_STAT_AREA]
    return bool(beside[outline].mean() > 0.55 and bodies.max() > 0.5 * bodies.sum())
