"""The bodies of pre-salt carbonates in 3D (grains, spherulites and shrubs), and their packing.

Lengths are in voxels. Values are X-ray attenuation, with air at 0 and calcite at 1.
"""

import itertools
from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from microfacies.arrays import Floats
from microfacies.synthetic.noise import find_overlap

#: A small cube around one body. Each voxel's high byte is its depth inside the body, 0 outside,
#: and its low byte the attenuation. One `maximum` then both draws a body and settles overlaps:
#: the deeper claim wins, so neighbours meet along a flat contact, as crystals and grains do.
Body = NDArray[np.uint16]
Points = NDArray[np.float64]

_STEPS_PER_CALCITE = 200
#: In the periodic box from which a packing is repeated.
_SPHERES = 300


def draw_worn_grain(rng: Generator, radius: float, up: Points, reworked: float) -> Body:
    """A worn grain. With chance `reworked` it is a piece of a spherulite or of a crust."""
    flat = rng.uniform(1, 1.3)
    stretch = rng.uniform(1, 1.25)
    frame = draw_frame(rng, up + 0.6 * rng.normal(size=3))
    a, b, c = _make_coordinates(frame, radius * stretch * flat**0.5)
    distance = np.sqrt((a * flat) ** 2 + (b / stretch / flat**0.5) ** 2 + (c / flat**0.5) ** 2)
    depth = 1 - distance / radius
    tone = np.full_like(depth, rng.uniform(0.87, 1.03))
    if rng.random() < reworked:
        for normal in rng.normal(size=(4, 3)).astype(np.float32):  # broken faces
            face = (normal[0] * a + normal[1] * b + normal[2] * c) / np.linalg.norm(normal)
            depth = np.minimum(depth, rng.uniform(0.6, 0.95) - face / radius)
        if rng.random() < 0.5:
            tone -= 0.12 * _draw_fibres(rng, a, b + 0.7 * radius, c, 5).clip(0)
        else:
            tone -= 0.22 * np.sin(a * (rng.uniform(5, 9) / radius) + rng.uniform(0, 7)).clip(0)
    elif rng.random() < 0.2:  # a leached or microporous heart
        tone[depth > rng.uniform(0.3, 0.6)] = rng.uniform(0.1, 0.8)
    return _encode(depth, tone)


def draw_spherulite(rng: Generator, radius: float, leached: float) -> Body:
    """A ball of calcite fibres grown from a centre. `leached`, 0 to 1, opens gaps between them."""
    a, b, c = _make_coordinates(np.eye(3), 1.12 * radius)
    fibres = _draw_fibres(rng, a, b, c, 6)
    flat = rng.uniform(0.9, 1.1)
    distance = np.sqrt((a * flat) ** 2 + (b / flat) ** 2 + c**2) / radius
    tone = rng.uniform(0.97, 1.03) - (0.05 + 0.2 * leached) * fibres.clip(0)
    tone -= rng.uniform(0, 0.06) * np.sin(rng.uniform(8, 16) * distance).clip(0)
    if rng.random() < 0.2 + 0.5 * leached:
        tone[distance + 0.04 * fibres < rng.uniform(0.1, 0.35)] = rng.uniform(0.1, 0.8)
    return _encode(1 - distance - 0.035 * fibres, tone)


def draw_shrub(rng: Generator, height: float, up: Points, spread: float) -> Body:
    """A fan of calcite that branches upward, `spread` radians to each side. Centred at mid-height.

    It grows as a spherulite does, but from the floor and so only upward.
    """
    a, b, c = _make_coordinates(draw_frame(rng, up + 0.12 * rng.normal(size=3)), 0.68 * height)
    a += 0.62 * height
    branches = _draw_fibres(rng, a, b, c, 5.5)
    aside = np.sqrt(b**2 + c**2)
    distance = np.sqrt(a**2 + aside**2) / height
    crown = 1.12 - distance - 0.06 * branches - 0.22 * (aside / (spread * height)) ** 2
    flank = (a * np.float32(np.tan(spread)) - aside) / height + 0.03 - 0.02 * branches
    depth = np.minimum(np.minimum(crown, flank), (1.5 - 0.9 * distance - branches) / 4)
    bands = np.sin(rng.uniform(22, 36) * (distance + 0.03 * branches)).clip(0)
    return _encode(depth, 1.01 - rng.uniform(0.04, 0.14) * bands - 0.08 * branches.clip(0))


def draw_frame(rng: Generator, up: Points) -> Points:
    """Three unit vectors at right angles, as rows: `up`, then two at a random bearing."""
    up = up / np.linalg.norm(up)
    across = np.cross(up, rng.normal(size=3))
    across /= np.linalg.norm(across)
    return np.array([up, across, np.cross(up, across)])


def embed(ground: Floats, centres: Points, reach: float, body_of: Callable[[int], Body]) -> Floats:
    """`ground` with `body_of(i)` at each centre i. No body extends further than `reach`."""
    claims = np.zeros(ground.shape, np.uint16)
    near = np.flatnonzero(((centres > -reach) & (centres < np.add(ground.shape, reach))).all(1))
    for at, centre in zip(near.tolist(), centres[near].astype(int).tolist(), strict=True):
        body = body_of(at)
        here, part = find_overlap(claims.shape, body.shape, [c - len(body) // 2 for c in centre])
        np.maximum(claims[here], body[part], out=claims[here])
    tones = claims.astype(np.uint8) * np.float32(1 / _STEPS_PER_CALCITE)
    return np.where(claims > 0, tones, ground)


def pack_spheres(
    rng: Generator, shape: tuple[int, ...], radii: Points, share: float
) -> tuple[Points, NDArray[np.int64]]:
    """Centres of spheres that take `share` of the space, and each one's index into `radii`.

    Pushing every sphere apart would cost more than the rest of the plug. One periodic box is
    packed instead, and repeated at a slant to the voxels so that no slice shows the period.
    """
    sizes = rng.integers(len(radii), size=_SPHERES)
    side = float((4 / 3 * np.pi * (radii[sizes] ** 3).sum() / share) ** (1 / 3))
    box = _push_apart(rng.uniform(0, side, (_SPHERES, 3)), radii[sizes], side) - side / 2
    turn = draw_frame(rng, rng.normal(size=3))
    half = np.array(shape) / 2
    count = int(np.linalg.norm(half) / side) + 2
    origins = side * np.array(list(itertools.product(range(-count, count + 1), repeat=3))) @ turn
    origins = origins[(np.abs(origins) < half + 0.87 * side + 2 * radii.max()).all(axis=1)]
    centres = (origins[:, None] + box @ turn + half).reshape(-1, 3)
    return centres, np.tile(sizes, len(origins))


def _push_apart(centres: Points, radii: Points, side: float) -> Points:
    def wrap(offsets: Points) -> Points:
        return np.asarray(offsets - side * np.rint(offsets / side))

    for _ in range(3):
        apart = np.linalg.norm(wrap(centres[:, None] - centres), axis=2)
        i, j = np.nonzero(np.triu(apart < 1.4 * (radii[:, None] + radii), 1))
        for _ in range(10):
            offsets = wrap(centres[i] - centres[j])
            distances = np.linalg.norm(offsets, axis=1) + 1e-9
            pushes = 0.45 * offsets.T * ((radii[i] + radii[j]) / distances - 1).clip(0)
            for axis, push in enumerate(pushes):
                centres[:, axis] += np.bincount(i, push, _SPHERES) - np.bincount(j, push, _SPHERES)
    return centres % side


def _make_coordinates(frame: Points, reach: float) -> tuple[Floats, Floats, Floats]:
    line = np.arange(-int(reach) - 1, int(reach) + 2, dtype=np.float32)
    a, b, c = (
        z * line[:, None, None] + y * line[:, None] + x * line
        for z, y, x in frame.astype(np.float32)
    )
    return a, b, c


def _draw_fibres(rng: Generator, a: Floats, b: Floats, c: Floats, fineness: float) -> Floats:
    """Noise of unit variance that depends on direction alone, and so radiates from the origin."""
    inverse = np.float32(fineness) / np.sqrt(a**2 + b**2 + c**2 + 0.1)
    total = np.zeros_like(a)
    for z, y, x, phase in rng.normal(0, 1.6, (6, 4)).astype(np.float32):
        total += np.sin((z * a + y * b + x * c) * inverse + 3 * phase)
    return total * np.float32(3**-0.5)


def _encode(depth: Floats, tone: Floats) -> Body:
    high = (depth * 254 + 1).clip(1, 255).astype(np.uint16) << 8
    low = (tone * _STEPS_PER_CALCITE).clip(0, 255).astype(np.uint16)
    return np.asarray((high | low) * (depth > 0), np.uint16)
