"""The depositional fabrics of the three pre-salt lithologies, as 3D X-ray attenuation.

Sizes are drawn in millimetres, so a finer voxel shows the same rock larger. Their ranges overlap
on purpose: a coarse grainstone is as coarse as a fine spherulite, and a squat shrub is nearly one.
"""

from collections.abc import Callable
from functools import cache
from statistics import NormalDist

import numpy as np
from numpy.random import Generator

from microfacies.arrays import Floats
from microfacies.synthetic import bodies
from microfacies.synthetic.bodies import Body, Points, pack_spheres
from microfacies.synthetic.noise import mottle_3d


class Deposit:
    """What all the fabrics in one plug share. Lengths are in voxels."""

    def __init__(
        self, rng: Generator, shape: tuple[int, ...], voxel_um: float, vertical: bool = False
    ) -> None:
        #: Voxels in a millimetre.
        self.mm = mm = 1000 / voxel_um
        # Even in dip rather than over the sphere, where plugs cut across the bedding would be rare.
        dip, bearing = rng.uniform(0, np.pi), rng.uniform(0, 2 * np.pi)
        dip = dip / 18 if vertical else dip
        up = np.array([np.cos(dip), np.sin(dip) * np.sin(bearing), np.sin(dip) * np.cos(bearing)])
        #: Unit vectors as rows: up across the bedding, then two along it.
        self.frame = bodies.draw_frame(rng, up)
        self.doming = mottle_3d(rng, shape, rng.uniform(1.6, 3.2) * mm)
        self.doming *= rng.uniform(0.06, 0.3) * mm
        z, y, x = (
            ((np.arange(n) - n / 2) * step).astype(np.float32)
            for n, step in zip(shape, self.frame[0], strict=True)
        )
        #: Height above the bed through the volume's centre, `doming` included.
        self.height: Floats = self.doming + (y[:, None] + x) + z[:, None, None]
        #: Unit noise in patches of about 0.1 mm and 0.5 mm.
        self.fine = mottle_3d(rng, shape, rng.uniform(0.08, 0.14) * mm)
        self.patchy = mottle_3d(rng, shape, rng.uniform(0.35, 0.7) * mm)
        #: Attenuation of what fills the space between bodies: clay, silica, dolomite or calcite.
        self.infill = rng.uniform(0.55, 0.83)


def _draw_grainstone(rng: Generator, deposit: Deposit) -> Floats:
    """Sand-sized grains resting on each other, many of them reworked from the other fabrics."""
    radius = _draw_log_uniform(rng, 0.15, 0.4) * deposit.mm
    radii = radius * np.exp(rng.uniform(0.15, 0.45) * np.linspace(-1.3, 1, 6))
    reworked = rng.uniform(0.2, 0.9)
    centres, sizes = pack_spheres(rng, deposit.height.shape, radii, rng.uniform(0.62, 0.72))
    variants = rng.integers(6, size=len(sizes))

    @cache
    def draw(size: int, variant: int) -> Body:
        return bodies.draw_worn_grain(rng, 1.08 * float(radii[size]), deposit.frame[0], reworked)

    ground = _fill_between(deposit, rng.uniform(0.2, 1))
    return bodies.embed(ground, centres, 1.4 * radii[-1], lambda i: draw(sizes[i], variants[i]))


def _draw_spherulites(rng: Generator, deposit: Deposit) -> Floats:
    """Spherulites from floating to coalesced, in a laminated clay that is partly dissolved."""
    radius = _draw_log_uniform(rng, 0.3, 0.7) * deposit.mm
    radii = radius * np.exp(rng.uniform(0.12, 0.35) * np.linspace(-1.5, 0.8, 6))
    leached = rng.random()
    centres, sizes = pack_spheres(rng, deposit.height.shape, radii, rng.uniform(0.35, 0.62))
    # They grew in place, so unlike grains they may run into each other.
    centres += rng.normal(0, 0.2 * radius, centres.shape)

    @cache
    def draw(size: int) -> Body:
        return bodies.draw_spherulite(rng, float(radii[size]), leached)

    def turn(at: int) -> Body:
        z, y = rng.choice([-1, 1], 2)
        return draw(sizes[at]).swapaxes(0, rng.integers(2))[::z, ::y]

    ground = _fill_between(deposit, rng.uniform(0.02, 0.7))
    ground *= 1 + rng.uniform(0, 0.07) * _draw_laminae(rng, deposit, 0.12)
    return bodies.embed(ground, centres, 1.1 * radii[-1], turn)


def _draw_stromatolite(rng: Generator, deposit: Deposit) -> Floats:
    """Crinkly laminae with pores along them or, half the time, beds of shrubs on thin crusts."""
    laminae = _draw_laminae(rng, deposit, _draw_log_uniform(rng, 0.07, 0.2))
    weakness = 0.75 * laminae + 0.55 * deposit.patchy + 0.35 * deposit.fine
    crust = 1 - (weakness + 0.2).clip(0, 1) * np.float32(1 - deposit.infill)
    crust *= weakness < _find_level(rng.uniform(0.03, 0.2))
    if rng.random() < 0.5:
        return np.asarray(crust, np.float32)
    height = _draw_log_uniform(rng, 0.9, 1.9) * deposit.mm
    spacing = height * rng.uniform(0.95, 1.35)
    spread = rng.uniform(0.4, 0.7)
    floor = rng.uniform(0, spacing)
    beds = (deposit.height - floor) / spacing
    ground = np.where(
        beds - np.floor(beds) > rng.uniform(0.65, 0.9),
        crust,
        _fill_between(deposit, rng.uniform(0.1, 0.9)),
    )
    apart = height * spread * rng.uniform(1.05, 1.35)
    centres = _place_in_beds(rng, deposit, floor + 0.42 * height, spacing, apart)
    variants = rng.integers(4, size=len(centres))

    @cache
    def draw(variant: int) -> Body:
        own = height * (0.75 + 0.09 * int(variant))
        return bodies.draw_shrub(rng, own, deposit.frame[0], spread)

    return bodies.embed(ground, centres, 0.7 * height, lambda i: draw(variants[i]))


FABRICS: dict[str, Callable[[Generator, Deposit], Floats]] = {
    "Grainstone": _draw_grainstone,
    "Spherulite": _draw_spherulites,
    "Stromatolite": _draw_stromatolite,
}


def _fill_between(deposit: Deposit, open_share: float) -> Floats:
    """The space between bodies: `open_share` of it pore, in patches, and the rest filled."""
    filled = 0.85 * deposit.patchy + 0.5 * deposit.fine < _find_level(open_share)
    return np.asarray(filled * (deposit.infill - 0.035 * deposit.fine), np.float32)


def _draw_laminae(rng: Generator, deposit: Deposit, thickness_mm: float) -> Floats:
    """Unit noise that follows the bedding, in laminae of uneven thickness."""
    steps = 8
    crinkled = deposit.height + rng.uniform(0.01, 0.06) * deposit.mm * deposit.patchy
    crinkled *= steps / (thickness_mm * deposit.mm)
    index = (crinkled - crinkled.min()).astype(np.int32)
    count = int(index.max()) // steps + 2
    tones = 0.7 * (-1) ** np.arange(count) + 0.9 * rng.normal(size=count)
    tops = np.arange(count) + rng.uniform(-0.4, 0.4, count)
    profile = np.interp(np.arange(count * steps) / steps, tops, tones).astype(np.float32)
    return np.asarray(profile.take(index), np.float32)


def _place_in_beds(
    rng: Generator, deposit: Deposit, level: float, spacing: float, apart: float
) -> Points:
    """Points about `apart` from each other on beds `spacing` apart, one of them at `level`."""
    shape = np.array(deposit.height.shape)
    reach = float(np.linalg.norm(shape)) / 2 + 2 * spacing
    beds, along = (np.arange(-(reach // step), reach // step + 1) for step in (spacing, apart))
    grid = np.stack(np.meshgrid(beds, along, along, indexing="ij"), axis=-1)
    grid[..., 1:] += rng.random((len(beds), 1, 1, 2)) + rng.normal(0, 0.2, grid[..., 1:].shape)
    local = grid.reshape(-1, 3) * (spacing, apart, apart) + (level, 0, 0)
    points = local @ deposit.frame + shape / 2
    nearest = tuple(points.clip(0, shape - 1).astype(int).T)
    return np.asarray(points - deposit.doming[nearest][:, None] * deposit.frame[0])


def _find_level(share: float) -> float:
    """The level that `share` of unit noise lies above."""
    return -NormalDist().inv_cdf(share)


def _draw_log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())
