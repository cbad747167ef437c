"""Synthetic micro-CT scans of plugs from a pre-salt carbonate reservoir.

The class sets only the fabric that fills most of the plug. Voxel size, bedding, a bed of another
fabric, diagenesis and every scanner artefact are drawn without knowing it. Some plugs are
therefore hard to name, as real ones are.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from microfacies.arrays import Floats, Mask
from microfacies.synthetic.fabrics import FABRICS, Deposit
from microfacies.synthetic.noise import mottle_3d
from microfacies.synthetic.scanner import Mount, scan_plug

LITHOLOGIES = tuple(FABRICS)

_VOXEL_UM = (27, 50)
#: This share of plugs has a bed of another lithology, which takes `_MINOR_SHARE` of the rock.
_MIXED = 0.35
_MINOR_SHARE = (0.1, 0.47)
#: This share of plugs has had much of its fabric erased.
_RECRYSTALLISED = 0.15
_MOST_VUGS = 0.06
_SMALLEST = (8, 32, 32)


@dataclass(frozen=True)
class DrawnPlug:
    """A scan, indexed (z, y, x). `rock` is the plug's true outline, pores and vugs included."""

    volume: NDArray[np.uint16]
    voxel_um: float
    rock: Mask


def draw_plug(
    lithology: str, seed: int, shape: tuple[int, int, int] = (96, 192, 192), vertical: bool = False
) -> DrawnPlug:
    """A scan of one plug. A larger `shape` holds more rock, not the same rock in more detail.

    The same arguments give the same voxels. One seed with two lithologies gives unrelated plugs.
    A `vertical` plug is drilled within 10° of the normal to its bedding; otherwise any dip occurs.

    >>> scan = draw_plug("Spherulite", seed=1, shape=(24, 96, 96))
    >>> scan.volume.shape, 27 <= scan.voxel_um <= 50
    ((24, 96, 96), True)
    """
    if lithology not in LITHOLOGIES:
        raise ValueError(f'No lithology "{lithology}". Choose one of {", ".join(LITHOLOGIES)}.')
    if len(shape) != 3 or np.less(shape, _SMALLEST).any():
        raise ValueError(
            f"A volume of shape {shape} cannot hold a plug. "
            f"Give (slices, rows, columns) of at least {_SMALLEST}."
        )
    # Separate streams, so that how many numbers a fabric draws cannot affect the rest.
    rng = np.random.default_rng([seed, LITHOLOGIES.index(lithology)])
    site, sediment, burial, lab = rng.spawn(4)
    voxel_um = round(site.uniform(*_VOXEL_UM), 1)
    deposit = Deposit(site, shape, voxel_um, vertical)
    mount = Mount(lab, shape)
    attenuation = FABRICS[lithology](sediment, deposit)
    if site.random() < _MIXED:
        other = site.choice([name for name in LITHOLOGIES if name != lithology])
        bed = _draw_minor_bed(site, deposit, mount.rock)
        attenuation = np.where(bed, FABRICS[other](sediment, deposit), attenuation)
    _alter(burial, attenuation, deposit)
    return DrawnPlug(scan_plug(lab, attenuation, mount, voxel_um), voxel_um, mount.rock)


def _draw_minor_bed(rng: np.random.Generator, deposit: Deposit, rock: Mask) -> Mask:
    share = rng.uniform(*_MINOR_SHARE)
    start = rng.uniform(0, 1 - share)
    heights = deposit.height[::2, ::3, ::3][rock[::2, ::3, ::3]]
    base, top = np.quantile(heights, [start, start + share]).tolist()
    return np.asarray((deposit.height > base) & (deposit.height < top))


def _alter(rng: np.random.Generator, attenuation: Floats, deposit: Deposit) -> None:
    """Diagenesis, in place. It cuts across the fabric and makes the lithologies more alike."""
    zones = mottle_3d(rng, attenuation.shape, rng.uniform(0.9, 1.8) * deposit.mm)
    zones += 0.35 * deposit.patchy + 0.15 * deposit.fine
    recrystallised = rng.random() < _RECRYSTALLISED
    cement_front = rng.uniform(-0.9, 0) if recrystallised else rng.uniform(0.8, 3)
    cement, sugary = rng.uniform(0.75, 1), rng.uniform(1.2, 2.4)
    # By quantile, because a small volume can lie almost wholly in one zone.
    vug_front = float(np.quantile(zones[::3, ::3, ::3], _MOST_VUGS * rng.random() ** 3))
    microporosity = rng.uniform(0.01, 0.045)
    for image, zone, fine, patchy in zip(
        attenuation, zones, deposit.fine, deposit.patchy, strict=True
    ):
        # Dolomite or silica, with pores between its crystals, leaves a ghost of what it replaced.
        replacement = np.float32(cement) * (0.8 * fine + 0.6 * patchy < sugary)
        image += (1.5 * (zone - cement_front)).clip(0, 0.85) * (replacement - image)
        image *= (1 - microporosity * fine) * (zone > vug_front)
