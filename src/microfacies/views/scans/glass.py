"""A slide seen from afar, in cells, and where it shows bare glass.

Glass is white in plane light and black under crossed polars, but so are pores, cement and opaque
grains, and from afar a mudstone is as even as glass. So an area is glass only if it is even, has
the tone of glass, lies at the edge or is very large, and shows nothing but noise from close up.
"""

from collections.abc import Callable
from itertools import compress

import cv2
import numpy as np

from microfacies.arrays import Floats, Integers, Mask
from microfacies.readers.sections import Section
from microfacies.views.fields.padding import find_fills
from microfacies.views.view import Pixels, to_grey

#: A scan is judged in square cells of at least this many pixels a side.
_LEAST_CELL = 8
_MOST_CELLS = 768
#: The most that neighbouring cells of an even area differ by.
_EVEN = 8
#: Grey levels of fabric, beyond noise, that make an area rock. JPEG's blocks alone stay below it.
_FABRIC = 0.8
_CLOSE_LOOKS, _CLOSE_SIDE = 7, 96
SQUARE = np.ones((3, 3), np.uint8)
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


class Slide:
    """A slide `width` pixels wide. `read_close(x, y, side)` gives a square in full detail."""

    def __init__(
        self, colour: Pixels, scanned: Mask, width: int, read_close: Callable[..., Pixels]
    ) -> None:
        #: Each cell's tone, grey or RGB, and whether it was scanned.
        self.colour, self.grey, self.scanned = colour, to_grey(colour), scanned
        #: A cell's side, in pixels.
        self.zoom, self.read_close = width / colour.shape[1], read_close
        steps = cv2.morphologyEx(self.grey, cv2.MORPH_GRADIENT, SQUARE)
        self.even: Mask = scanned & (steps <= _EVEN)
        inner = cv2.erode(scanned.view(np.uint8), SQUARE, iterations=3, borderValue=(0,))
        #: The outermost cells of what was scanned.
        self.edge: Mask = scanned & (inner == 0)

    def shows_only_noise(self, area: Pixels) -> bool:
        """Whether most of a few places have no more fabric at full detail than noise explains."""
        depth = _measure_depth(area)
        room = min(float(depth.max()), _CLOSE_SIDE / 2 / self.zoom + 1)
        deep = np.flatnonzero(depth >= room)
        side = int(np.clip(2 * room * self.zoom, 32, _CLOSE_SIDE))
        excess = []
        for cell in deep[np.linspace(0, len(deep) - 1, _CLOSE_LOOKS + 2).astype(int)[1:-1]]:
            row, column = divmod(int(cell), area.shape[1])
            near = self.read_close((column + 0.5) * self.zoom, (row + 0.5) * self.zoom, side)
            grey = to_grey(near).astype(np.float32)
            smooth = cv2.GaussianBlur(grey, (0, 0), 2)
            fabric = float((smooth - cv2.GaussianBlur(smooth, (0, 0), 6)).std())
            # White noise leaves 0.13 of itself in that band, and a little more once compressed.
            excess.append(fabric - 0.2 * float((grey - smooth).std()))
        return bool(np.median(excess) < _FABRIC)


def reduce_scan(section: Section) -> Slide:
    """A whole-section scan in cells. Its padding counts as not scanned."""
    overview = section.read_overview()
    grey = to_grey(overview.pixels)
    cell = max(_LEAST_CELL, max(section.width, section.height) / _MOST_CELLS)
    colour = _make_cells(overview.pixels, section.width / cell, section.height / cell)
    scanned = np.ones(grey.shape, bool) if overview.scanned is None else overview.scanned
    zoom = section.width / scanned.shape[1]

    def read_close(x: float, y: float, side: int) -> Pixels:
        return section.read(section.place_square(x, y, side)).pixels

    for fill in find_fills(overview.pixels, grey, fineness=4):
        # From afar a sawn chip of mudstone is as flat and as square.
        y, x = divmod(int(_measure_depth(fill.view(np.uint8)).argmax()), fill.shape[1])
        if to_grey(read_close(x * zoom, y * zoom, 16)).std() < 0.5:
            scanned = scanned & ~fill
    share = cv2.resize(scanned.astype("f4"), colour.shape[1::-1], interpolation=cv2.INTER_AREA)
    return Slide(colour, share > 0.99, section.width, read_close)


def reduce_picture(pixels: Pixels) -> Slide:
    """An ordinary picture of a whole slide, in cells."""
    cell = max(2, max(pixels.shape[:2]) / 320)
    colour = _make_cells(pixels, pixels.shape[1] / cell, pixels.shape[0] / cell)

    def read_close(x: float, y: float, side: int) -> Pixels:
        return np.asarray(cv2.getRectSubPix(pixels, (side, side), (x // 1, y // 1)))

    return Slide(colour, np.ones(colour.shape[:2], bool), pixels.shape[1], read_close)


def _measure_depth(area: Pixels) -> Floats:
    """How far each pixel lies within `area`, row after row."""
    return np.ravel(cv2.distanceTransform(np.pad(area, 1), cv2.DIST_C, 3)[1:-1, 1:-1])


def _make_cells(pixels: Pixels, columns: float, rows: float) -> Pixels:
    size = max(1, round(columns)), max(1, round(rows))
    shrunk = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.medianBlur(shrunk, 3), np.uint8)


class _EvenArea:
    """Even `cells` of a slide that touch each other, by their flat indices."""

    def __init__(self, slide: Slide, cells: Integers) -> None:
        some, count = cells[:: 1 + len(cells) // 1000], slide.grey.size
        self.cells, self.share = cells, len(cells) / count
        self.tone = np.median(slide.colour.reshape(count, -1)[some], axis=0)
        #: Its usual grey, and that of its most shaded part.
        self.grey, self.dimmest = np.percentile(slide.grey.flat[some], (50, 2))
        self.is_at_edge = bool(slide.edge.flat[cells].any())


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
    grey, areas = slide.grey, []
    for band in (grey <= _BLACK, (grey > _BLACK) & (grey < _WHITE), grey >= _WHITE):
        solid = cv2.morphologyEx((slide.even & band).astype(np.uint8), cv2.MORPH_OPEN, SQUARE)
        labels = cv2.connectedComponents(solid, connectivity=4)[1].ravel()
        order = np.argsort(labels, kind="stable")
        parts = np.split(order, np.cumsum(np.bincount(labels))[:-1])[1:]
        areas += [_EvenArea(slide, cells) for cells in parts]
    areas = [area for area in areas if np.ptp(area.tone) <= _TINT]
    return sorted(areas, key=lambda a: (_BLACK < a.grey < _WHITE, not a.is_at_edge, -a.share))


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
