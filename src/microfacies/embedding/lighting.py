"""Keep the lamp out of the answer: level the light before the network sees it."""

import cv2
import numpy as np
from numpy.typing import NDArray

from microfacies.arrays import Floats

_LEVELS = np.arange(256, dtype=np.float32)[:, None] / 255
#: The offset keeps sensor noise in black pixels from growing without bound.
_LOG_LEVELS = np.log(_LEVELS + 0.02)


def level_light(pixels: NDArray[np.uint8], mask: NDArray[np.uint8] | None) -> Floats:
    """Make the network's input, (1, 3, rows, columns), without exposure and white balance.

    In log brightness a gain is an offset, which is removed, and a gamma is a factor. Only the
    square root of the contrast is removed, because contrast also tells mud from grains.
    """
    channels = cv2.split(pixels) if pixels.ndim == 3 else (pixels,)
    counts = np.column_stack([cv2.calcHist([c], [0], mask, [256], [0, 256]) for c in channels])
    shares = counts / counts.sum(axis=0)
    centred = _LOG_LEVELS - (shares * _LOG_LEVELS).sum(axis=0)
    contrast = np.sqrt((shares * centred**2).sum(axis=0)).mean()
    # Back from log to a mild power of brightness, scaled to about what ImageNet networks expect.
    tables = (np.exp(0.4 * centred / np.sqrt(0.5 * (contrast + 0.01))) - 1.08) / 0.42
    tables = np.ascontiguousarray(tables.clip(max=12).T, np.float32)
    image = np.empty((1, 3, *pixels.shape[:2]), np.float32)
    for at, plane in enumerate(image[0]):
        cv2.LUT(channels[at % len(channels)], tables[at % len(channels)], dst=plane)
    return image
