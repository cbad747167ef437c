"""Evidence for a method that has no grid of its own: hide each part of the view in turn."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from microfacies.methods.method import Floats
from microfacies.views.view import View, filled

_PARTS = 4


def occluded(view: View, encode: Callable[[View], Floats]) -> Floats:
    """(rows, columns, vector): the view's vector with each cell of a coarse grid masked."""
    shape = view.pixels.shape[:2]
    rock = np.ones(shape, bool) if view.mask is None else view.mask

    def without(rows: slice, columns: slice) -> Floats:
        mask = rock.copy()
        mask[rows, columns] = False
        mask = mask if mask.any() else rock
        return encode(replace(view, pixels=filled(view.pixels, mask), mask=mask))

    down, across = (
        [slice(*ends) for ends in pairwise(side * np.arange(_PARTS + 1) // _PARTS)]
        for side in shape
    )
    return np.array([[without(rows, columns) for columns in across] for rows in down])
