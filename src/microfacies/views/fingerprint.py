"""What is kept of a view so that its rock can be known again.

A fingerprint starts with a coarse sketch, by which copies are found. That of a photomicrograph goes
on with a fine relief, by which pairs and overlaps are found. Both hold only signs: whether each
cell of a grid is lighter or darker than its surroundings. Signs keep a scale bar or a vignette from
outweighing the rock, and keep no tone or colour.
"""

import math
import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from microfacies.arrays import Mask
from microfacies.views.view import Pixels, Raster, View, resize

SKETCH_SIDE = 16
SKETCH_BYTES = SKETCH_SIDE * SKETCH_SIDE
#: A relief with fewer cells on a side holds too little to tell a match from chance.
LEAST_CELLS = 32
_MOST_CELLS = 49152
#: A model keeps one cell in so many.
_THINNING = 3
#: A relief's level, rows and columns. Its signs follow, eight to a byte.
_HEADER = struct.Struct("<BHH")


@dataclass(frozen=True)
class Relief:
    """The fine signs of a photomicrograph."""

    #: A cell is √2 to this power source pixels wide, so crops of one picture share their cells.
    level: int
    shape: tuple[int, int]
    bits: bytes
    #: Whether it has only the cells that `thin_fingerprint` keeps. The bits of the others are 0.
    is_thin: bool = False

    @classmethod
    def of(cls, fingerprint: bytes) -> "Relief | None":
        """The relief in a fingerprint. Slices, tiny fields and old models' views have none."""
        if len(fingerprint) <= SKETCH_BYTES:
            return None
        level, rows, columns = _HEADER.unpack_from(fingerprint, SKETCH_BYTES)
        bits = fingerprint[SKETCH_BYTES + _HEADER.size :]
        if len(bits) * 8 >= rows * columns:
            return cls(level, (rows, columns), bits)
        kept = _choose_cells(rows * columns)
        cells = np.zeros(len(kept), np.uint8)
        cells[kept] = np.unpackbits(np.frombuffer(bits, np.uint8), count=len(kept) // _THINNING)
        return cls(level, (rows, columns), np.packbits(cells).tobytes(), True)

    def count_cells(self, level: int) -> tuple[int, int]:
        """The rows and columns that cover the view with the cells of another level."""
        rows, columns = (round(side * 2 ** ((self.level - level) / 2)) for side in self.shape)
        return rows, columns

    def unpack_signs(self, shape: tuple[int, int] | None = None) -> NDArray[np.float32]:
        """The grid of 1 and −1, averaged to `shape` if one is given."""
        bits = np.unpackbits(np.frombuffer(self.bits, np.uint8), count=math.prod(self.shape))
        grid = bits.reshape(self.shape).astype(np.float32) * 2 - 1
        if self.is_thin:
            grid *= _choose_cells(grid.size).reshape(self.shape)
        if shape in (None, self.shape):
            return grid
        return np.asarray(cv2.resize(grid, shape[::-1], interpolation=cv2.INTER_AREA))


def take_fingerprint(view: View) -> bytes:
    """A view's sketch, followed for a field or a tile by its relief: at most 6.4 KB."""
    grey = view.to_grey()
    return _take_sketch(grey) + (_take_relief(grey, view) if grey.dtype == np.uint8 else b"")


def thin_fingerprint(fingerprint: bytes) -> bytes:
    """Keep only a scattered third of a fingerprint's relief, as a model does.

    A whole relief shows the outlines of grains and fossils, and a model is passed around.
    """
    relief = Relief.of(fingerprint)
    if relief is None or relief.is_thin:
        return fingerprint
    cells = relief.unpack_signs().ravel() > 0
    kept = np.packbits(cells[_choose_cells(len(cells))])
    return fingerprint[: SKETCH_BYTES + _HEADER.size] + kept.tobytes()


@lru_cache(64)
def _choose_cells(count: int) -> Mask:
    """The cells that a thinned relief keeps. RandomState never changes, so models stay valid."""
    return np.random.RandomState(0).permutation(count) < count // _THINNING


def stack_sketches(fingerprints: Sequence[bytes]) -> NDArray[np.int8]:
    """The sketches in `fingerprints`, one a row."""
    sketches = b"".join(each[:SKETCH_BYTES] for each in fingerprints)
    return np.frombuffer(sketches, np.int8).reshape(-1, SKETCH_BYTES)


def join_reliefs(fingerprints: Sequence[bytes]) -> NDArray[np.uint8]:
    """The reliefs of thinned fingerprints, end to end, for a model's file."""
    none = _HEADER.pack(0, 0, 0)
    return np.frombuffer(b"".join(each[SKETCH_BYTES:] or none for each in fingerprints), np.uint8)


def restore_fingerprints(sketches: NDArray[np.int8], reliefs: NDArray[np.uint8]) -> list[bytes]:
    """Fingerprints from a model's arrays. Raises ValueError where the two do not fit together."""
    content, start, fingerprints = reliefs.tobytes(), 0, []
    for row in sketches:
        header = content[start : start + _HEADER.size].ljust(_HEADER.size, b"\0")
        level, rows, columns = _HEADER.unpack(header)
        fits = min(rows, columns) >= LEAST_CELLS and rows * columns <= _MOST_CELLS and level <= 64
        if rows and not fits:
            raise ValueError(f"it has a relief of {rows}×{columns} cells at level {level}")
        end = start + _HEADER.size + math.ceil(rows * columns // _THINNING / 8)
        fingerprints.append(row.tobytes() + (content[start:end] if rows else b""))
        start = end
    if start != len(content):
        raise ValueError("its reliefs are not those of its training views")
    return fingerprints


def _take_sketch(grey: Raster) -> bytes:
    # Whole-number shrinking takes OpenCV's fast path, so step to a multiple of the grid first.
    fine = 8 * (SKETCH_SIDE + 2)
    grey = cv2.resize(grey, (4 * fine, 4 * fine), interpolation=cv2.INTER_LINEAR)
    grey = cv2.resize(grey, (2 * fine, 2 * fine), interpolation=cv2.INTER_AREA)
    cells = cv2.resize(
        grey.astype(np.float32), (SKETCH_SIDE + 2,) * 2, interpolation=cv2.INTER_AREA
    )
    contrast = cv2.Laplacian(cells, cv2.CV_32F)[1:-1, 1:-1]
    return bytes(np.sign(contrast - np.median(contrast)).astype(np.int8).tobytes())


def _take_relief(grey: Pixels, view: View) -> bytes:
    """The relief of a view in `grey`, as bytes. There are none where the view is too small.

    Specks, cracks and grain boundaries are dark in either light, whatever a crystal's tone.
    """
    width, height = view.box[2:]
    level = max(1, math.ceil(math.log2(width * height / _MOST_CELLS)))
    cell = 2 ** (level / 2)
    rows, columns = int(height / cell), int(width / cell)
    if min(rows, columns) < LEAST_CELLS:
        return b""
    # Drop what is left over after the last whole cell, or each size would have its own scale.
    step = cell * grey.shape[1] / width
    whole = np.s_[: round(rows * step), : round(columns * step)]
    fine = resize(grey[whole], 2 * columns, 2 * rows)
    light = np.log(fine.astype(np.float32) + 8)
    # Clipped before it is averaged, so that a crystal's bright edge counts no more than a speck.
    contrast = (light - cv2.GaussianBlur(light, (0, 0), 2.5)).clip(-0.01, 0.01)
    cells = cv2.resize(contrast, (columns, rows), interpolation=cv2.INTER_AREA)
    is_rock = np.abs(cells) > 1e-4
    if view.mask is not None:
        masked = (~view.mask[whole]).astype(np.uint8) * 255
        outside = cv2.resize(masked, (columns, rows), interpolation=cv2.INTER_AREA)
        is_rock &= cv2.dilate(outside, np.ones((3, 3), np.uint8)) == 0
    # Masked and flat cells get noise of this view's own, which agrees with no other view.
    noise = np.random.default_rng(zlib.crc32(fine.tobytes())).random(cells.shape) < 0.5
    signs = np.where(is_rock, cells > 0, noise)
    return _HEADER.pack(level, rows, columns) + np.packbits(signs).tobytes()
