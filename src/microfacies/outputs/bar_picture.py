"""One picture of the distinct scale bars, from which a user reads their lengths."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from PIL import Image, ImageDraw

from microfacies.catalog.specimen import Source
from microfacies.errors import UnreadableError
from microfacies.outputs.fonts import font
from microfacies.runtime.atomic import remove, replacing
from microfacies.views.fields.bar_match import is_tiny
from microfacies.views.fields.bars import RECIPE, Bar
from microfacies.views.fields.cut import field_of, picture_of
from microfacies.views.fields.rectangle import Rectangle

_COLUMNS, _WIDTH, _HEIGHT, _GAP, _LINE = 5, 260, 76, 10, 22
_MOST_BARS, _MOST_TINY = 200, 100

Members = Sequence[tuple[Source, Bar]]


def write_bar_picture(bars: Sequence[tuple[str, Members]], path: Path) -> None:
    """Under each title, the likest of the bar's members and the least like. No bars, no file."""
    if not bars:
        remove(path)
        return
    strips = [_draw_strip(title, members) for title, members in bars[:_MOST_BARS]]
    size = max(strip.width for strip in strips), sum(strip.height for strip in strips)
    page, top = Image.new("RGB", size, "white"), 0
    for strip in strips:
        page.paste(strip, (0, top))
        top += strip.height
    with replacing(path) as partial:
        page.save(partial, "PNG", compress_level=1)


def _draw_strip(title: str, members: Members) -> Image.Image:
    """Where the letters are too small to be compared, the user must see them all."""
    most = _MOST_TINY if is_tiny(members[0][1].code) else _COLUMNS
    shown = [members[0], *members[:0:-1]][:most]
    across, down = _WIDTH + _GAP, _HEIGHT + _LINE
    size = (
        _GAP + across * min(max(len(shown), 2), _COLUMNS),
        _GAP + _LINE + down * -(-len(shown) // _COLUMNS),
    )
    strip = Image.new("RGB", size, "white")
    draw = ImageDraw.Draw(strip)
    draw.text((_GAP, _GAP), title, "black", font(15))
    for at, (source, bar) in enumerate(shown):
        left, top = _GAP + at % _COLUMNS * across, _GAP + _LINE + at // _COLUMNS * down
        with suppress(UnreadableError):
            strip.paste(_cut_out(source, bar), (left, top))
        name = " ".join(source.name.split())[-28:]
        draw.text((left, top + _HEIGHT + 2), f"{name}, {bar.length:.0f} px", "dimgray", font(11))
    return strip


def _cut_out(source: Source, bar: Bar) -> Image.Image:
    picture = picture_of(source, RECIPE)
    whole = field_of(picture, source, RECIPE).whole
    zoom, margin = whole.shape[1] / picture.width, 3 + max(whole.shape) // 80
    place = Rectangle(*(round(side * zoom) for side in bar.place)).grown(margin, margin, whole)
    cut = Image.fromarray(whole[place.slices])
    cut = cut.rotate(-90, expand=True) if cut.height > cut.width else cut
    zoom = min(_WIDTH / cut.width, _HEIGHT / cut.height)
    return cut.resize((max(1, round(cut.width * zoom)), max(1, round(cut.height * zoom))))
