"""Synthetic thin sections of Dunham's four textures, as plane-light photomicrographs.

The class sets only what defines it: the share of grains, their support and what lies between
them. Everything else belongs to the specimen and is drawn without knowing the class, so a
classifier can score only by seeing the texture.
"""

from dataclasses import dataclass
from enum import IntEnum

import cv2
import numpy as np
from numpy.random import Generator

from microfacies.arrays import Floats, Mask
from microfacies.synthetic.grain_support import Bed, scatter_grains, settle_grains
from microfacies.synthetic.grains import KINDS, Grain, draw_grain
from microfacies.synthetic.noise import blur_floats, mottle
from microfacies.views.view import Pixels

TEXTURES = ("Mudstone", "Wackestone", "Packstone", "Grainstone")

#: Share of the area in grains. Dunham's limit between the first two is 10%.
_GRAIN_SHARES = {
    "Mudstone": (0.01, 0.09),
    "Wackestone": (0.11, 0.42),
    "Packstone": (0.54, 0.70),
    "Grainstone": (0.54, 0.70),
}
#: A poorly washed packstone has spar in up to this share of the space between its grains.
_MOST_WASHED = 0.6
_SMALLEST_SIDE = 48


class Phase(IntEnum):
    """What a point count would record. A grain counts whole, with any spar or mud inside it."""

    MUD = 0
    GRAIN = 1
    SPAR = 2


@dataclass(frozen=True)
class MappedField:
    """One field of view: RGB `pixels`, and the true `Phase` of each."""

    pixels: Pixels
    phases: Pixels


class _Appearance:
    """What a specimen's fields share and its class does not affect. Lengths are in pixels."""

    def __init__(self, rng: Generator, shape: tuple[int, int]) -> None:
        # More pixels show the same rock in more detail, as a better camera would.
        zoom = float(np.sqrt(shape[0] * shape[1] / (480 * 360)))
        mix = rng.dirichlet([2, 1.7, 1.3, 0.45, 0.35])
        brown = rng.uniform(0.08, 0.26)
        self.grains = [draw_grain(kind, rng) for kind in rng.choice(list(KINDS), 24, p=mix)]
        self.grain_radius = zoom * rng.uniform(16, 29)
        self.sorting = rng.uniform(0.15, 0.36)
        self.bedding = rng.uniform(0, 180)
        self.mud_density = rng.uniform(0.75, 1.25)
        self.mud_clots = rng.uniform(0.03, 0.08)
        self.silt = rng.uniform(0, 1)
        self.crystal = zoom * rng.uniform(13, 26)
        self.absorption = np.array([1 - brown, 1 - rng.uniform(0, 0.03), 1 + 1.4 * brown], "f4")
        self.gains = (rng.uniform(0.92, 1.1) * rng.uniform(0.965, 1.035, 3)).astype(np.float32)
        self.gamma = float(np.exp(rng.uniform(-0.2, 0.25)))
        self.vignette = rng.uniform(0.02, 0.2)
        self.focus = rng.uniform(0.4, 0.75)


def draw_section(
    texture: str, seed: int, fields: int = 3, size: tuple[int, int] = (480, 360)
) -> list[Pixels]:
    """RGB fields of one specimen, each of `size` (width, height).

    The same arguments give the same pixels. One seed with two textures gives unrelated specimens.

    >>> [field.shape for field in draw_section("Packstone", seed=1, fields=2, size=(160, 120))]
    [(120, 160, 3), (120, 160, 3)]
    """
    return [field.pixels for field in draw_mapped_section(texture, seed, fields, size)]


def draw_mapped_section(
    texture: str, seed: int, fields: int = 3, size: tuple[int, int] = (480, 360)
) -> list[MappedField]:
    """The fields of `draw_section`, each with its map of mud, grains and spar."""
    if texture not in TEXTURES:
        raise ValueError(f'No texture "{texture}". Choose one of {", ".join(TEXTURES)}.')
    if min(size) < _SMALLEST_SIDE:
        raise ValueError(
            f"A field of {size[0]}×{size[1]} pixels is too small to show grains. "
            f"Make each side at least {_SMALLEST_SIDE}."
        )
    rng = np.random.default_rng([seed, TEXTURES.index(texture)])
    shape = size[1], size[0]
    appearance = _Appearance(rng, shape)
    low, high = _GRAIN_SHARES[texture]
    typical = rng.uniform(low, high)
    washed = {"Packstone": max(rng.uniform(-0.4, _MOST_WASHED), 0), "Grainstone": 1}.get(texture, 0)
    arrange = scatter_grains if texture in ("Mudstone", "Wackestone") else settle_grains

    def supply_grain(radius: float | None) -> Grain:
        natural = appearance.grain_radius * np.exp(appearance.sorting * rng.uniform(-1.7, 1.7))
        grain = appearance.grains[rng.integers(len(appearance.grains))]
        degrees = appearance.bedding + rng.normal(0, 40) + 180 * rng.integers(2)
        return grain.pose(max(min(radius or natural, 2 * appearance.grain_radius), 2), degrees)

    section = []
    for _ in range(fields):
        share = float(np.clip(typical + rng.normal(0, 0.08 * (high - low)), low, high))
        bed = arrange(rng, shape, supply_grain, share)
        spar = _wash_out(rng, bed, washed, appearance)
        phases = np.where(bed.taken, Phase.GRAIN, np.where(spar, Phase.SPAR, Phase.MUD))
        pixels = _photograph(rng, _draw_density(rng, bed, spar, appearance), appearance)
        section.append(MappedField(pixels, phases.astype(np.uint8)))
    return section


def _wash_out(rng: Generator, bed: Bed, washed: float, appearance: _Appearance) -> Mask:
    """Where currents took the mud away and left room for spar."""
    shape = bed.taken.shape
    if washed in (0, 1):
        return np.full(shape, bool(washed))
    patches = mottle(rng, shape, 3.5 * appearance.grain_radius) + 0.1 * mottle(rng, shape, 4)
    return np.asarray(patches < np.quantile(patches[~bed.taken], washed))


def _draw_density(rng: Generator, bed: Bed, spar: Mask, appearance: _Appearance) -> Floats:
    shape = bed.taken.shape
    cover, grains, sparry_grains = np.moveaxis(bed.layers, 2, 0)
    mosaic = _draw_spar(rng, bed, appearance)
    between = _draw_mud(rng, shape, appearance)
    if spar.any():
        between += blur_floats(spar.astype(np.float32), 0.8) * (0.1 + mosaic - between)
    density = (1 - cover) * between + grains + sparry_grains * mosaic
    # Micrite is crystals finer than the section is thick, which reads as a dense speckle.
    speckle = 0.085 * mottle(rng, shape, 1) + 0.055 * mottle(rng, shape, 2.3)
    return np.asarray(density + speckle * np.minimum(density + 0.08, 1.1), np.float32)


def _draw_mud(rng: Generator, shape: tuple[int, ...], appearance: _Appearance) -> Floats:
    radius = appearance.grain_radius
    clots = 0.8 * mottle(rng, shape, 5 * radius) + 0.6 * mottle(rng, shape, radius)
    clots += 0.7 * mottle(rng, shape, radius / 4)
    mud = appearance.mud_density * (1 + appearance.mud_clots * clots)
    # Silt and specks of pyrite are under Dunham's grain size, so they count as mud.
    specks = 0.8 * mottle(rng, shape, 3.1) + 0.6 * mottle(rng, shape, 1.9)
    mud *= 1 - (specks - 2.7 + appearance.silt).clip(0, 0.6)
    return np.asarray(mud + 1.5 * (-specks - 2.6).clip(0, 0.8), np.float32)


def _draw_spar(rng: Generator, bed: Bed, appearance: _Appearance) -> Floats:
    """Drusy calcite: a fringe of small crystals on the grains, and large ones beyond it."""
    shape = bed.taken.shape
    fringe = (cv2.dilate(bed.taken.view(np.uint8), np.ones((5, 5), np.uint8)) > 0) & ~bed.taken
    nuclei = rng.random(shape, np.float32) < (1 + 9 * fringe) / appearance.crystal**2
    _, crystals = cv2.distanceTransformWithLabels(
        (~nuclei).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    labels = np.asarray(crystals, np.int32)
    tones = rng.random(labels.max() + 1, np.float32)[labels]
    # A boundary shows by the step in refractive index across it, so some are all but invisible.
    steps = cv2.morphologyEx(tones, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
    return np.asarray(0.12 * tones**2 + 0.42 * np.sqrt(steps) - 0.03, np.float32)


def _photograph(rng: Generator, density: Floats, appearance: _Appearance) -> Pixels:
    rows, columns = density.shape
    y, x = np.linspace(-1, 1, rows, dtype=np.float32), np.linspace(-1, 1, columns, dtype=np.float32)
    falloff = appearance.vignette * (y[:, None] ** 2 + x**2) / 2
    density = blur_floats(density, appearance.focus)
    stain = 0.012 * mottle(rng, density.shape, 1.5 * appearance.grain_radius)
    sensor = 1.5 * mottle(rng, density.shape, 1)
    channels = []
    for absorption, gain, warmth in zip(
        appearance.absorption, appearance.gains, (-1, 0, 1.5), strict=True
    ):
        light = np.exp(-appearance.gamma * (density * (absorption + warmth * stain) + falloff))
        channels.append((255 * gain * light + sensor).clip(0, 255).astype(np.uint8))
    return np.dstack(channels)
