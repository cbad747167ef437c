"""A view, tinted where it speaks for and against its answer."""

import cv2
import numpy as np

from microfacies.arrays import Floats
from microfacies.views.view import Pixels, to_grey

#: Orange and blue, which colour-blind readers can tell apart.
FOR, AGAINST = "#E69F00", "#0072B2"


def tint_evidence(picture: Pixels, support: Floats) -> Pixels:
    """Tint `picture` by `support`. It turns grey, so that no rock's colour passes for the tint."""
    grey = to_grey(picture)
    smooth = cv2.GaussianBlur(support.astype(np.float32), (0, 0), max(support.shape) / 14)
    smooth = smooth / (np.abs(smooth).max() or 1)
    grid = cv2.resize(smooth, grey.shape[::-1], interpolation=cv2.INTER_CUBIC)[..., None]
    warm, cold = (np.frombuffer(bytes.fromhex(each[1:]), np.uint8) for each in (FOR, AGAINST))
    strength = 0.7 * np.abs(grid).clip(max=1)
    rock = cv2.normalize(grey, grey.copy(), 30, 235, cv2.NORM_MINMAX)[..., None]
    return np.asarray(rock * (1 - strength) + np.where(grid > 0, warm, cold) * strength, np.uint8)
