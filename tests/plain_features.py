"""The 23 features, word for word in scikit-image: the reference of the tests and the benchmark."""

import numpy as np
from scipy import ndimage
from skimage import filters, measure, morphology

SQUARE = np.ones((3, 3), bool)


def canny(grey, rock):
    """scikit-image's own has only the L2 gradient, so the defined L1 detector is spelled out."""
    trusted = ndimage.binary_erosion(rock, SQUARE, border_value=1)
    dy, dx = (ndimage.sobel(grey.astype(int), axis, mode="nearest") * trusted for axis in (0, 1))
    gradient = abs(dx) + abs(dy)
    padded = np.pad(gradient, 1)

    def beside(down, across):
        return padded[1 + down :, 1 + across :][: len(grey), : grey.shape[1]]

    tangent = 13573 / 2**15  # tan 22.5°, rounded as OpenCV rounds it
    ridge = np.select(
        [abs(dy) < abs(dx) * tangent, abs(dy) > abs(dx) * (tangent + 2), dx * dy > 0],
        [
            (gradient > beside(0, -1)) & (gradient >= beside(0, 1)),
            (gradient > beside(-1, 0)) & (gradient >= beside(1, 0)),
            (gradient > beside(-1, -1)) & (gradient > beside(1, 1)),
        ],
        (gradient > beside(-1, 1)) & (gradient > beside(1, -1)),
    )
    lines = measure.label(ridge & (gradient > 100), connectivity=2)
    return np.isin(lines, lines[ridge & (gradient > 200)])


def plain_features(grey, mask=None):
    rock = np.ones(grey.shape, bool) if mask is None else mask
    levels = grey[rock]
    mode = np.bincount(levels).argmax()
    white = rock & (grey > filters.threshold_otsu(levels))
    dark = rock & ~white
    labels = measure.label(white, connectivity=2)
    areas = sorted(measure.regionprops(labels), key=lambda area: -area.area)
    large = [area.area for area in areas if area.area > 150]
    features = [
        np.mean(abs(levels.astype(int) - mode) <= 8),
        np.sum(canny(grey, rock) & dark),
        np.sum(white & morphology.dilation(dark, SQUARE)),
        len(areas),
        np.sum(white),
        len(large),
        sum(large),
    ]
    for area in areas[:4]:
        inside = labels == area.label
        gaps = morphology.convex_hull_image(inside) & ~inside & rock
        parts = measure.label(gaps, connectivity=1)
        sizes = np.array([gap.area for gap in measure.regionprops(parts)])
        features += [area.area, inside.any(axis=0).sum(), sum(sizes < 100), sum(sizes > 1000)]
    return features + [0] * (23 - len(features))
