"""A scan to views: equally spaced slices across the plug, cropped to the rock."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from microfacies.catalog.specimen import Source
from microfacies.errors import UnreadableError
from microfacies.readers.ct import Scan, Volume, VoxelSize, open_scan, resliced
from microfacies.readers.ct.array import ArrayVolume
from microfacies.readers.ct.positions import UnevenStack, spaced_by_position
from microfacies.readers.ct.projections import (
    RECONSTRUCT,
    named_as_reconstruction,
    shows_projections,
)
from microfacies.views.plugs.rock import Rock, find_rock, spaced
from microfacies.views.view import Axis, Box, Recipe, View, filled


@dataclass(frozen=True)
class Plug:
    """An open scan, turned so that its slices cross the plug, with the rock found."""

    stored: Volume
    across: Volume
    #: The place in the stored stack of each slice of `across`.
    places: range | list[int]
    rock: Rock
    voxel: VoxelSize | None

    def chosen(self, count: int) -> list[int]:
        """Equally spaced slices of `across`, from end to end of the rock; one is the middle."""
        first, last = self.rock.first, self.rock.last
        if isinstance(self.across, UnevenStack):
            inside = self.across.positions[first : last + 1]
            return [first + index for index in spaced_by_position(inside, count)]
        if count == 1:
            return [(first + last) // 2]
        return spaced(first, last, count)

    def views(self, recipe: Recipe) -> Iterator[View]:
        found = 0
        for at in self.chosen(recipe.slices):
            box = self.rock.box(at)
            values = cropped(self.across.read(at), box)
            if view := _view(values, self.rock.window, box, self.places[at], self.voxel):
                yield view if found else replace(view, notes=self.across.notes)
                found += 1
        if not found:
            raise UnreadableError("Every slice taken is blank. Export the reconstruction again.")


def windowed(values: NDArray[Any], window: tuple[float, float]) -> NDArray[np.float32]:
    """With the rock's own grey range as 0 to 1, bit depth and grey window drop out."""
    low, high = window
    pixels = values.astype(np.float32)
    pixels -= low
    pixels /= high - low
    return pixels


def slice_again(source: Source, index: int, box: Box, axis: Axis) -> View | None:
    """A view of `Plug.views`, but in its own grey window, which spares finding the rock again."""
    with closing(open_volume(source)) as volume:
        if not 0 <= index < volume.shape["zyx".index(axis)]:
            return None
        across, at = (volume, index) if axis == "z" else (resliced(volume, axis, [index]), 0)
        values, voxel = cropped(across.read(at), box), voxel_of(source, across)
    sample = values.ravel()[:: 1 + values.size // 50_000]
    sample = np.sort(sample[np.isfinite(sample)])
    if not sample.size:
        return None
    low, high = (float(sample[int(share * len(sample))]) for share in (0.005, 0.995))
    return _view(values, (low, high if high > low else low + 1), box, index, voxel)


def _view(
    values: NDArray[Any], window: tuple[float, float], box: Box, index: int, voxel: VoxelSize | None
) -> View | None:
    """None for a slice that the scanner dropped: blank, or mostly without values."""
    pixels = windowed(values, window)
    mask = np.isfinite(pixels) if values.dtype.kind == "f" else None
    if mask is not None and mask.mean() < 0.5:
        return None
    mask = None if mask is None or mask.all() else mask
    pixels = filled(pixels, mask)
    if pixels.min() == pixels.max():
        return None
    return View(pixels, box, index, mask, voxel.um if voxel else None)


def open_volume(source: Source) -> Volume:
    content = source.content
    if isinstance(content, Scan):
        return open_scan(content, source.hints)
    return ArrayVolume(np.asarray(content))


def voxel_of(source: Source, volume: Volume) -> VoxelSize | None:
    """What the user gave, or else what the files say."""
    return VoxelSize(source.pixel_size_um, "given") if source.pixel_size_um else volume.voxel


def turned(volume: Volume, recipe: Recipe) -> tuple[Volume, range | list[int]]:
    """`volume` sliced across the recipe's axis, and where each of those slices lies in it."""
    if recipe.axis == "z":
        return volume, range(volume.shape[0])
    # Each section needs the whole stack, so all are gathered at once, with spares for the ends.
    length = volume.shape["zyx".index(recipe.axis)]
    places = spaced(0, length - 1, max(32, round(1.3 * recipe.slices)))
    return resliced(volume, recipe.axis, places), places


@contextmanager
def opened_plug(source: Source, recipe: Recipe) -> Iterator[Plug]:
    with closing(open_volume(source)) as volume:
        if volume.segmented:
            raise UnreadableError(
                "The file says that it is segmented. The model needs the greyscale "
                "reconstruction: give that instead."
            )
        if not any(map(named_as_reconstruction, source.files[:1])) and shows_projections(volume):
            raise UnreadableError(
                f"These look like X-ray projections, not slices. {RECONSTRUCT} If they are slices, "
                'add "_rec" to the name of their folder.'
            )
        across, places = turned(volume, recipe)
        yield Plug(volume, across, places, find_rock(across), voxel_of(source, across))


def cropped(pixels: NDArray[Any], box: Box) -> NDArray[Any]:
    x, y, width, height = box
    return pixels[y : y + height, x : x + width]
