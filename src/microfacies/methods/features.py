"""The thin-section paper's 23 features.

The paper is *Carbonate texture identification using multi-layer perceptron neural network*.
Cement is bright and mud is dark, so the amount, size and shape of what is white tell Dunham's
textures apart. The functions take 8-bit grey levels, or what is white in them. Where one takes a
`mask`, which is true for rock, the other pixels' values have no effect on its result.

>>> grey = np.array([[0, 0, 0, 0], [0, 255, 255, 0], [0, 0, 0, 0]], np.uint8)
>>> features = measure(grey).features
>>> features["white_pixels"], features["perimeter"], features["length_1"], features["area_2"]
(2, 2, 2, 0)
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from microfacies.arrays import Mask
from microfacies.errors import MicrofaciesError
from microfacies.methods.white_areas import Area, WhiteAreas, as_bytes, white_areas
from microfacies.views.otsu import split_by_otsu
from microfacies.views.view import View

Grey = NDArray[np.uint8]

MODE_REACH = 8
CANNY_LOW, CANNY_HIGH = 100, 200
LARGE_AREA = 150
LARGEST = 4
#: Features 2 to 7, which grow with the amount of rock that is shown.
TOTALS = ("grey_edges", "perimeter", "white_areas", "white_pixels", "large_areas", "large_pixels")
_OF_AN_AREA = ("area", "length", "small_deficiencies", "large_deficiencies")
NAMES = (
    "mode_share",
    *TOTALS,
    *(f"{name}_{rank}" for rank in range(1, LARGEST + 1) for name in _OF_AN_AREA),
)
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def histogram(grey: Grey, mask: Mask | None = None) -> NDArray[np.int64]:
    """The number of pixels at each of the 256 levels.

    >>> histogram(np.array([[0, 2, 2]], np.uint8))[:4].tolist()
    [1, 0, 2, 0]
    """
    counts = cv2.calcHist([grey], [0], None if mask is None else as_bytes(mask), [256], [0, 256])
    return counts.ravel().astype(np.int64)


def mode_share(grey: Grey, mask: Mask | None = None) -> float:
    """Feature 1: the share of pixels with |level − mode| ≤ 8. It is high in a mudstone.

    The mode is the most frequent level, or the darkest of several. With no rock the share is 0.

    >>> mode_share(np.array([[50, 50, 58, 59]], np.uint8))
    0.75
    """
    counts = histogram(grey, mask)
    mode = int(counts.argmax())
    near = counts[max(0, mode - MODE_REACH) : mode + MODE_REACH + 1]
    return float(near.sum() / max(counts.sum(), 1))


def otsu_threshold(grey: Grey, mask: Mask | None = None) -> int:
    """The least level t with the greatest n₀·n₁·(μ₀ − μ₁)², where side 0 is the levels up to t.

    One tone cannot be split, so it is its own threshold, and nothing in it is white.

    >>> otsu_threshold(np.array([[10, 20, 200, 210]], np.uint8))
    20
    >>> otsu_threshold(np.array([[255, 255]], np.uint8))
    255
    """
    # OpenCV's own takes no mask, and makes one tone all white.
    counts = histogram(grey, mask)
    levels = np.flatnonzero(counts)
    if len(levels) < 2:
        return int(counts.argmax())
    return int(levels[split_by_otsu(levels, counts[levels]) - 1])


def white_of(grey: Grey, mask: Mask | None = None) -> Mask:
    """Where the level is above Otsu's threshold. The rest of the rock is called grey.

    >>> white_of(np.array([[10, 20, 200, 210]], np.uint8)).tolist()
    [[False, False, True, True]]
    """
    white = grey > otsu_threshold(grey, mask)
    return white if mask is None else white & mask


def edges(grey: Grey, mask: Mask | None = None) -> Mask:
    """Canny's edges, with no blur. Feature 2 is the number of them that lie in grey.

    The gradient is |∂x| + |∂y| by 3×3 Sobel kernels, and is 0 at and beside a masked pixel. An edge
    is a ridge of gradient over 100 that somewhere passes 200.

    >>> edges(np.array([[0, 0, 51, 51]], np.uint8)).tolist()
    [[False, True, False, False]]
    """
    if mask is None:
        return cv2.Canny(grey, CANNY_LOW, CANNY_HIGH) > 0
    inner = cv2.erode(as_bytes(mask), _NEIGHBOURS)
    across, down = (
        cv2.Sobel(grey, cv2.CV_16S, dx, dy, borderType=cv2.BORDER_REPLICATE) * inner
        for dx, dy in ((1, 0), (0, 1))
    )
    return cv2.Canny(across, down, CANNY_LOW, CANNY_HIGH) > 0


def perimeter(white: Mask, mask: Mask | None = None) -> Mask:
    """White pixels with a grey one among their 8 neighbours. Feature 3 is their number.

    What is masked, or outside the image, is not grey.

    >>> perimeter(np.array([[True, True, False, True]])).tolist()
    [[False, True, False, True]]
    """
    dark = ~white if mask is None else mask & ~white
    beside: Mask = cv2.dilate(as_bytes(dark), _NEIGHBOURS).view(np.bool_)
    return beside & white if mask is None else beside & white & mask


@dataclass(frozen=True)
class Measurement:
    """An image, and all that its features are counted from."""

    grey: Grey
    mask: Mask | None
    white: Mask
    edges: Mask
    perimeter: Mask
    areas: WhiteAreas
    #: Up to four, the largest first.
    largest: list[Area]

    @property
    def features(self) -> dict[str, float]:
        """By name, in the order of `NAMES`. A missing area gives zeros."""
        sizes = self.areas.sizes
        large = sizes[sizes > LARGE_AREA]
        counts: list[Any] = [np.count_nonzero(self.edges & ~self.white)]
        counts += np.count_nonzero(self.perimeter), len(sizes), sizes.sum(), len(large), large.sum()
        for area in self.largest:
            counts += area.pixels, area.length, area.is_small.sum(), area.is_large.sum()
        counts += [0] * len(_OF_AN_AREA) * (LARGEST - len(self.largest))
        return dict(zip(NAMES, [mode_share(self.grey, self.mask), *map(int, counts)], strict=True))


def measure(grey: Grey, mask: Mask | None = None) -> Measurement:
    """Measure 8-bit grey levels. `microfacies.features` takes files and other kinds of array."""
    if grey.ndim != 2 or grey.dtype != np.uint8 or not grey.size:
        raise MicrofaciesError(
            f"The image is {grey.dtype} of shape {grey.shape}. Give uint8 rows and columns, or "
            "call microfacies.features, which converts other images."
        )
    if mask is not None and (mask.shape != grey.shape or mask.dtype != np.bool_):
        raise MicrofaciesError(
            f"The mask is {mask.dtype} of shape {mask.shape}. Give bool of shape {grey.shape}."
        )
    white = white_of(grey, mask)
    areas = white_areas(white)
    largest = areas.largest(LARGEST, mask)
    return Measurement(grey, mask, white, edges(grey, mask), perimeter(white, mask), areas, largest)


def grey_of(view: View) -> Grey:
    """8-bit BT.601 luma: 0.299 R + 0.587 G + 0.114 B."""
    return View(view.to_grey(), view.box).to_eight_bit()
