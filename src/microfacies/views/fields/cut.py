"""A photomicrograph to a view."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from microfacies.catalog.specimen import Source
from microfacies.errors import UnreadableError
from microfacies.readers.ct import VoxelSize
from microfacies.readers.images import Picture, read_pictures, reduction
from microfacies.readers.pixels import eight_bit, mend_stuck_pixels
from microfacies.readers.pyramid import read_header
from microfacies.views.fields.overlays import Overlays, find_overlays
from microfacies.views.fields.rectangle import Rectangle
from microfacies.views.view import Recipe, View, filled

SMALLEST_SIDE = 16


def read_fields(
    source: Source, recipe: Recipe, index: int | None = None
) -> Iterator[tuple[Picture, VoxelSize | None]]:
    """Each field of a source, or only number `index`, with the pixel size given or stated for it.

    They are reduced where the recipe needs fewer pixels, alike for every format.
    """
    content = source.content
    header = read_header(content) if isinstance(content, Path) else None
    if header and header.is_stack:
        raise UnreadableError(
            f"{source.files[0].name} is a stack of slices, not a photomicrograph. A scan needs "
            "--kind ct, and a model trained on scans."
        )
    # Recipes from before scans were tiled take no size from the file.
    sizes = dict(enumerate(header.field_pixel_sizes)) if header and recipe.tile_pixels else {}
    um = source.pixel_size_um
    for picture in _read(source, recipe, index):
        pixels = mend_stuck_pixels(picture.pixels)
        if recipe.reduces_all and pixels.shape[1] == picture.width and pixels.size:
            factor = reduction(picture.width, picture.height, recipe.least_pixels)
            pixels = _average_blocks(pixels, factor)
        size = VoxelSize(um, source.pixel_size_source) if um else sizes.get(picture.index)
        yield replace(picture, pixels=pixels), size


def picture_of(source: Source, recipe: Recipe) -> Picture:
    """The source's first field."""
    return next(read_fields(source, recipe))[0]


def cut_fields(
    source: Source, recipe: Recipe, index: int | None = None, smallest: int = SMALLEST_SIDE
) -> Iterator[View]:
    """The view of each of `read_fields`."""
    for picture, size in read_fields(source, recipe, index):
        scaled = replace(source, pixel_size_um=size.um) if size else source
        yield field_of(picture, scaled, recipe, smallest).view


def _average_blocks(pixels: NDArray[Any], side: int) -> NDArray[Any]:
    """What a JPEG decoder gives at a reduced size, to within rounding."""
    if side == 1 or np.atleast_3d(pixels).shape[2] > 4:
        return pixels
    if pixels.dtype not in (np.uint8, np.uint16):
        pixels = pixels.astype(np.float32)
    # Halving has a fast path, which three times over is still quicker than one step.
    for _ in range(side.bit_length() - 1):
        down, across = (length % 2 for length in pixels.shape[:2])
        if down or across:
            pixels = cv2.copyMakeBorder(pixels, 0, down, 0, across, cv2.BORDER_REPLICATE)
        pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return pixels


def _read(source: Source, recipe: Recipe, index: int | None) -> Iterable[Picture]:
    if isinstance(source.content, Path):
        return read_pictures(source.content, recipe.least_pixels, index)
    array = np.asarray(source.content)
    if array.ndim not in (2, 3) or array.dtype.kind not in "buif":
        raise UnreadableError(f"An array of {array.dtype} and shape {array.shape} is not an image.")
    return [Picture(array, array.shape[1], array.shape[0])]


@dataclass(frozen=True)
class Field:
    """A view, with what `inspect` needs to show how it came about."""

    view: View
    #: The whole picture in 8 bits, overlays and all.
    whole: NDArray[np.uint8]
    overlays: Overlays
    #: Whether some pixels are transparent or NaN.
    has_holes: bool


def field_of(
    picture: Picture, source: Source, recipe: Recipe, smallest: int = SMALLEST_SIDE
) -> Field:
    """The field in 8 bits. Transparent and NaN pixels are masked, and overlays if so asked."""
    name = source.name.rpartition("/")[2]
    if min(picture.width, picture.height) < smallest:
        raise UnreadableError(
            f"{name} is {picture.width}×{picture.height} pixels, too small to show a texture. "
            f"Give an image of at least {smallest} pixels a side."
        )
    stored, visible = _colour_and_mask(np.atleast_3d(picture.pixels), name)
    if visible is not None and not visible.any():
        raise UnreadableError(f"{name} has no visible pixels. Export it again.")
    whole = np.ascontiguousarray(eight_bit(filled(stored, visible)))
    view = View(
        whole,
        (0, 0, picture.width, picture.height),
        picture.index,
        mask=visible,
        pixel_size_um=source.pixel_size_um,
        notes=picture.notes,
    )
    untouched = Field(view, whole, Overlays(Rectangle.around(whole)), visible is not None)
    if not recipe.masks_overlays:
        return untouched
    overlays = find_overlays(whole if visible is None else _speckled(whole, visible))
    if not overlays.names:
        return untouched
    crop, mask = overlays.crop, overlays.rock()
    if visible is not None:
        mask = visible[crop.slices] if mask is None else mask & visible[crop.slices]
    if mask is not None and not mask.any():
        return untouched
    pixels = whole[crop.slices]
    if stored.dtype != np.uint8:  # A bar of full white must not set a 12-bit camera's range.
        pixels = eight_bit(mend_stuck_pixels(filled(stored[crop.slices], mask)))
    pixels = np.ascontiguousarray(overlays.hidden(pixels))
    box = crop.box(picture.width / whole.shape[1], picture.height / whole.shape[0])
    return replace(
        untouched, view=replace(view, pixels=pixels, box=box, mask=mask), overlays=overlays
    )


def _speckled(pixels: NDArray[np.uint8], visible: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """With noise where nothing is visible, since the flat fill there would pass for a box."""
    noise = np.random.default_rng(0).integers(64, 192, visible.shape, np.uint8)
    return np.where(visible.T, pixels.T, noise.T).T.copy()


def _colour_and_mask(
    pixels: NDArray[Any], name: str
) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    channels = pixels.shape[2]
    if not 1 <= channels <= 4:
        raise UnreadableError(
            f"{name} has {channels} channels. Give grey or RGB, with the channels last."
        )
    mask = pixels[..., -1] > 0 if channels in (2, 4) else None
    if pixels.dtype.kind == "f":
        finite = np.isfinite(pixels).all(axis=2)
        mask = finite if mask is None else mask & finite
    colour = pixels[..., 0] if channels < 3 else pixels[..., :3]
    return colour, None if mask is None or mask.all() else mask
