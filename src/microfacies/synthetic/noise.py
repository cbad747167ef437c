"""Random fields with a chosen grain, from which both kinds of rock get their irregularity."""

import cv2
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


def mottle(rng: np.random.Generator, shape: tuple[int, ...], scale: float) -> Floats:
    """Smooth 2D noise of about unit variance, in patches about `scale` pixels across."""
    rows, columns = shape
    if scale <= 1:
        return rng.standard_normal(shape, np.float32)
    coarse = rng.standard_normal((int(rows / scale) + 3, int(columns / scale) + 3), np.float32)
    fine = cv2.resize(coarse, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    return np.asarray(1.15 * fine[:rows, :columns], np.float32)


def blurred(image: NDArray[np.floating], sigma: float) -> Floats:
    """A 2D Gaussian blur."""
    return np.asarray(cv2.GaussianBlur(image, (0, 0), sigma), np.float32)
