"""Burn scale bars, captions, frames and vignettes into a field, and see what is left of it."""

import io
from dataclasses import dataclass
from functools import cache
from typing import Literal

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from microfacies.catalog.specimen import Source
from microfacies.synthetic.sections import draw_section
from microfacies.views.reading import read_views
from microfacies.views.view import Pixels, Recipe


@dataclass(frozen=True)
class ScaleBar:
    """A bar with its text. Lengths are shares of the field's width."""

    ink: str = "white"
    #: The colour of the box behind it, if it has one.
    box: str | None = None
    text: str = "500 um"
    #: With 0 there is only the text: a caption or a panel letter.
    length: float = 0.2
    thickness: float = 0.01
    text_height: float = 0.03
    ticks: bool = False
    text_below: bool = False
    #: How far across and down it lies, from 0 (touching the left or top) to 1.
    place: tuple[float, float] = (0.95, 0.95)
    #: A hollow bar is an outline. A chequered one has every other quarter of that filled.
    fill: Literal["solid", "hollow", "chequered"] = "solid"

    def drawn_on(self, pixels: Pixels) -> Pixels:
        field = Image.fromarray(pixels).convert("RGBA")
        stamp = self._stamp(field.width)
        x, y = (
            round(share * (room - size))
            for share, room, size in zip(self.place, field.size, stamp.size, strict=True)
        )
        field.alpha_composite(stamp, (x, y))
        return np.asarray(field.convert("RGB" if pixels.ndim == 3 else "L"))

    def _stamp(self, scale: int) -> Image.Image:
        font = ImageFont.load_default(max(9, round(self.text_height * scale)))
        length, thickness = round(self.length * scale), max(1, round(self.thickness * scale))
        line, pad = round(1.2 * font.getbbox("0")[3]), max(3, scale // 100)
        width = max(length, round(font.getlength(self.text))) + 2 * pad
        stamp = Image.new("RGBA", (width, line + thickness + 2 * pad), self.box or 0)
        draw = ImageDraw.Draw(stamp)
        text_top, top = (pad + thickness, pad) if self.text_below else (pad, pad + line)
        draw.text((width // 2, text_top), self.text, self.ink, font, "ma")
        if length:
            left, bottom = (width - length) // 2, top + thickness - 1
            draw.rectangle((left, top, left + length - 1, bottom), self.ink)
            edge = max(1, thickness // 5)
            cells = {"solid": [], "hollow": [(0, 4)], "chequered": [(0, 1), (2, 3)]}[self.fill]
            for cell in cells if thickness > 2 * edge else ():
                start, stop = (left + edge + n * (length - 2 * edge) // 4 for n in cell)
                draw.rectangle((start, top + edge, stop - 1, bottom - edge), self.box or 0)
            tick = min(thickness, pad // 2 + 1)
            for x in (left, left + length - tick) if self.ticks else ():
                draw.rectangle((x, top - pad, x + tick - 1, bottom + pad), self.ink)
        return stamp


def framed(pixels: Pixels, tone: int, width: int, caption: str = "") -> Pixels:
    """With a frame of `width` pixels around it, and any caption in a strip below."""
    rows, columns = pixels.shape[:2]
    strip = rows // 8 if caption else 0
    shape = (rows + 2 * width + strip, columns + 2 * width, *pixels.shape[2:])
    page = Image.fromarray(np.full(shape, tone, np.uint8))
    page.paste(Image.fromarray(pixels), (width, width))
    if caption:
        ink, font = "black" if tone > 127 else "white", ImageFont.load_default(strip * 0.6)
        ImageDraw.Draw(page).text((width + 4, width + rows + strip // 2), caption, ink, font, "lm")
    return np.asarray(page)


def vignetted(pixels: Pixels, tone: int, radius: float, softness: float = 1) -> Pixels:
    """As through an eyepiece: `tone` beyond `radius` pixels, fading in over `softness` pixels."""
    y, x = (np.arange(side) - (side - 1) / 2 for side in pixels.shape[:2])
    rock = ((radius - np.hypot(y[:, None], x)) / softness).clip(0, 1)
    rock = rock[..., None] if pixels.ndim == 3 else rock
    return np.asarray(np.round(pixels * rock + tone * (1 - rock)), np.uint8)


BOXED = ScaleBar("black", "white", length=0.3, text_height=0.05)


@cache
def rock(texture="Wackestone", seed=3):
    return draw_section(texture, seed, fields=1)[0]


def view_of(content, **settings):
    (view,) = read_views(Source("field", content), Recipe("thin-section", **settings))
    return view


def analysed(pixels):
    """True where a pixel of the source reaches the methods as rock."""
    view, kept = view_of(pixels), np.zeros(pixels.shape[:2], bool)
    x, y, width, height = view.box
    kept[y : y + height, x : x + width] = True if view.mask is None else view.mask
    return kept


def compressed(pixels, quality=85):
    Image.fromarray(pixels).save(buffer := io.BytesIO(), "JPEG", quality=quality)
    return np.asarray(Image.open(buffer))


def changed(one, other):
    return np.atleast_3d(cv2.absdiff(one, other)).max(axis=2) > 30
