"""The one way from a source to its views."""

import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from microfacies.catalog.specimen import Source
from microfacies.errors import UnreadableError
from microfacies.readers.contents import Box
from microfacies.readers.images import count_pixels
from microfacies.views.fields.field import read_fields
from microfacies.views.plugs.slices import open_plug, open_volume, read_slice, turn_volume
from microfacies.views.scale import decide_scale
from microfacies.views.scans.tiles import is_section, open_tiling, read_scan_header
from microfacies.views.view import Extent, Pixels, Recipe, View, crop, fit_within

#: Raise this whenever the same files would give other views, so that caches are not reused.
VIEWS_VERSION = 5
#: The square in a round plug that nearly fills its frame covers about this much of the frame.
_BOX_SHARE = 0.4


def read_views(source: Source, recipe: Recipe) -> Iterator[View]:
    """Yield a source's views one at a time. Raises UnreadableError where it cannot be used."""
    if recipe.kind == "ct":
        with open_plug(source, recipe) as plug:
            yield from plug.cut_views()
    elif is_section(source, recipe):
        with open_tiling(source, recipe) as tiling:
            yield from tiling.cut_views()
    else:
        yield from (field.view for field in read_fields(source, recipe))


def estimate_extent(source: Source, recipe: Recipe) -> Extent:
    """How much rock each view of a source will show, from its headers alone."""
    if recipe.kind == "ct":
        with closing(open_volume(source)) as volume:
            across, _ = turn_volume(volume, recipe)
            pixels = math.ceil(_BOX_SHARE * math.prod(across.shape[1:]))
            scale = decide_scale(source, across.voxel)
        return Extent(pixels, scale.um if scale else None)
    header = read_scan_header(source, recipe)
    scale = decide_scale(source, header.pixel_size if header else None)
    um = scale.um if scale else None
    if header and header.is_section and recipe.tile_pixels:
        return Extent(recipe.tile_pixels**2, um, "tile")
    return Extent(header.width * header.height if header else _count_pixels(source), um, "field")


def read_view(source: Source, recipe: Recipe, index: int, box: Box) -> View:
    """Read one view of a source again, by its number and its box.

    A slice has its own grey window, and not the plug's.
    """
    if recipe.kind == "ct":
        view = read_slice(source, index, box, recipe.axis)
    elif is_section(source, recipe):
        with open_tiling(source, recipe) as tiling:
            view = tiling.read_tile(index, box)
    else:
        view = next((field.view for field in read_fields(source, recipe, index)), None)
    if view is None:
        raise _explain_change(source)
    return view


def read_thumbnail(source: Source, recipe: Recipe, index: int, box: Box, side: int) -> Pixels:
    """A quick picture of a view's box, grey or RGB, with no side longer than `side`."""
    coarseness = max(box[2:]) / side
    if recipe.kind == "ct":
        pixels = read_view(source, recipe, index, box).to_eight_bit()
    elif is_section(source, recipe):
        with open_tiling(source, recipe) as tiling:
            pixels = tiling.choose_light(index).read(box, coarseness).show_on_white()
    else:
        least = math.ceil(_count_pixels(source, index) / coarseness**2)
        quick = replace(recipe, least_pixels=least, masks_overlays=False)
        field = next(read_fields(source, quick, index), None)
        if field is None:
            raise _explain_change(source)
        x, y, width, height = (round(value * field.whole.shape[1] / field.width) for value in box)
        pixels = crop(field.whole, (x, y, max(1, width), max(1, height)))
    if not pixels.size:
        raise _explain_change(source)
    return fit_within(pixels, side)


def _count_pixels(source: Source, index: int = 0) -> int:
    content = source.content
    if isinstance(content, Path):
        return count_pixels(content, index)
    return math.prod(np.asarray(content).shape[:2])


def _explain_change(source: Source) -> UnreadableError:
    return UnreadableError(
        f"{source.name} has changed since it was analysed. Run the command again."
    )
