"""A slide seen from afar, in cells, with a way to look at any place closely."""

from collections.abc import Callable

import cv2
import numpy as np

from microfacies.arrays import Floats, Mask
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


class Slide:
    """`read_close` gives the square of pixels about an `x` and a `y` that has a `side`."""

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
    overview = section.overview()
    grey = to_grey(overview.pixels)
    cell = max(_LEAST_CELL, max(section.width, section.height) / _MOST_CELLS)
    colour = _make_cells(overview.pixels, section.width / cell, section.height / cell)
    scanned = np.ones(grey.shape, bool) if overview.scanned is None else overview.scanned
    zoom = section.width / scanned.shape[1]

    def read_close(x: float, y: float, side: int) -> Pixels:
        return section.read(section.around(x, y, side)).pixels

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
