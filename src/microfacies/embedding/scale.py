"""Settle, from the training set's headers, the scale and the size that views are taken at."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from microfacies.catalog.specimen import Source, Specimen
from microfacies.errors import UnreadableError, join_names
from microfacies.runtime.resources import Runtime
from microfacies.views.reading import estimate_extent
from microfacies.views.view import Extent, Recipe

_TILE_SIDES = (256, 4096)


def choose_scale(
    specimens: Sequence[Specimen], recipe: Recipe, runtime: Runtime
) -> tuple[list[Extent], Recipe, list[str]]:
    """How much rock each source's views show, the recipe fitted to that, and notes for the user.

    Pixel sizes are used only where every source has one.
    """

    def extent(source: Source) -> Extent | None:
        try:
            return estimate_extent(source, recipe)
        except UnreadableError:
            return None  # It is reported when the source is read.

    sources = [source for s in specimens if not s.problem for source in s.sources]
    found = zip(sources, runtime.executor.map(extent, sources), strict=True)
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
