"""A scan to views: equally spaced slices across the plug, cropped to the rock."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np

from microfacies.arrays import Floats
from microfacies.catalog.specimen import Source
from microfacies.errors import UnreadableError
from microfacies.readers.contents import Box
from microfacies.readers.ct.formats import open_scan
from microfacies.readers.ct.projections import (
    RECONSTRUCT,
    is_named_as_reconstruction,
    shows_projections,
)
from microfacies.readers.ct.scan import Scan
from microfacies.readers.ct.volume import Volume, reslice, space_by_position
from microfacies.views.plugs.rock import Window, find_rock, space_slices
from microfacies.views.scale import Scale, decide_scale
from microfacies.views.view import Axis, Raster, Recipe, View, crop, fill_masked


class Plug:
    """An open scan, turned so that its slices cross the plug, with the rock found."""

    def __init__(self, source: Source, stored: Volume, recipe: Recipe) -> None:
        self.stored, self.recipe = stored, recipe
        self.across, self.places = turn_volume(stored, recipe)
        self.rock, self.scale = find_rock(self.across), decide_scale(source, self.across.voxel)

    def choose_slices(self, count: int) -> list[int]:
        """Equally spaced slices of `across`, from end to end of the rock; one is the middle."""
        first, last = self.rock.first, self.rock.last
        if self.across.positions is not None:
            inside = self.across.positions[first : last + 1]
            return [first + index for index in space_by_position(inside, count)]
        if count == 1:
            return [(first + last) // 2]
        return space_slices(first, last, count)

    def cut_views(self) -> Iterator[View]:
        found = 0
        for at in self.choose_slices(self.recipe.slices):
            box = self.rock.locate_box(at)
            values = crop(self.across.read(at), box)
            if view := _make_view(values, self.rock.window, box, self.places[at], self.scale):
                yield view if found else replace(view, notes=self.across.notes)
                found += 1
        if not found:
            raise UnreadableError("Every slice taken is blank. Export the reconstruction again.")


def apply_window(values: Raster, window: Window) -> Floats:
    """Scale `values` so that `window` is 0 to 1, which takes out the scan's bit depth."""
    low, high = window
    return np.asarray(np.subtract(values, low, dtype=np.float32) / (high - low))


def read_slice(source: Source, index: int, box: Box, axis: Axis) -> View | None:
    """Read one slice's view in a grey window of its own, which spares finding the rock again."""
    with closing(open_volume(source)) as volume:
        if not 0 <= index < volume.shape["zyx".index(axis)]:
            return None
        across, at = (volume, index) if axis == "z" else (reslice(volume, axis, [index]), 0)
        values, scale = crop(across.read(at), box), decide_scale(source, across.voxel)
    sample = values.ravel()[:: 1 + values.size // 50_000]
    sample = np.sort(sample[np.isfinite(sample)])
    if not sample.size:
        return None
    low, high = (float(sample[int(share * len(sample))]) for share in (0.005, 0.995))
    return _make_view(values, (low, high if high > low else low + 1), box, index, scale)


def _make_view(
    values: Raster, window: Window, box: Box, index: int, scale: Scale | None
) -> View | None:
    """The view of a cropped slice. None where it is blank, or mostly without values."""
    pixels = apply_window(values, window)
    mask = np.isfinite(pixels) if values.dtype.kind == "f" else None
    if mask is not None and mask.mean() < 0.5:
        return None
    mask = None if mask is None or mask.all() else mask
    pixels = fill_masked(pixels, mask)
    if pixels.min() == pixels.max():
        return None
    return View(pixels, box, index, mask, scale)


def open_volume(source: Source) -> Volume:
    content = source.content
    if isinstance(content, Scan):
        return open_scan(content, source.hints)
    return Volume.of(np.asarray(content))


def turn_volume(volume: Volume, recipe: Recipe) -> tuple[Volume, range | list[int]]:
    """`volume` sliced across the recipe's axis, and where each of those slices lies in it."""
    if recipe.axis == "z":
        return volume, range(volume.shape[0])
    # Each section needs the whole stack, so all are gathered at once, with spares for the ends.
    length = volume.shape["zyx".index(recipe.axis)]
    places = space_slices(0, length - 1, max(32, round(1.3 * recipe.slices)))
    return reslice(volume, recipe.axis, places), places


@contextmanager
def open_plug(source: Source, recipe: Recipe) -> Iterator[Plug]:
    with closing(open_volume(source)) as volume:
        if volume.segmented:
            raise UnreadableError(
                "The file says that it is segmented. The model needs the greyscale "
                "reconstruction: give that instead."
            )
        if not any(map(is_named_as_reconstruction, source.files[:1])) and shows_projections(volume):
            raise UnreadableError(
                f"These look like X-ray projections, not slices. {RECONSTRUCT} If they are slices, "
                'add "_rec" to the name of their folder.'
            )
        yield Plug(source, volume, recipe)
