"""The one way from a source to its views."""

import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from microfacies.catalog.specimen import Source
from microfacies.errors import UnreadableError
from microfacies.readers.images import pixel_count
from microfacies.views.fields.cut import cut_fields, field_of, read_fields
from microfacies.views.plugs.cut import (
    cropped,
    open_volume,
    opened_plug,
    slice_again,
    turned,
    voxel_of,
)
from microfacies.views.scans.cut import header_of, is_section, opened_tiling, pixel_size_of
from microfacies.views.view import Box, Extent, Recipe, View, resized

#: Raise this whenever the same files would give other views, so that caches are not reused.
VIEWS_VERSION = 5
#: The square in a round plug that nearly fills its frame covers about this much of the frame.
_BOX_SHARE = 0.4


def views_of(source: Source, recipe: Recipe) -> Iterator[View]:
    """Yield views one at a time. Raises UnreadableError where the source cannot be used."""
    if recipe.kind == "ct":
        with opened_plug(source, recipe) as plug:
            yield from plug.views(recipe)
    elif is_section(source, recipe):
        with opened_tiling(source, recipe) as tiling:
            yield from tiling.views()
    else:
        yield from cut_fields(source, recipe)


def extent_of(source: Source, recipe: Recipe) -> Extent:
    """How much rock each view will show, from headers alone."""
    if recipe.kind == "ct":
        with closing(open_volume(source)) as volume:
            across, _ = turned(volume, recipe)
            voxel = voxel_of(source, across)
            return Extent(
                math.ceil(_BOX_SHARE * math.prod(across.shape[1:])), voxel.um if voxel else None
            )
    header = header_of(source, recipe)
    size = pixel_size_of(source, header)
    um = size.um if size else None
    if header and header.is_section and recipe.tile_pixels:
        return Extent(recipe.tile_pixels**2, um, "tile")
    return Extent(header.width * header.height if header else _pixels_in(source), um, "field")


def view_at(source: Source, recipe: Recipe, index: int, box: Box) -> View:
    """One of the views of `views_of` again, by its number and box.

    A slice has its own grey window, and not the plug's.
    """
    if recipe.kind == "ct":
        view = slice_again(source, index, box, recipe.axis)
    elif is_section(source, recipe):
        with opened_tiling(source, recipe) as tiling:
            view = tiling.view(index, box)
    else:
        view = next(cut_fields(source, recipe, index), None)
    if view is None:
        raise _changed(source)
    return view


def glimpse(source: Source, recipe: Recipe, index: int, box: Box, side: int) -> NDArray[np.uint8]:
    """A quick picture of a view's box, grey or RGB, with no side longer than `side`."""
    coarseness = max(box[2:]) / side
    if recipe.kind == "ct":
        pixels = view_at(source, recipe, index, box).eight_bit()
    elif is_section(source, recipe):
        with opened_tiling(source, recipe) as tiling:
            pixels = tiling.light_of(index).read(box, coarseness).on_white()
    else:
        least = math.ceil(_pixels_in(source, index) / coarseness**2)
        quick = replace(recipe, least_pixels=least, masks_overlays=False)
        picture, _ = next(read_fields(source, quick, index), (None, None))
        if picture is None:
            raise _changed(source)
        whole = field_of(picture, source, quick).view.pixels
        x, y, width, height = (round(value * whole.shape[1] / picture.width) for value in box)
        pixels = cropped(whole, (x, y, max(1, width), max(1, height)))
    if not pixels.size:
        raise _changed(source)
    pixels = np.ascontiguousarray(pixels)
    zoom = min(1, side / max(pixels.shape[:2]))
    return resized(pixels, *(max(1, round(length * zoom)) for length in pixels.shape[1::-1]))


def _pixels_in(source: Source, index: int = 0) -> int:
    content = source.content
    if isinstance(content, Path):
        return pixel_count(content, index)
    return math.prod(np.asarray(content).shape[:2])


def _changed(source: Source) -> UnreadableError:
    return UnreadableError(
        f"{source.name} has changed since it was analysed. Run the command again."
    )
