"""Where a whole-section scan shows bare glass.

Glass is white in plane light and black under crossed polars, but so are pores, cement and opaque
grains, and from afar a mudstone is as even as glass. So an area is glass only if it is even, has
the tone of glass, lies at the edge or is very large, and shows nothing but noise from close up.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from microfacies.readers.sections import Section

#: The scan is judged in square cells of at least this many pixels a side.
_LEAST_CELL = 8
_MOST_CELLS = 768
#: Grey levels. Between `_DIM` and `_WHITE` lies underexposed glass, and much pale rock.
_BLACK, _DIM, _WHITE = 45, 140, 195
#: The most that neighbouring cells of an even area differ by.
_EVEN = 8
#: The most that the channels of tinted glass differ by; blue epoxy is far beyond it.
_TINT, _DIM_TINT = 60, 25
#: Areas of tones this close are the same thing, parted by seams or by the rock.
_SAME_TONE = 12
#: Shares of the scan. An enclosed area below the first is a pore or a crystal, and so is one
#: below the second that reaches the edge, unless there is more glass like it.
_LEAST_ENCLOSED, _LEAST_AT_EDGE = 0.02, 0.01
_CLOSE_LOOKS, _CLOSE_SIDE = 7, 96
_SQUARE = np.ones((3, 3), np.uint8)

Cells = NDArray[np.bool_]


@dataclass(frozen=True)
class _Area:
    """Even cells that touch each other."""

    cells: NDArray[np.intp]
    tone: NDArray[np.float64]
    grey: float
    #: The grey of its most shaded part.
    dimmest: float
    #: Its share of the scan, and of the scan's edge.
    share: float
    edge: float


def rock_of(section: Section) -> Cells:
    """A small picture of the whole scan: True for rock, False for glass and unscanned parts."""
    overview = section.overview()
    cell = max(_LEAST_CELL, max(section.width, section.height) / _MOST_CELLS)
    size = max(1, round(section.width / cell)), max(1, round(section.height / cell))
    shrunk = cv2.resize(overview.pixels, size, interpolation=cv2.INTER_AREA)
    colour = np.asarray(cv2.medianBlur(shrunk, 3), np.uint8)
    scanned = np.ones(colour.shape[:2], bool)
    if overview.scanned is not None:
        share = cv2.resize(overview.scanned.astype(np.float32), size, interpolation=cv2.INTER_AREA)
        scanned = share > 0.99
    glass = np.zeros(scanned.shape, np.uint8)
    for area in _glass_among(_even_areas(colour, scanned), section, scanned.shape):
        glass.flat[area.cells] = 1
    # Cells beside the rock are not even, and nor are those at dust, scratches and seams.
    bare = cv2.dilate(glass | ~scanned, _SQUARE) if glass.any() else (~scanned).astype(np.uint8)
    return np.asarray(cv2.morphologyEx(bare, cv2.MORPH_CLOSE, _SQUARE, iterations=2) == 0)


def _grey(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if pixels.ndim == 3 else pixels)


def _even_areas(colour: NDArray[np.uint8], scanned: Cells) -> list[_Area]:
    """Those with a tone that glass can have: largest first, but the dim ones last."""
    grey = _grey(colour)
    even = (cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, _SQUARE) <= _EVEN) & scanned
    inner = cv2.erode(scanned.astype(np.uint8), _SQUARE, iterations=3, borderValue=(0,))
    edge = (scanned & (inner == 0)).ravel()
    tones, edges = colour.reshape(grey.size, -1), max(1, int(edge.sum()))
    areas = []
    for band in (grey <= _BLACK, (grey >= _DIM) & (grey < _WHITE), grey >= _WHITE):
        solid = cv2.morphologyEx((even & band).astype(np.uint8), cv2.MORPH_OPEN, _SQUARE)
        labels = cv2.connectedComponents(solid, connectivity=4)[1].ravel()
        order = np.argsort(labels, kind="stable")
        for cells in np.split(order, np.cumsum(np.bincount(labels))[:-1])[1:]:
            some = cells[:: 1 + len(cells) // 1000]
            tone = np.median(tones[some], axis=0)
            if np.ptp(tone) <= _TINT:
                share = len(cells) / grey.size
                level, dimmest = np.percentile(grey.flat[some], (50, 2))
                areas.append(_Area(cells, tone, level, dimmest, share, edge[cells].sum() / edges))
    return sorted(areas, key=lambda area: (_BLACK < area.grey < _WHITE, -area.share))


def _glass_among(areas: list[_Area], section: Section, shape: tuple[int, ...]) -> list[_Area]:
    """Each tone is judged once, with all the areas that have it."""
    glass: list[_Area] = []
    while areas:
        first = areas[0]
        near = [np.abs(area.tone - first.tone).max() <= _SAME_TONE for area in areas]
        alike = [area for area, is_near in zip(areas, near, strict=True) if is_near]
        areas = [area for area, is_near in zip(areas, near, strict=True) if not is_near]
        outer = [area for area in alike if area.edge or area.share >= _LEAST_ENCLOSED]
        share = sum(area.share for area in outer)
        if share < _LEAST_AT_EDGE or not any(area.edge for area in [*outer, *glass]):
            continue
        if _BLACK < first.grey < _WHITE:
            surrounds = sum(area.edge for area in outer) > 0.6 and share < 0.97
            shaded = any(abs(area.dimmest - first.grey) <= 2 * _SAME_TONE for area in glass)
            if not (shaded or (surrounds and np.ptp(first.tone) <= _DIM_TINT)):
                continue
        if _shows_only_noise(np.concatenate([area.cells for area in outer]), section, shape):
            glass += outer
    # Rock only takes light away, so what is much darker than white glass is rock.
    white = max((area.dimmest for area in glass if area.share >= _LEAST_AT_EDGE), default=0)
    return [area for area in glass if not _BLACK < area.grey < white - 2 * _SAME_TONE]


def _shows_only_noise(cells: NDArray[np.intp], section: Section, shape: tuple[int, ...]) -> bool:
    """Whether most of a few places have no more fabric at full detail than their noise explains."""
    area = np.zeros(shape, np.uint8)
    area.flat[cells] = 1
    zoom = section.width / shape[1]
    depth = cv2.distanceTransform(area, cv2.DIST_C, 3).ravel()
    room = min(float(depth.max()), _CLOSE_SIDE / 2 / zoom + 1)
    deep = np.flatnonzero(depth >= room)
    side = int(np.clip(2 * room * zoom, 32, _CLOSE_SIDE))
    excess = []
    for cell in deep[np.linspace(0, len(deep) - 1, _CLOSE_LOOKS + 2).astype(int)[1:-1]]:
        row, column = divmod(int(cell), shape[1])
        region = section.around((column + 0.5) * zoom, (row + 0.5) * zoom, side)
        grey = _grey(section.read(region).pixels).astype(np.float32)
        smooth = cv2.GaussianBlur(grey, (0, 0), 2)
        fabric = float((smooth - cv2.GaussianBlur(smooth, (0, 0), 6)).std())
        # White noise leaves 0.13 of itself in that band, and a little more once compressed.
        excess.append(fabric - 0.2 * float((grey - smooth).std()))
    return bool(np.median(excess) < 0.35)
