"""A view to a vector: statistics of a frozen network's channels, at a working size or scale."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from microfacies.methods.graph import Graph
from microfacies.methods.lighting import levelled, recaptured, relit
from microfacies.methods.method import Floats
from microfacies.runtime.workstore import digest
from microfacies.views.view import View, resized

#: The network sees about this many pixels of a view of unknown scale.
WORKING_PIXELS = 384 * 384
MAX_ENLARGEMENT = 2.0
_CELL = 32
#: At a fixed scale a view may be much larger; it is then run in tiles up to this size, so that
#: memory stays flat. Past 2,048 pixels a side, its middle stands for it.
_TILE = 16 * _CELL
_MOST_CELLS = 64

#: Eight-bit pixels at the working size, and the share of each that is rock, as 0 to 255.
Field = tuple[NDArray[np.uint8], NDArray[np.uint8] | None]


@dataclass(frozen=True)
class Embedding:
    """A view to the mean and log deviation of every channel."""

    graph: Graph
    #: The pixel size that views are brought to. With None they are brought to one pixel count.
    scale_um: float | None = None
    pixels: int = WORKING_PIXELS

    @property
    def key(self) -> str:
        return digest("texture-1", self.graph.key, self.scale_um, self.pixels)

    def __call__(self, view: View) -> Floats:
        return self._vector(*self._working(view))

    def with_copies(self, view: View) -> Floats:
        """The view's vector, then those of three moved and relit copies, one by another camera."""
        pixels, mask = self._working(view)
        # Seeded by the pixels, so that the copies are the same in every run and can be cached.
        rng = np.random.default_rng(int(digest(pixels), 16))
        vectors = [self._vector(pixels, mask)]
        for move in (np.fliplr, np.rot90, np.flipud):
            copy = move(pixels).copy()
            copy = recaptured(copy, rng) if move is np.flipud else copy
            moved = None if mask is None else move(mask).copy()
            vectors.append(self._vector(relit(copy, rng), moved))
        return np.stack(vectors)

    def doubt(self, pixel_size_um: float | None, side: int) -> str | None:
        scale = self.scale_um
        if scale is None:
            return None
        if pixel_size_um is None:
            return f"its pixel size is unknown, and the model works at {scale:.3g} µm"
        if pixel_size_um > MAX_ENLARGEMENT * scale:
            return f"{pixel_size_um:.3g} µm pixels are too coarse for a model at {scale:.3g} µm"
        # The network needs two cells, so a smaller view is enlarged past the model's scale.
        if side * pixel_size_um / scale < 2 * _CELL / 1.25:
            return f"{side * pixel_size_um:.0f} µm is too little rock for a model at {scale:.3g} µm"
        return None

    def _working(self, view: View) -> Field:
        sides = view.box[2:]
        if self.scale_um and view.pixel_size_um:
            zoom = min(view.pixel_size_um / self.scale_um, MAX_ENLARGEMENT)
        else:
            zoom = math.sqrt(self.pixels / math.prod(sides))
        # The network takes whole cells. At a fixed scale the excess is cut off, not squeezed in.
        cells = [side * zoom / _CELL for side in sides]
        whole = [max(2, min(int(n), _MOST_CELLS) if self.scale_um else round(n)) for n in cells]

        def fitted(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
            if self.scale_um:
                pixels = _middle(pixels, whole[0] / cells[0], whole[1] / cells[1])
            return resized(pixels, whole[0] * _CELL, whole[1] * _CELL)

        mask = None if view.mask is None else fitted(view.mask * np.uint8(255))
        return fitted(view.eight_bit()), mask

    def _vector(self, pixels: NDArray[np.uint8], mask: NDArray[np.uint8] | None) -> Floats:
        image = levelled(pixels, mask if mask is not None and mask.any() else None)
        sums, total = [], 0.0
        for rows, columns in _tiles(*pixels.shape[:2]):
            tile = image[:, :, rows, columns]
            if size := self.graph.fixed_size:
                tile = np.stack([resized(plane, *size) for plane in tile[0]])[None]
            grids = self.graph(np.ascontiguousarray(tile))
            down, across = grids[0].shape[2:]
            weights = np.ones((down, across), np.float32)
            if mask is not None:
                # A cell that is partly masked also shows the mask's edge, so it counts for little.
                rock = resized(mask[rows, columns], across, down) / np.float32(255)
                weights = rock**4 + np.float32(1e-6)
            flat = weights.ravel()
            sums.append([np.einsum("ij,j->i", g.reshape(-1, len(flat)), flat) for g in grids])
            total += float(flat.sum())
        mean, square = np.sum(sums, axis=0) / total
        deviation = np.sqrt((square - mean * mean).clip(min=0))
        return np.concatenate([mean, np.log(deviation + 0.01)]).clip(-6e4, 6e4).astype(np.float16)


def _middle(pixels: NDArray[np.uint8], across: float, down: float) -> NDArray[np.uint8]:
    """The central part of `pixels`, given as shares of its width and height."""
    height, width = pixels.shape[:2]
    left, top = (
        max(0, round(n * (1 - share) / 2)) for n, share in ((width, across), (height, down))
    )
    return pixels[top : height - top, left : width - left]


def _tiles(height: int, width: int) -> Iterator[tuple[slice, slice]]:
    def cuts(side: int) -> list[slice]:
        count = math.ceil(side / _TILE) if height * width > _TILE**2 else 1
        edges = [round(side / _CELL * at / count) * _CELL for at in range(count + 1)]
        return [slice(edges[at], edges[at + 1]) for at in range(count)]

    return ((rows, columns) for rows in cuts(height) for columns in cuts(width))
