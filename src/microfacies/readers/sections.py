"""A whole-section scan, opened but not loaded: any part of it, at any size."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from microfacies.errors import UnreadableError
from microfacies.readers.images import eight_bit, explained
from microfacies.readers.pyramid import Level, levels_of
from microfacies.readers.segments import Region, Segments

#: A 26×46 mm section at 0.22 µm has 25 gigapixels.
MAX_SECTION_PIXELS = 40 * 10**9
#: An overview's longer side is from this to twice this, where the scan has as many pixels.
OVERVIEW_SIDE = 1024
#: A large region is read, and shrunk, in blocks of about this side.
_BLOCK = 1024
_WHITE_IS_ZERO, _GREY, _RGB, _PALETTE, _YCBCR = 0, 1, 2, 3, 6
#: Compressions whose decoders turn YCbCr to RGB themselves: JPEG and JPEG 2000.
_GIVE_RGB = frozenset({6, 7, 33003, 33004, 33005, 33007, 34712, 34892})


@dataclass(frozen=True)
class Patch:
    #: Grey or RGB.
    pixels: NDArray[Any]
    #: False where nothing was scanned, or it is transparent; None where all was.
    scanned: NDArray[np.bool_] | None

    def on_white(self) -> NDArray[np.uint8]:
        """A copy to show, of 8-bit pixels."""
        shown = self.pixels.copy()
        if self.scanned is not None:
            shown[~self.scanned] = 255
        return shown


class Section:
    """Regions are in the pixels of the finest level. Not for use by two threads at once."""

    def __init__(self, path: Path, levels: list[Level]) -> None:
        self.path, self.levels = path, levels
        self.width, self.height = levels[0].width, levels[0].height
        if self.width * self.height > MAX_SECTION_PIXELS:
            raise UnreadableError(
                f"{path.name} is {self.width:,}×{self.height:,} pixels, over the limit of "
                f"{MAX_SECTION_PIXELS // 10**9} gigapixels. Export it at a lower resolution."
            )
        page = levels[0].pages[0]
        channels = len(levels[0].pages) * page.samplesperpixel
        known = page.photometric in (_WHITE_IS_ZERO, _GREY, _RGB, _PALETTE, _YCBCR)
        if not known or channels > 4 or page.dtype not in ("uint8", "uint16", "float32"):
            raise UnreadableError(
                f"{path.name} is not a grey or RGB scan of 8 or 16 bits. Export it as one."
            )
        self.dtype: np.dtype[Any] = page.dtype
        self.is_colour = bool(channels > 2 or page.photometric == _PALETTE)
        self._segments = [[Segments(path, page) for page in level.pages] for level in levels]
        self._top = 0.0

    def read(self, region: Region, coarseness: float = 1) -> Patch:
        """`region` in 8 bits, with pixels at most `coarseness` times as wide as the finest."""
        stored = self._stored(region, coarseness)
        if stored.pixels.dtype == np.uint8:
            return stored
        return Patch(eight_bit(stored.pixels, self._surveyed()[1]), stored.scanned)

    def overview(self) -> Patch:
        """The whole scan in 8 bits. Without a pyramid that takes a pass over all its pixels."""
        return self._surveyed()[0]

    def _surveyed(self) -> tuple[Patch, float]:
        with explained(self.path):
            stat = self.path.stat()
        memo = _memo(self.path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        if not memo:
            memo.append(self._survey())
        return memo[0]

    def _survey(self) -> tuple[Patch, float]:
        """The overview, and the greatest value, which sets one grey range for the whole scan."""
        self._top = 0.0
        longer = max(self.width, self.height)
        whole = self._stored((0, 0, self.width, self.height), longer / OVERVIEW_SIDE)
        if whole.pixels.dtype != np.uint8:
            # A coarse level has averaged the highlights away, so look where it is brightest.
            row, column = np.unravel_index(whole.pixels.argmax(), whole.pixels.shape)[:2]
            zoom = self.width / whole.pixels.shape[1]
            self._stored(self.around(float(column * zoom), float(row * zoom), 512), 1)
        return Patch(eight_bit(whole.pixels, self._top), whole.scanned), self._top

    def around(self, x: float, y: float, side: int) -> Region:
        """The square about a point, moved or cut so that it lies in the scan."""
        width, height = min(side, self.width), min(side, self.height)
        left = min(max(0, round(x - width / 2)), self.width - width)
        return left, min(max(0, round(y - height / 2)), self.height - height), width, height

    def _stored(self, region: Region, coarseness: float) -> Patch:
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
        x, y = (
            min(round(x * across), level.width - width),
            min(round(y * down), level.height - height),
        )
        # A power of two keeps blocks in step with the file's tiles.
        shrink = 2 ** int(math.log2(max(1, min(limit * across, width, height))))
        with explained(self.path):
            return self._shrunk(at, (x, y, width, height), shrink)

    def _shrunk(self, at: int, region: Region, shrink: int) -> Patch:
        x, y, width, height = region
        columns, rows = width // shrink, height // shrink
        if columns < self.levels[at].width // shrink:
            for segments in self._segments[at]:
                segments.keep_rows(height)
        if shrink == 1 and (whole := self._block(at, region)):
            return whole
        wide = max(1, _BLOCK // shrink) if self._segments[at][0].is_tiled else columns
        tall = max(1, _BLOCK**2 // (wide * shrink**2))
        is_palette = self.levels[at].pages[0].photometric == _PALETTE
        shape = (rows, columns, 3) if self.is_colour else (rows, columns)
        pixels = np.zeros(shape, np.uint8 if is_palette else self.dtype)
        scanned = np.zeros((rows, columns), bool)
        for top, left in product(range(0, rows, tall), range(0, columns, wide)):
            size = min(wide, columns - left), min(tall, rows - top)
            corner = x + left * shrink, y + top * shrink
            if block := self._block(at, (*corner, size[0] * shrink, size[1] * shrink)):
                place = np.s_[top : top + size[1], left : left + size[0]]
                pixels[place] = _halved(block.pixels, shrink)
                scanned[place] = block.scanned is None or (
                    _halved(block.scanned.astype(np.float32), shrink) == 1
                )
        return Patch(pixels, None if scanned.all() else scanned)

    def _block(self, at: int, region: Region) -> Patch | None:
        """None where no part of it was scanned."""
        parts = [list(segments.pieces(region)) for segments in self._segments[at]]
        if not any(parts):
            return None
        channels = len(parts) * self._segments[at][0].channels
        pixels = np.zeros((region[3], region[2], channels), self.dtype)
        scanned = np.zeros(pixels.shape[:2], bool)
        for channel, pieces in enumerate(parts):
            for place, part in pieces:
                pixels[..., channel:][place] = part
                scanned[place[:2]] = True
        if self.dtype.kind == "f":
            scanned &= np.isfinite(pixels).all(axis=2)
            np.nan_to_num(pixels, copy=False, posinf=0, neginf=0)
        page = self.levels[at].pages[0]
        if channels in (2, 4) and page.extrasamples and page.extrasamples[0]:
            scanned &= pixels[..., -1] > 0
        pixels = _colour(page, pixels[..., :3] if channels > 2 else pixels[..., 0])
        if pixels.dtype != np.uint8:
            self._top = max(self._top, float(pixels.max()))
        return Patch(pixels, None if scanned.all() else scanned)


@contextmanager
def opened_section(path: Path) -> Iterator[Section]:
    import tifffile

    with explained(path):
        tiff = tifffile.TiffFile(path)
    with tiff:
        with explained(path):
            section = Section(path, levels_of(tiff))
        yield section


@lru_cache(maxsize=4)
def _memo(path: Path, *stamp: int) -> list[tuple[Patch, float]]:
    """A place for a file's survey, which its tiles, its map and its pictures all need."""
    return []


def _halved(pixels: NDArray[Any], shrink: int) -> NDArray[Any]:
    """Average squares of side `shrink`. OpenCV is much quicker by halves than in one step."""
    while shrink > 1:
        size = pixels.shape[1] // 2, pixels.shape[0] // 2
        pixels, shrink = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), shrink // 2
    return pixels


def _colour(page: Any, pixels: NDArray[Any]) -> NDArray[Any]:
    """Stored values as grey or RGB."""
    if page.photometric == _PALETTE:
        palette = page.colormap.T
        return np.asarray(eight_bit(palette, float(palette.max()))[pixels])
    if page.photometric == _WHITE_IS_ZERO and pixels.dtype.kind == "u":
        return np.asarray(2**page.bitspersample - 1 - pixels)
    if page.photometric == _YCBCR and page.compression not in _GIVE_RGB:
        return cv2.cvtColor(pixels[..., [0, 2, 1]], cv2.COLOR_YCrCb2RGB)
    return np.ascontiguousarray(pixels)
