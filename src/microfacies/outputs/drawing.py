"""What the pictures that Pillow draws have in common: the font, grids, keys and the file."""

from collections.abc import Sequence
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import cv2
import numpy as np
from PIL import ImageDraw, ImageFont
from PIL.Image import Image, new

from microfacies.runtime.writing import write_atomically

#: A picture, with the name and the detail that go under it.
Captioned = tuple[Image, str, str]
#: Colours, as red, green and blue, each with its meaning.
Key = Sequence[tuple[tuple[int, ...], str]]
GAP = 10


@cache
def load_font(size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's font, found without importing it. Pillow's own has no accents and no µ."""
    # Where a distribution unbundles the font, Pillow finds it by name among the system's.
    path = distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf")
    return ImageFont.truetype(str(path), size)


def write_line(page: Image, x: int, y: int, text: str, size: int, room: int, grey: int = 0) -> None:
    """Write `text` on one line, with its middle cut out where it is wider than `room` pixels."""
    text = whole = " ".join(text.split())
    ends = min(len(whole) // 2, room // 8)
    while load_font(size).getlength(text) > room and ends:
        text, ends = f"{whole[:ends]}…{whole[-ends:]}", ends - 1
    ImageDraw.Draw(page).text((x, y), text, (grey,) * 3, load_font(size))


def draw_grid(pictures: Sequence[Captioned], width: int, columns: int, size: int = 12) -> Image:
    """Pictures of at most `width` pixels in rows, each over two lines in type of `size`."""
    across, down = width + GAP, max(each[0].height for each in pictures) + 3 * size + GAP
    area = GAP + across * min(len(pictures), columns), GAP + down * -(-len(pictures) // columns)
    page = new("RGB", area, "white")
    for at, (picture, name, detail) in enumerate(pictures):
        left, top = GAP + at % columns * across, GAP + at // columns * down
        page.paste(picture, (left, top))
        write_line(page, left, top + picture.height + 3, name, size, width)
        write_line(page, left, top + picture.height + size + 7, detail, size, width, grey=105)
    return page


def stack_parts(parts: Sequence[tuple[str, Image]], size: int) -> Image:
    """One page of `parts`, each under its title in type of `size`."""
    width, top = max(32 * size, *(part.width for _, part in parts)), GAP
    page = new("RGB", (width, GAP + sum(size + GAP + p.height for _, p in parts)), "white")
    for title, part in parts:
        write_line(page, GAP, top, title, size, width - 2 * GAP)
        page.paste(part, (0, top + size + GAP))
        top += size + GAP + part.height
    return page


def draw_key(entries: Key, width: int) -> Image:
    """A column of swatches, each with its meaning."""
    key = new("RGB", (width, 28 * len(entries)), "white")
    for at, (colour, meaning) in enumerate(entries):
        key.paste(colour, (0, 28 * at, 19, 28 * at + 19))
        write_line(key, 28, 28 * at, meaning, 16, width - 28)
    return key


def write_png(page: Image, path: Path) -> None:
    with write_atomically(path) as partial:  # OpenCV encodes faster than Pillow.
        stored = cv2.cvtColor(np.asarray(page), cv2.COLOR_RGB2BGR)
        partial.write_bytes(cv2.imencode(".png", stored)[1].tobytes())
