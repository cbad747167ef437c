"""A whole-section scan to views: square tiles of the rock, without glass, epoxy or padding."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from microfacies.catalog.specimen import Source
from microfacies.errors import UnreadableError
from microfacies.readers.ct import VoxelSize
from microfacies.readers.pyramid import Header, read_header
from microfacies.readers.sections import Section, opened_section
from microfacies.views.fields.epoxy import find_chip
from microfacies.views.fields.frames import to_grey
from microfacies.views.fields.padding import find_padding, mirror_rock
from microfacies.views.scans.glass import find_glass
from microfacies.views.scans.survey import Cells, survey_scan
from microfacies.views.view import Box, Recipe, View, filled

SMALLEST_TILE = 64
#: A wider tile is read from coarser pixels, so that the few in hand stay small.
WIDEST_READ = 2048
MAX_TILES = 250_000
#: A tile is analysed where at least this share of it is rock.
_LEAST_ROCK = 0.5
_SKIPPED = (255, 0, 255)


@dataclass(frozen=True)
class Tiling:
    """An open scan, and how it is cut."""

    section: Section
    recipe: Recipe
    pixel_size: VoxelSize | None

    @cached_property
    def rock(self) -> Cells:
        return rock_of(self.section)

    @cached_property
    def side(self) -> int:
        recipe, size = self.recipe, self.pixel_size
        wanted = round(recipe.tile_um / size.um) if recipe.tile_um and size else recipe.tile_pixels
        return max(SMALLEST_TILE, wanted or 0)

    @cached_property
    def grid(self) -> list[Box]:
        """Every tile, row by row. A tile's number is its place here."""
        section, side = self.section, self.side
        lefts, tops = _starts(section.width, side), _starts(section.height, side)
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
        shares = np.array([self._rock_in(box).mean() for box in self.grid])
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

    def views(self) -> Iterator[View]:
        found = False
        tiles = _spread(self.on_rock, self.recipe.most_tiles)
        for light, tile in product(range(len(self.section.lights)), tiles):
            if view := self.view(light * len(self.grid) + tile, self.grid[tile]):
                yield view if found else replace(view, notes=self.notes)
                found = True
        if not found:
            raise UnreadableError(
                f"{self.section.path.name} shows only bare glass. Check the scanned area and the "
                "exposure."
            )

    def light_of(self, index: int) -> Section:
        """The scan that a tile is cut from. The tiles of a second light follow the first's."""
        lights = self.section.lights
        return lights[min(index // len(self.grid), len(lights) - 1)]

    def view(self, index: int, box: Box) -> View | None:
        """None for a tile with nothing in it, such as a scanner's filling."""
        least = self.recipe.least_pixels
        coarseness = math.sqrt(box[2] * box[3] / least) if least else 1
        needed = 2 ** math.ceil(math.log2(max(box[2:]) / WIDEST_READ))
        patch = self.light_of(index).read(box, max(coarseness, needed))
        pixels, mask, rock = patch.pixels, patch.scanned, self._rock_in(box)
        if not rock.all():
            soft = cv2.resize(rock * np.uint8(255), pixels.shape[1::-1])
            mask = soft > 127 if mask is None else mask & (soft > 127)
        # The unscanned fields of a large mosaic are too small to show in its overview.
        if mask is None and (padding := find_padding(pixels, to_grey(pixels))) is not None:
            if padding.mean() > 1 - _LEAST_ROCK:
                return None
            mask = ~padding
        if mask is not None and not mask.any():
            return None
        if mask is not None:
            pixels = (mirror_rock if self.recipe.mirrors_tiles else filled)(pixels, mask)
        if (pixels[0] == pixels[0, 0]).all() and (pixels == pixels[0]).all():
            return None
        um = self.pixel_size.um if self.pixel_size else None
        return View(pixels, box, index, mask, um, is_tile=True)

    def marked_overview(self) -> NDArray[np.uint8]:
        """The whole scan in RGB, with magenta over all that is left out."""
        shown = self.section.overview().on_white()
        shown = shown if shown.ndim == 3 else np.dstack([shown] * 3)
        size = shown.shape[1::-1]
        used = np.zeros(shown.shape[:2], bool)
        for index in self.on_rock:
            used[cells_of(self.grid[index], self.section, used.shape)] = True
        used &= cv2.resize(self.rock * np.uint8(255), size) > 127
        shown[~used] = shown[~used] // 2 + np.array(_SKIPPED, np.uint8) // 2
        return shown

    def _rock_in(self, box: Box) -> Cells:
        return self.rock[cells_of(box, self.section, self.rock.shape)]


@dataclass(frozen=True)
class SectionPreview:
    """What `inspect` tells of a scan."""

    format: str
    #: Columns and rows.
    shape: tuple[int, int]
    dtype: str
    pixel_size_um: float | None
    pixel_size_source: str | None
    notes: tuple[str, ...]
    #: RGB, with all that is skipped in magenta.
    overview: NDArray[np.uint8]
    #: Such as "412 of 600 tiles".
    caption: str


def rock_of(section: Section) -> Cells:
    """A small picture of the whole scan: True for rock, and False for all that lies round it."""
    survey = survey_scan(section)
    bare = find_glass(survey)
    chip = find_chip(survey, bare)
    return ~bare if chip is None else chip & survey.scanned


def header_of(source: Source, recipe: Recipe) -> Header | None:
    """A TIFF's or CZI's header. None for others, and for recipes from before scans were tiled."""
    if recipe.kind == "ct" or recipe.tile_pixels is None or not isinstance(source.content, Path):
        return None
    return read_header(source.content)


def is_section(source: Source, recipe: Recipe) -> bool:
    """Whether `source` is read by tile. Raises UnreadableError for a damaged TIFF."""
    header = header_of(source, recipe)
    return header is not None and header.is_section


def pixel_size_of(source: Source, header: Header | None) -> VoxelSize | None:
    """What the user gave, or else what the file states."""
    if source.pixel_size_um:
        return VoxelSize(source.pixel_size_um, source.pixel_size_source)
    return header.pixel_size if header else None


@contextmanager
def opened_tiling(source: Source, recipe: Recipe) -> Iterator[Tiling]:
    """For a source that `is_section`."""
    with opened_section(source.files[0]) as section:
        yield Tiling(section, recipe, pixel_size_of(source, header_of(source, recipe)))


@contextmanager
def previewed_section(
    source: Source, recipe: Recipe
) -> Iterator[tuple[SectionPreview, Iterator[View]]]:
    """The preview, and the views that any other command would analyse."""
    with opened_tiling(source, recipe) as tiling:
        section, size = tiling.section, tiling.pixel_size
        preview = SectionPreview(
            section.path.suffix[1:].lower(),
            (section.width, section.height),
            f"{section.dtype} {'colour' if section.is_colour else 'grey'}",
            size.um if size else None,
            size.source if size else None,
            tiling.notes,
            tiling.marked_overview(),
            tiling.caption,
        )
        yield preview, tiling.views()


def cells_of(box: Box, section: Section, shape: tuple[int, ...]) -> tuple[slice, slice]:
    """Where `box` lies in a picture of the whole scan that has `shape`; never nowhere."""

    def span(start: int, length: int, whole: int, cells: int) -> slice:
        first = min(round(start * cells / whole), cells - 1)
        return slice(first, max(first + 1, round((start + length) * cells / whole)))

    x, y, width, height = box
    return span(y, height, section.height, shape[0]), span(x, width, section.width, shape[1])


def _starts(length: int, side: int) -> list[int]:
    """The last tile is moved inward to be whole. A sliver of under a quarter tile is left out.

    >>> _starts(1100, 512), _starts(1200, 512), _starts(300, 512)
    ([0, 512], [0, 512, 688], [0])
    """
    starts = range(0, max(1, length - side // 4 + 1), side)
    return [max(0, min(start, length - side)) for start in starts]


def _spread(tiles: list[int], most: int | None) -> list[int]:
    """One tile from each of `most` equal runs. Equal steps could fall all in one column."""
    if most is None or len(tiles) <= most:
        return tiles
    runs = np.array_split(np.array(tiles), most)
    golden = (math.sqrt(5) - 1) / 2
    return [int(run[int((0.5 + n * golden) % 1 * len(run))]) for n, run in enumerate(runs)]
