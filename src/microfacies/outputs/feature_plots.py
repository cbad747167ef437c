"""The thin-section paper's figures for one image, on one page.

They are drawn with Pillow, in a small part of the time that Matplotlib's axes would take.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageOps

from microfacies.arrays import Mask
from microfacies.methods.features import (
    LARGE_AREA,
    MODE_REACH,
    Measurement,
    histogram,
    otsu_threshold,
)
from microfacies.methods.white_areas import Area
from microfacies.outputs import drawing
from microfacies.outputs.file_names import make_safe_stem
from microfacies.views.view import Pixels, View, fit_within

_WIDE, _NARROW = 500, 296
_WHITE, _INK, _FAINT, _PAPER = (255, 255, 255), (33, 37, 41), (108, 117, 125), (243, 244, 246)
_SILVER, _LEFT_OUT = (196, 201, 207), (226, 214, 240)
# Okabe and Ito's colours, which stay apart for colour-blind eyes.
_RED, _BLUE, _SKY = (213, 94, 0), (0, 114, 178), (86, 180, 233)
_AREAS = ((230, 159, 0), (0, 158, 115), (204, 121, 167), (240, 228, 66))
_KEY = [
    (_INK, "Small deficiency, under 100 px"),
    (_SILVER, "Deficiency of 100 to 1,000"),
    (_SKY, "Large deficiency, over 1,000"),
    (_LEFT_OUT, "Left out"),
]
_LONGEST_NAME = 160
_Rgb = tuple[int, int, int]


def name_plots(names: Sequence[str]) -> list[str]:
    """For each source, the start of a file name that is safe, and its own, on any file system."""
    stems: dict[str, str] = {}
    for number, name in enumerate(names, start=1):
        stem = make_safe_stem(name, _LONGEST_NAME) or "image"
        stem = f"{stem}~{number}" if stem.casefold() in stems else stem
        stems[stem.casefold()] = stem
    return list(stems.values())


def write_feature_plot(view: View, found: Measurement, title: str, path: Path) -> None:
    """Write a PNG of what was `found` in `view`: the whole field, then its largest white areas."""
    areas = [_draw_area(area, at) for at, area in enumerate(found.largest)]
    areas.append((drawing.draw_key(_KEY[: 3 if found.mask is None else 4], _NARROW), "", ""))
    parts = [
        (title, drawing.draw_grid(_draw_whole_field(view, found), _WIDE, 3, 15)),
        ("The largest white areas", drawing.draw_grid(areas, _NARROW, len(areas), 15)),
    ]
    drawing.write_png(drawing.stack_parts(parts, 20), path)


def _draw_whole_field(view: View, found: Measurement) -> list[drawing.Captioned]:
    figures, white = found.features, found.white
    height = round(_WIDE * min(max(white.shape[0] / white.shape[1], 0.55), 1.1))
    left_out = [] if found.mask is None else [(~found.mask, _LEFT_OUT)]
    frame = partial(_fit_panel, width=_WIDE, height=height)
    photo = np.broadcast_to(np.atleast_3d(view.to_eight_bit()), (*white.shape, 3)).copy()
    for where, colour in left_out:
        photo[where] = colour
    largest = _paint(_INK, (white, _FAINT), *left_out)
    for area, colour in zip(found.largest, _AREAS, strict=False):
        largest[area.box][area.inside] = colour
    # In a small image the line of a hull would hide the area.
    for area in found.largest if min(white.shape) > 100 else ():
        outline = cv2.convexHull(cv2.findNonZero(area.inside.view(np.uint8)))
        corner = area.box[1].start, area.box[0].start
        cv2.polylines(largest, [outline + corner], True, _WHITE, max(2, max(white.shape) // 350))
    edges = _paint(_WHITE, (found.edges, _SILVER), (found.edges & ~white, _INK), *left_out)
    perimeter = _paint(_PAPER, (white, _WHITE), (found.perimeter, _BLUE), *left_out)
    modal = f"{figures['mode_share']:.1%} within ±8 levels of the mode (blue)"
    whites = f"White areas: {figures['white_areas']:,}, with {figures['white_pixels']:,} pixels"
    large = f"Areas of over {LARGE_AREA} pixels: {figures['large_areas']:,}"
    return [
        (frame(photo), "Image", f"{white.shape[1]:,}×{white.shape[0]:,} pixels"),
        (_draw_histogram(found, _WIDE, height), "Histogram", modal),
        (frame(_paint(_INK, (white, _WHITE), *left_out)), "Otsu mask", whites),
        (frame(edges), "Canny edges", f"{figures['grey_edges']:,} pixels in grey areas (black)"),
        (frame(perimeter), "Perimeter", f"{figures['perimeter']:,} white pixels beside grey"),
        (frame(largest), "The largest white areas and their hulls", large),
    ]


def _draw_area(area: Area, rank: int) -> drawing.Captioned:
    """One white area within its hull, with its deficiencies coloured by their size."""
    layers = [(area.hull, _LEFT_OUT), (area.deficiencies > 0, _SILVER)]
    for kind, ink in (area.is_small, _INK), (area.is_large, _SKY):
        layers.append((np.r_[False, kind][area.deficiencies], ink))
    return (
        _fit_panel(_paint(_PAPER, *layers, (area.inside, _AREAS[rank])), _NARROW, _NARROW),
        f"Area {rank + 1}: {area.pixels:,} px, length {area.length:,}",
        f"Deficiencies: {area.is_small.sum():,} small, {area.is_large.sum():,} large",
    )


def _paint(ground: _Rgb, *layers: tuple[Mask, _Rgb]) -> Pixels:
    """Paint each layer's mask in its colour, over those before it."""
    codes = np.max([where * np.uint8(code) for code, (where, _) in enumerate(layers, 1)], axis=0)
    palette = np.array([ground, *(colour for _, colour in layers)], np.uint8)
    return np.asarray(palette.take(codes, axis=0))


def _fit_panel(pixels: Pixels, width: int, height: int) -> Image.Image:
    """Centre `pixels` in a framed panel. A small picture shows its pixels as squares."""
    zoom = min(width / pixels.shape[1], height / pixels.shape[0])
    picture = Image.fromarray(fit_within(pixels, round(zoom * max(pixels.shape[:2]))))
    panel = ImageOps.pad(picture, (width, height), Image.Resampling.NEAREST, _PAPER)
    ImageDraw.Draw(panel).rectangle((0, 0, width - 1, height - 1), outline=_SILVER)
    return panel


def _draw_histogram(found: Measurement, width: int, height: int) -> Image.Image:
    counts, threshold = histogram(found.grey, found.mask), otsu_threshold(found.grey, found.mask)
    panel = Image.new("RGB", (width, height), _WHITE)
    draw, small = ImageDraw.Draw(panel), drawing.load_font(13)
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
