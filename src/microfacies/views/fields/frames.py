"""Find what surrounds a field: a frame, a caption strip, or the round edge of an eyepiece."""

from typing import NamedTuple

import cv2
import numpy as np

from microfacies.arrays import Mask
from microfacies.views.fields.rectangle import Rectangle
from microfacies.views.view import Pixels

#: A line of one tone strays from it by no more than this, on average, even in a JPEG.
_FLAT = 6
#: Resampling blends a frame into this many lines of rock.
_BLENDED = 2
_DEEPEST = 0.4
#: A vignette is fitted on a copy of about this many pixels a side.
_COARSE = 128


class Circle(NamedTuple):
    x: float
    y: float
    radius: float


def find_inside_frame(grey: Pixels) -> Rectangle:
    """The part of a picture within any bands of one tone, plain or with text, along its sides.

    A band must end in a straight step. Bare glass, mud and pores do not, so they stay.
    """
    inside = Rectangle.around(grey)
    # A frame may lie within another, or show its straight step only once its neighbours are gone.
    for _ in range(3):
        part = grey[inside.slices]
        left, top, right, bottom = map(_measure_band, (part.T, part, part.T[::-1], part[::-1]))
        rest = inside.locate(Rectangle(left, top, inside.width - right, inside.height - bottom))
        if rest == inside or min(rest.width, rest.height) < min(grey.shape) // 5:
            break
        inside = rest
    return inside


def _measure_band(lines: Pixels) -> int:
    """How many of the first lines are frame."""
    length = lines.shape[1]
    lines = lines[: int(_DEEPEST * len(lines)), length // 20 : -length // 20 : length // 100 + 1]
    # Most sides have no frame, so three lines are tried first, as the channels of one.
    if len(lines) < 7 or cv2.meanStdDev(lines[0:7:3].T[None].copy())[1].min() > 2 * _FLAT:
        return 0
    lines = np.ascontiguousarray(lines)
    tones = np.sort(lines, axis=1, kind="stable")[:, lines.shape[1] // 2]
    strays = cv2.absdiff(lines, np.repeat(tones[:, None], lines.shape[1], axis=1))
    spreads = strays.mean(axis=1)
    # Lines of text are not flat, but much of each has the tone of the strip.
    plain = (spreads <= 2 * _FLAT) | ((strays <= 2 * _FLAT).mean(axis=1) > 0.5)
    middle = lines[:, lines.shape[1] // 5 : -lines.shape[1] // 5]
    # The step is taken at its lower third, so that two thirds of the line must make it.
    steps = np.sort(cv2.absdiff(middle[2:], middle[:-2]), axis=1, kind="stable")
    steps = steps[:, middle.shape[1] // 3]
    ends = np.flatnonzero((spreads[:-2] <= _FLAT * 1.5) & (steps >= 8 + 3 * spreads[:-2]))
    for end in ends[::-1].tolist():
        if plain[: end + 1].mean() >= 0.7 and (spreads[: end + 1] <= _FLAT).mean() >= 0.25:
            return int(end + 1 + _BLENDED)
    return 0


def find_round_field(grey: Pixels) -> Circle | None:
    """The evenly lit part of a field whose corners lie beyond a black or white circle."""
    side = max(2, min(grey.shape) // 50)
    ends = (slice(side), slice(-side, None))
    patches = (cv2.meanStdDev(grey[rows, columns]) for rows in ends for columns in ends)
    corners = sorted(mean.item() for mean, spread in patches if spread.item() < _FLAT)
    # One corner may hold a scale bar, or lie inside a circle that is off centre.
    tone = corners[len(corners) // 2] if corners else 0
    if 45 < tone < 215 or sum(abs(corner - tone) < 15 for corner in corners) < 3:
        return None
    step = max(1, max(grey.shape) // _COARSE)
    coarse = np.ascontiguousarray(grey[step // 2 :: step, step // 2 :: step])
    away = np.asarray(cv2.absdiff(coarse, np.full_like(coarse, round(tone))), np.uint8)
    circle = _fit_circle(away > 12)
    radius = _measure_lit_radius(away, circle) if circle else None
    if circle is None or radius is None:
        return None
    return Circle(circle.x * step + step // 2, circle.y * step + step // 2, radius * step)


def _fit_circle(lit: Mask) -> Circle | None:
    """The circle that most of the outline of the largest lit part lies on, if there is one."""
    contours, _ = cv2.findContours(lit.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    if not contours:
        return None
    outline, last = max(contours, key=len)[:, 0], np.array(lit.shape[::-1]) - 1
    outline = outline[((outline > 0) & (outline < last)).all(axis=1)].astype(float)
    if len(outline) < 30:
        return None
    # Dark grains bite into the outline and a scale bar juts out, so several triples are tried.
    terms, squares = np.column_stack([2 * outline, np.ones(len(outline))]), (outline**2).sum(axis=1)
    triples = (np.arange(16)[:, None] / 16 + (0, 0.27, 0.58)) % 1
    picked = (triples * len(outline)).astype(int)
    picked = picked[np.abs(np.linalg.det(terms[picked])) > 1]
    fits = np.linalg.solve(terms[picked], squares[picked][..., None])[..., 0]
    for _ in range(2):
        radii = np.sqrt(fits[:, 2] + (fits[:, :2] ** 2).sum(axis=1))
        # To first order, this is the distance from the circle.
        near = np.abs(fits @ terms.T - squares) / (2 * radii[:, None]) < 1.2
        near &= ((0.25 * last.min() < radii) & (radii < np.hypot(*last)))[:, None]
        if near.sum(axis=1).max(initial=0) < max(20, 0.3 * len(outline)):
            return None
        best = near[near.sum(axis=1).argmax()]
        fits = np.linalg.lstsq(terms[best], squares[best])[0][None]
    x, y, rest = fits[0].tolist()
    central = (np.abs((x, y) / last - 0.5) < 0.3).all()
    return Circle(x, y, (rest + x * x + y * y) ** 0.5) if central else None


def _measure_lit_radius(away: Pixels, circle: Circle) -> float | None:
    """Where the fade to the margin starts. None unless the margin is bare and the rim is not."""
    y, x = (np.arange(side, dtype=np.float32) for side in away.shape)
    rings = np.sqrt((y[:, None] - circle.y) ** 2 + (x - circle.x) ** 2).astype(np.intp).ravel()
    rim = int(circle.radius)
    counts = np.bincount(rings, minlength=rim + 3)
    lit = np.bincount(rings, away.ravel() > 12, rim + 3)
    beyond, within = slice(rim + 2, None), slice(rim - 4, rim - 1)
    if counts[beyond].sum() < 0.004 * away.size or lit[beyond].sum() > 0.2 * counts[beyond].sum():
        return None
    if lit[within].sum() <= 0.6 * counts[within].sum():
        return None
    levels = np.bincount(rings, away.ravel(), rim + 3) / counts.clip(min=1)
    inner = int(0.75 * rim)
    even = levels[inner:rim] >= 0.85 * np.median(levels[inner:rim])
    return float(inner + np.flatnonzero(even).max(initial=0)) - 0.5
