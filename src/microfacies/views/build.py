"""The one way from a source to its views."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from microfacies.catalog.specimen import Source
from microfacies.readers.images import pixel_count
from microfacies.views.fields import field_view
from microfacies.views.view import Recipe, View

#: Raise this whenever the same files would give other views, so that caches are not reused.
VIEWS_VERSION = 1


def views_of(source: Source, recipe: Recipe) -> Iterator[View]:
    """Yield views one at a time. Raises UnreadableError where the source cannot be used."""
    yield field_view(source, recipe)


def extent_of(source: Source, recipe: Recipe) -> tuple[float, int] | None:
    """The pixel size and pixel count of the source's views; None where the size is unknown."""
    if source.pixel_size_um is None:
        return None
    content = source.content
    count = pixel_count(content) if isinstance(content, Path) else math.prod(np.shape(content)[:2])
    return source.pixel_size_um, count
