"""A whole-section scan beside the same scan with each tile in its class's colour."""

import io
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageColor, ImageDraw

from microfacies.catalog.specimen import Source
from microfacies.outputs.drawing import load_font, shorten
from microfacies.targets.dunham import choose_colours
from microfacies.views.scans.tiles import Tiling, locate_box, open_tiling
from microfacies.views.view import Pixels, Recipe, fit_within, to_grey

Rows = Sequence[Mapping[str, Any]]

#: The longer side of each of the two pictures, and the width of the legend.
_SIDE, _LEGEND = 800, 320
_GAP, _LINE, _SWATCH = 16, 28, 18
_RAMP = 160
#: The rock shows faintly through the colours.
_OPACITY = 0.8
_INK = (34, 34, 34)


def draw_class_map(source: Source, view_rows: Rows, classes: Sequence[str]) -> bytes:
    """A PNG for the tiles of one scan. With no `classes`, `predicted` is a number.

    Raises UnreadableError where the scan cannot be read.
    """
    with open_tiling(source, Recipe("thin-section")) as tiling:
        plain = fit_within(tiling.section.overview().show_on_white(), _SIDE, enlarge=True)
        predicted = [row["predicted"] for row in view_rows]
        tones = _colour_classes(predicted, classes) if classes else _colour_numbers(predicted)
        painted = _paint_tiles(plain, tiling, view_rows, tones)
    (height, width), scale = plain.shape[:2], tiling.scale

    # A wide section goes above its map, and a tall one beside it.
    across, down = (0, height + _GAP) if width > 1.25 * height else (width + _GAP, 0)
    top, left = _GAP + _LINE, 3 * _GAP + across + width
    legend = _LINE * (len(classes) + 1) if classes else _LINE + _RAMP
    bottom = top + max(down + height + (_LINE if scale else 0), legend) + _GAP
    page = Image.new("RGB", (left + _LEGEND, bottom), "white")
    pen = _Pen(page)
    pen.write(source.name, _GAP, _GAP, page.width - 2 * _GAP)
    pen.paste(plain, _GAP, top)
    pen.paste(painted, _GAP + across, top + down)
    if scale:
        um = scale.um * max(tiling.section.width, tiling.section.height) / _SIDE
        pen.draw_scale_bar(_GAP, top + down + height + _GAP // 2, um, width)
    if classes:
        pen.draw_shares(left, top, predicted, classes)
    elif predicted:
        pen.draw_ramp(left, top, predicted)
    stream = io.BytesIO()
    page.save(stream, "PNG", compress_level=1)
    return stream.getvalue()


def _colour_classes(predicted: Sequence[str], classes: Sequence[str]) -> Pixels:
    tones = {name: ImageColor.getrgb(colour) for name, colour in choose_colours(classes).items()}
    return np.array([tones[name] for name in predicted], np.uint8)


def _colour_numbers(values: Sequence[float]) -> Pixels:
    """A colour for each value, on the viridis ramp from the least to the greatest."""
    low, high = min(values, default=0), max(values, default=0)
    levels = [255 * (value - low) / (high - low) if high > low else 128 for value in values]
    ramp = cv2.applyColorMap(np.arange(256, dtype=np.uint8)[:, None], cv2.COLORMAP_VIRIDIS)
    return np.asarray(ramp[np.round(levels).astype(int), 0, ::-1], np.uint8)


def _paint_tiles(plain: Pixels, tiling: Tiling, rows: Rows, tones: Pixels) -> Pixels:
    """The rock of each tile in its colour, over the scan in pale grey."""
    grey = np.dstack([to_grey(plain)] * 3)
    pale = 153 + 0.4 * grey
    painted = pale.copy()
    # Where a file holds several lights, the first is painted last, and shows.
    for row, tone in zip(rows[::-1], tones[::-1], strict=True):
        box = row["x"], row["y"], row["width"], row["height"]
        place = locate_box(box, tiling.section, grey.shape)
        painted[place] = _OPACITY * tone + (1 - _OPACITY) * grey[place]
    shown = cv2.resize(tiling.rock * np.uint8(255), grey.shape[1::-1]) > 127
    return np.asarray(np.where(shown[..., None], painted, pale) + 0.5, np.uint8)


class _Pen:
    """Draws the parts of the map's page, each from its top left corner."""

    def __init__(self, page: Image.Image) -> None:
        self._page, self._draw, self._font = page, ImageDraw.Draw(page), load_font(16)

    def write(self, text: str, x: int, y: int, room: int = _LEGEND) -> None:
        self._draw.text((x, y), shorten(text, 16, room), _INK, self._font)

    def paste(self, pixels: Pixels, x: int, y: int) -> None:
        self._page.paste(Image.fromarray(pixels), (x, y))
        frame = (x - 1, y - 1, x + pixels.shape[1], y + pixels.shape[0])
        self._draw.rectangle(frame, outline="gray")

    def draw_scale_bar(self, x: int, y: int, um_per_pixel: float, room: int) -> None:
        most = um_per_pixel * max(room / 4, 20)
        decade = 10.0 ** math.floor(math.log10(most))
        um = max((step * decade for step in (2, 5) if step * decade <= most), default=decade)
        length = round(um / um_per_pixel)
        self._draw.rectangle((x, y + 7, x + length - 1, y + 12), _INK)
        self.write(f"{um / 1000:g} mm" if um >= 1000 else f"{um:g} µm", x + length + 8, y)

    def draw_shares(self, x: int, y: int, predicted: Sequence[str], classes: Sequence[str]) -> None:
        self.write(f"Share of {_name_tiles(len(predicted))}", x, y)
        counts = Counter(predicted)
        for line, (name, colour) in enumerate(choose_colours(classes).items(), start=1):
            top = y + line * _LINE
            self._draw.rectangle((x, top, x + _SWATCH, top + _SWATCH), colour)
            share = f"{counts[name] / max(1, len(predicted)):.1%}"
            self._draw.text((x + 88, top), share, _INK, self._font, anchor="ra")
            self.write(name, x + 98, top, _LEGEND - 98 - _GAP)

    def draw_ramp(self, x: int, y: int, values: Sequence[float]) -> None:
        self.write(f"Predicted for {_name_tiles(len(values))}", x, y)
        low, high, top = min(values), max(values), y + _LINE
        tones = _colour_numbers(np.linspace(high, low, _RAMP).tolist())
        self.paste(tones[:, None].repeat(_SWATCH, axis=1), x, top)
        for step, value in enumerate((high, (low + high) / 2, low)):
            self.write(f"{value:.4g}", x + _SWATCH + 8, top + step * (_RAMP - _SWATCH) // 2)


def _name_tiles(count: int) -> str:
    return "1 tile" if count == 1 else f"{count:,} tiles"
