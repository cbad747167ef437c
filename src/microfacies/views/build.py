"""The one way from a source to its views."""

import math
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from microfacies.catalog.specimen import Source
from microfacies.readers.images import pixel_count
from microfacies.views.fields import picture_of, view_of_picture
from microfacies.views.plugs import open_volume, opened_plug, turned, voxel_of
from microfacies.views.view import Extent, Recipe, View

#: Raise this whenever the same files would give other views, so that caches are not reused.
VIEWS_VERSION = 1
#: The square in a round plug that nearly fills its frame covers about this much of the frame.
_BOX_SHARE = 0.4


def views_of(source: Source, recipe: Recipe) -> Iterator[View]:
    """Yield views one at a time. Raises UnreadableError where the source cannot be used."""
    if recipe.kind == "ct":
        with opened_plug(source, recipe) as plug:
            yield from plug.views(recipe)
    else:
        yield view_of_picture(picture_of(source, recipe), source, recipe)


def extent_of(source: Source, recipe: Recipe) -> Extent | None:
    """None for a field of unknown scale, which can only be taken as one field of view."""
    if recipe.kind == "ct":
        with closing(open_volume(source)) as volume:
            across, _ = turned(volume, recipe)
            voxel = voxel_of(source, across)
            return Extent(
                math.ceil(_BOX_SHARE * math.prod(across.shape[1:])), voxel.um if voxel else None
            )
    if source.pixel_size_um is None:
        return None
    content = source.content
    count = (
        pixel_count(content)
        if isinstance(content, Path)
        else math.prod(np.asarray(content).shape[:2])
    )
    return Extent(count, source.pixel_size_um)
