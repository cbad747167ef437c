"""Carbonate grains as they look in plane light: ooids, peloids, shells, forams and crinoids."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from microfacies.arrays import Floats, Mask
from microfacies.synthetic.noise import blur_floats, mottle

# Every kind is drawn once on this grid, where a typical grain has radius 1, then scaled to size.
RADIUS = 32
_HALF = 60
_Y, _X = np.mgrid[-_HALF : _HALF + 1, -_HALF : _HALF + 1] / RADIUS

#: Where the grain is, its optical density (micrite is 1), and where it is made of spar.
_Drawing = tuple[Mask, Floats, Floats]


@dataclass(frozen=True)
class Grain:
    """One grain's picture. `layers` holds cover, optical density and sparriness, in that order.

    Density and sparriness are already multiplied by cover, so that edges interpolate cleanly.
    """

    layers: Floats

    @property
    def outline(self) -> Mask:
        return self.layers[..., 0] > 0.5

    def pose(self, radius: float, degrees: float) -> "Grain":
        """A grain from `draw_grain` scaled to `radius`, turned, and cropped to its outline."""
        scale = radius / RADIUS
        rows, columns = self.layers.shape[:2]
        side = int(np.hypot(rows, columns) * scale) + 3
        centre = np.array([columns - 1, rows - 1]) / 2
        pose = cv2.getRotationMatrix2D(tuple(centre), degrees, scale)
        pose[:, 2] += side // 2 - centre
        return _crop_grain(np.asarray(cv2.warpAffine(self.layers, pose, (side, side)), np.float32))


def draw_grain(kind: str, rng: np.random.Generator) -> Grain:
    """A new grain of one of `KINDS`, lying flat."""
    inside, density, sparriness = KINDS[kind](rng)
    layers = np.dstack([inside, density * inside, sparriness * inside]).astype(np.float32)
    return _crop_grain(blur_floats(layers, 0.6))


def _crop_grain(layers: Floats) -> Grain:
    x, y, width, height = cv2.boundingRect((layers[..., 0] > 0.2).view(np.uint8))
    return Grain(layers[y : y + max(height, 1), x : x + max(width, 1)])


def _draw_outline(rng: np.random.Generator, stretch: float, lumps: float) -> tuple[Floats, Floats]:
    """Distance from the centre, 1 on the outline of a lumpy ellipse, and the angle."""
    x, y = (_X / stretch).astype(np.float32), (_Y * stretch).astype(np.float32)
    angle = np.arctan2(y, x)
    waves = sum(lumps * rng.normal() / n * np.cos(n * angle + rng.uniform(0, 7)) for n in (3, 4, 5))
    return np.hypot(x, y) / (1 + waves), angle


def _draw_ooid(rng: np.random.Generator) -> _Drawing:
    distance, angle = _draw_outline(rng, rng.uniform(1, 1.16), 0.04)
    nucleus = _draw_outline(rng, rng.uniform(1, 1.35), 0.22)[0] / rng.uniform(0.18, 0.42)
    # Inner laminae follow the nucleus and outer ones round it off.
    layer = distance + 0.05 * (np.minimum(nucleus, 3) - 3) * (1 - distance)
    count = int(rng.integers(9, 16))
    laminae = rng.uniform(0.08, 0.42, count) * (-1) ** np.arange(count)
    fibres = np.interp(angle, np.linspace(-np.pi, np.pi, 90), rng.normal(size=90))
    density = rng.uniform(0.55, 0.9) + np.interp(layer, np.linspace(0.15, 1, count), laminae)
    density += rng.uniform(0.02, 0.12) * fibres + 0.6 * (distance > 0.92)
    clear = rng.random() < 0.35
    density[nucleus < 1.15] = 1.2
    density[nucleus < 1] = 0.15 if clear else rng.uniform(1, 1.5)
    return distance < 1, density, 1.0 * clear * (nucleus < 1)


def _draw_peloid(rng: np.random.Generator) -> _Drawing:
    distance = _draw_outline(rng, rng.uniform(1.02, 1.35), 0.14)[0] / rng.uniform(0.6, 0.9)
    density = rng.uniform(1.3, 1.8) + 0.09 * mottle(rng, _X.shape, 7) + 0.15 * distance**4
    return distance < 1, density, np.zeros_like(density)


def _draw_shell(rng: np.random.Generator) -> _Drawing:
    bend, length, thickness = rng.uniform(1.1, 3.2), rng.uniform(1.1, 1.7), rng.uniform(0.17, 0.32)
    below = _Y + bend - 0.3
    along = bend * np.arctan2(_X, below) / length
    # A valve thickens toward its hinge, and a fragment's broken ends are worn round.
    half = thickness * (1 + rng.uniform(-0.45, 0.45) * along) * np.sqrt((1 - along**8).clip(0))
    across = np.hypot(_X, below) - bend
    depth = half - np.abs(across)
    if rng.random() < 0.6:  # aragonite, since replaced by spar inside a micrite envelope
        envelope = depth < rng.uniform(0.04, 0.08)
        return depth > 0, np.where(envelope, 1.5, 0.13), 1.0 - envelope
    foliae = np.interp(across + 0.12 * along, np.linspace(-0.5, 0.5, 22), rng.normal(size=22))
    density = rng.uniform(0.3, 0.5) + 0.09 * foliae + 0.7 * (depth < 0.04)
    return depth > 0, density, np.zeros_like(density)


def _draw_foram(rng: np.random.Generator) -> _Drawing:
    count = int(rng.integers(5, 10))
    coiled = rng.random() < 0.65
    wall, fill = (1.6, 0.14) if rng.random() < 0.6 else (0.2, rng.uniform(0.6, 1.1))
    inside, density = np.zeros(_X.shape, bool), np.zeros(_X.shape)
    for age in np.linspace(1, 0, count):
        size = 0.52 * 0.36 ** (1 - age)
        if coiled:
            x, y = 1.15 * size * np.cos(7 * age), 1.15 * size * np.sin(7 * age)
        else:
            x, y = 4.6 * size - 1.6, 0.55 * size * np.cos(np.pi * age * (count - 1))
        depth = size - np.sqrt((_X - x) ** 2 + (_Y - y) ** 2)
        inside |= depth > 0
        density[depth > 0] = wall
        density[depth > 0.06 + 0.1 * size] = fill
    hollow = ~inside & coiled & (_X**2 + _Y**2 < 0.09)
    density[hollow] = wall
    return inside | hollow, density, 1.0 * (density < 0.15)


def _draw_crinoid(rng: np.random.Generator) -> _Drawing:
    if rng.random() < 0.5:  # a stem plate cut across shows its canal
        distance = _draw_outline(rng, rng.uniform(1, 1.1), 0.08)[0]
        canal = distance < rng.uniform(0.12, 0.25)
    else:
        stretch = rng.uniform(1, 1.35)
        distance = ((_X / stretch) ** 4 + (_Y * stretch) ** 4) ** 0.25 / 0.9
        distance += 0.04 * mottle(rng, _X.shape, 16)
        canal = distance < -1
    dusty = rng.uniform(0.35, 0.55) + 0.1 * mottle(rng, _X.shape, 2)
    density = dusty + 0.8 * canal + 0.7 * (distance > 0.93)
    return distance < 1, density, np.zeros_like(density)


KINDS: dict[str, Callable[[np.random.Generator], _Drawing]] = {
    "ooid": _draw_ooid,
    "peloid": _draw_peloid,
    "shell": _draw_shell,
    "foram": _draw_foram,
    "crinoid": _draw_crinoid,
}
