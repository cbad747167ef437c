"""Find the flat fill where a mosaic was not scanned, or where a picture was turned.

Opaque grains, pores and burnt-out cement can be as flat. But only software ends a fill along ruled
lines: the level and upright sides of a tile, or the slanted sides of a turned picture.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from microfacies.arrays import Floats, Mask
from microfacies.views.fields.rectangle import Rectangle
from microfacies.views.view import Pixels, Raster, fill_masked

#: How far a fill may stray from its tone. JPEG needs the last, and rock near that tone the first.
_SLACKS = (0, 4, 12)
#: Rock differs from a fill by more than this. JPEG alone cuts even rock into flat blocks.
_STEP = 6
#: Shares of the picture. A smaller rectangle may be a crystal.
_LEAST_INNER, _LEAST_OUTER = 0.015, 0.002
#: Rock must lie against this much of a fill's outline. Grains of the fill's own tone take the rest.
_CONTACT = 0.6
#: JPEG disturbs a fill for this many pixels from its edge.
_RINGING = 8
_CORNERS = [0, 0, -1, -1], [0, -1, 0, -1]


def find_padding(pixels: Pixels, grey: Pixels, marks: Sequence[Rectangle] = ()) -> Mask | None:
    """True on the padding and on the pixels that it is blended into. None where there is none.

    `marks` are the scale bars, whose boxes are flat rectangles too.
    """
    fills = list(find_fills(pixels, grey, marks))
    return np.logical_or.reduce(fills) if fills else None


def find_fills(
    pixels: Pixels, grey: Pixels, marks: Sequence[Rectangle] = (), fineness: int = 1
) -> Iterator[Mask]:
    """Yield a mask for the padding of each tone. A `fineness` of 4 finds tiles 1/4 as wide."""
    side = max(12, min(grey.shape) // (16 * fineness))
    for tone in _find_flat_tones(grey, side // 2, marks):
        marked, padding, steps = np.zeros((3, *grey.shape), np.uint8)
        for mark in marks:
            marked[mark.slices] = 1
        away = _measure_contrast(pixels, grey, tone)
        rock = away > _STEP
        for slack in _SLACKS:
            fill = (away <= slack).view(np.uint8)
            for rings in _find_tiles(fill, rock, side, grey.size / fineness**2):
                tile = cv2.drawContours(np.zeros_like(grey), rings, -1, (1,), cv2.FILLED)
                if cv2.mean(marked, tile)[0] < 0.8:
                    padding |= tile
                elif tile[[0, -1]].any() or tile[:, [0, -1]].any():
                    steps |= tile  # Beside other padding, this is a step that passed for a bar.
            for wedge in _find_wedges(fill | marked, rock & (marked == 0)):
                padding |= wedge
        if padding.any():
            padding |= steps
            ringing = cv2.dilate(padding, _make_square(2 * _RINGING // fineness + 1)) > 0
            yield cv2.dilate(padding | (fill & ringing), _make_square(5)) > 0


def mirror_rock(pixels: Pixels, rock: Mask) -> Pixels:
    """`pixels` with the `rock` mirrored over the rest: up and down, and then sideways.

    Mirroring in the nearest edge would draw a kaleidoscope, which passes for large grains.
    """
    pixels, known = fill_masked(pixels, rock), rock.copy()
    for plane, mask in [(pixels, known), (pixels.swapaxes(0, 1), known.T)] * 2:
        count = len(mask)
        rows = np.arange(count, dtype=np.int32)[:, None]
        above = np.maximum.accumulate(np.where(mask, rows, -2 * count))
        below = np.minimum.accumulate(np.where(mask, rows, 3 * count)[::-1])[::-1]
        y, x = np.nonzero(~mask)
        up, down = above[y, x], below[y, x]
        source = np.where(y - up <= down - y, 2 * up + 1, 2 * down - 1) - y
        found = (source >= 0) & (source < count) & mask[source.clip(0, count - 1), x]
        y, x, source = y[found], x[found], source[found]
        plane[y, x], mask[y, x] = plane[source, x], True
        if known.all():
            break
    return pixels


def _make_square(side: int) -> Pixels:
    return np.ones((side, side), np.uint8)


def _find_flat_tones(grey: Pixels, step: int, marks: Sequence[Rectangle]) -> list[int]:
    """The two commonest tones that fill a patch, or a stretch of the border. Most rock has none."""
    sample = np.ascontiguousarray(grey[::step, ::step])
    border = np.concatenate([grey[0, ::step], grey[::step, -1], grey[-1, ::step], grey[::step, 0]])
    # JPEG bleeds the rock's colour into black and white, and so shifts their grey a little.
    patches = cv2.morphologyEx(sample.clip(3, 252), cv2.MORPH_GRADIENT, _make_square(3)) == 0
    stretches = cv2.morphologyEx(border[None], cv2.MORPH_GRADIENT, np.ones((1, 7), np.uint8)) <= 1
    for mark in marks:
        patches[Rectangle(*(math.ceil(edge / step) for edge in mark)).slices] = False
    # Only a thin wedge fills no patch, and wedges start from the corners.
    corners = grey[_CORNERS].tolist()
    thin = (t for t in border[stretches[0]].tolist() if any(abs(t - c) <= _STEP for c in corners))
    tones = Counter([*sample[patches].tolist(), *thin])
    return [tone for tone, _ in tones.most_common(2)]


def _measure_contrast(pixels: Pixels, grey: Pixels, tone: int) -> Pixels:
    """How far each pixel is from the fill whose grey is `tone`."""
    away = cv2.absdiff(grey, np.full_like(grey, tone))
    samples = pixels[::4, ::4][grey[::4, ::4] == tone]
    if pixels.ndim == 3 and len(samples) and np.ptp(colour := np.median(samples, axis=0)) > 20:
        # Rock may be as bright as a coloured fill. JPEG blurs colour, so that counts for less.
        away = cv2.max(away, (np.abs(pixels - colour).max(axis=2) / 4).astype(np.uint8))
    return np.asarray(cv2.medianBlur(away, 3), np.uint8)


def _find_tiles(fill: Pixels, rock: Mask, side: int, area: float) -> Iterator[list[Raster]]:
    """The outlines of each part of `fill` that run level or upright, `side` pixels at a time."""
    # Fill is taken to go on beyond the picture, so that a shallow step there is wide enough.
    wide = cv2.copyMakeBorder(fill, side, side, side, side, cv2.BORDER_CONSTANT, value=(1,))
    solid = cv2.morphologyEx(wide, cv2.MORPH_OPEN, _make_square(side | 1))[side:-side, side:-side]
    outlines, links = cv2.findContours(solid, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for at, outline in enumerate(outlines):
        if links[0, at, 3] >= 0 or cv2.contourArea(outline) < _LEAST_OUTER * area:
            continue
        holes = [outlines[hole] for hole in np.flatnonzero(links[0, :, 3] == at).tolist()]
        # Smaller holes are lettering or dust on the fill.
        rings = [outline, *(hole for hole in holes if cv2.contourArea(hole) > 0.05 * fill.size)]
        ruled, inner, outer = np.sum([_measure_outline(r[:, 0], rock, side) for r in rings], 0)
        is_large = outer or cv2.contourArea(outline) >= _LEAST_INNER * area
        if is_large and ruled >= _CONTACT * inner + side:
            yield rings


def _measure_outline(corners: Raster, rock: Mask, side: int) -> Floats:
    """An outline's length: ruled against rock, inside the picture, and along its border."""
    last = np.array(rock.shape[::-1]) - 1
    ends = np.roll(corners, -1, axis=0)
    moves = ends - corners
    lengths = np.abs(moves).sum(axis=1)
    is_outer = ((moves == 0) & ((corners == 0) | (corners == last))).any(axis=1)
    is_ruled = ~is_outer & (moves == 0).any(axis=1) & (lengths >= side - 2)
    ruled = 0
    for start, end in zip(corners[is_ruled], ends[is_ruled], strict=True):
        outward = 2 * np.sign(end - start)[::-1] * (-1, 1)
        (left, top), (right, bottom) = np.sort([start + outward, end + outward], 0).clip(0, last)
        ruled += int(rock[top : bottom + 1, left : right + 1].sum())
    return np.array([ruled, lengths[~is_outer].sum(), lengths[is_outer].sum()], float)


def _find_wedges(fill: Pixels, rock: Mask) -> list[Pixels]:
    """The fill that lies beyond each long, straight side of the rock's convex hull."""
    if not fill[_CORNERS].any():
        return []
    solid = cv2.morphologyEx(1 - fill, cv2.MORPH_OPEN, _make_square(3))
    outlines, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    bodies = [outline for outline in outlines if cv2.contourArea(outline) > 0.002 * fill.size]
    if not bodies:
        return []
    starts = cv2.approxPolyDP(cv2.convexHull(np.vstack(bodies)), 2, True)[:, 0].astype(float)
    last, shortest = np.array(fill.shape[::-1]) - 1, min(fill.shape)
    wedges, turns = [], []
    for start, end in zip(starts, np.roll(starts, -1, axis=0), strict=True):
        length, middle = float(np.hypot(*(end - start))), (start + end) / 2
        if length < shortest / 6 or np.minimum(middle, last - middle).min() < 2:
            continue
        along = (end - start) / length
        outward = along[::-1] * (1, -1)
        x, y = (np.linspace(start, end, 64) - 3 * outward).round().clip(0, last).astype(int).T
        if np.mean(rock[y, x] & solid[y, x]) < _CONTACT:
            continue
        corners = middle + last.sum() * np.array([-along, along, outward + along, outward - along])
        wedge = np.zeros_like(fill)
        cv2.fillConvexPoly(wedge, corners.round().astype(np.int32), (1,))
        if cv2.mean(rock.view(np.uint8), cv2.erode(wedge, _make_square(7)))[0] < 0.1:
            wedges.append(wedge)
            turns.append(length * complex(*along) ** 4)
    # The fourth power makes sides that are parallel or square to each other add up.
    is_square = abs(sum(turns)) >= max(0.6 * shortest, 0.98 * sum(map(abs, turns)))
    # One straight side alone may be a crystal's face.
    return wedges if is_square and len(wedges) > 1 else []
