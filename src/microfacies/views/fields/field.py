"""A photomicrograph to a view."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from microfacies.arrays import Mask
from microfacies.catalog.specimen import Source
from microfacies.errors import UnreadableError
from microfacies.readers.header import read_header
from microfacies.readers.images import Picture, choose_reduction, read_pictures
from microfacies.readers.pixels import mend_stuck_pixels, to_eight_bit
from microfacies.views.fields.overlays import Overlays, find_overlays
from microfacies.views.fields.rectangle import Rectangle
from microfacies.views.scale import Scale, decide_scale
from microfacies.views.view import Pixels, Raster, Recipe, View, fill_masked

SMALLEST_SIDE = 16


class Field:
    """A photomicrograph's `view`, with the `whole` picture that it was cut from."""

    def __init__(self, picture: Picture, name: str, scale: Scale | None, recipe: Recipe) -> None:
        """Bring `picture` to 8 bits, and mask its holes and, as the recipe says, its overlays."""
        #: The file's own size, and the type of its values.
        self.width, self.height, self.dtype = picture.width, picture.height, picture.pixels.dtype
        stored, visible = _split_alpha(np.atleast_3d(picture.pixels), name)
        if visible is not None and not visible.any():
            raise UnreadableError(f"{name} has no visible pixels. Export it again.")
        #: In 8 bits, overlays and all. It may be reduced from the file's size.
        self.whole = np.ascontiguousarray(to_eight_bit(fill_masked(stored, visible)))
        box = 0, 0, self.width, self.height
        self.view = View(self.whole, box, picture.index, visible, scale, notes=picture.notes)
        self.overlays = Overlays(Rectangle.around(self.whole))
        if recipe.masks_overlays:
            self._mask_overlays(stored, visible)
        self.left_out = self.overlays.names + ["transparency"] * (visible is not None)

    def _mask_overlays(self, stored: Raster, visible: Mask | None) -> None:
        """Narrow the view to the rock, unless there is no overlay or no rock would be left."""
        whole = self.whole
        overlays = find_overlays(whole if visible is None else _add_speckle(whole, visible))
        crop, mask = overlays.crop, overlays.mark_rock()
        if visible is not None:
            mask = visible[crop.slices] if mask is None else mask & visible[crop.slices]
        if not overlays.names or (mask is not None and not mask.any()):
            return
        pixels = whole[crop.slices]
        if stored.dtype != np.uint8:  # A bar of full white must not set a 12-bit camera's range.
            pixels = to_eight_bit(mend_stuck_pixels(fill_masked(stored[crop.slices], mask)))
        pixels = np.ascontiguousarray(overlays.cover(pixels))
        box = crop.to_box(self.width / whole.shape[1], self.height / whole.shape[0])
        self.view, self.overlays = replace(self.view, pixels=pixels, box=box, mask=mask), overlays

    def mark_rock(self) -> Mask:
        """True where the pixels of the whole picture are analysed."""
        rock = np.zeros(self.whole.shape[:2], bool)
        rock[self.overlays.crop.slices] = True if self.view.mask is None else self.view.mask
        return rock


def read_fields(
    source: Source, recipe: Recipe, index: int | None = None, smallest: int = SMALLEST_SIDE
) -> Iterator[Field]:
    """Each field of a source, or only number `index`. One under `smallest` pixels is refused.

    They are reduced where the recipe needs fewer pixels, alike for every format.
    """
    header = read_header(source.content) if isinstance(source.content, Path) else None
    if header and header.is_stack:
        raise UnreadableError(
            f"{source.files[0].name} is a stack of slices, not a photomicrograph. A scan needs "
            "--kind ct, and a model trained on scans."
        )
    # Recipes from before scans were tiled take no size from the file.
    stated = dict(enumerate(header.field_pixel_sizes)) if header and recipe.tile_pixels else {}
    name = source.name.rpartition("/")[2]
    for picture in _read_pictures(source, recipe, index):
        if min(picture.width, picture.height) < smallest:
            raise UnreadableError(
                f"{name} is {picture.width}×{picture.height} pixels, too small to show a texture. "
                f"Give an image of at least {smallest} pixels a side."
            )
        pixels = mend_stuck_pixels(picture.pixels)
        if recipe.reduces_all and pixels.shape[1] == picture.width:
            factor = choose_reduction(picture.width, picture.height, recipe.least_pixels)
            pixels = _reduce_like_jpeg(pixels, factor)
        scale = decide_scale(source, stated.get(picture.index))
        yield Field(replace(picture, pixels=pixels), name, scale, recipe)


def _reduce_like_jpeg(pixels: Raster, side: int) -> Raster:
    """Average blocks of 2, 4 or 8 pixels a side, as a JPEG decoder does at a reduced size."""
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


def _read_pictures(source: Source, recipe: Recipe, index: int | None) -> Iterable[Picture]:
    if isinstance(source.content, Path):
        return read_pictures(source.content, recipe.least_pixels, index)
    array = np.asarray(source.content)
    if array.ndim not in (2, 3) or array.dtype.kind not in "buif":
        raise UnreadableError(f"An array of {array.dtype} and shape {array.shape} is not an image.")
    return [Picture(array, array.shape[1], array.shape[0])]


def _add_speckle(pixels: Pixels, visible: Mask) -> Pixels:
    """Put noise where nothing is `visible`, since a flat fill there would pass for a box."""
    noise = np.random.default_rng(0).integers(64, 192, visible.shape, np.uint8)
    return np.where(visible.T, pixels.T, noise.T).T.copy()


def _split_alpha(pixels: Raster, name: str) -> tuple[Raster, Mask | None]:
    channels = pixels.shape[2]
    if not 1 <= channels <= 4:
        raise UnreadableError(
            f"{name} has {channels} channels. Give grey or RGB, with the channels last."
        )
    mask = pixels[..., -1] > 0 if channels in (2, 4) else None
    if pixels.dtype.kind == "f":
        finite = np.asarray(np.isfinite(pixels).all(axis=2))
        mask = finite if mask is None else mask & finite
    colour = pixels[..., 0] if channels < 3 else pixels[..., :3]
    return colour, None if mask is None or mask.all() else mask
