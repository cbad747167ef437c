"""Lay one view's relief over another's, and judge whether they show the same rock."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from microfacies.arrays import Floats
from microfacies.views.fingerprint import LEAST_CELLS, Relief

Shape = tuple[int, int]
#: How high the correlation must peak, in deviations over all shifts. Unrelated rock peaks at about
#: 4.5. It passed 7 once in a million pairs, and each unit more is about a hundred times rarer.
_SURE = 9
#: A lower peak than this is not worth a closer look.
_PROMISING = 5
#: The same without the tenth of the field that agrees best, where a caption or a bar may lie.
_SPREAD = 3
_BLOCK = 8
_DEGREES = (-6, -5, -4, -3, -2, -1, 1, 2, 3, 4, 5, 6)


@dataclass(frozen=True)
class Alignment:
    """A match between two views, by their places in the list of reliefs."""

    this: int
    that: int
    #: Of the cells on which they were compared.
    level: int
    #: Both are padded to this, and a shift wraps round it.
    frame: Shape
    #: How far `that` turns, and then how many cells down and across it moves, to lie on `this`.
    degrees: float
    shift: tuple[float, float]
    #: The correlation of their signs, from 0 to 1.
    agreement: float


class Aligner:
    """Aligns `reliefs` by their places in that list, and keeps the latest spectra."""

    def __init__(self, reliefs: Sequence[Relief]) -> None:
        self._reliefs = reliefs
        self._spectrum = lru_cache(400)(self._transform)

    def align(self, this: int, that: int, degrees: float = 0) -> Alignment | None:
        """The shift at which they match, with `that` turned by `degrees`, if there is one."""
        level = max(self._reliefs[this].level, self._reliefs[that].level)
        height, frame, shift = self._correlate(this, that, level, degrees)
        if height < _SURE:
            return None
        one = lay(self._reliefs[this], level, frame)
        other = move(lay(self._reliefs[that], level, frame, degrees), shift)
        cells = min(math.prod(self._reliefs[at].count_cells(level)) for at in (this, that))
        product = one * other
        down, across = (np.arange(0, side, _BLOCK) for side in frame)
        blocks = np.add.reduceat(np.add.reduceat(product, down), across, axis=1)
        rest = np.sort(blocks, axis=None)[: -max(1, cells // _BLOCK**2 // 10)]
        deviation = np.linalg.norm(product)
        if rest.sum() <= _SPREAD * deviation:
            return None
        agreement = float(product.sum() / deviation / np.sqrt(cells))
        return Alignment(this, that, level, frame, degrees, shift, agreement)

    def align_turned(self, this: int, that: int) -> Alignment | None:
        """Align views between which the stage turned. The angle is sought on wider cells."""
        level = max(self._reliefs[this].level, self._reliefs[that].level) + 2
        height, best = max((self._correlate(this, that, level, d)[0], d) for d in _DEGREES)
        tries = (self.align(this, that, best + nudge) for nudge in (0, -0.4, 0.4))
        return next(filter(None, tries), None) if height > _PROMISING + 1 else None

    def _correlate(
        self, this: int, that: int, level: int, degrees: float
    ) -> tuple[float, Shape, tuple[float, float]]:
        """Give the height of the correlation's peak, the frame, and the shift at the peak."""
        from scipy import fft

        shapes = [self._reliefs[at].count_cells(level) for at in (this, that)]
        rows, columns = (fft.next_fast_len(max(each), True) for each in zip(*shapes, strict=True))
        frame = rows, columns
        if min(*shapes[0], *shapes[1]) < LEAST_CELLS:
            return 0, frame, (0, 0)
        other = (self._transform if degrees else self._spectrum)(that, level, frame, degrees)
        product = self._spectrum(this, level, frame, 0) * other.conj()
        surface = fft.irfft2(product, frame).ravel()
        best = int(surface.argmax())
        deviation = float(np.sqrt(surface @ surface / len(surface))) + 1e-9
        if surface[best] < _PROMISING * deviation:
            return 0, frame, (0, 0)
        # A shift of half a cell can halve the peak, so look between the cells too.
        down, across = np.add.outer(divmod(best, columns), [-0.5, -0.25, 0, 0.25, 0.5])
        waves_down = np.exp(2j * np.pi * np.outer(down, fft.fftfreq(rows)))
        waves_across = np.exp(2j * np.pi * np.outer(fft.rfftfreq(columns), across))
        waves_across[1 : (columns + 1) // 2] *= 2
        heights = (waves_down @ product @ waves_across).real / (len(surface) * deviation)
        y, x = divmod(int(heights.argmax()), len(across))
        return heights[y, x], frame, (down[y], across[x])

    def _transform(self, at: int, level: int, frame: Shape, degrees: float) -> NDArray[Any]:
        """A relief's spectrum, partly whitened so that laminae and a JPEG's grid weigh little."""
        from scipy import fft

        spectrum = fft.rfft2(lay(self._reliefs[at], level, frame, degrees))
        spectrum[0, 0] = 0
        return np.asarray(spectrum * (1 / np.sqrt(np.abs(spectrum) + 1)))


def lay(relief: Relief, level: int, frame: Shape, degrees: float = 0) -> Floats:
    """A relief on the cells of `level`, less its mean, in the top left of a frame of zeros."""
    rows, columns = relief.count_cells(level)
    signs = relief.unpack_signs((rows, columns))
    signs -= signs.mean()
    if degrees:
        turn = cv2.getRotationMatrix2D((columns / 2, rows / 2), degrees, 1)
        signs = np.asarray(cv2.warpAffine(signs, turn, (columns, rows)))
    laid = np.zeros(frame, np.float32)
    laid[:rows, :columns] = signs
    return laid


def move(laid: Floats, shift: tuple[float, float]) -> Floats:
    """Shift down and across. What leaves the frame comes in at the other side."""
    matrix = np.array([[1, 0, shift[1]], [0, 1, shift[0]]], float)
    return np.asarray(cv2.warpAffine(laid, matrix, laid.shape[::-1], borderMode=cv2.BORDER_WRAP))
