"""A view to a vector: statistics of a frozen network's channels, at a working size or scale."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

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
_PATCH = 5 * _CELL

#: Eight-bit pixels at the working size, and the share of each that is rock, as 0 to 255.
Field = tuple[NDArray[np.uint8], NDArray[np.uint8] | None]


@dataclass(frozen=True)
class Embedding:
    """A view to the mean and log deviation of every channel."""

    graph: Graph
    #: The pixel size that views are brought to. With None they are brought to one pixel count.
    scale_um: float | None = None
    pixels: int = WORKING_PIXELS
    #: For large camera images: patches are also taken at this many times the working resolution.
    detail: float | None = None

    @property
    def key(self) -> str:
        return digest("texture-2", self.graph.key, self.scale_um, self.pixels, self.detail)

    def __call__(self, view: View) -> Floats:
        return np.concatenate([self._vector(*field) for field in self._fields(view)])

    def with_copies(self, view: View) -> Floats:
        """The view's vector, then those of three moved and relit copies, one by another camera."""
        return np.hstack([self._copies(*field) for field in self._fields(view)])

    def without_parts(self, view: View) -> Floats:
        """(rows, columns, vector): the view's vector with each cell's statistics taken out."""
        grids = [self._without_cells(*field) for field in self._fields(view)]
        rows, columns = grids[0].shape[:2]
        return np.dstack([_stretched(grid, rows, columns) for grid in grids])

    def doubt(self, pixel_size_um: float | None, side: int) -> str | None:
        scale = self.scale_um
        if self.detail:
            # A field's shorter side is about four fifths of a square's of the same area.
            zoom = pixel_size_um / scale if scale and pixel_size_um else None
            if (zoom or 0.8 * math.sqrt(self.pixels) / side) * self.detail > MAX_ENLARGEMENT:
                return "it has too few pixels to show the fine texture that the model learnt from"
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

    def _fields(self, view: View) -> list[Field]:
        if self.scale_um and view.pixel_size_um:
            zoom = min(view.pixel_size_um / self.scale_um, MAX_ENLARGEMENT)
        else:
            zoom = math.sqrt(self.pixels / math.prod(view.box[2:]))
        fields = [self._working(view, zoom)]
        return [*fields, _patches(view, zoom * self.detail)] if self.detail else fields

    def _working(self, view: View, zoom: float) -> Field:
        sides = view.box[2:]
        # The network takes whole cells. At a fixed scale the excess is cut off, not squeezed in.
        cells = [side * zoom / _CELL for side in sides]
        whole = [max(2, min(int(n), _MOST_CELLS) if self.scale_um else round(n)) for n in cells]

        def fitted(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
            if self.scale_um:
                pixels = _middle(pixels, whole[0] / cells[0], whole[1] / cells[1])
            return resized(pixels, whole[0] * _CELL, whole[1] * _CELL)

        mask = None if view.mask is None else fitted(view.mask * np.uint8(255))
        return fitted(view.eight_bit()), mask

    def _copies(self, pixels: NDArray[np.uint8], mask: NDArray[np.uint8] | None) -> Floats:
        # Seeded by the pixels, so that the copies are the same in every run and can be cached.
        rng = np.random.default_rng(int(digest(pixels), 16))
        vectors = [self._vector(pixels, mask)]
        for move in (np.fliplr, np.rot90, np.flipud):
            copy = move(pixels).copy()
            copy = recaptured(copy, rng) if move is np.flipud else copy
            moved = None if mask is None else move(mask).copy()
            vectors.append(self._vector(relit(copy, rng), moved))
        return np.stack(vectors)

    def _vector(self, pixels: NDArray[np.uint8], mask: NDArray[np.uint8] | None) -> Floats:
        sums, total = [], 0.0
        for _, grids, weights in self._cells(pixels, mask):
            flat = weights.ravel()
            sums.append([np.einsum("ij,j->i", g.reshape(-1, len(flat)), flat) for g in grids])
            total += float(flat.sum())
        return _statistics(np.sum(sums, axis=0) / total)

    def _without_cells(self, pixels: NDArray[np.uint8], mask: NDArray[np.uint8] | None) -> Floats:
        """Cells are merged to at most 16 a side, so that a large view costs no more memory."""
        shape = [min(side // _CELL, 16) for side in pixels.shape[:2]]
        sums: Floats | None = None
        for place, grids, weights in self._cells(pixels, mask):
            cells = np.concatenate([np.ones_like(grids[0][0, :1]), *(g[0] for g in grids)])
            sums = np.zeros((*shape, len(cells))) if sums is None else sums
            rows, columns = (
                (np.linspace(part.start, part.stop, count, endpoint=False) * n // side).astype(int)
                for part, count, n, side in zip(
                    place, weights.shape, shape, pixels.shape, strict=False
                )
            )
            weighted = (cells * weights).transpose(1, 2, 0)
            for (row, column), at in zip(
                product(rows, columns), np.ndindex(weights.shape), strict=True
            ):
                sums[row, column] += weighted[at]
        assert sums is not None
        rest = sums.sum(axis=(0, 1)) - sums
        moments = rest[..., 1:] / rest[..., :1].clip(min=1e-9)
        return _statistics(np.stack(np.split(moments.astype(np.float32), 2, axis=-1)))

    def _cells(
        self, pixels: NDArray[np.uint8], mask: NDArray[np.uint8] | None
    ) -> Iterator[tuple[tuple[slice, slice], list[Floats], Floats]]:
        """For each tile: its place, its grids of means and mean squares, and its cells' weights."""
        image = levelled(pixels, mask if mask is not None and mask.any() else None)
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
            yield (rows, columns), grids, weights


def _statistics(moments: Floats) -> Floats:
    mean, square = moments
    deviation = np.sqrt((square - mean * mean).clip(min=0))
    vector = np.concatenate([mean, np.log(deviation + 0.01)], axis=-1)
    return vector.clip(-6e4, 6e4).astype(np.float16)


def _stretched(grid: Floats, rows: int, columns: int) -> Floats:
    down, across = (
        np.arange(n) * old // n for n, old in zip((rows, columns), grid.shape, strict=False)
    )
    return grid[down][:, across]


def _patches(view: View, zoom: float) -> Field:
    """A mosaic of the middles of the view's nine parts, at `zoom` times the source's resolution."""
    height, width = view.pixels.shape[:2]
    side = round(_PATCH / zoom * width / view.box[2])
    side = max(1, min(side, height // 3, width // 3))
    tops, lefts = ([n * at // 6 - side // 2 for at in (1, 3, 5)] for n in (height, width))

    def mosaic(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
        crops = ([pixels[y : y + side, x : x + side] for x in lefts] for y in tops)
        return np.vstack([np.hstack([resized(c, _PATCH, _PATCH) for c in row]) for row in crops])

    mask = None if view.mask is None else mosaic(view.mask.view(np.uint8)) * np.uint8(255)
    return mosaic(view.eight_bit()), mask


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
