"""What `inspect` tells of a source: its facts, and small pictures with the analysed box."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from microfacies.arrays import Mask
from microfacies.catalog.specimen import Source
from microfacies.readers.contents import Box
from microfacies.readers.ct.scan import Scan
from microfacies.views.fields.field import Field, read_fields
from microfacies.views.plugs.slices import Plug, apply_window, open_plug
from microfacies.views.scale import Scale
from microfacies.views.scans.tiles import Tiling, is_section, open_tiling
from microfacies.views.view import Pixels, Recipe, View, fit_within, resize

THUMBNAIL = 240
#: Magenta is a colour that rock does not have.
_LEFT_OUT, _BOX = (255, 0, 255), (230, 159, 0)


@dataclass(frozen=True)
class Preview:
    format: str
    #: Columns, rows and, for a scan, slices.
    shape: tuple[int, ...]
    dtype: str
    scale: Scale | None
    notes: tuple[str, ...]
    #: By caption, which is empty for a file's only field.
    thumbnails: dict[str, Image.Image]
    #: What is left out of a field, such as "frame", and its share of the picture.
    left_out: tuple[str, ...] = ()
    left_out_share: float | None = None


@contextmanager
def open_preview(source: Source, recipe: Recipe) -> Iterator[tuple[Preview, Iterator[View]]]:
    """Give the preview, and the views that any other command would analyse."""
    content = source.content
    name = content.suffix[1:].lower() if isinstance(content, Path) else "array"
    if recipe.kind == "ct":
        with open_plug(source, recipe) as plug:
            name = content.format if isinstance(content, Scan) else name
            yield _preview_plug(plug, name), plug.cut_views()
    elif is_section(source, recipe):
        with open_tiling(source, recipe) as tiling:
            yield _preview_section(tiling, name), tiling.cut_views()
    else:
        fields = list(read_fields(source, recipe))
        yield _preview_fields(fields, name), (field.view for field in fields)


def _preview_fields(fields: Sequence[Field], name: str) -> Preview:
    """One preview for all the fields of a file. Its size and scale are those of the first."""
    first, thumbnails, shares = fields[0], {}, []
    for field in fields:
        caption, rock = f"field {field.view.index}" if fields[1:] else "", field.mark_rock()
        thumbnails[caption] = _draw_thumbnail(field.whole, field.overlays.crop.to_box(1, 1), rock)
        shares.append(1 - rock.mean())
    shape, view = (first.width, first.height), first.view
    dtype = f"{first.dtype} {'colour' if first.whole.ndim == 3 else 'grey'}"
    left_out = tuple(dict.fromkeys(what for field in fields for what in field.left_out))
    share = float(np.mean(shares))
    return Preview(name, shape, dtype, view.scale, view.notes, thumbnails, left_out, share)


def _preview_section(tiling: Tiling, name: str) -> Preview:
    section, overview = tiling.section, tiling.section.read_overview().show_on_white()
    rows, columns = overview.shape[:2]
    thumbnail = _draw_thumbnail(overview, (0, 0, columns, rows), tiling.mark_rock())
    dtype = f"{section.dtype} {'colour' if section.is_colour else 'grey'}"
    shape = section.width, section.height
    return Preview(name, shape, dtype, tiling.scale, tiling.notes, {tiling.caption: thumbnail})


def _preview_plug(plug: Plug, name: str) -> Preview:
    thumbnails = {}
    for at in plug.choose_slices(3):
        # The window is the rock's. It is widened downward, so that sleeve and air show too.
        grey = np.nan_to_num(apply_window(plug.across.read(at), plug.rock.window), nan=-np.inf)
        floor = min(0.0, float(np.quantile(grey[::4, ::4].clip(min=-3), 0.02)))
        pixels = ((grey.clip(floor, 1) - floor) * (255 / (1 - floor))).astype(np.uint8)
        thumbnails[f"slice {plug.places[at]}"] = _draw_thumbnail(pixels, plug.rock.locate_box(at))
    shape, dtype = plug.stored.shape[::-1], str(plug.stored.dtype)
    return Preview(name, shape, dtype, plug.scale, plug.across.notes, thumbnails)


def _draw_thumbnail(pixels: Pixels, box: Box, rock: Mask | None = None) -> Image.Image:
    """`pixels` made small, with `box` outlined, and tinted where they are not `rock`."""
    picture = Image.fromarray(fit_within(pixels, THUMBNAIL, enlarge=True)).convert("RGB")
    if rock is not None:
        picture.paste(_LEFT_OUT, Image.fromarray(resize(~rock * np.uint8(128), *picture.size)))
    x, y, width, height = (round(value * THUMBNAIL / max(pixels.shape[:2])) for value in box)
    corners = x, y, x + max(width - 1, 0), y + max(height - 1, 0)
    ImageDraw.Draw(picture).rectangle(corners, outline=_BOX, width=2)
    return picture
