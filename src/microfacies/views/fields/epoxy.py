"""Find the chip of rock on a slide where dyed epoxy lies round it.

The same epoxy fills the rock's pores, and there it is part of the texture. So the chip is found by
its shape: all that is neither dye nor glass, with narrow gaps bridged and holes filled.
"""

import math

import cv2
import numpy as np

from microfacies.arrays import Floats, Integers, Mask
from microfacies.views.fields.text import measure_chroma
from microfacies.views.scans.glass import SQUARE, Slide, find_glass, reduce_picture
from microfacies.views.view import Pixels

#: The least difference between a dye's largest and smallest channels.
_DYED = 30
#: Red, pink and yellow epoxy have a channel this bright. Brown mud has not.
_BRIGHT = 170
#: A gap narrower than this share of the slide is a pore, and a thinner body is dirt.
_NARROW = 0.025
#: Less epoxy round the chip than this share of the slide is taken for pores.
_LEAST = 0.02
#: A body below this share of the largest chip is a crumb or a small bubble.
_CRUMB = 0.02


def find_chip(slide: Slide, bare: Mask, surrounded: bool = False) -> Mask | None:
    """True on the chips, pores and all. None unless dyed epoxy lies round them.

    `bare` is the glass. A scan may show only some of the chip's outline, but a field's pores
    reach its edge too, so for a field the chip must be `surrounded`.
    """
    covered = ~_keep_outer(bare, slide.edge | ~slide.scanned)
    dye = _find_dye(slide, covered)
    if dye is None:
        return None
    dyed = _match_dye(slide, dye) & covered
    bodies = _split_bodies(covered & ~dyed)
    epoxy = dyed & (bodies == 0)
    if epoxy.mean() < _LEAST or slide.even[epoxy].mean() < 0.5 or not bodies.any():
        return None
    solid, areas = (bodies > 0).view(np.uint8), np.bincount(bodies.ravel())
    beside = cv2.dilate(epoxy.view(np.uint8), SQUARE, iterations=3) > 0
    embedded = _share_by_body(bodies, solid > cv2.erode(solid, SQUARE), beside)
    core = cv2.erode(solid, SQUARE, iterations=3) > 0
    blank = _share_by_body(bodies, core, dyed | (slide.even & (slide.grey >= _BRIGHT)))
    # What the epoxy does not touch is no part of the rock, and a bubble or a label is mostly blank.
    is_chip = embedded >= 0.1
    main = np.argmax(is_chip * areas * (1.1 - blank))
    is_chip &= (areas >= _CRUMB * areas[main]) & (blank <= blank[main] + 0.3)
    chips = np.asarray(is_chip[bodies])
    is_whole = embedded[main] >= 0.4 and _is_whole_chip(bodies == main, chips, slide.edge)
    if not chips.any() or (surrounded and not is_whole):
        return None
    # Stained rock can be as even from afar. Much rock is red, pink or yellow, and little is blue.
    is_clear = slide.shows_only_noise((epoxy & slide.even).view(np.uint8))
    is_warm = dye[0] > max(dye.min() + _DYED / 2, dye[2] - _DYED / 2)
    is_epoxy = (is_whole and is_clear) if is_warm else (is_whole or is_clear)
    return chips if is_epoxy else None


def find_mount(pixels: Pixels) -> Mask | None:
    """True on all but the chip, where an ordinary picture shows a whole one in dyed epoxy."""
    if pixels.ndim == 2 or not _may_be_slide(pixels):
        return None
    slide = reduce_picture(pixels)
    chip = find_chip(slide, find_glass(slide), surrounded=True)
    if chip is None:
        return None
    # The outermost cells are part epoxy.
    inner = cv2.erode(chip * np.uint8(255), SQUARE)
    return np.asarray(cv2.resize(inner, pixels.shape[1::-1]) < 128)


def _may_be_slide(pixels: Pixels) -> bool:
    """A quick test on a few pixels: whether the border is mostly smooth, and some dye is."""
    sample = np.asarray(cv2.resize(pixels, (40, 30), interpolation=cv2.INTER_NEAREST), np.uint8)
    green = cv2.extractChannel(sample, 1)
    smooth = cv2.morphologyEx(green, cv2.MORPH_GRADIENT, SQUARE[:2, :2]) <= 14
    if np.count_nonzero(smooth) - np.count_nonzero(smooth[3:-2, 3:-2]) < 120:
        return False
    return bool(np.count_nonzero(smooth & _has_dye_colour(sample)) >= 12)


def _has_dye_colour(colour: Pixels) -> Mask:
    red, green, blue = cv2.split(colour)
    is_cool = cv2.subtract(cv2.max(green, blue), red) >= _DYED
    return np.asarray(is_cool | ((red >= _BRIGHT) & (measure_chroma(colour) >= _DYED)))


def _find_dye(slide: Slide, covered: Mask) -> Floats | None:
    """The colour of the even, dyed area that has most of the outline of what covers the glass."""
    if slide.colour.ndim == 2:
        return None
    cells = (slide.even & covered & _has_dye_colour(slide.colour)).view(np.uint8)
    labels = cv2.connectedComponents(cv2.morphologyEx(cells, cv2.MORPH_OPEN, SQUARE))[1]
    inner = cv2.erode(covered.view(np.uint8), SQUARE, iterations=6, borderValue=(0,))
    counts = np.bincount(labels[inner == 0], minlength=2)[1:]
    if not counts.any():
        return None
    return np.asarray(np.median(slide.colour[labels == counts.argmax() + 1], axis=0), np.float32)


def _match_dye(slide: Slide, dye: Floats) -> Mask:
    """Cells of the dye's hue, from a third of its strength up, since epoxy thins to its edge."""
    colour = slide.colour.astype(np.float32)
    tints, tint = colour - colour.mean(axis=2, keepdims=True), dye - dye.mean()
    along = tints @ tint / np.linalg.norm(tint)
    is_alike = along >= np.maximum(0.93 * np.linalg.norm(tints, axis=2), np.linalg.norm(tint) / 3)
    return np.asarray(is_alike & (colour[..., dye.argmax()] >= 0.7 * dye.max()))


def _is_whole_chip(body: Mask, chips: Mask, edge: Mask) -> bool:
    """Whether `body` is large, compact and mostly clear of the edge, as grains in pores are not."""
    hull = cv2.contourArea(cv2.convexHull(cv2.findNonZero(body.view(np.uint8))))
    least = max((0.25 if body[edge].any() else 0.05) * body.size, 0.75 * hull, 0.3 * chips.sum())
    return bool(body.sum() >= least and chips[edge].mean() <= 0.35)


def _keep_outer(bare: Mask, edge: Mask) -> Mask:
    """The glass that reaches `edge` or is very large. The rest may be crystals in the chip."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(bare.view(np.uint8))
    is_outer = stats[:, cv2.CC_STAT_AREA] > 0.2 * bare.size
    is_outer[labels[edge].astype(int)] = True
    return np.asarray(bare & is_outer[labels.astype(int)])


def _split_bodies(cells: Mask) -> Integers:
    """Number the bodies in `cells` from 1, each with its pores, and without thin lines."""
    width = max(3, round(_NARROW * math.sqrt(cells.size)) | 1)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width))
    closed = cv2.morphologyEx(cells.view(np.uint8), cv2.MORPH_CLOSE, disc)
    solid = cv2.morphologyEx(closed, cv2.MORPH_OPEN, disc)
    outlines, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    bodies = np.zeros(solid.shape, np.int32)
    for at in range(len(outlines)):
        cv2.drawContours(bodies, outlines, at, (at + 1,), cv2.FILLED)
    return bodies


def _share_by_body(bodies: Integers, part: Mask, cells: Mask) -> Floats:
    """For each body, the share of its `part` that lies in `cells`."""
    count = bodies.max() + 1
    sizes = np.bincount(bodies[part], minlength=count).clip(min=1)
    return np.asarray(np.bincount(bodies[part], cells[part], count) / sizes)
