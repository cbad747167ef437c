"""Bring a camera's values to 8 bits and its pictures upright, and compare grey pictures."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

#: The EXIF orientations that swap width and height.
TURNED = (5, 6, 7, 8)
#: The greatest values of floats, and of cameras with 8, 10, 12, 14 and 16 bits.
_RANGES = (1, 255, 1023, 4095, 16383, 65535)
#: Resampling overshoots 1 a little.
_FLOAT_TOP = 2
#: At most so many values, or this share of them, are taken to be stuck.
_MOST_STUCK, _STUCK_SHARE = 48, 0.002


def to_eight_bit(pixels: NDArray[Any], top: float | None = None) -> NDArray[np.uint8]:
    """Divide by the camera's range, with no stretch. `top` is the whole image's greatest value.

    Cameras put 10, 12 or 14 bits in a 16-bit file, so the range is the least that fits the values.
    """
    if pixels.dtype == np.uint8:
        return pixels
    top = float(pixels.max()) if top is None else top
    full = next((r for r in _RANGES if top <= r), top)
    if pixels.dtype.kind == "f" and top < _FLOAT_TOP:
        full = 1
    return (pixels.astype(np.float32) * (255 / full) + 0.5).clip(0, 255).astype(np.uint8)


def mend_stuck_pixels(pixels: NDArray[Any]) -> NDArray[Any]:
    """Give the local median to the few values that alone lie beyond a camera's range.

    Each must be over twice that median. A real highlight fades into its surroundings, so some of
    its pixels are not, and then nothing changes.

    >>> field = np.full((9, 9), 3000, np.uint16)
    >>> field[4, 4] = 65535
    >>> int(mend_stuck_pixels(field).max())
    3000
    """
    if pixels.dtype.itemsize == 1 or not pixels.size:
        return pixels
    mended = np.atleast_3d(pixels)
    colours = 1 if mended.shape[2] < 3 else 3
    colour, median = mended[..., :colours], None
    most = min(max(_MOST_STUCK, _STUCK_SHARE * colour.size), colour.size // 8)
    limits = (*_RANGES[:0:-1], *[_FLOAT_TOP] * (pixels.dtype.kind == "f"))
    top = np.fmax.reduce(colour, axis=None)
    for limit in (limit for limit in limits if limit < top):
        # A few rows settle most pictures.
        if np.count_nonzero(colour[::16] > limit) > most:
            break
        if np.count_nonzero(beyond := colour > limit) > most:
            break
        if median is None:
            # Mirrored, since OpenCV would repeat a stuck pixel on the edge.
            wider = np.pad(colour, ((2, 2), (2, 2), (0, 0)), "reflect").astype(np.float32)
            median = np.atleast_3d(cv2.medianBlur(np.nan_to_num(wider), 5))[2:-2, 2:-2]
        if (colour[beyond] <= 2 * median[beyond]).any():
            break
        mended = mended.copy()
        colour = mended[..., :colours]
        colour[beyond] = median[beyond]
    return mended.reshape(pixels.shape)


def turn_upright(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    """Apply an EXIF orientation."""
    if orientation in TURNED:
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return np.ascontiguousarray(pixels)


def shrink_grey(pixels: NDArray[Any], side: int) -> NDArray[np.float64]:
    """Average a grey picture down to a square. NaN counts as zero, and infinity as large."""
    values = np.nan_to_num(pixels.astype(np.float64)).clip(-1e15, 1e15)
    return np.asarray(cv2.resize(values, (side, side), interpolation=cv2.INTER_AREA), np.float64)


def measure_likeness(one: NDArray[Any], other: NDArray[Any], blur: float) -> float:
    """The correlation of two small grey pictures, less the shading that outlasts `blur` pixels."""
    a, b = (each - cv2.GaussianBlur(each, (0, 0), blur) for each in (one, other))
    return float(np.sum(a * b) / (np.sqrt(np.sum(a * a) * np.sum(b * b)) or 1))
