"""A collection that is read and embedded at one scale, and grouped. None of this needs a label."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from microfacies.catalog.specimen import Source, Specimen
from microfacies.embedding.extract import Extracted, Step, extract, join_notes
from microfacies.embedding.groups import Grouping, group_specimens, recall_likeness
from microfacies.errors import UnreadableError, join_names
from microfacies.runtime.resources import Runtime
from microfacies.views.reading import estimate_extent
from microfacies.views.view import Extent, Recipe

#: A whole-section scan counts in training with as many tiles as a plug has slices.
_TRAINING_TILES = 100
_TILE_SIDES = (256, 4096)


class Collection:
    """Making one reads only headers, to settle the scale. `embed` then reads the pixels."""

    def __init__(
        self,
        specimens: Sequence[Specimen],
        recipe: Recipe,
        runtime: Runtime,
        group_by: str | None = None,
    ) -> None:
        #: `recipe` tells how the views of `items` are cut.
        self.extents, self.recipe, self.notes = _choose_scale(specimens, recipe, runtime)
        #: After `embed`, only those that could be read, in the order of `items`.
        self.specimens = list(specimens)
        self.items: list[Extracted] = []
        self.failed: list[Extracted] = []
        self._runtime, self._group_by = runtime, group_by
        self._embedded_as: object = None

    def embed(self, step: Step, least_pixels: int | None, screen: Step | None = None) -> None:
        """Fill `items`, and add what cannot be read to `failed`. `screen` is a second step.

        `step` needs `least_pixels` of each field. Only the last step's arrays are held.
        """
        recipe = replace(self.recipe, least_pixels=least_pixels, most_tiles=_TRAINING_TILES)
        if self._embedded_as == (step.key, recipe):
            return
        self.items, self.recipe = [], recipe
        for item in extract(self.specimens, recipe, step, self._runtime, True, screen):
            if problem := item.problem or self._find_problem(item):
                self.failed.append(Extracted(item.specimen, problem=problem))
            else:
                self.items.append(item)
        self.specimens = [item.specimen for item in self.items]
        if not self._embedded_as:
            self.notes += join_notes((item.specimen.name, item.notes) for item in self.items)
        self._embedded_as = (step.key, recipe)

    @cached_property
    def grouping(self) -> Grouping:
        """Which of `items` look like one specimen. The runtime must still be open."""
        likeness = recall_likeness(self.items, self._runtime.store)
        return group_specimens(self.items, self.recipe.kind, self._group_by, likeness)

    def _find_problem(self, item: Extracted) -> str | None:
        """Why a specimen that could be read is still of no use. Any is of use here."""
        return None


def _choose_scale(
    specimens: Sequence[Specimen], recipe: Recipe, runtime: Runtime
) -> tuple[list[Extent], Recipe, list[str]]:
    """How much rock each source's views show, the recipe fitted to that, and notes for the user.

    Pixel sizes are used only where every source has one.
    """

    def estimate(source: Source) -> Extent | None:
        try:
            return estimate_extent(source, recipe)
        except UnreadableError:
            return None  # It is reported when the source is read.

    sources = [source for s in specimens if not s.problem for source in s.sources]
    found = zip(sources, runtime.executor.map(estimate, sources), strict=True)
    read = [(source.name, each) for source, each in found if each]
    if not read:
        return [], recipe, []
    notes = []
    unknown = [name for name, each in read if not each.pixel_size_um]
    if 0 < len(unknown) < len(read):
        notes.append(
            f"No pixel size is used, because it is unknown for {join_names(unknown, 3)}. Give "
            "--pixel-size-um or a pixel_size_um column to compare rock at one scale."
        )
    extents = [each for _, each in read]
    if recipe.kind != "ct":
        recipe = _fit_tiles(recipe, extents, scaled=not unknown)
        extents = [_measure_tile(each, recipe) if each.view == "tile" else each for each in extents]
    return extents, recipe, notes


def _fit_tiles(recipe: Recipe, extents: Sequence[Extent], scaled: bool) -> Recipe:
    """Set the recipe's tiles to show as much rock as the usual training field does."""
    usual = [each for each in extents if each.view == "field"] or extents
    sides = np.clip([math.sqrt(each.pixels) for each in usual], *_TILE_SIDES)
    tile_pixels = 32 * round(float(np.median(sides)) / 32)
    if not scaled:
        return replace(recipe, tile_pixels=tile_pixels)
    tile_um = np.median(sides * [each.pixel_size_um or 0 for each in usual])
    return replace(recipe, tile_pixels=tile_pixels, tile_um=float(f"{tile_um:.2g}"))


def _measure_tile(extent: Extent, recipe: Recipe) -> Extent:
    scaled = recipe.tile_um and extent.pixel_size_um and recipe.tile_um / extent.pixel_size_um
    return replace(extent, pixels=round((scaled or recipe.tile_pixels or 0) ** 2))
