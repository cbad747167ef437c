"""The scale bar of a photomicrograph: how long it is, and what its lettering looks like."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from microfacies.catalog.specimen import Source
from microfacies.runtime.workstore import digest
from microfacies.views.fields.bar_label import find_label
from microfacies.views.fields.bar_length import find_bar, split_inks
from microfacies.views.fields.bar_match import PLAIN, UNCLEAR, Lettering, compare_codes
from microfacies.views.fields.field import read_fields
from microfacies.views.fields.overlays import Overlays
from microfacies.views.fields.rectangle import Rectangle
from microfacies.views.view import Pixels, Recipe

#: Raise this whenever the same file would give another `Bar`, so that caches are not reused.
BARS_VERSION = 2
#: In a picture of more pixels a side than this, a bar is measured in a smaller copy.
_LONGEST = 2000
#: One for every command and model, so that a file always gives the same bar.
RECIPE = Recipe("thin-section", least_pixels=3_000_000)


class Bar(NamedTuple):
    #: In the source's own pixels, from one outer end to the other.
    length: float
    #: Its lettering as text, by which it is known again.
    code: str
    #: Where it lies in the source, with its lettering.
    place: Rectangle


def read_bar(source: Source) -> tuple[Bar | None, tuple[int, int]]:
    """A field's bar, if it has one, and the field's size. Raises UnreadableError.

    A source has one scale, so a file of several fields has a bar only where theirs agree.
    """
    bars, sizes = [], []
    for field in read_fields(source, RECIPE):
        zoom = round(field.width / field.whole.shape[1])
        bars.append(measure_bar(field.whole, field.overlays, zoom))
        sizes.append((field.width, field.height))
    first = bars[0]
    is_shared = first is not None and all(
        math.isclose(bar.length, first.length, rel_tol=0.02)
        and compare_codes(bar.code, first.code) < 1
        for bar in filter(None, bars[1:])
    )
    return first if is_shared and len(set(sizes)) == 1 else None, sizes[0]


def measure_bar(pixels: Pixels, overlays: Overlays, reduced: int = 1) -> Bar | None:
    """The bar among the marks of an 8-bit picture, or in a strip that is cropped from it.

    Of several, it is the longest that has lettering. The source is `reduced` times as large.
    """
    side, whole, crop = max(pixels.shape[:2]), Rectangle.around(pixels), overlays.crop
    marks = map(crop.locate, overlays.marks)
    parts: list[tuple[Rectangle, Rectangle | None]]
    parts = [(mark.grow(side // 40, side // 30, pixels), mark) for mark in marks]
    crop = overlays.slide or crop
    crop = crop.grow(3 + side // 500, 3 + side // 500, pixels)  # A frame takes a little rock.
    strips = (
        whole._replace(top=crop.bottom),
        whole._replace(bottom=crop.top),
        whole._replace(left=crop.right),
        whole._replace(right=crop.left),
    )
    parts += [(each, None) for each in strips if min(each.width, each.height) >= max(12, side / 50)]
    bars = filter(None, (_measure_in(pixels, near, mark, reduced) for near, mark in parts))
    return max(
        bars, key=lambda bar: (not bar.code.startswith((PLAIN, UNCLEAR)), bar.length), default=None
    )


def _measure_in(
    pixels: Pixels, near: Rectangle, mark: Rectangle | None, reduced: int
) -> Bar | None:
    """The bar of one `mark` or, with none, of the strip `near`."""
    side = max(pixels.shape[:2])
    zoom = math.ceil(side / _LONGEST)
    columns, rows = near.width // zoom, near.height // zoom
    part = pixels[near.slices][: rows * zoom, : columns * zoom]
    inks = split_inks(np.asarray(cv2.resize(part, (columns, rows), interpolation=cv2.INTER_AREA)))
    line = find_bar(inks, max(16, side // zoom // 30))
    if line is None:
        return None
    text, label = find_label(line, inks, max(20, side // zoom // 14)) or (None, line.place)
    bar, label = (near.locate(each.scale(zoom), line.upright) for each in (line.place, label))
    overlay, length = mark or near, line.length * zoom
    # A tick or a letter's stem is a short line too, and a strip has edges.
    least = max(overlay.width, overlay.height) / 2
    least = least if text is None else min(least, 2.5 * min(label.width, label.height))
    is_drawn = max(bar.gaps(mark)) < 0 if mark else line.is_enclosed or line.ink.is_coloured
    if length < least or not is_drawn:
        return None
    if text is not None:
        code = Lettering.of(text, zoom * reduced).encode()
    elif min(overlay.width, overlay.height) <= min(bar.width, bar.height) + 8 + side // 80:
        code = f"{PLAIN}{length * reduced:.0f}"
    else:  # Something was masked with it, which may be a label.
        code, label = UNCLEAR + digest(part), overlay
    return Bar(round(length * reduced, 1), code, bar.join(label).scale(reduced))
