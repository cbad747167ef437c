"""The outline of the plug on one small slice.

Whatever is not rock lies around it in layers: padding, air, a holder, more air, a sleeve. Each
layer is one even material with a sharp, convex inner edge, and rock has no such edge around it. So
layers are peeled from the frame inwards until none is left. Every test compares greys with other
greys of the same slice, which makes the outline independent of bit depth and grey window.
"""

from typing import NamedTuple

import cv2
import numpy as np

from microfacies.arrays import Floats, Mask
from microfacies.views.otsu import split_by_otsu

#: How far to either side of an edge its blur reaches, in pixels of the small slice.
BLUR = 2
_MOST_LAYERS = 4


class Outline(NamedTuple):
    """What is left of a slice when the layers are gone."""

    inside: Mask
    #: The grey of the emptiest layer, or None where no layer says what air looks like.
    air: float | None


class _Edge(NamedTuple):
    """The part of a hull that runs free of the region around it."""

    #: Its share of the hull's perimeter.
    free: float
    #: The share of it along which the grey really steps.
    sharp: float
    #: 0 where it runs one way, as laminae do; 1 where it faces all ways.
    curved: float

    @property
    def encloses(self) -> bool:
        """Whether it goes round something. The shorter it is, the more it must curve."""
        is_rounded = self.sharp > 0.5 and self.curved > 0.2
        return is_rounded and self.free * self.sharp * self.curved > 0.08

    @property
    def cuts(self) -> bool:
        """Whether it is clean enough for a sawn face."""
        return self.sharp > 0.85 and self.free > 0.12


def find_outline(grey: Floats, padding: Mask, padding_grey: float | None) -> Outline:
    """Find the plug in `grey`, given the pixels that may be padding and their value, if any."""
    inside = np.ones(grey.shape, bool)
    air = None
    if padding.any():
        field = fill_hull(open_mask(~padding, 1))
        edge = _measure_edge((~padding).astype(np.float32), field, inside, 0.5)
        # Pores that the window clips share the padding's value, but have no such edge or extent.
        certain = padding_grey is None or field.mean() < 0.5
        if field.any() and (certain or edge.encloses or edge.cuts):
            inside = erode(field, 1)
            # A window that clips air to one value looks like padding. The reconstruction circle
            # differs in that it spans the frame's shorter side.
            if max(cv2.boundingRect(field.view(np.uint8))[2:]) < 0.96 * min(field.shape):
                air = padding_grey
    for _ in range(_MOST_LAYERS):
        if np.count_nonzero(inside) < 25:
            break
        # Anything fainter is beam hardening.
        faintest = 0 if air is None else 0.15 * (take_quantiles(grey[inside], 0.5)[0] - air)
        if (body := _find_body(grey, inside, air, faintest)) is not None:
            inside, around = body
            air = around if air is None else min(air, around)
        elif (bore := _find_bore(grey, inside, padding_grey if air is None else air)) is not None:
            wall = erode(inside, 2 * BLUR) & ~bore
            if wall.any():
                (around,) = take_quantiles(grey[wall], 0.5)
                air = around if air is None else min(air, around)
            inside = bore
        elif (body := _find_body(-grey, inside, None, faintest, filled=True)) is not None:
            # A dense holder of uneven thickness, or one that the frame cuts.
            inside = body[0]
        else:
            break
    return Outline(inside, air)


def fill_hull(mask: Mask) -> Mask:
    """The convex hull, which takes in vugs and fractures even where they reach the surface."""
    filled = np.zeros(mask.shape, np.uint8)
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if contours:
        cv2.fillConvexPoly(filled, cv2.convexHull(np.concatenate(contours)), (1,))
    return filled > 0


def measure_depth(mask: Mask) -> Floats:
    """Each pixel's distance from the outside of `mask`. The frame is no outside."""
    distance = cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    return np.asarray(np.minimum(distance, max(mask.shape)))


def erode(mask: Mask, by: float) -> Mask:
    """`mask` less a rim `by` pixels wide."""
    if by > 3:
        return measure_depth(mask) > by
    # For a thin rim, erosion gives the same many times faster.
    steps = np.arange(-int(by), int(by) + 1)
    disc = np.hypot(steps, steps[:, None]) <= by
    return cv2.erode(mask.view(np.uint8), disc.view(np.uint8)) > 0


def open_mask(mask: Mask, radius: int) -> Mask:
    """`mask` less its specks and threads."""
    square = np.ones((2 * radius + 1,) * 2, np.uint8)
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, square) > 0


def close_mask(mask: Mask, radius: float) -> Mask:
    """`mask` with the gaps filled that a disc of `radius` cannot enter."""
    return erode(~erode(~mask, radius), radius)


def take_quantiles(values: Floats, *shares: float) -> list[float]:
    """Quantiles of a sample of `values`, at a tenth of the cost of exact ones."""
    ranked = np.sort(values[:: 1 + values.size // 4000])
    return [float(ranked[int(share * (ranked.size - 1))]) for share in shares]


def is_noise(grey: Floats, where: Mask, lags: tuple[int, ...] = (6, 16)) -> bool:
    """Whether close pixels differ as much as distant ones, as in air. In rock they share grains."""
    close, *distant = (_measure_bends(grey, where, lag).astype(float) ** 2 for lag in (2, *lags))
    return not any(
        squares.mean() > close.mean() * (1 + max(0.2, 8 / np.sqrt(squares.size)))
        for squares in distant
        if squares.size and close.size
    )


def _measure_bends(grey: Floats, where: Mask, lag: int) -> Floats:
    """Second differences down and across, which are blind to the slope of beam hardening."""
    before, middle, after = slice(None, -2 * lag), slice(lag, -lag), slice(2 * lag, None)
    bends = []
    for values, valid in ((grey, where), (grey.T, where.T)):
        bend = values[before] - 2 * values[middle] + values[after]
        bends.append(bend[valid[before] & valid[middle] & valid[after]])
    return np.concatenate(bends)


def _find_body(
    grey: Floats, region: Mask, air: float | None, faintest: float, filled: bool = False
) -> tuple[Mask, float] | None:
    """A convex body brighter than the rest of `region`, and the grey of that rest.

    A `filled` body is large and bright throughout, which the hull of a few vugs is not.
    """
    within, clear = erode(region, 1.5), erode(region, 3)
    area = np.count_nonzero(within)
    for threshold in _list_thresholds(grey[within]):
        bright = open_mask((grey > threshold) & within, 1)
        found: list[tuple[float, Mask, float]] = []
        for body in (fill_hull(bright), fill_hull(_keep_thickest(bright))):
            rest = clear & erode(~body, 1.5)
            share = np.count_nonzero(body) / area
            solid = np.count_nonzero(bright & body) / area
            strays = np.count_nonzero(bright & rest) / area
            if not solid or strays > 0.3 * solid or np.count_nonzero(rest) < 0.01 * area:
                continue
            if filled and solid < max(0.45, 0.85 * share):
                continue
            darkest, low, around, high = take_quantiles(grey[rest], 0.01, 0.15, 0.5, 0.85)
            (level,) = take_quantiles(grey[bright & body], 0.5)
            contrast = level - around
            if contrast <= max(2 * (high - low), faintest):
                continue
            # A dense grain is a bright body too, but it is small and lies in rock, with its pores.
            in_air = air is not None and around - air < 0.5 * (level - air)
            porous = around - darkest > max(2 * (high - low), 0.15 * contrast)
            if share < 0.4 and not in_air and (air is not None or porous):
                continue
            if share < 0.04 and not in_air and not is_noise(grey, rest & erode(~body, 2 * BLUR)):
                continue
            edge = _measure_edge(grey, body, region, 0.35 * contrast)
            # One straight edge is a sawn face only if what lies beyond it cannot be a lamina.
            alone = take_quantiles(grey[body], 0.02)[0] > around + 0.3 * contrast
            lone_face = air is None and edge.cuts and alone and is_noise(grey, rest)
            if edge.encloses or lone_face or (in_air and edge.sharp > 0.6 and edge.free > 0.12):
                found.append((edge.sharp - 0.15 * len(found), body, float(around)))
        if found:
            return max(found, key=lambda candidate: candidate[0])[1:]
    return None


def _find_bore(grey: Floats, region: Mask, air: float | None) -> Mask | None:
    """What a wall of even thickness encloses, such as a sleeve that is nearly as dense as rock.

    Rings at equal depth average the texture away. A wall ends where their grey steps, unlike the
    slope of beam hardening, or where they stop being even.
    """
    if region.all():
        return None
    depths = measure_depth(region)
    rings = np.rint(depths[region]).astype(np.int16)
    order = np.argsort(rings, kind="stable")
    count = int(0.7 * min(rings.max(), np.sqrt(region.sum() / np.pi)))
    if count < 4 * BLUR + 2:
        return None
    starts = np.searchsorted(rings[order], np.arange(1, count + 2))
    greys = [np.sort(ring) for ring in np.split(grey[region][order], starts)[1:-1]]
    level = np.array([ring[len(ring) // 2] for ring in greys])
    spread = np.array([np.abs(ring - ring[len(ring) // 2]).sum() / len(ring) for ring in greys])
    rock_level, rock_spread = np.median(level[count // 2 :]), np.median(spread[count // 2 :])
    contrast = np.ptp(take_quantiles(grey[region], 0.01, 0.99)) if air is None else rock_level - air
    step = np.abs(level[2 * BLUR :] - level[: -2 * BLUR])
    step = step[: -2 * BLUR] - 1.5 * step[2 * BLUR :]
    # Among pores or laminae the median jumps too, but by no more than the ring itself varies.
    evenest = np.array([spread[max(0, i - BLUR) : i + 1].min() for i in range(len(step))])
    stepped = np.flatnonzero(step > np.maximum(0.08 * abs(contrast), 3 * evenest))
    # A rise on the outermost ring is only the blur of the edge that has been found already.
    if stepped.size and (stepped[-1] > 0 or level[0] > level[2 * BLUR]):
        return depths > int(stepped[-1]) + 1 + BLUR
    even = int(np.argmin(spread[BLUR:] < 0.35 * rock_spread))
    return depths > even + 2 * BLUR if even >= BLUR else None


def _list_thresholds(values: Floats) -> list[float]:
    """Otsu's threshold and that of each side of it, in rising order."""
    ranked = np.sort(values[:: 1 + values.size // 4000]).astype(float)
    # Cutting the tail keeps a few dense grains from taking a class to themselves.
    ranked = ranked[: len(ranked) - len(ranked) // 1000]
    if ranked.size < 25:
        return []
    middle = _find_threshold(ranked)
    sides = (ranked[ranked <= middle], ranked[ranked > middle])
    return sorted({middle, *(_find_threshold(side) for side in sides if side.size > 1)})


def _find_threshold(ranked: Floats) -> float:
    """Halfway between Otsu's two classes, since his criterion is flat across an empty gap."""
    dark = split_by_otsu(ranked, np.ones(ranked.size))
    return float(ranked[:dark].mean() + ranked[dark:].mean()) / 2


def _keep_thickest(mask: Mask) -> Mask:
    """The thickest piece of `mask`, without the trays and rods that touch it or lie beside it."""
    depths = measure_depth(close_mask(mask[::2, ::2], 1))
    radius = 0.3 * float(depths.max())
    _, pieces = cv2.connectedComponents((depths > radius).view(np.uint8))
    piece = ~erode(pieces != pieces.flat[depths.argmax()], radius + 1)
    enlarged = cv2.resize(piece.view(np.uint8), mask.shape[::-1], interpolation=cv2.INTER_NEAREST)
    return mask & (enlarged > 0)


def _measure_edge(grey: Floats, body: Mask, region: Mask, step: float) -> _Edge:
    """Walk around `body` and see where the grey falls by `step` on the way out."""
    contours, _ = cv2.findContours(body.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    if not contours:
        return _Edge(0, 0, 0)
    points = contours[0][:, 0].astype(np.float32)
    along = np.roll(points, -3, axis=0) - np.roll(points, 3, axis=0)
    normals = along[:, ::-1] * (-1, 1) / np.maximum(np.hypot(*along.T), 1e-6)[:, None]
    corner = np.array(grey.shape[::-1]) - 1
    beyond = np.rint(points + (BLUR + 0.5) * normals).astype(int)
    outer = tuple(np.clip(beyond, 0, corner).T[::-1])
    inner = tuple(np.clip(np.rint(points - BLUR * normals).astype(int), 0, corner).T[::-1])
    free = ((beyond >= 0) & (beyond <= corner)).all(axis=1) & region[outer]
    sharp = free & (grey[inner] - grey[outer] > step)
    if not sharp.any():
        return _Edge(0, 0, 0)
    weak, strong = np.linalg.eigvalsh(normals[sharp].T @ normals[sharp])
    return _Edge(float(free.mean()), sharp.sum() / free.sum(), weak / max(strong, 1e-6))
