"""Slices that state their positions: whether they are one even scan, and an even sample of them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from microfacies.errors import join_names
from microfacies.readers.ct.volume import Volume
from microfacies.readers.errors import blame_file

#: So many of the longest steps may be holes in the series, and not a coarser part of it.
_HOLES = 2


def judge_steps(
    positions: NDArray[np.float64], names: Sequence[str]
) -> tuple[list[float], list[str]]:
    """The usual step between rising `positions` in mm, if there is one, and a note if they vary."""
    steps = np.diff(positions)
    if not steps.size:
        return [], []
    usual = float(np.quantile(steps, 0.5, method="lower"))
    gaps = [name for name, step in zip(names, steps, strict=False) if step > 1.5 * usual]
    notes = [f"Gaps in the slice positions after {join_names(gaps)}."] * bool(gaps)
    if len(gaps) > _HOLES or steps.min() < usual / 1.5:
        notes.append(
            f"The slices are unevenly spaced, {steps.min():.3g} to {steps.max():.3g} mm apart, "
            "and are chosen by position."
        )
    return [usual], notes


def check_one_scan(volume: Volume) -> None:
    """Refuse a volume in which slices are far more like the next but one than like the next."""
    middle = volume.shape[0] // 2
    if middle < 3 or min(volume.shape[1:]) < 16:
        return
    a, b, c, d = (volume.read(z).astype(np.float32) for z in range(middle - 2, middle + 2))
    if np.abs(b - c).mean() > 1.3 * max(np.abs(a - c).mean(), np.abs(b - d).mean()):
        raise blame_file(
            volume.path, "holds 2 series, whose slices alternate. Put each in a folder of its own."
        )


def space_by_position(positions: NDArray[np.float64], most: int) -> list[int]:
    """The numbers of up to `most` slices, equally spaced from the first position to the last.

    They are no closer than in the coarse part of the stack, or its fine part would outvote it.

    >>> space_by_position(np.array([0, 1, 2, 3, 4, 5, 6, 9, 12, 15, 18]), 100)
    [0, 3, 6, 7, 8, 9, 10]
    """
    steps, length = np.sort(np.diff(positions))[:-_HOLES], positions[-1] - positions[0]
    if steps.size:
        coarse = np.quantile(steps, 0.8, weights=steps, method="inverted_cdf")
        most = min(most, round(length / coarse) + 1)
    wanted = positions[0] + (np.linspace(0, length, most) if most > 1 else np.array([length / 2]))
    nearest = np.interp(wanted, positions, np.arange(len(positions))).round()
    return [int(index) for index in np.unique(nearest)]
