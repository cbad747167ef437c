"""Evidence for a method that has no grid of its own: hide each part of the view in turn."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from microfacies.arrays import Floats
from microfacies.views.view import View, fill_masked

_PARTS = 4


def occlude(view: View, encode: Callable[[View], Floats]) -> Floats:
    """Give (rows, columns, vector): the view's vector with each cell of a coarse grid masked."""
    shape = view.pixels.shape[:2]
    rock = np.ones(shape, bool) if view.mask is None else view.mask

    def hide(rows: slice, columns: slice) -> Floats:
        shown = np.ones(shape, bool)
        shown[rows, columns] = False
        mask = rock & shown
        hidden = replace(view, pixels=fill_masked(view.pixels, shown), mask=mask)
        return encode(hidden if mask.any() else view)

    down, across = (
        [slice(*ends) for ends in pairwise(side * np.arange(_PARTS + 1) // _PARTS)]
        for side in shape
    )
    return np.array([[hide(rows, columns) for columns in across] for rows in down])
