"""What `inspect` tells of a source: its facts, and small pictures with the analysed box."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from microfacies.catalog.specimen import Source
from microfacies.readers.ct import Scan
from microfacies.views.fields import picture_of, view_of_picture
from microfacies.views.plugs import Plug, opened_plug
from microfacies.views.view import Box, Recipe, View, resized

THUMBNAIL = 240


@dataclass(frozen=True)
class Thumbnail:
    pixels: NDArray[np.uint8]
    #: In the thumbnail's pixels.
    box: Box
    caption: str = ""


@dataclass(frozen=True)
class Preview:
    format: str
    #: Columns, rows and, for a scan, slices.
    shape: tuple[int, ...]
    dtype: str
    pixel_size_um: float | None
    pixel_size_source: str | None
    notes: tuple[str, ...]
    thumbnails: list[Thumbnail]


@contextmanager
def previewed(source: Source, recipe: Recipe) -> Iterator[tuple[Preview, Iterator[View]]]:
    """The preview, and the views that any other command would analyse."""
    content = source.content
    if recipe.kind == "ct":
        with opened_plug(source, recipe) as plug:
            name = content.format if isinstance(content, Scan) else "array"
            yield _of_plug(plug, name), plug.views(recipe)
        return
    picture = picture_of(source, recipe)
    view = view_of_picture(picture, source, recipe)
    shown = view.pixels if view.mask is None else (view.pixels.T * view.mask.T).T
    preview = Preview(
        content.suffix[1:].lower() if isinstance(content, Path) else "array",
        (picture.width, picture.height),
        f"{picture.pixels.dtype} {'colour' if view.pixels.ndim == 3 else 'grey'}",
        source.pixel_size_um,
        "given" if source.pixel_size_um else None,
        (),
        [_thumbnail(shown, (0, 0, shown.shape[1], shown.shape[0]))],
    )
    yield preview, iter([view])


def _of_plug(plug: Plug, name: str) -> Preview:
    thumbnails = []
    for at in plug.chosen(3):
        # The window is the rock's. It is widened downward, so that sleeve and air show too.
        grey = np.nan_to_num(plug.windowed(plug.across.read(at)), nan=-np.inf)
        floor = min(0.0, float(np.quantile(grey[::4, ::4].clip(min=-3), 0.02)))
        pixels = ((grey.clip(floor, 1) - floor) * (255 / (1 - floor))).astype(np.uint8)
        thumbnails.append(_thumbnail(pixels, plug.rock.box(at), f"slice {plug.places[at]}"))
    voxel = plug.voxel
    return Preview(
        name,
        plug.stored.shape[::-1],
        str(plug.stored.dtype),
        voxel.um if voxel else None,
        voxel.source if voxel else None,
        plug.across.notes,
        thumbnails,
    )


def _thumbnail(pixels: NDArray[Any], box: Box, caption: str = "") -> Thumbnail:
    zoom = THUMBNAIL / max(pixels.shape[:2])
    width, height = (max(1, round(side * zoom)) for side in pixels.shape[1::-1])
    x, y, across, down = (round(value * zoom) for value in box)
    return Thumbnail(
        resized(np.ascontiguousarray(pixels), width, height), (x, y, across, down), caption
    )
