"""A whole-section scan, opened but not loaded: any part of it, at any size."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from microfacies.errors import UnreadableError
from microfacies.readers.contents import Box, Pyramid, find_in_focus
from microfacies.readers.errors import explain_errors
from microfacies.readers.header import Level, open_largest
from microfacies.readers.pixels import mend_stuck_pixels, to_eight_bit
from microfacies.runtime.workstore import stamp_file

#: A 26×46 mm section at 0.22 µm has 25 gigapixels.
MAX_SECTION_PIXELS = 40 * 10**9
#: An overview's longer side is from this to twice this, where the scan has as many pixels.
_OVERVIEW_SIDE = 1024
#: A large region is read, and shrunk, in blocks of about this side.
_BLOCK = 1024
#: The side of the squares that are looked at in full detail.
_SAMPLE = 512


@dataclass(frozen=True)
class Patch:
    #: Grey or RGB.
    pixels: NDArray[Any]
    #: False where nothing was scanned, or it is transparent; None where all was.
    scanned: NDArray[np.bool_] | None

    def show_on_white(self) -> NDArray[np.uint8]:
        """A copy of 8-bit pixels to show, white where nothing was scanned."""
        shown = self.pixels.copy()
        if self.scanned is not None:
            shown[~self.scanned] = 255
        return shown


class Section:
    """An open scan, for one thread at a time. Regions are in the pixels of its finest level."""

    def __init__(self, path: Path, pictures: Sequence[Pyramid[Level]], number: int = 0) -> None:
        """`pictures` are the file's of one size, and this is the one with that `number`."""
        self.path, self.levels = path, (levels := pictures[number].levels)
        self._pictures, self._number = pictures, number
        self.width, self.height = levels[0].width, levels[0].height
        if self.width * self.height > MAX_SECTION_PIXELS:
            raise UnreadableError(
                f"{path.name} is {self.width:,}×{self.height:,} pixels, over the limit of "
                f"{MAX_SECTION_PIXELS // 10**9} gigapixels. Export it at a lower resolution."
            )
        self.dtype, self.is_colour = levels[0].dtype, levels[0].is_colour
        if self.dtype not in ("uint8", "uint16", "float32"):
            raise UnreadableError(
                f"{path.name} is not a grey or RGB scan of 8 or 16 bits. Export it as one."
            )
        self._top = 0.0
        #: What the user should know of the file's other pictures.
        self.notes: tuple[str, ...] = ()

    @cached_property
    def lights(self) -> list["Section"]:
        """This scan in each light that the file holds, leaving out blurred focal planes."""
        middle = self.place_square(self.width / 2, self.height / 2, 2 * _SAMPLE)

        def read_middle(picture: Pyramid[Level]) -> NDArray[Any]:
            found = picture.levels[0].read_region(middle)
            return found[0] if found else np.zeros((1, 1))

        with explain_errors(self.path):
            numbers = find_in_focus(self._pictures, read_middle)
        return [
            self if n == self._number else Section(self.path, self._pictures, n) for n in numbers
        ]

    def read(self, region: Box, coarseness: float = 1) -> Patch:
        """`region` in 8 bits, with pixels at most `coarseness` times as wide as the finest."""
        stored = self._read_stored(region, coarseness)
        if stored.pixels.dtype == np.uint8:
            return stored
        return Patch(to_eight_bit(stored.pixels, self._recall_survey()[1]), stored.scanned)

    def read_overview(self) -> Patch:
        """The whole scan in 8 bits. Without a pyramid that takes a pass over all its pixels."""
        return self._recall_survey()[0]

    def _recall_survey(self) -> tuple[Patch, float]:
        with explain_errors(self.path):
            memo = _survey_slot(stamp_file(self.path), self._number)
        if not memo:
            memo.append(self._survey())
        return memo[0]

    def _survey(self) -> tuple[Patch, float]:
        """The overview, and the greatest value, which sets one grey range for the whole scan."""
        self._top = 0.0
        longer = max(self.width, self.height)
        whole = self._read_stored((0, 0, self.width, self.height), longer / _OVERVIEW_SIDE)
        if whole.pixels.dtype != np.uint8:
            # A coarse level has averaged the highlights away, and smeared stuck pixels so that
            # they pass for rock. So look in full detail where it is brightest.
            smooth = cv2.medianBlur(whole.pixels, 5)
            zoom = self.width / smooth.shape[1]
            self._top = max(self._top, float(smooth.max()))
            for pixels in (whole.pixels, smooth):
                row, column = np.unravel_index(pixels.argmax(), pixels.shape)[:2]
                self._read_stored(
                    self.place_square(float(column * zoom), float(row * zoom), _SAMPLE), 1
                )
        return Patch(to_eight_bit(whole.pixels, self._top), whole.scanned), self._top

    def place_square(self, x: float, y: float, side: int) -> Box:
        """The square about a point, moved or cut so that it lies in the scan."""
        width, height = min(side, self.width), min(side, self.height)
        left = min(max(0, round(x - width / 2)), self.width - width)
        return left, min(max(0, round(y - height / 2)), self.height - height), width, height

    def _read_stored(self, region: Box, coarseness: float) -> Patch:
        x, y, width, height = region
        if not (0 <= x < x + width <= self.width and 0 <= y < y + height <= self.height):
            raise UnreadableError(
                f"{self.path.name} has no {width}×{height} pixels at {x}, {y}. It has changed "
                "since it was analysed: run the command again."
            )
        # Level sizes are rounded, so a level may be a hair coarser than its nominal factor.
        limit = max(1.0, coarseness) * 1.002
        at = max(n for n, level in enumerate(self.levels) if self.width / level.width <= limit)
        level = self.levels[at]
        across, down = level.width / self.width, level.height / self.height
        width, height = max(1, round(width * across)), max(1, round(height * down))
        x = min(round(x * across), level.width - width)
        y = min(round(y * down), level.height - height)
        # A power of two keeps blocks in step with the file's tiles.
        shrink = 2 ** int(math.log2(max(1, min(limit * across, width, height))))
        with explain_errors(self.path):
            return self._read_shrunk(at, (x, y, width, height), shrink)

    def _read_shrunk(self, at: int, region: Box, shrink: int) -> Patch:
        x, y, width, height = region
        columns, rows = width // shrink, height // shrink
        band = height if columns < self.levels[at].width // shrink else 0
        if shrink == 1 and (whole := self._read_block(at, region, band)):
            return whole
        wide = max(1, _BLOCK // shrink) if self.levels[at].is_tiled else columns
        tall = max(1, _BLOCK**2 // (wide * shrink**2))
        shape = (rows, columns, 3) if self.is_colour else (rows, columns)
        pixels = np.zeros(shape, self.dtype)
        scanned = np.zeros((rows, columns), bool)
        for top, left in product(range(0, rows, tall), range(0, columns, wide)):
            size = min(wide, columns - left), min(tall, rows - top)
            corner = x + left * shrink, y + top * shrink
            if block := self._read_block(at, (*corner, size[0] * shrink, size[1] * shrink), band):
                place = np.s_[top : top + size[1], left : left + size[0]]
                pixels[place] = _shrink_by_halves(block.pixels, shrink)
                scanned[place] = block.scanned is None or (
                    _shrink_by_halves(block.scanned.astype(np.float32), shrink) == 1
                )
        return Patch(pixels, None if scanned.all() else scanned)

    def _read_block(self, at: int, region: Box, band: int) -> Patch | None:
        """`region` of level `at` in grey or RGB, or None where none of it was scanned."""
        if (found := self.levels[at].read_region(region, band)) is None:
            return None
        pixels, scanned = found
        if self.dtype.kind == "f":
            scanned &= np.isfinite(pixels).all(axis=2)
            pixels = np.nan_to_num(pixels, posinf=0, neginf=0)
        if pixels.shape[2] in (2, 4):
            scanned &= pixels[..., -1] > 0
        pixels = np.ascontiguousarray(pixels[..., :3] if self.is_colour else pixels[..., 0])
        if pixels.dtype != np.uint8 and at == 0:
            pixels = mend_stuck_pixels(pixels)
            self._top = max(self._top, float(pixels.max()))
        return Patch(pixels, None if scanned.all() else scanned)


@contextmanager
def open_section(path: Path) -> Iterator[Section]:
    """Open a whole-section scan, in the first of its lights."""
    with open_largest(path) as (header, pictures):
        with explain_errors(path):
            section = Section(path, pictures).lights[0]
            lights = len(section.lights)
        if lights > 1:
            section.notes += (f"It holds {lights} lights, and each is analysed.",)
        if unused := header.unused + len(pictures) - lights:
            section.notes += (f"Smaller images or blurred focal planes left out: {unused}.",)
        yield section


@lru_cache(maxsize=4)
def _survey_slot(stamp: object, number: int) -> list[tuple[Patch, float]]:
    """A place for a file's survey, which its tiles, its map and its pictures all need."""
    return []


def _shrink_by_halves(pixels: NDArray[Any], shrink: int) -> NDArray[Any]:
    """Average squares of side `shrink`. OpenCV is much quicker by halves than in one step."""
    while shrink > 1:
        size = pixels.shape[1] // 2, pixels.shape[0] // 2
        pixels, shrink = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), shrink // 2
    return pixels
