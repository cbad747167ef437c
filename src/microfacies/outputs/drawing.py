"""What the pictures that Pillow draws have in common: the font, captions and the file."""

from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from microfacies.runtime.atomic import write_atomically

#: A picture, with the name and the detail that go under it.
Captioned = tuple[Image.Image, str, str]
GAP, _LINE = 10, 18


@cache
def load_font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Matplotlib's font, found without importing it. Pillow's own has no accents and no µ."""
    spec = find_spec("matplotlib")
    folder = Path(spec.origin).parent if spec and spec.origin else Path()
    try:
        return ImageFont.truetype(folder / "mpl-data/fonts/ttf/DejaVuSans.ttf", size)
    except OSError:  # Some distributions unbundle the fonts.
        return ImageFont.load_default(size)


def shorten(text: str, size: int, room: int) -> str:
    """`text` on one line, with its middle cut out where that is wider than `room` pixels."""
    text = whole = " ".join(text.split())
    ends = min(len(whole) // 2, room // 8)
    while load_font(size).getlength(text) > room and ends:
        text, ends = f"{whole[:ends]}…{whole[-ends:]}", ends - 1
    return text


def draw_grid(pictures: Sequence[Captioned], width: int, columns: int) -> Image.Image:
    """Pictures of at most `width` pixels in rows, each with its two lines under it."""
    across, down = width + GAP, max(each[0].height for each in pictures) + 2 * _LINE + GAP
    size = GAP + across * min(len(pictures), columns), GAP + down * -(-len(pictures) // columns)
    page = Image.new("RGB", size, "white")
    draw = ImageDraw.Draw(page)
    for at, (picture, name, detail) in enumerate(pictures):
        left, top = GAP + at % columns * across, GAP + at // columns * down
        page.paste(picture, (left, top))
        for text, colour, below in (name, "black", 3), (detail, "dimgray", 1 + _LINE):
            place = left, top + picture.height + below
            draw.text(place, shorten(text, 12, width), colour, load_font(12))
    return page


def write_png(page: Image.Image, path: Path) -> None:
    with write_atomically(path) as partial:
        page.save(partial, "PNG", compress_level=1)
