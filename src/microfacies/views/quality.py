"""Three plain measures of a picture's quality, by which to say what is wrong with it."""

from typing import NamedTuple

import cv2
import numpy as np

from microfacies.views.view import Raster, View, resize, to_grey

_SIDE = 128


class Quality(NamedTuple):
    #: The deviation of the most varied channel, in 8-bit levels.
    contrast: float
    #: Differences over 1 pixel against those over 4, at about the methods' working size: 0 for a
    #: smooth picture, and near 1 for noise.
    sharpness: float
    #: The mean difference between the red and the blue channel, in 8-bit levels.
    colour: float

    @property
    def is_blank(self) -> bool:
        return self.contrast < 0.5


def _measure_roughness(grey: Raster, step: int) -> float:
    down = cv2.norm(grey[step:], grey[:-step], cv2.NORM_L1)
    return down + cv2.norm(grey[:, step:], grey[:, :-step], cv2.NORM_L1)


def measure_quality(view: View) -> Quality:
    height, width = view.pixels.shape[:2]
    sample = cv2.resize(view.pixels, (61, 59), interpolation=cv2.INTER_NEAREST)
    levels = 1 if sample.dtype == np.uint8 else 255
    colour = cv2.absdiff(sample[..., 0], sample[..., 2]).mean() if sample.ndim == 3 else 0
    side = min(height, width, max(_SIDE, round((height * width) ** 0.5 / 3)))
    top, left = (height - side) // 2, (width - side) // 2
    middle = to_grey(view.pixels[top : top + side, left : left + side])
    middle = resize(middle, min(side, _SIDE), min(side, _SIDE))
    near, far = (_measure_roughness(middle, step) if side > 4 else 0 for step in (1, 4))
    sharpness = (4 * near / far - 1) / 3 if far else 0
    contrast = levels * cv2.meanStdDev(sample)[1].max()
    return Quality(*(round(float(each), 3) for each in (contrast, sharpness, colour)))
