"""A plug in its sleeve, and what a micro-CT scanner makes of it. Nothing here knows the class."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from microfacies.arrays import Floats, Mask
from microfacies.synthetic.bodies import Points
from microfacies.synthetic.noise import blur_floats, mottle


class Mount:
    """A plug as it stands in the scanner: off centre, tilted, chipped and broken. In voxels."""

    def __init__(self, rng: Generator, shape: tuple[int, int, int]) -> None:
        depth, rows, columns = shape
        field = min(rows, columns) / 2
        self.radius = radius = field * rng.uniform(0.7, 0.82)
        # A long plug can lean less before it leaves the field of view.
        lean = min(np.tan(np.radians(3)), 0.08 * field / depth) * rng.uniform(-0.7, 0.7, 2)
        centre = (np.array([rows, columns]) - 1) / 2 + field * rng.uniform(-0.035, 0.035, 2)
        #: The plug's axis, as (y, x) in each slice.
        self.axis = centre + lean * (np.arange(depth)[:, None] - depth / 2)

        def draw_end() -> Floats:
            relief = mottle(rng, shape[1:], field) + 0.2 * mottle(rng, shape[1:], field / 6)
            relief = (relief - relief.min()) / np.ptp(relief)
            return np.asarray(1 + depth * (rng.uniform(0, 0.04) + rng.uniform(0.02, 0.07) * relief))

        first, last = draw_end(), depth - 1 - draw_end()
        chips = 0.012 * radius * (mottle(rng, (rows, columns), field / 8) - 0.3).clip(0)
        self.rock: Mask = np.empty(shape, bool)
        for z in range(depth):
            within = _measure_distances(shape[1:], self.axis[z]) + chips < radius
            self.rock[z] = within & (first <= z) & (z <= last)
        inner = radius + field * rng.uniform(0, 0.025)
        #: The sleeve's inner and outer radius.
        self.sleeve = inner, inner + field * rng.uniform(0.03, 0.065)


def scan_plug(
    rng: Generator, attenuation: Floats, mount: Mount, voxel_um: float
) -> NDArray[np.uint16]:
    """Reconstructed slices of the rock `attenuation`, cut to the plug, with the usual artefacts."""
    depth, rows, columns = attenuation.shape
    shape = rows, columns
    scene = _stage_plug(rng, attenuation, mount)
    _add_dense_minerals(rng, scene, mount, 1000 / voxel_um)

    from_centre = _measure_distances(shape, (np.array(shape) - 1) / 2)
    in_circle = from_centre <= min(shape) / 2
    ring_of = from_centre.astype(np.intp)
    # A faulty detector pixel draws a ring, and its neighbours above and below draw like ones.
    rings = mottle(rng, (depth, int(ring_of.max()) + 1), 1)
    rings = 0.5 * rings + rings[0] * (np.abs(rings[0]) > 1)
    rings *= rng.uniform(0.002, 0.016)
    blur, noise = rng.uniform(0.5, 0.95), rng.uniform(0.03, 0.11)
    leak = float(0.5 * blur**2 / (1 + 0.5 * blur**2))
    calcite = rng.uniform(12_000, 42_000)
    air = rng.uniform(0.02, 0.35) * calcite

    volume = np.empty(scene.shape, np.uint16)
    for z in range(depth):
        neighbours = scene[max(z - 1, 0)] + scene[min(z + 1, depth - 1)]
        image = blur_floats((1 - leak) * scene[z] + leak / 2 * neighbours, blur)
        # The reconstruction filter spreads photon noise over neighbouring voxels.
        image += noise * blur_floats(mottle(rng, shape, 1), 0.55) + rings[z].take(ring_of)
        volume[z] = (air + calcite * image).clip(0, 65_535) * in_circle
    return volume


def _stage_plug(rng: Generator, attenuation: Floats, mount: Mount) -> Floats:
    """The plug in air and its sleeve, darker toward its axis where the beam has hardened."""
    cupping, plastic = rng.uniform(0.03, 0.22), rng.uniform(0.12, 0.4)
    inner, outer = mount.sleeve
    scene = attenuation * mount.rock
    for image, centre in zip(scene, mount.axis, strict=True):
        distances = _measure_distances(image.shape, centre)
        squared = (distances / mount.radius) ** 2
        image *= 1 - cupping * (1 - 0.5 * squared * (1 + squared**2))
        image[(distances >= inner) & (distances < outer)] = plastic
    return scene


def _add_dense_minerals(rng: Generator, scene: Floats, mount: Mount, mm: float) -> None:
    """Specks of pyrite or barite, each with streaks across the slices that cut it."""
    depth, rows, columns = scene.shape
    per_cubic_mm = max(rng.uniform(-0.02, 0.08), 0)
    for _ in range(rng.poisson(per_cubic_mm * scene.size / mm**3)):
        z, y, x = rng.integers(scene.shape).tolist()
        radius, density = rng.uniform(0.05, 0.18) * mm, rng.uniform(1, 3)
        if not mount.rock[z, y, x]:
            continue
        # Streaks fade with distance, so a window keeps the cost in proportion to the volume.
        reach = int(3 * mm)
        ys = slice(max(y - reach, 0), min(y + reach, rows))
        xs = slice(max(x - reach, 0), min(x + reach, columns))
        dy, dx = (offsets.astype(np.float32) for offsets in np.ogrid[ys, xs])
        distances, angles = np.hypot(dy - y, dx - x), np.arctan2(dy - y, dx - x)
        # Even harmonics only: a starved ray marks the slice on both sides of the speck.
        rays = sum(
            np.sin(2 * n * angles + rng.uniform(0, 7)) for n in rng.integers(1, 14, 5).tolist()
        )
        fade = (1 - distances / reach).clip(0) * radius / (distances + 2 * radius)
        streaks = 0.2 * density * rays * fade
        for level in range(max(z - int(radius), 0), min(z + int(radius) + 1, depth)):
            cut = float(np.sqrt(radius**2 - (level - z) ** 2))
            speck = (distances * (1 + 0.07 * rays) < cut) & mount.rock[level, ys, xs]
            scene[level, ys, xs] += cut / radius * streaks + np.float32(density) * speck


def _measure_distances(shape: tuple[int, ...], centre: Points) -> Floats:
    y, x = (np.arange(n, dtype=np.float32) - float(c) for n, c in zip(shape, centre, strict=True))
    return np.asarray(np.sqrt(y[:, None] ** 2 + x**2), np.float32)
