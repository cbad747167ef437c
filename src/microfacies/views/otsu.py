"""Otsu's split of grey values into a dark and a bright class."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def split_by_otsu(values: NDArray[Any], counts: NDArray[Any]) -> int:
    """How many of two or more rising `values` are dark, where each occurs `counts` times.

    It is the first split with the greatest n₀·n₁·(μ₀ − μ₁)². OpenCV's own takes no floats.

    >>> split_by_otsu(np.array([10, 20, 30, 200]), np.array([5, 1, 1, 2]))
    3
    """
    pixels, light = counts.cumsum(dtype=np.float64), (counts * values).cumsum(dtype=np.float64)
    below, above = pixels[:-1], pixels[-1] - pixels[:-1]
    spread = (light[:-1] * above - (light[-1] - light[:-1]) * below) ** 2 / (below * above)
    return int(spread.argmax()) + 1
