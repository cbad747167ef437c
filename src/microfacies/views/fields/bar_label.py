"""Cut out the lettering beside a scale bar, free of the bar, its ticks, its box and the rock."""

from functools import reduce

import cv2
import numpy as np

from microfacies.arrays import Floats, Mask
from microfacies.views.fields.bar_length import Ink, RuledLine
from microfacies.views.fields.rectangle import Rectangle
from microfacies.views.fields.ruled_edges import extend_run


def find_label(bar: RuledLine, inks: list[Ink], tallest: int) -> tuple[Floats, Rectangle] | None:
    """The writing by `bar` as one level line of ink from 0 to 1, and its place.

    Each ink is tried in turn: the bar's own first, unless a pure colour lies on the rock.
    """
    others = [ink for ink in inks if ink is not bar.ink]
    pure = [ink for ink in others if ink.is_coloured and ink.plane.max() >= 200]
    grey = others if bar.ink.is_coloured else []
    for ink in (bar.ink, *pure) if bar.box else (*pure, bar.ink, *grey):
        strokes = _find_strokes(bar, ink, tallest)
        if words := _find_words(strokes, bar, tallest):
            pictures = [_cut_out(strokes, word) for word in words]
            height = max(map(len, pictures))
            line = np.hstack([np.pad(each, ((0, height - len(each)), (0, 0))) for each in pictures])
            return line, reduce(Rectangle.join, words)
    return None


def _find_strokes(bar: RuledLine, ink: Ink, tallest: int) -> Floats:
    """From 0 to 1, how fully each pixel is covered by a stroke of `ink` that is not the bar's."""
    plane = np.ascontiguousarray(ink.plane.T) if bar.upright else ink.plane
    is_free, smear = np.zeros(plane.shape, bool), 1 + ink.is_coloured
    is_free[(bar.box or Rectangle.around(plane)).slices] = True
    is_free[bar.place.grow(smear, smear, plane).slices] = False
    tones = np.sort(plane[is_free])
    if len(tones) < 24:
        return np.zeros(plane.shape, np.float32)
    if bar.box or ink.is_coloured:
        power, ground = 1, np.full_like(plane, np.quantile(tones, 0.3 if bar.box else 0.6))
        level = max(float(tones[-12]), float(ground[0, 0]) + 50)  # Thin letters stay pale.
    else:
        # Rock has thin, pale things too, so only what is paler than most of it counts.
        power, side = 2, max(5, tallest // 6) | 1
        opened = cv2.morphologyEx(plane, cv2.MORPH_OPEN, np.ones((side, side), np.uint8))
        ground = np.asarray(np.maximum(opened, np.quantile(tones, 0.6)), np.uint8)
        level = float(np.median(plane[bar.place.slices], axis=1).max()) if ink is bar.ink else 255
    cover = cv2.subtract(plane, ground) / np.maximum(np.float32(level) - ground, 16)
    strokes = np.asarray(cover.clip(0, 1) ** power * is_free, np.float32)
    _erase_ticks(strokes, bar.place, cover > 0.5)
    return strokes


def _erase_ticks(strokes: Floats, bar: Rectangle, inked: Mask) -> None:
    """Clear the straight stems that stand on `bar`."""
    near = bar.grow(3, 3, strokes)
    _, _, stats, _ = cv2.connectedComponentsWithStats((strokes > 0.5).view(np.uint8))
    for x, y, width, height, _ in stats[1:].tolist():
        stem = Rectangle(x, y, x + width, y + height)
        if max(stem.gaps(near)) < 0 and width < 0.8 * height + 3:
            whole = stem._replace(top=min(y, bar.bottom), bottom=max(stem.bottom, bar.top))
            if inked[whole.slices].mean(axis=1).min() > 0.6:
                strokes[stem.grow(1, 1, strokes).slices] = 0


def _find_words(strokes: Floats, bar: RuledLine, tallest: int) -> list[Rectangle]:
    """Each run of letters that is near the bar.

    All are taken, since a caption on one side would hide that the label on the other differs.
    """
    least = 0.45 if bar.box else 0.7
    count, labels, stats, _ = cv2.connectedComponentsWithStats((strokes > least / 2).view(np.uint8))
    full, areas = np.bincount(labels[strokes > least], minlength=count), stats[:, 4]
    sides = np.sort(stats[:, 2:4], axis=1)
    full[(sides[:, 1] < 3) | (sides[:, 0] > tallest)] = 0
    if not full.any():
        return []
    size = int(np.median(np.repeat(sides[:, 0] if bar.upright else stats[:, 3], full)))
    letters = ((full >= np.maximum(1, 0.1 * areas)) & (areas >= size**2 / 40))[labels]
    gap = round((1.5 if bar.upright else 1.1) * size + 1) | 1
    # By an upright bar, the text may run either way.
    reach = cv2.getStructuringElement(cv2.MORPH_CROSS, (gap, gap if bar.upright else 1))
    runs = cv2.connectedComponents(cv2.dilate(letters.view(np.uint8), reach))[1] * letters
    masses, words = np.bincount(runs.ravel(), (strokes**2 * letters).ravel()), []
    for number in np.argsort(-masses)[:8]:
        place = Rectangle.bounding(runs == number)
        thickness, length = sorted((place.width, place.height))
        is_near = max(place.gaps(bar.place)) <= max(8, 2.5 * thickness)
        is_word = (4 if bar.box else 6) <= thickness <= 1.5 * tallest
        if number and is_near and is_word and 1.3 <= length / thickness <= 40:
            words.append((masses[number], place))
    return sorted(place for mass, place in words if mass >= 0.25 * words[0][0])


def _cut_out(strokes: Floats, word: Rectangle) -> Floats:
    """`word` laid level, with any letters on its line that were too faint to be found.

    Without its first digit, a label would match every other. So blank ends are a part of it.
    """
    if word.height > word.width:
        strokes, word = strokes.T, word.transpose()
    masses, room = strokes[word.slices[0]].mean(axis=0), word.height + 1
    inked = masses >= 0.6 * masses[word.slices[1]].mean()
    inked[word.slices[1]] = True
    left, right = extend_run(inked, word.left, word.right, pause=word.height)
    padded = np.pad(strokes, ((1, 1), (room, room)))
    return padded[word.top : word.bottom + 2, left : right + 2 * room]
