"""A photomicrograph to a view."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from microfacies.catalog.specimen import Source
from microfacies.errors import UnreadableError
from microfacies.readers.ct.tiff import TIFF_SUFFIXES, is_stack
from microfacies.readers.images import Picture, eight_bit, read_picture, reduction
from microfacies.views.overlays import Overlays, find_overlays
from microfacies.views.rectangle import Rectangle
from microfacies.views.view import Recipe, View, filled

SMALLEST_SIDE = 16


def picture_of(source: Source, recipe: Recipe) -> Picture:
    """The source's pixels, reduced where the recipe needs fewer, alike for every format."""
    picture = _read(source, recipe)
    is_whole = picture.pixels.shape[1] == picture.width
    if not (recipe.reduces_all and is_whole):
        return picture
    factor = reduction(picture.width, picture.height, recipe.least_pixels)
    return replace(picture, pixels=_average_blocks(picture.pixels, factor))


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


def _read(source: Source, recipe: Recipe) -> Picture:
    if isinstance(source.content, Path):
        if source.content.suffix.lower() in TIFF_SUFFIXES and is_stack(source.content, surely=True):
            raise UnreadableError(
                f"{source.content.name} is a stack of slices, not a photomicrograph. A scan needs "
                "--kind ct, and a model trained on scans."
            )
        return read_picture(source.content, recipe.least_pixels)
    array = np.asarray(source.content)
    if array.ndim not in (2, 3) or array.dtype.kind not in "buif":
        raise UnreadableError(f"An array of {array.dtype} and shape {array.shape} is not an image.")
    return Picture(array, array.shape[1], array.shape[0])


@dataclass(frozen=True)
class Field:
    """A view, with what `inspect` needs to show how it came about."""

    view: View
    #: The whole picture in 8 bits, overlays and all.
    whole: NDArray[np.uint8]
    overlays: Overlays
    #: Whether some pixels are transparent or NaN.
    has_holes: bool


def view_of_picture(
    picture: Picture, source: Source, recipe: Recipe, smallest: int = SMALLEST_SIDE
) -> View:
    """The field in 8 bits. Transparent and NaN pixels are masked, and overlays if so asked."""
    return field_of(picture, source, recipe, smallest).view


def field_of(
    picture: Picture, source: Source, recipe: Recipe, smallest: int = SMALLEST_SIDE
) -> Field:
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
        mask=visible,
        pixel_size_um=source.pixel_size_um,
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
        pixels = eight_bit(filled(stored[crop.slices], mask))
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
