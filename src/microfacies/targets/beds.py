"""What a plug or a whole section is made of, so that a mixed one shows as mixed."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np

from microfacies.arrays import Floats

#: A bed spans at least this share of the slices, and two of them.
_THINNEST = 0.15
#: Its class has at least this mean probability there.
_SURE = 0.6


def measure_composition(
    classes: Sequence[str], estimates: Floats, slices: Sequence[int] | None
) -> dict[str, Any]:
    """The share of the views that each class wins; with `slices` their numbers, also the beds."""
    shares = np.bincount(estimates.argmax(axis=1), minlength=len(classes)) / len(estimates)
    columns: dict[str, Any] = {
        f"share_{name}": round(share, 4)
        for name, share in zip(classes, shares.tolist(), strict=True)
    }
    if slices is not None:
        found = find_beds(estimates)
        names = list(dict.fromkeys(classes[code] for code, _, _ in found))
        described = (f"{classes[c]} {slices[first]}–{slices[last]}" for c, first, last in found)
        columns["beds"] = "; ".join(described) if len(names) > 1 else None
        columns |= {"mixed": " + ".join(names)} if len(names) > 1 else {}
    return columns


def find_beds(estimates: Floats) -> list[tuple[int, int, int]]:
    """The class, first row and last row of each thick run of rows that are sure of one class."""
    count = len(estimates)
    window = np.ones(2 * (count // 30) + 1)
    smooth = np.column_stack([np.convolve(shares, window, "same") for shares in estimates.T])
    found = []
    for code, run in groupby(range(count), key=lambda at: int(smooth[at].argmax())):
        rows = list(run)
        if len(rows) >= max(2, _THINNEST * count) and estimates[rows, code].mean() >= _SURE:
            found.append((code, rows[0], rows[-1]))
    return found
