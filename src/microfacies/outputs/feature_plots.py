"""The thin-section paper's figures for one image, on one page.

They are drawn with Pillow, in a small part of the time that Matplotlib's axes would take.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageDraw

from microfacies.arrays import Mask
from microfacies.methods.features import (
    LARGE_AREA,
    LARGEST,
    MODE_REACH,
    Measurement,
    histogram,
    otsu_threshold,
)
from microfacies.methods.white_areas import Area, as_bytes
from microfacies.outputs.drawing import load_font, shorten, write_png
from microfacies.outputs.file_names import make_safe_stem
from microfacies.views.view import Pixels, View, resize

Colour = tuple[int, int, int]

_WIDTH, _GAP, _HEADING, _CAPTION = 1584, 24, 56, 50
_WHITE, _INK, _FAINT, _PAPER = (255, 255, 255), (33, 37, 41), (108, 117, 125), (243, 244, 246)
_SILVER, _LEFT_OUT = (196, 201, 207), (226, 214, 240)
# Okabe and Ito's colours, which stay apart for colour-blind eyes.
_RED, _BLUE, _SKY = (213, 94, 0), (0, 114, 178), (86, 180, 233)
_AREAS = ((230, 159, 0), (0, 158, 115), (204, 121, 167), (240, 228, 66))
_LONGEST_NAME = 160


def name_plots(names: Sequence[str]) -> list[str]:
    """For each source, the start of a file name that is safe, and its own, on any file system."""
    stems: dict[str, str] = {}
    for number, name in enumerate(names, start=1):
        stem = make_safe_stem(name, _LONGEST_NAME) or "image"
        stem = f"{stem}~{number}" if stem.casefold() in stems else stem
        stems[stem.casefold()] = stem
    return list(stems.values())


def write_plot(view: View, found: Measurement, title: str, path: Path) -> None:
    rows, columns = found.grey.shape
    wide, narrow = ((_WIDTH - _GAP) // count - _GAP for count in (3, LARGEST))
    high = round(wide * min(max(rows / columns, 0.55), 1.1))
    low = round(0.75 * narrow)
    down = high + _CAPTION + _GAP
    page = Image.new("RGB", (_WIDTH, _HEADING + 2 * down + low + _CAPTION + 2 * _GAP), _WHITE)
    draw = ImageDraw.Draw(page)
    draw.text((_GAP, 14), shorten(title, 22, _WIDTH - 2 * _GAP), _INK, load_font(22))

    def panel(left: int, top: int, picture: Image.Image, heading: str, detail: str) -> None:
        draw.text((left, top + 2), heading, _INK, load_font(17))
        draw.text((left, top + 26), detail, _FAINT, load_font(14))
        page.paste(picture, (left, top + _CAPTION))

    for at, (pixels, *words) in enumerate(_draw_whole_panels(view, found)):
        picture = (
            _draw_histogram(found, wide, high) if pixels is None else _fit_panel(pixels, wide, high)
        )
        panel(_GAP + at % 3 * (wide + _GAP), _HEADING + at // 3 * down, picture, *words)
    for at, area in enumerate(found.largest):
        panel(
            _GAP + at * (narrow + _GAP),
            _HEADING + 2 * down,
            _fit_panel(_draw_deficiencies(area, _AREAS[at]), narrow, low),
            f"Area {at + 1}: {area.pixels:,} pixels, length {area.length:,}",
            f"Deficiencies: {area.is_small.sum():,} small, {area.is_large.sum():,} large",
        )
    left, top = _GAP, page.height - 34
    for colour, meaning in (
        (_INK, "small deficiency, under 100 pixels"),
        (_SILVER, "deficiency of 100 to 1,000"),
        (_SKY, "large deficiency, over 1,000"),
        *([] if found.mask is None else [(_LEFT_OUT, "left out")]),
    ):
        draw.rectangle((left, top + 1, left + 14, top + 15), colour)
        draw.text((left + 22, top), meaning, _FAINT, load_font(14))
        left += round(load_font(14).getlength(meaning)) + 50
    write_png(page, path)


def _draw_whole_panels(view: View, found: Measurement) -> list[tuple[Pixels | None, str, str]]:
    """The pictures of the whole field, with their captions. None stands for the histogram."""
    figures, white = found.features, found.white
    left_out = [] if found.mask is None else [(~found.mask, _LEFT_OUT)]

    def painted(ground: Colour, *layers: tuple[Mask, Colour]) -> Pixels:
        return _paint(white.shape, ground, [*layers, *left_out])

    photo = np.broadcast_to(np.atleast_3d(view.eight_bit()), (*white.shape, 3)).copy()
    for where, colour in left_out:
        photo[where] = colour
    largest = painted(_INK, (white, _FAINT))
    for area, colour in zip(found.largest, _AREAS, strict=False):
        largest[area.box][area.inside] = colour
    for area in found.largest:
        corner = area.box[1].start, area.box[0].start
        outline, _ = cv2.findContours(
            as_bytes(area.hull), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=corner
        )
        if min(white.shape) > 100:  # In a smaller image the line would hide the area.
            cv2.polylines(largest, outline, True, _WHITE, max(2, max(white.shape) // 350))
    return [
        (photo, "Image", f"{white.shape[1]:,}×{white.shape[0]:,} pixels"),
        (None, "Histogram", f"{figures['mode_share']:.1%} within ±8 levels of the mode (blue)"),
        (
            painted(_INK, (white, _WHITE)),
            "Otsu mask",
            f"White areas: {figures['white_areas']:,}, with {figures['white_pixels']:,} pixels",
        ),
        (
            painted(_WHITE, (found.edges, _SILVER), (found.edges & ~white, _INK)),
            "Canny edges",
            f"{figures['grey_edges']:,} pixels in grey areas (black)",
        ),
        (
            painted(_PAPER, (white, _WHITE), (found.perimeter, _BLUE)),
            "Perimeter",
            f"{figures['perimeter']:,} white pixels beside grey",
        ),
        (
            largest,
            "The largest white areas and their hulls",
            f"Areas of over {LARGE_AREA} pixels: {figures['large_areas']:,}",
        ),
    ]


def _draw_deficiencies(area: Area, colour: Colour) -> Pixels:
    small, large = (
        np.r_[False, kind][area.deficiencies] for kind in (area.is_small, area.is_large)
    )
    layers = [(area.hull, _LEFT_OUT), (area.deficiencies > 0, _SILVER), (small, _INK)]
    return _paint(area.hull.shape, _PAPER, [*layers, (large, _SKY), (area.inside, colour)])


def _paint(shape: Any, ground: Colour, layers: Sequence[tuple[Mask, Colour]]) -> Pixels:
    """Paint each layer's mask in its colour, over those before it."""
    codes = np.zeros(shape, np.uint8)
    for code, (where, _) in enumerate(layers, start=1):
        np.maximum(codes, where * np.uint8(code), out=codes)
    palette = np.array([ground, *(colour for _, colour in layers)], np.uint8)
    return palette.take(codes, axis=0)


def _fit_panel(pixels: Pixels, width: int, height: int) -> Image.Image:
    """Centre `pixels` in a framed panel. A small picture shows its pixels as squares."""
    zoom = min(width / pixels.shape[1], height / pixels.shape[0])
    across, down = (max(1, round(side * zoom)) for side in pixels.shape[1::-1])
    if zoom > 1:
        picture = Image.fromarray(pixels).resize((across, down), Image.Resampling.NEAREST)
    else:
        picture = Image.fromarray(resize(pixels, across, down))
    panel = Image.new("RGB", (width, height), _PAPER)
    panel.paste(picture, ((width - across) // 2, (height - down) // 2))
    ImageDraw.Draw(panel).rectangle((0, 0, width - 1, height - 1), outline=_SILVER)
    return panel


def _draw_histogram(found: Measurement, width: int, height: int) -> Image.Image:
    counts, threshold = histogram(found.grey, found.mask), otsu_threshold(found.grey, found.mask)
    panel = Image.new("RGB", (width, height), _WHITE)
    draw, small = ImageDraw.Draw(panel), load_font(13)
    left, top, bottom, mode = 52, 24, height - 40, int(counts.argmax())
    places = np.linspace(left, width - 14, 257).round().tolist()
    peak = max(int(counts[mode]), 1)
    for level in np.flatnonzero(counts).tolist():
        bar = places[level], bottom - (bottom - top) * counts[level] / peak, places[level + 1] - 1
        draw.rectangle((*bar, bottom), _BLUE if abs(level - mode) <= MODE_REACH else _SILVER)
    draw.line((left - 1, top, left - 1, bottom, places[-1], bottom), _FAINT)
    for level in (0, 64, 128, 192, 255):
        draw.line((places[level], bottom, places[level], bottom + 4), _FAINT)
        draw.text((places[level], bottom + 7), str(level), _FAINT, small, "mt")
    draw.text((places[128], height - 2), "Grey level", _FAINT, small, "mb")
    for y, text in ((top, f"{peak / max(counts.sum(), 1):.1%}"), (bottom, "0")):
        draw.text((left - 5, y), text, _FAINT, small, "rm")
    x = places[threshold + 1]
    draw.line((x, top - 4, x, bottom), _RED, 2)
    middle = min(max(x, left + 56), width - 72)
    draw.text((middle, top - 7), f"Otsu's threshold {threshold}", _RED, small, "mb")
    return panel
