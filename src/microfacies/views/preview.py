"""What `inspect` tells of a source: its facts, and small pictures with the analysed box."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from microfacies.catalog.specimen import Source
from microfacies.readers.ct import Scan
from microfacies.views.fields.cut import Field, field_of, read_fields
from microfacies.views.plugs.cut import Plug, opened_plug, windowed
from microfacies.views.scans.cut import (
    SectionPreview,
    is_section,
    previewed_section,
)
from microfacies.views.view import Box, Recipe, View, resized

THUMBNAIL = 240
_MAGENTA = (255, 0, 255)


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
    #: What is left out of a field, such as "frame", and its share of the picture.
    left_out: tuple[str, ...] = ()
    left_out_share: float | None = None


@contextmanager
def previewed(source: Source, recipe: Recipe) -> Iterator[tuple[Preview, Iterator[View]]]:
    """The preview, and the views that any other command would analyse."""
    content = source.content
    if recipe.kind == "ct":
        with opened_plug(source, recipe) as plug:
            name = content.format if isinstance(content, Scan) else "array"
            yield _of_plug(plug, name), plug.views(recipe)
        return
    if is_section(source, recipe):
        with previewed_section(source, recipe) as (section, tiles):
            yield _of_section(section), tiles
        return
    previews, views = [], []
    for picture, size in read_fields(source, recipe):
        field = field_of(picture, replace(source, pixel_size_um=size.um if size else None), recipe)
        views.append(field.view)
        previews.append(
            Preview(
                content.suffix[1:].lower() if isinstance(content, Path) else "array",
                (picture.width, picture.height),
                f"{picture.pixels.dtype} {'colour' if field.whole.ndim == 3 else 'grey'}",
                size.um if size else None,
                size.source if size else None,
                picture.notes,
                [_tinted(field)],
                tuple(field.overlays.names) + ("transparency",) * field.has_holes,
                1 - float(_analysed(field).mean()),
            )
        )
    yield _join(previews, views), iter(views)


def _join(previews: list[Preview], views: list[View]) -> Preview:
    """One preview for all the fields of a file. Its size and scale are those of the first."""
    if len(previews) == 1:
        return previews[0]
    return replace(
        previews[0],
        thumbnails=[
            replace(preview.thumbnails[0], caption=f"field {view.index}")
            for preview, view in zip(previews, views, strict=True)
        ],
        left_out=tuple(dict.fromkeys(name for each in previews for name in each.left_out)),
        left_out_share=float(np.mean([each.left_out_share or 0 for each in previews])),
    )


def _analysed(field: Field) -> NDArray[np.bool_]:
    """True where the whole picture's pixels reach the methods."""
    analysed = np.zeros(field.whole.shape[:2], bool)
    analysed[field.overlays.crop.slices] = True if field.view.mask is None else field.view.mask
    return analysed


def _tinted(field: Field) -> Thumbnail:
    """The whole picture, with magenta over what is left out: a colour that rock does not have."""
    thumbnail = _thumbnail(field.whole, field.overlays.crop.box(1, 1))
    kept = resized(_analysed(field) * np.uint8(255), *thumbnail.pixels.shape[1::-1])
    tint = (255 - kept[..., None]) * np.float32(0.5 / 255)
    pixels = np.atleast_3d(thumbnail.pixels) * (1 - tint) + tint * _MAGENTA
    return replace(thumbnail, pixels=pixels.round().astype(np.uint8))


def _of_section(section: SectionPreview) -> Preview:
    rows, columns = section.overview.shape[:2]
    return Preview(
        section.format,
        section.shape,
        section.dtype,
        section.pixel_size_um,
        section.pixel_size_source,
        section.notes,
        [_thumbnail(section.overview, (0, 0, columns, rows), section.caption)],
    )


def _of_plug(plug: Plug, name: str) -> Preview:
    thumbnails = []
    for at in plug.chosen(3):
        # The window is the rock's. It is widened downward, so that sleeve and air show too.
        grey = np.nan_to_num(windowed(plug.across.read(at), plug.rock.window), nan=-np.inf)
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
