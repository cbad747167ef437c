"""One field in plane and in crossed light, as a single view."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from microfacies.arrays import Mask
from microfacies.catalog.specimen import Source
from microfacies.errors import UnreadableError, join_names
from microfacies.views.fields.field import Field, read_fields
from microfacies.views.fields.padding import mirror_rock
from microfacies.views.fields.rectangle import Rectangle
from microfacies.views.scale import Scale
from microfacies.views.view import Pixels, Recipe, View, resize


def read_both_lights(sources: Sequence[Source], recipe: Recipe) -> View:
    """The view of a field from two files, or from one file that holds both pictures.

    The crossed picture is the one whose source says so, or else the second. It is resized to the
    other, but not shifted: the stage must not have moved. What is left out of either is left out
    of both. Raises UnreadableError where the pictures cannot be of one field.
    """
    names = join_names(source.name for source in sources)
    ordered = sorted(sources, key=lambda each: (each.light == "crossed") - (each.light == "plane"))
    fields = [field for source in ordered for field in read_fields(source, recipe)]
    shapes = [field.width / field.height for field in fields]
    if len(fields) != 2 or not math.isclose(*shapes, rel_tol=0.01):
        sizes = join_names(f"{field.width}×{field.height}" for field in fields)
        raise UnreadableError(
            f"{names} cannot be one field in two lights, at {sizes} pixels. Give two pictures of "
            "one shape."
        )
    plane, crossed = fields
    rows, columns = plane.whole.shape[:2]
    (first, second), masks = zip(*(_uncrop(each, columns, rows) for each in fields), strict=True)
    rock = masks[0] & masks[1]
    if not rock.any():
        raise UnreadableError(f"{names} show no rock in common. Check that they are of one field.")
    crop = Rectangle.bounding(rock)
    mask = None if rock[crop.slices].all() else rock[crop.slices]
    first, second = (
        np.ascontiguousarray(each if mask is None else mirror_rock(each, mask))
        for each in (first[crop.slices], second[crop.slices])
    )
    scale, other = plane.view.scale, crossed.view.scale
    scale = scale or (other and Scale(other.um * crossed.width / plane.width, other.origin))
    box = crop.to_box(plane.width / columns, plane.height / rows)
    return replace(plane.view, pixels=first, crossed=second, box=box, mask=mask, scale=scale)


def _uncrop(field: Field, columns: int, rows: int) -> tuple[Pixels, Mask]:
    """The field's view back in its whole picture, and where that is rock, at another size."""
    pixels = field.whole.copy()
    pixels[field.overlays.crop.slices] = field.view.pixels
    rock = resize(field.mark_rock() * np.uint8(255), columns, rows) >= 250
    return resize(pixels, columns, rows), rock
