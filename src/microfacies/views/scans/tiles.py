"""A whole-section scan to views: square tiles of the rock, without glass, epoxy or padding."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from microfacies.arrays import Mask
from microfacies.catalog.specimen import Source
from microfacies.errors import UnreadableError
from microfacies.readers.contents import Box
from microfacies.readers.header import Header, read_header
from microfacies.readers.sections import Section, open_section
from microfacies.views.fields.epoxy import find_chip
from microfacies.views.fields.padding import find_padding, mirror_rock
from microfacies.views.scale import Scale, decide_scale
from microfacies.views.scans.glass import find_glass, reduce_scan
from microfacies.views.view import Raster, Recipe, View, fill_masked, to_grey

SMALLEST_TILE = 64
#: A wider tile is read from coarser pixels, so that the few in hand stay small.
WIDEST_READ = 2048
MAX_TILES = 250_000
#: A tile is analysed where at least this share of it is rock.
_LEAST_ROCK = 0.5


class Tiling:
    """An open scan, and how it is cut."""

    def __init__(self, section: Section, recipe: Recipe, scale: Scale | None) -> None:
        self.section, self.recipe, self.scale = section, recipe, scale
        um = recipe.tile_um
        wanted = round(um / scale.um) if um and scale else recipe.tile_pixels
        self.side = max(SMALLEST_TILE, wanted or 0)

    @cached_property
    def rock(self) -> Mask:
        """A small picture of the whole scan: True for rock, and False for what lies round it."""
        slide = reduce_scan(self.section)
        bare = find_glass(slide)
        chip = find_chip(slide, bare)
        return ~bare if chip is None else chip & slide.scanned

    @cached_property
    def grid(self) -> list[Box]:
        """Every tile, row by row. A tile's number is its place here."""
        section, side = self.section, self.side
        lefts, tops = _place_tiles(section.width, side), _place_tiles(section.height, side)
        if len(lefts) * len(tops) > MAX_TILES:
            raise UnreadableError(
                f"{section.path.name} would give {len(lefts) * len(tops):,} tiles of {side} "
                f"pixels, over the limit of {MAX_TILES:,}. Check its pixel size, or export it in "
                "parts."
            )
        width, height = min(side, section.width), min(side, section.height)
        return [(x, y, width, height) for y, x in product(tops, lefts)]

    @cached_property
    def on_rock(self) -> list[int]:
        """The numbers of the tiles that show rock."""
        shares = np.array([self._crop_rock(box).mean() for box in self.grid])
        # A chip that is smaller than a tile still gets its best one.
        least = min(_LEAST_ROCK, max(shares.max(), 0.05))
        return [int(index) for index in np.flatnonzero(shares >= least)]

    @property
    def caption(self) -> str:
        return f"{len(self.on_rock):,} of {len(self.grid):,} tiles"

    @property
    def notes(self) -> tuple[str, ...]:
        tiled = f"A whole-section scan: {self.caption} of {self.side} pixels show rock."
        return (tiled, *self.section.notes)

    def cut_views(self) -> Iterator[View]:
        found = False
        tiles = _sample_tiles(self.on_rock, self.recipe.most_tiles)
        for light, tile in product(range(len(self.section.lights)), tiles):
            if view := self.read_tile(light * len(self.grid) + tile, self.grid[tile]):
                yield view if found else replace(view, notes=self.notes)
                found = True
        if not found:
            raise UnreadableError(
                f"{self.section.path.name} shows only bare glass. Check the scanned area and the "
                "exposure."
            )

    def choose_light(self, index: int) -> Section:
        """The scan that a tile is cut from. The tiles of a second light follow the first's."""
        lights = self.section.lights
        return lights[min(index // len(self.grid), len(lights) - 1)]

    def read_tile(self, index: int, box: Box) -> View | None:
        """Read one tile. None where it has nothing in it, such as a scanner's filling."""
        least = self.recipe.least_pixels
        coarseness = math.sqrt(box[2] * box[3] / least) if least else 1
        needed = 2 ** math.ceil(math.log2(max(box[2:]) / WIDEST_READ))
        patch = self.choose_light(index).read(box, max(coarseness, needed))
        pixels, mask, rock = patch.pixels, patch.scanned, self._crop_rock(box)
        if not rock.all():
            soft = cv2.resize(rock * np.uint8(255), pixels.shape[1::-1])
            mask = soft > 127 if mask is None else mask & (soft > 127)
        # The unscanned fields of a large mosaic are too small to show in its overview.
        if mask is None and (padding := find_padding(pixels, to_grey(pixels))) is not None:
            if padding.mean() > 1 - _LEAST_ROCK:
                return None
            mask = ~padding
        if mask is not None:
            if not mask.any():
                return None
            pixels = (mirror_rock if self.recipe.mirrors_tiles else fill_masked)(pixels, mask)
        if (pixels[0] == pixels[0, 0]).all() and (pixels == pixels[0]).all():
            return None
        return View(pixels, box, index, mask, self.scale, is_tile=True)

    def mark_rock(self) -> Mask:
        """A small picture of the whole scan: True where there is rock in an analysed tile."""
        tiled = np.zeros_like(self.rock)
        for index in self.on_rock:
            tiled[self.locate_tile(self.grid[index], tiled)] = True
        return tiled & self.rock

    def locate_tile(self, box: Box, picture: Raster) -> tuple[slice, ...]:
        """The rows and columns of `box`, at least one each, in a `picture` of the whole scan."""
        (x, y, width, height), spans = box, []
        sides = (y, height, self.section.height), (x, width, self.section.width)
        for (start, length, whole), cells in zip(sides, picture.shape, strict=False):
            first = min(round(start * cells / whole), cells - 1)
            spans.append(slice(first, max(first + 1, round((start + length) * cells / whole))))
        return tuple(spans)

    def _crop_rock(self, box: Box) -> Mask:
        return self.rock[self.locate_tile(box, self.rock)]


def read_scan_header(source: Source, recipe: Recipe) -> Header | None:
    """A TIFF's or CZI's header. None for others, and for recipes from before scans were tiled."""
    if recipe.kind == "ct" or recipe.tile_pixels is None or not isinstance(source.content, Path):
        return None
    return read_header(source.content)


def is_section(source: Source, recipe: Recipe) -> bool:
    """Whether `source` is a whole-section scan. Raises UnreadableError for a damaged TIFF."""
    header = read_scan_header(source, recipe)
    return header is not None and header.is_section


@contextmanager
def open_tiling(source: Source, recipe: Recipe) -> Iterator[Tiling]:
    """Open a source for which `is_section` holds."""
    header = read_scan_header(source, recipe)
    with open_section(source.files[0]) as section:
        yield Tiling(section, recipe, decide_scale(source, header.pixel_size if header else None))


def _place_tiles(length: int, side: int) -> list[int]:
    """Where the tiles start along one side of a scan.

    The last is moved inward to be whole. A sliver of under a quarter tile is left out.

    >>> _place_tiles(1100, 512), _place_tiles(1200, 512), _place_tiles(300, 512)
    ([0, 512], [0, 512, 688], [0])
    """
    starts = range(0, max(1, length - side // 4 + 1), side)
    return [max(0, min(start, length - side)) for start in starts]


def _sample_tiles(tiles: list[int], most: int | None) -> list[int]:
    """One tile from each of `most` equal runs. Equal steps could fall all in one column."""
    if most is None or len(tiles) <= most:
        return tiles
    runs = np.array_split(np.array(tiles), most)
    golden = (math.sqrt(5) - 1) / 2
    return [int(run[int((0.5 + n * golden) % 1 * len(run))]) for n, run in enumerate(runs)]
