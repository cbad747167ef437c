"""Tell a scanner's projections from slices, where no scanner file says which they are."""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from microfacies.readers.ct.volume import Volume
from microfacies.readers.pixels import shrink_grey

RECONSTRUCT = "Reconstruct the scan and give its slices or volume."
_WORDS = r"(?<![a-z])(projections?|radiographs?|radiograms?|sinograms?)(?![a-z])"
#: "Proj7_0001" may be a project, so the short forms count only just before the counter.
_STEM = re.compile(rf"{_WORDS}|(?<![a-z])(proj|prj|sino)[-_ .]?\d+$", re.IGNORECASE)
_FOLDER = re.compile(rf"{_WORDS}$", re.IGNORECASE)
_RECONSTRUCTED = re.compile(r"(?<![a-z])rec(on|onstruction|onstructed)?(?![a-z])", re.IGNORECASE)
_SIDE = 64
#: The frames that are looked at, in sixteenths of the stack.
_LOOKED_AT = (1, 3, 6, 8, 11, 13)


def is_named_as_projection(file: Path) -> bool:
    """Whether an image's name or its folder's says so, as in `proj_0042.tif`."""
    is_named = _STEM.search(file.stem) or _FOLDER.search(file.parent.name)
    return bool(is_named) and not is_named_as_reconstruction(file)


def is_named_as_reconstruction(file: Path) -> bool:
    """Whether a file's name or its folder's says `rec`, which no other sign overrules."""
    return bool(_RECONSTRUCTED.search(f"{file.parent.name}/{file.stem}"))


def shows_projections(volume: Volume) -> bool:
    """Whether the frames are X-ray shadows of a plug that turns, upright or on its side."""
    count, frames = volume.shape[0], []
    if count < len(_LOOKED_AT) or min(volume.shape[1:]) < _SIDE // 2:
        return False
    for sixteenths in _LOOKED_AT:
        pixels = volume.read(count * sixteenths // 16)
        step = max(1, min(pixels.shape) // (4 * _SIDE))
        frames.append(shrink_grey(pixels[::step, ::step], _SIDE))
        if len(frames) in (2, len(_LOOKED_AT)):  # Two clear most stacks, at little cost.
            stack, strictness = np.array(frames), len(frames) / len(_LOOKED_AT)
            if not any(_are_shadows(each, strictness) for each in (stack, stack.mT)):
                return False
    # A crop of fine rock may have shading like an arch, but its grain is then as strong.
    sample = np.nan_to_num(pixels[:: 1 + len(pixels) // 256].astype(np.float64))
    return bool(np.ptp(frames[-1]) > 12 * np.median(np.abs(np.diff(sample, axis=0))))


def _are_shadows(frames: NDArray[np.float64], strictness: float) -> bool:
    """Whether the frames' middle rows show one smooth arch, with the same rock in every frame.

    A ray through the middle of a plug crosses the most rock, so a shadow deepens steadily from its
    sides, and turning the plug keeps the total. In a slice the rock starts at once and stays level,
    and any shading is round. Slices along a plug differ in their totals.
    """
    bands = frames[:, _SIDE // 4 : -_SIDE // 4]
    if np.median(bands[..., _SIDE // 3 : -_SIDE // 3]) < np.median(bands[..., [1, -2]]):
        bands = -np.log(bands.clip(min=1e-3 * abs(bands.max()) + 1e-30))  # Beer and Lambert's law.
    bands = bands - bands.mean(axis=(0, 1)).min()
    profile = bands.mean(axis=(0, 1))
    deep = np.flatnonzero(profile > 0.5 * profile.max())
    if len(deep) < _SIDE // 6 or deep[0] == 0 or deep[-1] == _SIDE - 1:
        return False
    totals, core = bands.sum(axis=2), bands[..., deep[0] : deep[-1] + 1].mean(axis=0)
    across, down = np.arange(core.shape[1]), np.arange(len(core))
    arch, lengthwise = np.polyfit(across, core.mean(0), 2), np.polyfit(down, core.mean(1), 2)
    rows = core - core.mean(axis=1, keepdims=True)
    unexplained = np.var(rows - np.polyval(arch, across))
    return bool(
        totals.std(axis=0).mean() < 0.03 * totals.mean()
        and abs(lengthwise[0]) * strictness < -0.5 * arch[0]
        and unexplained < (1 - 0.6 * strictness) * np.var(rows)
    )
