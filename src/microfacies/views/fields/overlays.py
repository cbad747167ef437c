"""What was added to a photomicrograph and is not rock: bars, text, frames, padding, epoxy."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from microfacies.arrays import Mask
from microfacies.views.fields.epoxy import find_mount
from microfacies.views.fields.frames import Circle, find_inside_frame, find_round_field
from microfacies.views.fields.padding import find_padding, mirror_rock
from microfacies.views.fields.rectangle import Rectangle
from microfacies.views.fields.ruled_edges import add_box, add_cut_rim, find_ruled_runs, trace_shape
from microfacies.views.fields.text import (
    add_label,
    find_coloured_texts,
    find_plain_texts,
    measure_chroma,
)
from microfacies.views.view import Pixels, to_grey

#: A larger picture is searched in a copy of at most this many pixels a side.
_LONGEST = 1400
#: A smaller one has no room for an overlay that could be told from rock.
_SHORTEST = 48
#: The least difference between a coloured ink's largest and smallest channels.
_VIVID = 130


@dataclass(frozen=True)
class Overlays:
    #: The part of the picture that is kept. The rest are placed within it.
    crop: Rectangle
    framed: bool = False
    circle: Circle | None = None
    #: Scale bars and text, each with a margin.
    marks: tuple[Rectangle, ...] = ()
    #: True on the padding of a mosaic or a turned picture, or on all that lies round a chip.
    blank: Mask | None = None
    #: All within the frame, where `crop` is only a chip in dyed epoxy. Marks may lie beyond that.
    slide: Rectangle | None = None

    @property
    def names(self) -> list[str]:
        found = {"frame": self.framed, "vignette": self.circle, "scale bar or text": self.marks}
        found |= {"epoxy" if self.slide else "padding": self.blank is not None}
        return [name for name, present in found.items() if present]

    def mark_rock(self) -> Mask | None:
        """True where the cropped picture shows rock; None where all of it does."""
        if self.circle is None and not self.marks and self.blank is None:
            return None
        mask = np.full((self.crop.height, self.crop.width), self.circle is None)
        if self.circle:
            centre = round(self.circle.x), round(self.circle.y)
            cv2.circle(mask.view(np.uint8), centre, int(self.circle.radius), (1,), cv2.FILLED)
        for mark in self.marks:
            mask[Rectangle(*(max(0, side) for side in mark)).slices] = False
        return mask if self.blank is None else mask & ~self.blank

    def cover(self, cropped: Pixels) -> Pixels:
        """The cropped picture, with the rock beside each overlay mirrored over it.

        A flat patch would be as plain to a network as the bar that it hides.
        """
        if self.blank is not None and (rock := self.mark_rock()) is not None:
            return mirror_rock(cropped, rock)
        if self.circle is None and not self.marks:
            return cropped
        pixels = _mirror_outward(cropped, self.circle) if self.circle else cropped.copy()
        for at, mark in enumerate(self.marks):
            _mirror_over(pixels, mark, self.marks[at + 1 :])
        # What lay by the rim has been mirrored past it, so that is done again without it.
        return _mirror_outward(pixels, self.circle) if self.circle and self.marks else pixels


def find_overlays(pixels: Pixels) -> Overlays:
    """The overlays of an 8-bit picture, grey or RGB."""
    whole = Overlays(Rectangle.around(pixels))
    factor = math.ceil(max(pixels.shape[:2]) / _LONGEST)
    rows, columns = (side // factor for side in pixels.shape[:2])
    if min(rows, columns) < _SHORTEST:
        return whole
    small = pixels[: rows * factor, : columns * factor]
    if factor > 1:
        small = np.asarray(cv2.resize(small, (columns, rows), interpolation=cv2.INTER_AREA))
    grey = to_grey(small)
    crop = find_inside_frame(grey)
    framed = crop != Rectangle.around(grey)
    mount = find_mount(small)
    circle = find_round_field(grey[crop.slices]) if mount is None else None
    if circle:
        x, y, radius = round(circle.x), round(circle.y), int(circle.radius)
        disc = Rectangle(x, y, x + 1, y + 1).grow(radius, radius, grey[crop.slices])
        crop = crop.locate(disc)
        circle = Circle((x - disc.left) * factor, (y - disc.top) * factor, radius * factor)
    marks = _find_marks(small[crop.slices], grey[crop.slices])
    padding = find_padding(small[crop.slices], grey[crop.slices], marks) if mount is None else None
    if padding is not None and marks and not padding.all():
        marks = _find_marks_beside(padding, small[crop.slices], marks)
    kept = whole.crop if crop == Rectangle.around(grey) else crop.scale(factor)
    # A mark at the edge also takes the few pixels that shrinking dropped.
    marks = [m.scale(factor).grow(factor - 1, factor - 1, pixels[kept.slices]) for m in marks]
    if sum(mark.width * mark.height for mark in marks) > kept.width * kept.height / 2:
        marks = []  # This is a drawing or a grid, not a field with a bar on it.
    blank = padding if mount is None else mount[crop.slices]
    if blank is not None:
        blank = cv2.resize(blank.astype(np.uint8), (kept.width, kept.height)) > 0
    if blank is None or mount is None:
        return Overlays(kept, framed, circle, tuple(marks), blank)
    # The crop is narrowed to the chip, so that it fills the view as the rock of a field does.
    chip = Rectangle.bounding(~blank)
    moved = tuple(mark.move(-chip.left, -chip.top) for mark in marks)
    return Overlays(kept.locate(chip), framed, None, moved, blank[chip.slices], slide=kept)


def _find_marks_beside(padding: Mask, pixels: Pixels, marks: list[Rectangle]) -> list[Rectangle]:
    """Search for marks again with rock in place of the `padding`, whose steps pass for bars.

    The `marks` that lie on the padding are kept as they are, to be measured.
    """
    grey, inner = to_grey(pixels), cv2.erode(padding.view(np.uint8), np.ones((7, 7), np.uint8)) > 0
    inks = ((mark, grey[mark.slices][inner[mark.slices]]) for mark in marks)
    written = [
        mark for mark, ink in inks if ink.size and np.sum(abs(ink - np.median(ink)) > 60) > 20
    ]
    rock = mirror_rock(pixels, ~padding)
    others = (m for m in _find_marks(rock, to_grey(rock)) if padding[m.slices].mean() < 0.5)
    return written + [m for m in others if all(max(m.gaps(each)) > 0 for each in written)]


def _find_marks(pixels: Pixels, grey: Pixels) -> list[Rectangle]:
    if min(grey.shape) < _SHORTEST:
        return []
    stride, margin = max(3, max(grey.shape) // 160), 3 + max(grey.shape) // 250
    found: list[Rectangle] = []
    bars: list[Rectangle] = []

    def add(place: Rectangle) -> None:
        place = place.grow(margin, margin, grey)
        while touched := [other for other in found if max(place.gaps(other)) <= 0]:
            found.remove(touched[0])
            place = place.join(touched[0])
        found.append(place)

    def add_bars(plane: Pixels, within: Rectangle, palest: int = 0) -> None:
        turned = np.asarray(cv2.transpose(plane), np.uint8)
        for rows, columns, upright in ((plane, turned, False), (turned, plane, True)):
            for run in find_ruled_runs(columns, stride):
                if any(place.holds(within.locate(run, upright)) for place in bars):
                    continue
                if drawn := trace_shape(rows, run, max(grey.shape), palest):
                    bar = within.locate(drawn.place, upright)
                    # A hollow or chequered bar has something in it too, but is slimmer.
                    if not drawn.written or drawn.place.width > 7 * drawn.place.height:
                        bar = _add_surroundings(pixels, grey, bar)
                    bars.append(bar.grow(margin, margin, grey))
                    add(bar)

    for within in _find_vivid_parts(pixels):
        chroma = measure_chroma(pixels[within.slices])
        add_bars(chroma, within, _VIVID * 2 // 3)
        for text in find_coloured_texts(pixels[within.slices], chroma):
            add(within.locate(text))
    add_bars(grey, Rectangle.around(grey))
    for text in find_plain_texts(grey, found):
        add(add_box(grey, text))
    return [add_cut_rim(grey, mark, 2 * margin) for mark in found]


def _add_surroundings(pixels: Pixels, grey: Pixels, bar: Rectangle) -> Rectangle:
    """`bar` with its box or, where that leaves no room for text, with its label."""
    boxed = add_box(grey, bar)
    has_room = boxed.height > bar.height + max(6, len(grey) // 30)
    return boxed if has_room else boxed.join(add_label(pixels, grey, bar))


def _find_vivid_parts(pixels: Pixels) -> Iterator[Rectangle]:
    """The part of the picture, if any, that has a colour vivid enough to be ink."""
    if pixels.ndim == 2:
        return
    rows, columns = pixels.shape[:2]
    size = (columns // 7, rows // 2)
    sample = np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_NEAREST), np.uint8)
    vivid = measure_chroma(sample) >= _VIVID
    if np.count_nonzero(vivid) >= 4:
        left, top, right, bottom = Rectangle.bounding(vivid)
        part = Rectangle(7 * left, 2 * top, 7 * right, 2 * bottom)
        yield part.grow(columns // 10, rows // 16, pixels)


def _mirror_over(pixels: Pixels, mark: Rectangle, later: tuple[Rectangle, ...]) -> None:
    """Fill `mark` from the long side that has more rock, clear of the marks still to be filled."""
    if (mark.width < mark.height and mark.width < pixels.shape[1]) or mark.height == len(pixels):
        pixels, mark = pixels.swapaxes(0, 1), mark.transpose()
        later = tuple(other.transpose() for other in later)
    in_line = [other for other in later if mark.gaps(other)[0] < 0]
    above = mark.top - max((o.bottom for o in in_line if o.top < mark.top), default=0)
    below = min((o.top for o in in_line if o.top > mark.top), default=len(pixels)) - mark.bottom
    columns, target = mark.slices[1], pixels[mark.slices]
    if above >= below:
        rock = pixels[mark.top - above : mark.top, columns][::-1]
    else:
        rock, target = pixels[mark.bottom : mark.bottom + below, columns], target[::-1]
    for start in range(0, mark.height, max(len(rock), 1)):
        target[start : start + len(rock)] = rock[: mark.height - start]
        rock = rock[::-1]


def _mirror_outward(pixels: Pixels, circle: Circle) -> Pixels:
    """`pixels` with all beyond `circle` replaced by its reflection in the rim."""
    pixels = pixels.copy()
    x = np.arange(pixels.shape[1], dtype=np.float32) - np.float32(circle.x)
    # In bands of rows, so that the maps stay in the cache and small beside a large picture.
    for top in range(0, len(pixels), 64):
        band = pixels[top : top + 64]
        y = np.arange(top, top + len(band), dtype=np.float32)[:, None] - np.float32(circle.y)
        shrink = np.minimum(2 * circle.radius / np.sqrt(x * x + (y * y + 1)) - 1, 1)
        maps = x * shrink + np.float32(circle.x), y * shrink + np.float32(circle.y)
        band[:] = cv2.remap(pixels, *maps, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT)
    return pixels
