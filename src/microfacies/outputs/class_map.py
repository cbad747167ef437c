"""A whole-section scan beside the same scan with each tile in its class's colour."""

import io
import math
from collections import Counter
from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageColor, ImageOps

from microfacies.catalog.specimen import Source
from microfacies.outputs.drawing import GAP, Key, draw_key, stack_parts, write_line
from microfacies.record import Row
from microfacies.targets.dunham import choose_colours
from microfacies.views.scans.tiles import Tiling, open_tiling
from microfacies.views.view import Pixels, Recipe, fit_within, to_grey

#: The longer side of each of the two pictures, and the width of the key.
_SIDE, _KEY = 800, 320
_LINE = 28
#: The rock shows faintly through the colours.
_OPACITY = 0.8


def draw_class_map(source: Source, view_rows: Sequence[Row], classes: Sequence[str]) -> bytes:
    """A PNG for the tiles of one scan. With no `classes`, `predicted` is a number.

    Raises UnreadableError where the scan cannot be read.
    """
    predicted = [row["predicted"] for row in view_rows]
    tones, key = _colour_classes(predicted, classes) if classes else _colour_numbers(predicted)
    with open_tiling(source, Recipe("thin-section")) as tiling:
        plain = fit_within(tiling.section.read_overview().show_on_white(), _SIDE, enlarge=True)
        painted = _paint_tiles(plain, tiling, view_rows, tones)
    height, width = plain.shape[:2]
    # A wide section goes above its map, and a tall one beside it.
    across, down = (0, height + GAP) if width > 1.25 * height else (width + GAP, 0)
    left, bottom = 3 * GAP + across + width, down + height + GAP
    size = left + _KEY + GAP, max(bottom + _LINE * bool(tiling.scale), _LINE * (len(key) + 1))
    page = Image.new("RGB", size, "white")
    for pixels, x, y in (plain, GAP, 0), (painted, GAP + across, down):
        page.paste(ImageOps.expand(Image.fromarray(pixels), 1, "gray"), (x - 1, y))
    if tiling.scale:
        um = tiling.scale.um * max(tiling.section.width, tiling.section.height) / _SIDE
        _draw_scale_bar(page, bottom, um, width)
    count = f"{len(predicted):,} tile{'s' * (len(predicted) != 1)}"
    write_line(page, left, 0, f"{'Share of' if classes else 'Predicted for'} {count}", 16, _KEY)
    page.paste(draw_key(key, _KEY), (left, _LINE))
    stack_parts([(source.name, page)], 16).save(stream := io.BytesIO(), "PNG", compress_level=1)
    return stream.getvalue()


def _colour_classes(predicted: list[str], classes: Sequence[str]) -> tuple[Pixels, Key]:
    """Each tile's colour, and a key that gives each class's share."""
    tones = {name: ImageColor.getrgb(colour) for name, colour in choose_colours(classes).items()}
    counts, total = Counter(predicted), max(1, len(predicted))
    key = [(tone, f"{counts[name] / total:.1%} {name}") for name, tone in tones.items()]
    return np.array([tones[name] for name in predicted], np.uint8), key


def _colour_numbers(values: list[float]) -> tuple[Pixels, Key]:
    """Each tile's colour on the viridis ramp from the least value to the greatest, and a key."""
    low, high = min(values, default=0), max(values, default=0)
    steps = np.linspace(high, low, 9 if high > low else 1).tolist()
    levels = [255 * (each - low) / (high - low) if high > low else 128 for each in values + steps]
    ramp = cv2.applyColorMap(np.rint(levels).astype(np.uint8)[:, None], cv2.COLORMAP_VIRIDIS)
    tones, shown = np.split(ramp[:, 0, ::-1].astype(np.uint8), [len(values)])
    return tones, [(tuple(tone), f"{step:.4g}") for tone, step in zip(shown, steps, strict=True)]


def _paint_tiles(plain: Pixels, tiling: Tiling, rows: Sequence[Row], tones: Pixels) -> Pixels:
    """The rock of each tile in its colour, over the scan in pale grey."""
    grey = np.dstack([to_grey(plain)] * 3)
    pale = 153 + 0.4 * grey
    painted = pale.copy()
    # Where a file holds several lights, the first is painted last, and shows.
    for row, tone in zip(rows[::-1], tones[::-1], strict=True):
        place = tiling.locate_tile((row["x"], row["y"], row["width"], row["height"]), grey)
        painted[place] = _OPACITY * tone + (1 - _OPACITY) * grey[place]
    shown = cv2.resize(tiling.rock * np.uint8(255), grey.shape[1::-1]) > 127
    return np.asarray(np.where(shown[..., None], painted, pale) + 0.5, np.uint8)


def _draw_scale_bar(page: Image.Image, top: int, um_per_pixel: float, width: int) -> None:
    """Draw a bar of a round length, up to a quarter of a picture's `width`."""
    most = um_per_pixel * max(width / 4, 20)
    decade = 10.0 ** math.floor(math.log10(most))
    um = max((step * decade for step in (2, 5) if step * decade <= most), default=decade)
    right = GAP + round(um / um_per_pixel)
    page.paste("black", (GAP, top + 7, right, top + 13))
    write_line(page, right + 8, top, f"{um / 1000:g} mm" if um >= 1000 else f"{um:g} µm", 16, _KEY)
