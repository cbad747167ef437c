"""Measure the scale bar in a small part of a picture, and tell it from the box that it lies in.

Ruled lines come from the bar, from a box's margins and from a box's outline. A margin has writing
in it, or spreads past its line. An outline has a bar within it. The longest other line is the bar.
"""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from microfacies.arrays import Mask
from microfacies.views.fields.bar_ends import Tone, find_ends, is_buried
from microfacies.views.fields.rectangle import Rectangle
from microfacies.views.fields.ruled_edges import extend_run, match_tone
from microfacies.views.fields.text import measure_chroma
from microfacies.views.view import Pixels, to_grey

#: The least step in tone from a line to what lies beside it.
_STEP = 20
#: The least difference between a coloured ink's largest and smallest channels.
_VIVID = 110
#: Only so many edges of each ink are looked at closely.
_MOST_EDGES = 24


class Ink(NamedTuple):
    #: How much like this ink each pixel is.
    plane: Pixels
    is_coloured: bool = False


class RuledLine(NamedTuple):
    """A bar without its ticks, in a picture that is transposed where it stands `upright`."""

    place: Rectangle
    #: From one outer end to the other, to a fraction of a pixel.
    length: float
    ink: Ink
    upright: bool
    #: Whether it is fully black, white or coloured, as a tinted box is not.
    is_pure: bool
    #: The box or strip that it lies in with its label, if it does.
    box: Rectangle | None
    #: Whether a grain hides one of its ends, so that its length is not known.
    is_buried: bool

    @property
    def is_enclosed(self) -> bool:
        """Whether its box has a margin on both its sides."""
        box, place = self.box, self.place
        return box is not None and box.top < place.top and place.bottom < box.bottom


def split_inks(pixels: Pixels) -> list[Ink]:
    """How like white, black and any vivid colour each of a picture's pixels is."""
    if pixels.ndim == 2:
        return [Ink(pixels), Ink(~pixels)]
    grey, chroma = to_grey(pixels), measure_chroma(pixels)
    inks = [Ink(grey), Ink(~grey)]
    if chroma.max() >= _VIVID:
        colour = np.median(pixels[chroma >= 0.85 * chroma.max()], axis=0)
        high = colour >= (colour.max() + colour.min()) / 2
        if not high.all():
            plane = cv2.subtract(pixels[..., high].min(axis=2), pixels[..., ~high].max(axis=2))
            inks.append(Ink(np.asarray(plane, np.uint8), True))
    return inks


def find_bar(inks: list[Ink], shortest: int) -> RuledLine | None:
    """The bar, level or upright, if there is one of at least `shortest` pixels."""
    ways = product((False, True), inks)
    lines = [line for upright, ink in ways for line in _find_lines(ink, upright, shortest)]
    lines = [line for line in lines if not any(_is_cell(line, other) for other in lines)]
    bars = [line for line in lines if not any(_is_outline(line, other) for other in lines)]
    if not bars:
        return None
    # One bar may give several lines. Its lettering is plainest by the coloured or the boxed one.
    best = max(bars, key=lambda b: b.length * (1.1 if b.ink.is_coloured else 1.02 if b.box else 1))
    # A level and an upright bar that agree outvote a line that runs on into the rock.
    twins = (
        bar
        for bar, other in product(bars, bars)
        if bar.upright == best.upright != other.upright
        and abs(bar.length - other.length) <= 1.5
        and 0.9 * best.length < bar.length < 0.985 * best.length
    )
    best = next(twins, best)
    return None if best.is_buried else best


def _is_cell(line: RuledLine, other: RuledLine) -> bool:
    """Whether `line` is a part of the hollow or chequered bar `other`."""
    return (
        other.upright == line.upright
        and line.box is None
        and other.ink is not line.ink
        and other.place.height >= line.place.height + 2
        and other.length > line.length
        and max(line.place.gaps(other.place)) < 0
    )


def _is_outline(line: RuledLine, other: RuledLine) -> bool:
    """Whether `line` is a side or a margin of the box that `other` lies in, or rock beside it."""
    if other.length < 0.55 * line.length:
        return False
    if line.box is None:
        return other.is_enclosed or (other.is_pure and not line.is_pure)
    return (
        other.is_enclosed
        and other.ink is line.ink
        and line.place.left + 2 <= other.place.left < other.place.right <= line.place.right - 2
        and line.place.gaps(other.place)[1] > 0
    )


def _find_lines(ink: Ink, upright: bool, shortest: int) -> Iterator[RuledLine]:
    plane = np.ascontiguousarray(ink.plane.T) if upright else ink.plane
    if plane.shape[1] <= shortest or len(plane) < 8:
        return
    lasting = cv2.morphologyEx(plane, cv2.MORPH_OPEN, np.ones((1, shortest | 1), np.uint8))
    steps = cv2.subtract(lasting, cv2.erode(lasting, np.ones((5, 1), np.uint8)))
    # Only the inkiest row at each edge, so that a hairline does not run into its lettering.
    is_peak = lasting >= cv2.subtract(cv2.dilate(lasting, np.ones((3, 1), np.uint8)), np.array(6.0))
    edges = np.diff((steps >= _STEP) & is_peak, axis=1, prepend=False, append=False)
    rows, columns = np.nonzero(edges)
    runs = zip(rows[::2].tolist(), columns[::2].tolist(), columns[1::2].tolist(), strict=True)
    seeds = [
        Rectangle(left, y, right, y + 1) for y, left, right in runs if right - left >= shortest
    ]
    known: list[Rectangle] = []
    for seed in sorted(seeds, key=lambda seed: -int(lasting[seed.slices].sum()))[:_MOST_EDGES]:
        if not (found := _follow_row(plane, seed, ink.is_coloured)):
            continue
        row, tone = found
        body = _find_body(plane, row, tone)
        ends = body and find_ends(plane, row, body, tone)
        if body and ends and (length := ends[1] - ends[0]) >= shortest:
            place = _add_soft_edges(plane, body._replace(left=round(ends[0]), right=round(ends[1])))
            # A fainter row at the edge of a bar gives the same bar again.
            if any(max(seed.gaps(k)) <= 1 and abs(place.width - k.width) <= 3 for k in known):
                continue
            known.append(place)
            box = None if ink.is_coloured else _find_box(plane, place)
            # A margin of a tinted box has a bright row or two, where JPEG rings at the bar.
            middle = np.median(plane[place.slices]) if place.height > 5 else 255
            is_pure = ink.is_coloured or bool(min(tone.level, middle) >= 235)
            buried = is_buried(plane, place, tone)
            yield RuledLine(place, length, ink, upright, is_pure, box, buried)


def _follow_row(plane: Pixels, seed: Rectangle, is_coloured: bool) -> tuple[Rectangle, Tone] | None:
    """The row of even ink that `seed` is a part of, and its tone. None where it is rock."""
    y, middle, row = seed.top, (seed.left + seed.right) // 2, seed
    for _ in range(2):  # The seed may be the strongest part of a faint line.
        tones = plane[row.slices].astype(np.float32)
        level = float(np.median(tones))
        ripple = float(np.quantile(np.abs(tones - level), 0.7))
        beside = plane[row.grow(0, 5 if is_coloured else 3, plane).slices]
        contrast = level - float(np.median(beside, axis=1).min())
        if contrast < max(_STEP, (2.5 if is_coloured else 6) * ripple):
            return None
        # JPEG smears colour and makes it uneven. Black and white keep their tone and their edges.
        if is_coloured:
            tone = Tone(level, contrast, 0.6 * contrast, 4)
        else:
            tone = Tone(level, contrast, min(contrast / 2, 10 + 5 * ripple), 2)
        left, right = extend_run(plane[y] >= level - tone.slack, middle, middle + 1, tone.blur + 1)
        if right - left < 8:
            return None
        row = Rectangle(left, y, right, y + 1)
    return row, tone


def _find_body(plane: Pixels, row: Rectangle, tone: Tone) -> Rectangle | None:
    """The rows of the bar that `row` belongs to. None where it belongs to a box or a grain."""
    inked = plane >= tone.level - np.clip(tone.slack, tone.contrast / 4, tone.contrast / 2)
    part = inked[:, row.left : row.right]
    full = part.mean(axis=1) >= 0.85
    full[row.top] = True
    alike = match_tone(plane, round(tone.level), round(min(tone.slack, tone.contrast / 3)))
    bare = plane < tone.level - max(8, tone.slack / 2)
    # A hollow bar reaches to the last full row that both its ends join.
    for joined in (full | (part[:, :3].any(axis=1) & part[:, -3:].any(axis=1)), full):
        top, bottom = extend_run(joined, row.top, row.bottom, pause=1)
        rows = np.flatnonzero(full[top:bottom]) + top
        body = row._replace(top=int(rows[0]), bottom=int(rows[-1]) + 1)
        if (
            body.width >= 3 * body.height
            and not _is_written(inked[body.slices])
            and _has_sides(bare, body, tone.blur)
            and _find_spread(alike, body, row.top) <= 0.035 * tone.blur
        ):
            return body
    return None


def _is_written(inked: Mask) -> bool:
    """Whether any hole in the ink is not a plain, wide rectangle, as the cells of a bar are."""
    _, _, stats, _ = cv2.connectedComponentsWithStats((~inked).view(np.uint8), connectivity=4)
    return any(
        width < max(height, inked.shape[1] / 25)
        or area < 0.7 * width * height
        or inked[y + 1 : y + height - 1, x + 1 : x + width - 1].mean() > 0.03
        for x, y, width, height, area in stats[1:].tolist()
        if height >= 3 and x > 0 and x + width < inked.shape[1]
    )


def _find_spread(inked: Pixels, place: Rectangle, row: int) -> float:
    """The area of the ink that joins `place` above and below, over the square of its length."""
    _, labels = cv2.connectedComponents(inked, connectivity=4)
    part = labels[:, place.left : place.right]
    joined = np.isin(part, part[row][part[row] > 0])
    reach = place.grow(0, place.width // 3, inked)
    area = joined[reach.top : place.top].sum() + joined[place.bottom : reach.bottom].sum()
    return float(area / place.width**2)


def _has_sides(bare: Mask, place: Rectangle, blur: int) -> bool:
    """Whether the ink ends at once along its sides, and runs into no grain of its own tone."""
    beyond = place.split_sides(bare)
    sides = np.array([s[:blur, place.left : place.right].any(axis=0) for s in beyond])
    if not len(sides) or sides.mean(axis=1).min() < 0.3 or sides.mean(axis=1).max() < 0.75:
        return False
    seen, tick = np.asarray(sides.any(axis=0)), max(3 * blur, 1.5 * place.height, place.width / 25)
    return len(sides) == 1 or bool(max(seen.argmax(), seen[::-1].argmax()) <= tick)


def _add_soft_edges(plane: Pixels, bar: Rectangle) -> Rectangle:
    """`bar` with the rows of half-tone that resizing has put along it."""

    def count(side: Pixels) -> int:
        lows = np.quantile(side[:5, bar.left : bar.right], 0.1, axis=1) if len(side) else [0]
        return int(np.argmin(lows > np.min(lows) + _STEP))

    return bar._replace(
        top=bar.top - count(plane[: bar.top][::-1]), bottom=bar.bottom + count(plane[bar.bottom :])
    )


def _find_box(plane: Pixels, bar: Rectangle) -> Rectangle | None:
    """The box or strip of one flat tone that `bar` lies in, if there is writing in it too."""
    columns = bar.slices[1]
    sides = [side[:3, columns] for side in bar.split_sides(plane)]
    tones = (np.quantile(side.min(axis=0), (0.2, 0.5, 0.8)) for side in sides)
    ground = min((tone for low, tone, high in tones if high - low <= 12), default=None)
    if ground is None:
        return None
    off = np.abs(plane - np.float32(ground))
    off[bar.grow(1, 1, plane).slices] = 0
    flat, pale = off <= 12, off <= min(40, (plane[bar.slices].max() - ground) / 3)

    def find_span(part: tuple[slice, ...], axis: int, start: int, stop: int) -> tuple[int, int]:
        """Out through the lines that letters break, to the last that is nearly all ground."""
        first, last = extend_run(flat[part].mean(axis) > 0.1, start, stop, pause=1)
        plain = np.flatnonzero(flat[part].mean(axis)[first:last] > 0.7) + first
        return int(plain.min(initial=start)), int(plain.max(initial=stop - 1)) + 1

    top, bottom = find_span(np.s_[:, columns], 1, bar.top, bar.bottom)
    left, right = find_span(np.s_[top:bottom, :], 0, bar.left, bar.right)
    box = Rectangle(left, top, right, bottom)
    if box.height < bar.height + 6 or box.width <= bar.width + 1:
        return None
    # Mud is even too, but it has a grain.
    is_flat = np.mean(np.abs(plane[box.slices] - np.float32(ground))[pale[box.slices]] <= 1) > 0.35
    return box if is_flat and np.count_nonzero(~pale[box.slices][2:-2, 2:-2]) >= 10 else None
