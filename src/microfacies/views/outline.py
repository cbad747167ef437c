"""The outline of the plug on one small slice.

Whatever is not rock lies around it in layers: padding, air, a holder, more air, a sleeve. Each layer
is one even material with a sharp, convex inner edge, and rock has no such edge around it. So layers
are peeled from the frame inwards until none is left. Every test compares greys with other greys of
the same slice, which makes the outline independent of bit depth and grey window.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Grey = NDArray[np.float32]
Mask = NDArray[np.bool_]

#: How far to either side of an edge its blur reaches, in pixels of the small slice.
BLUR = 2
_MOST_LAYERS = 4


@dataclass(frozen=True)
class Outline:
    """What is left of a slice when the layers are gone."""

    inside: Mask
    #: The grey of the emptiest layer, or None where no layer says what air looks like.
    air: float | None


@dataclass(frozen=True)
class _Edge:
    """The part of a hull that runs free of the region around it."""

    #: Its share of the hull's perimeter.
    free: float
    #: The share of it along which the grey really steps.
    sharp: float
    #: 0 where it runs one way, as laminae do; 1 where it faces all ways.
    curved: float

    @property
    def encloses(self) -> bool:
        return self.sharp > 0.5 and self.curved > 0.2 and self.free * self.sharp > 0.12

    @property
    def cuts(self) -> bool:
        return self.sharp > 0.85 and self.free > 0.12


def find_outline(grey: Grey, padding: Mask, padding_grey: float | None) -> Outline:
    """Peel `grey`, given the pixels that may be padding and their value (None for NaN)."""
    inside = np.ones(grey.shape, bool)
    air = None
    if padding.any():
        field = hull(opened(~padding, 1))
        edge = _edge((~padding).astype(np.float32), field, inside, 0.5)
        if field.any() and (padding_grey is None or edge.encloses or edge.cuts):
            inside = shrunk(field, 1)
            # A window that clips air to one value looks like padding. The reconstruction circle
            # differs in that it reaches the frame.
            if not _reaches_frame(field):
                air = padding_grey
    for _ in range(_MOST_LAYERS):
        if inside.sum() < 25:
            break
        if (body := _body(grey, inside, air)) is not None:
            inside, around = body
            air = around if air is None else min(air, around)
        elif (bore := _bore(grey, inside, padding_grey if air is None else air)) is not None:
            wall = float(np.median(grey[inside & ~bore]))
            inside, air = bore, wall if air is None else min(air, wall)
        elif (body := _body(-grey, inside, None, least=0.5)) is not None:
            inside = body[0]
        else:
            break
    return Outline(inside, air)


def hull(mask: Mask) -> Mask:
    """The convex hull, which takes in vugs and fractures even where they reach the surface."""
    filled = np.zeros(mask.shape, np.uint8)
    contours, _ = cv2.findContours(_bytes(mask), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if contours:
        cv2.fillConvexPoly(filled, cv2.convexHull(np.concatenate(contours)), (1,))
    return filled > 0


def depth(mask: Mask) -> NDArray[Any]:
    """Each pixel's distance from the outside of `mask`. The frame is no outside."""
    distance = cv2.distanceTransform(_bytes(mask), cv2.DIST_L2, cv2.DIST_MASK_5)
    return np.asarray(np.minimum(distance, max(mask.shape)))


def shrunk(mask: Mask, by: float) -> Mask:
    """`mask` less a rim `by` pixels wide."""
    return depth(mask) > by


def opened(mask: Mask, radius: int) -> Mask:
    """`mask` less its specks and threads."""
    square = np.ones((2 * radius + 1,) * 2, np.uint8)
    return cv2.morphologyEx(_bytes(mask), cv2.MORPH_OPEN, square) > 0


def closed(mask: Mask, radius: float) -> Mask:
    """`mask` with the gaps filled that a disc of `radius` cannot enter."""
    return shrunk(~shrunk(~mask, radius), radius)


def is_noise(grey: Grey, where: Mask, lag: int = 3) -> bool:
    """Whether pixels `lag` apart are unrelated, as in air. In rock they share grains."""
    for values, valid in ((grey, where), (grey.T, where.T)):
        pairs = valid[lag:] & valid[:-lag]
        near, far = values[lag:][pairs], values[:-lag][pairs]
        if near.size > 1 and near.std() > 0 and far.std() > 0:
            chance = 6 / np.sqrt(near.size)
            if abs(np.corrcoef(near, far)[0, 1]) > max(0.15, chance):
                return False
    return True


def _body(
    grey: Grey, region: Mask, air: float | None, least: float = 0.0
) -> tuple[Mask, float] | None:
    """A convex body brighter than the rest of `region`, and the grey of that rest."""
    within = shrunk(region, 1.5)
    for threshold in _thresholds(grey[within]):
        bright = opened((grey > threshold) & within, 1)
        found = []
        for body in (hull(bright), hull(_thickest(bright))):
            rest = within & shrunk(~body, 1.5)
            share = body.sum() / within.sum()
            if rest.sum() < 0.01 * within.sum() or share <= least:
                continue
            low, around, high = np.percentile(grey[rest], [15, 50, 85])
            level = float(np.median(grey[bright & body]))
            contrast = level - around
            if high - low > 0.5 * contrast or (bright & rest).sum() > 0.3 * (bright & body).sum():
                continue
            # A dense grain is also a bright body, but a small one, with rock around it.
            in_air = air is not None and around - air < 0.5 * (level - air)
            small = share < (0.04 if air is None or in_air else 0.4)
            if small and not ((air is None or in_air) and is_noise(grey, rest)):
                continue
            edge = _edge(grey, body, region, 0.35 * contrast)
            # One straight edge is a sawn face only if what lies beyond it cannot be a lamina.
            alone = np.mean(grey[body] < around + 0.3 * contrast) < 0.02
            sawn = in_air or (air is None and alone and is_noise(grey, rest))
            if edge.encloses or (edge.cuts and sawn):
                found.append((edge.sharp - 0.15 * len(found), body, float(around)))
        if found:
            return max(found, key=lambda candidate: candidate[0])[1:]
    return None


def _bore(grey: Grey, region: Mask, air: float | None) -> Mask | None:
    """What a wall of even thickness encloses, such as a sleeve that is nearly as dense as rock.

    Rings at equal depth average the texture away. A wall ends where their grey steps, unlike the
    slope of beam hardening, or where they stop being even.
    """
    if region.all():
        return None
    depths = depth(region)
    rings = np.rint(depths[region]).astype(np.int16)
    order = np.argsort(rings, kind="stable")
    count = int(0.7 * min(rings.max(), np.sqrt(region.sum() / np.pi)))
    if count < 4 * BLUR + 2:
        return None
    starts = np.searchsorted(rings[order], np.arange(1, count + 2))
    greys = [np.sort(ring) for ring in np.split(grey[region][order], starts)[1:-1]]
    low, level, high = np.array([ring[len(ring) * np.array([1, 5, 9]) // 10] for ring in greys]).T
    spread = high - low
    rock_level, rock_spread = np.median(level[count // 2 :]), np.median(spread[count // 2 :])
    contrast = np.ptp(np.percentile(grey[region], [1, 99])) if air is None else rock_level - air
    step = np.abs(level[2 * BLUR :] - level[: -2 * BLUR])
    outer = slice(None, -2 * BLUR)
    stepped = step[outer] - 1.5 * step[2 * BLUR :] > max(0.08 * abs(contrast), 0.3 * rock_spread)
    even = spread[: len(stepped)] < 0.4 * np.minimum(spread[2 * BLUR :][outer], rock_spread)
    # The outermost rings lie in the blur of the edge that has been found already.
    ends = np.flatnonzero((stepped | even)[1:])
    return depths > ends[-1] + 2 + BLUR if ends.size else None


def _thresholds(values: Grey) -> list[float]:
    """Otsu's threshold and that of each side of it, in rising order."""
    if values.size < 25:
        return []
    middle = _otsu(values)
    sides = (values[values <= middle], values[values > middle])
    return sorted({middle, *(_otsu(side) for side in sides if side.size)})


def _otsu(values: Grey) -> float:
    # The limits keep a few dense grains from taking a class to themselves.
    low, high = np.percentile(values[:: 1 + values.size // 8000], [0.1, 99.9])
    if high <= low:
        return float(low)
    levels = (np.clip((values - low) / (high - low), 0, 1) * 255).astype(np.uint8)
    level, _ = cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)
    # Otsu's criterion is flat across an empty gap; halfway between the classes is the true edge.
    return float(values[levels <= level].mean() + values[levels > level].mean()) / 2


def _thickest(mask: Mask) -> Mask:
    """The thickest piece of `mask`, without the trays and rods that touch it or lie beside it."""
    depths = depth(closed(mask, BLUR))
    radius = 0.3 * float(depths.max())
    _, pieces = cv2.connectedComponents(_bytes(depths > radius))
    return mask & ~shrunk(pieces != pieces.flat[depths.argmax()], radius + 1)


def _edge(grey: Grey, body: Mask, region: Mask, step: float) -> _Edge:
    """Walk around `body` and see where the grey falls by `step` on the way out."""
    contours, _ = cv2.findContours(_bytes(body), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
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


def _reaches_frame(mask: Mask) -> bool:
    """Whether `mask` spans the frame's shorter side."""
    _, _, width, height = cv2.boundingRect(_bytes(mask))
    return max(width, height) >= 0.96 * min(mask.shape)


def _bytes(mask: Mask) -> NDArray[np.uint8]:
    return np.ascontiguousarray(mask).view(np.uint8)
