"""Find burned-in text: the label of a scale bar, a caption, or a panel letter."""

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import cv2
import numpy as np

from microfacies.views.fields.rectangle import Rectangle
from microfacies.views.fields.ruled_edges import extend_run, match_tone
from microfacies.views.view import Pixels

#: Ink is within this of pure black or white, even in a JPEG.
_PURE = 14
#: It differs by this much from the rock beside it.
_CONTRAST = 60
#: Thin strokes hold together only with much slack, and part from grains only with little.
_SLACKS = (100, 50, 22)
_SMALLEST_LETTER = 6
_ROW_STRIDE = 3


class Glyph(NamedTuple):
    """A connected patch of ink."""

    place: Rectangle
    area: float
    stroke: float


def measure_chroma(pixels: Pixels) -> Pixels:
    """The largest channel less the smallest."""
    red, green, blue = cv2.split(pixels)
    return np.asarray(cv2.max(cv2.max(red, green), blue) - cv2.min(cv2.min(red, green), blue))


def _find_glyphs(
    inked: Pixels, within: Rectangle, smallest: int, boldest: float = 0.26
) -> list[Glyph]:
    """The patches of `inked`, the part `within` a picture, that are thin enough to be strokes."""
    contours, _ = cv2.findContours(inked, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    glyphs = []
    for contour in contours:
        x, y, width, height = cv2.boundingRect(contour)
        if height < smallest:
            continue
        patch = np.zeros((height + 2, width + 2), np.uint8)
        patch[1:-1, 1:-1] = inked[y : y + height, x : x + width]
        area = cv2.countNonZero(patch)
        outline = np.count_nonzero(patch[1:] > patch[:-1])
        outline += np.count_nonzero(patch[:, 1:] > patch[:, :-1])
        stroke = area / outline
        if stroke <= boldest * height:
            glyphs.append(Glyph(within.locate(Rectangle.bounding(contour)), area, stroke))
    return glyphs


def add_label(pixels: Pixels, grey: Pixels, bar: Rectangle) -> Rectangle:
    """`bar` with the ticks and the text of its own colour that lie against it."""
    tallest = max(20, max(grey.shape) // 14)
    near = bar.grow(3 * tallest, 3 * tallest // 2, grey)
    ink = pixels[bar.slices]  # The bar may be chequered within, so its edge gives the colour.
    colour = np.atleast_1d((ink[0] if bar.width > bar.height else ink[:, 0]).mean(axis=0)).tolist()
    if max(colour) - min(colour) > 70:
        # JPEG smears colour, so that small coloured letters run together.
        part, tone, boldest = measure_chroma(pixels[near.slices]), 255, 1.0
    else:
        part, tone, boldest = grey[near.slices], round(sum(colour) / len(colour)), 0.33
    # Thin text never reaches the full tone, so as much slack is taken as the rock leaves.
    for slack, share in ((190, 0.05), (140, 0.05), (90, 0.07), (55, 0.1), (30, 0.1), (12, 1)):
        inked = match_tone(part, tone, slack)
        if cv2.countNonZero(inked) < share * part.size + bar.width * bar.height:
            break
    if slack == 12:  # The rock has the ink's own tone, so only what is plainly a stroke will do.
        boldest, tallest = 0.2, 2 * tallest // 3
    inked[bar.move(-near.left, -near.top).grow(1, 1, part).slices] = 0
    places = (glyph.place for glyph in _find_glyphs(inked, near, 4, boldest))
    glyphs = [place for place in places if place.height <= 1.2 * tallest]
    found = bar
    for glyph in glyphs:
        across, down = bar.gaps(glyph)
        above_or_below = across <= 2 and down <= max(8, 1.3 * glyph.height)
        beside = down <= 0 and across <= max(8, 1.5 * glyph.height)
        if above_or_below or beside:
            found = found.join(glyph)
    # Text may run on past the ends of the bar, or follow it.
    for glyph in sorted(glyphs, key=lambda glyph: bar.gaps(glyph)[0]):
        across, down = found.gaps(glyph)
        is_in_line = across <= glyph.height and -down >= 0.7 * glyph.height
        if is_in_line and glyph.height >= _SMALLEST_LETTER:
            found = found.join(glyph)
    return found


def find_plain_texts(grey: Pixels, known: list[Rectangle]) -> Iterator[Rectangle]:
    """Black or white text that stands on the rock with no bar, outside the `known` places."""
    rows = np.ascontiguousarray(grey[::_ROW_STRIDE])
    if min(rows.shape) < 8:
        return
    line, width = rows.ravel(), rows.shape[1]
    edges = np.maximum(line[2:], line[:-2]) - np.minimum(line[2:], line[:-2]) >= _CONTRAST
    sharp = np.zeros(len(line), bool)
    np.logical_or(edges[2:], edges[:-2], out=sharp[2:-2])
    for tone in (255, 0):
        pure = sharp & (line >= 255 - 3 * _PURE if tone else line <= 3 * _PURE)
        # Letters have upright stems: sharp pure ink, with the same right below.
        upright = pure[2 * width :] & pure[width:-width] & pure[: -2 * width]
        stems = upright.view(np.uint8).reshape(-1, width)
        for place in known:
            left, top, right, bottom = place.grow(4, 4, grey)
            stems[top // _ROW_STRIDE : bottom // _ROW_STRIDE, left:right] = 0
        for spot in _find_crowds(stems, max(grey.shape) // 12):
            if any(place.holds(spot) for place in known):
                continue
            if text := _find_text_near(grey, spot, tone):
                yield text


def _find_crowds(stems: Pixels, side: int) -> Iterator[Rectangle]:
    """Up to three spots with many more stems than the picture has as a whole."""
    total = cv2.countNonZero(stems)
    across, down = side, max(2, side // (2 * _ROW_STRIDE))
    least = 5 + 12 * total * across * down / stems.size
    # Text never fills a quarter of its line with stems.
    if total < least or least > across * down / 4 or len(stems) <= down or across >= stems.shape[1]:
        return
    sums = cv2.integral(stems)[:, ::4].copy()
    strips = sums[down:] - sums[:-down]
    counts = strips[:, across // 4 :] - strips[:, : -(across // 4)]
    for _ in range(3):
        y, x = divmod(int(counts.argmax()), counts.shape[1])
        if counts[y, x] < least:
            return
        ys, xs = np.nonzero(stems[y : y + down, 4 * x : 4 * x + across])
        left, top = 4 * x + int(xs[len(xs) // 2]) + 2, (y + int(ys[len(ys) // 2])) * _ROW_STRIDE
        yield Rectangle(left, top, left + 1, top + 1)
        counts[max(0, y - down) : y + down, max(0, x - across // 2) : x + across // 2] = 0


def _find_text_near(grey: Pixels, spot: Rectangle, tone: int) -> Rectangle | None:
    tallest = max(20, max(grey.shape) // 12)
    near = spot.grow(2 * tallest, tallest, grey)
    part = grey[near.slices]
    for slack in _SLACKS:
        inked = match_tone(part, tone, slack)
        if cv2.countNonZero(inked) > 0.15 * part.size:
            continue
        glyphs = _find_glyphs(inked, near, _SMALLEST_LETTER)
        glyphs = [glyph for glyph in glyphs if _is_crisp(grey, glyph, tone)]
        word = max((_follow_word(glyph, glyphs) for glyph in glyphs), key=len, default=[])
        if len(word) < 3:
            # A lone letter could be a curved shell, so it must hold most of the pure ink around.
            letters = (glyph for glyph in glyphs if _is_panel_letter(grey, glyph, tone))
            pure = cv2.countNonZero(match_tone(part, tone, 4))
            word = [glyph for glyph in letters if glyph.area >= 0.4 * pure][:1]
        if len(word) > 3 or (word and all(_stands_out(grey, glyph, tone) for glyph in word)):
            return _extend_line(grey, word, tone, slack)
    return None


def _is_crisp(grey: Pixels, glyph: Glyph, tone: int) -> bool:
    """Whether it has a letter's shape, and ink that is pure somewhere."""
    place = glyph.place
    low, high = cv2.minMaxLoc(grey[place.slices])[:2]
    return place.width <= 2.5 * place.height and (255 - high if tone else low) <= 2 * _PURE


def _stands_out(grey: Pixels, glyph: Glyph, tone: int) -> bool:
    """Whether the ink ends abruptly all round. A grain fades out over a few pixels."""
    part = grey[glyph.place.grow(4, 4, grey).slices]
    core = match_tone(part, tone, 2 * _PURE)
    distances = cv2.distanceTransform(~core, cv2.DIST_C, 3)
    rings = [np.abs(part[distances == at].astype(np.int16) - tone) for at in (1, 2, 4)]
    if not all(map(len, rings)):
        return False
    # Smoothing blends a letter into one pixel of rock, and no further.
    first, second, rock = (float(np.median(ring)) for ring in rings)
    return rock >= _CONTRAST and first >= 0.5 * rock and second >= 0.92 * rock


def _follow_word(first: Glyph, glyphs: list[Glyph]) -> list[Glyph]:
    """The letters that follow `first` closely, on its baseline and in its weight."""
    word, height = [first], first.place.height
    for glyph in sorted(glyphs):
        place = glyph.place
        if (
            abs(place.bottom - first.place.bottom) <= height // 16
            and 0.65 <= place.height / height <= 1.5
            and 0.65 <= glyph.stroke / first.stroke <= 1.5
            and -1 <= place.left - word[-1].place.right <= 1.2 * height
        ):
            word.append(glyph)
    return word


def _is_letter_shaped(glyph: Glyph) -> bool:
    """Whether it is about as wide as it is tall, and drawn with more than one stroke."""
    width, height = glyph.place.width, glyph.place.height
    return (
        height >= 12 and 0.45 <= width / height <= 1.3 and glyph.area >= 1.5 * height * glyph.stroke
    )


def _is_panel_letter(grey: Pixels, glyph: Glyph, tone: int) -> bool:
    """One large letter in a corner, in even strokes of pure ink with no soft rim."""
    place, (rows, columns) = glyph.place, grey.shape
    if (
        not 0 < min(place.left, columns - place.right) <= columns / 10
        or not 0 < min(place.top, rows - place.bottom) <= rows / 10
        or place.height < rows / 30
        or not _is_letter_shaped(glyph)
    ):
        return False
    pure = match_tone(grey[place.slices], tone, _PURE)
    return cv2.countNonZero(pure) >= 0.6 * glyph.area and glyph.stroke >= 1.4


def _extend_line(grey: Pixels, word: list[Glyph], tone: int, slack: int) -> Rectangle:
    """`word` and the rest of its line, with room for capitals and tails."""
    found = reduce(Rectangle.join, (glyph.place for glyph in word))
    height = found.height
    line = found.grow(grey.shape[1], height // 2, grey)
    inks = (match_tone(grey[line.slices], tone, each) for each in _SLACKS if each <= slack)
    glyphs = [glyph for inked in inks for glyph in _find_glyphs(inked, line, height // 2)]
    baseline = found.bottom
    for glyph in sorted(glyphs, key=lambda glyph: found.gaps(glyph.place)[0]):
        standing = -2 <= glyph.place.bottom - baseline <= 0.4 * height
        if standing and found.gaps(glyph.place)[0] <= 2.5 * height and _is_crisp(grey, glyph, tone):
            found = found.join(glyph.place)
    return found.grow(height // 2, height // 4, grey)


def find_coloured_texts(pixels: Pixels, chroma: Pixels) -> Iterator[Rectangle]:
    """Strokes of a primary colour that stand in a row, with the hairline that they label.

    Stain and epoxy can be as vivid, but they come in blots, and not in one place only.
    """
    for low, high in _PRIMARIES:
        inked = np.asarray(cv2.inRange(pixels, low, high), np.uint8)
        total = cv2.countNonZero(inked)
        if not 20 <= total <= 0.3 * inked.size:
            continue
        rows = cv2.dilate(inked, np.ones((7, 25), np.uint8))
        contours, _ = cv2.findContours(rows, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        for contour in sorted(contours, key=len)[-3:]:
            place = Rectangle.bounding(contour)
            area = cv2.countNonZero(inked[place.slices])
            # A stain fades through many vivid shades, where ink has one.
            vivid = np.count_nonzero(chroma[place.grow(0, 4, chroma).slices] >= 150)
            if area < max(20, 0.2 * total, 0.5 * vivid):
                continue
            glyphs = _find_glyphs(inked[place.slices], place, 4)
            # Nothing else in the picture has the colour of a lone letter.
            lone = area == total and any(_is_letter_shaped(glyph) for glyph in glyphs)
            in_a_row = len(glyphs) >= 2 and place.width >= place.height + 24
            if (lone or in_a_row) and sum(glyph.area for glyph in glyphs) >= 0.6 * area:
                yield _add_hairline(chroma, place)


def _add_hairline(chroma: Pixels, text: Rectangle) -> Rectangle:
    """`text` and a faint line of colour just above or below it, out to the line's ends."""
    band = text.grow(3 * text.width, 3 * text.height // 4, chroma)
    block = chroma[band.slices]
    if len(block) < 7 or text.width < 40:
        return text
    ridges = np.minimum(cv2.subtract(block[3:-3], np.minimum(block[6:], block[:-6])), 30)
    ridges = cv2.blur(ridges, (9, 1)) >= 18
    start, stop = text.left - band.left + 12, text.right - band.left - 12
    found = text
    for row in np.flatnonzero(ridges[:, start:stop].mean(axis=1) > 0.85).tolist():
        left, right = extend_run(ridges[row], start, stop)
        line = band.locate(Rectangle(left, row + 3, right, row + 4))
        found = found.join(line.grow(3, text.height // 3, chroma))
    return found


#: Red, green, blue, yellow and magenta. Cyan is left out, since dyed epoxy is that.
_PRIMARIES = (
    ((170, 0, 0), (255, 60, 60)),
    ((0, 190, 0), (80, 255, 80)),
    ((0, 0, 160), (60, 60, 255)),
    ((205, 205, 0), (255, 255, 110)),
    ((200, 0, 200), (255, 70, 255)),
)
