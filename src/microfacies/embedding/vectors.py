"""A view to a vector: statistics of a frozen network's channels, at a working size or scale."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from microfacies.arrays import Floats
from microfacies.embedding.cameras import level_light, relight, retake
from microfacies.embedding.extract import Step, ViewRecord
from microfacies.embedding.graph import Graph
from microfacies.runtime.workstore import digest
from microfacies.views.view import Extent, Pixels, View, resize

#: The network sees about this many pixels of a view of unknown scale.
WORKING_PIXELS = 336 * 336
MAX_ENLARGEMENT = 2.0
CELL = 32
#: At a fixed scale a view may be much larger; it is then run in tiles up to this size, so that
#: memory stays flat. Past 2,048 pixels a side, its middle stands for it.
_TILE = 16 * CELL
_MOST_CELLS = 64
_PATCH = 5 * CELL
#: The flip and the quarter turns of each training copy by another camera.
_POSES = ((False, 1), (True, 0), (True, 2), (False, 3))
#: From a view's quarters, half the differences of top and bottom, left and right, and diagonals.
_HALVES = np.array([[1, 1, -1, -1], [1, -1, 1, -1], [1, -1, -1, 1]], np.float32) / 4


@dataclass(frozen=True)
class Crop:
    """The part of a view that the network is shown."""

    pixels: Pixels
    #: The share of each pixel that is rock, as 0 to 255; None where all is.
    mask: Pixels | None
    #: The width and height at which it is shown. `shrink` brings the pixels to that.
    size: tuple[int, int]

    def map(self, change: Callable[[Pixels], Pixels], size: tuple[int, int]) -> "Crop":
        """Change the pixels and the mask alike."""
        mask = None if self.mask is None else np.ascontiguousarray(change(self.mask))
        return Crop(np.ascontiguousarray(change(self.pixels)), mask, size)

    def shrink(self, spare: int = 1) -> "Crop":
        """Resample to `spare` times its size. With some to spare, it is never enlarged."""
        width, height = (side * spare for side in self.size)
        if spare > 1 and self.pixels.shape[1] < width:
            return self
        return self.map(lambda plane: resize(plane, width, height), self.size)

    def retake(self, rng: np.random.Generator) -> "Crop":
        """Shrink to its size through another camera, whose faults are drawn before shrinking."""
        near = self.shrink(spare=2)
        return replace(near, pixels=retake(near.pixels, rng)).shrink()

    def turn(self, flipped: bool, quarters: int) -> "Crop":
        size = self.size[::-1] if quarters % 2 else self.size
        turns = {1: cv2.ROTATE_90_CLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_COUNTERCLOCKWISE}

        def move(plane: NDArray[Any]) -> NDArray[Any]:
            plane = cv2.flip(plane, 1) if flipped else plane
            return cv2.rotate(plane, turns[quarters]) if quarters else plane

        return self.map(move, size)


class _Cells(NamedTuple):
    """What the network makes of one tile."""

    #: The means and the mean squares, each as (channels, cells).
    moments: list[Floats]
    #: As (rows, columns) of cells.
    weights: Floats
    #: Where it lies in the crop, and the crop's height and width.
    place: tuple[slice, slice]
    within: tuple[int, ...]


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
    def encode(self) -> Step:
        key = digest("texture-2", self.graph.key, self.scale_um, self.pixels, self.detail)
        return Step(key, self)

    def __call__(self, view: View) -> Floats:
        return np.concatenate([self.embed(crop) for crop in self.cut(view)])

    def prepare(self, view: View) -> Floats:
        """Give the rows that a head learns a view from. `PreparedRows` names them."""
        return np.hstack([*map(self._embed_copies, self.cut(view), self.cut(view, spare=2))])

    def embed(self, crop: Crop) -> Floats:
        """Give the vector of a crop that has been shrunk to its size."""
        return _summarise(_sum_cells(self._run_tiles(crop)))

    def leave_out_cells(self, view: View) -> Floats:
        """Give (rows, columns, vector): the view's vector with each cell's statistics taken out."""
        grids: list[Floats] = []
        for crop in self.cut(view):
            # Cells are merged to at most 14 a side, so that a large view costs no more memory.
            columns, rows = (min(side // CELL, 14) for side in crop.size)
            sums = _bin_cells(self._run_tiles(crop), rows, columns)
            # The grid of the patches is stretched to that of the whole view.
            height, width = (grids[0] if grids else sums).shape[:2]
            cells = np.ix_(np.arange(height) * rows // height, np.arange(width) * columns // width)
            grids.append(_summarise(sums.sum(axis=(0, 1)) - sums)[cells])
        return np.dstack(grids)

    def find_doubt(self, views: Sequence[ViewRecord]) -> str | None:
        """Say why the first of `views` that is too coarse or too small is so, if one is."""
        doubts = (self.check_size(view.pixel_size_um, min(view.box[2:])) for view in views)
        return next(filter(None, doubts), None)

    def check_size(self, pixel_size_um: float | None, side: int) -> str | None:
        """Say why a view of this pixel size and shorter side is too coarse or small, if it is."""
        scale = self.scale_um
        if self.detail:
            # A field's shorter side is about four fifths of a square's of the same area.
            zoom = pixel_size_um / scale if scale and pixel_size_um else None
            if (zoom or 0.8 * math.sqrt(self.pixels) / side) * self.detail > MAX_ENLARGEMENT:
                return "it has too few pixels to show the fine texture that the model learnt from"
        if scale is None:
            return None
        if pixel_size_um is None:
            return (
                f"its pixel size is unknown, and the model works at {scale:.3g} µm. Give "
                "--pixel-size-um, or the length of its scale bar with --bars"
            )
        if pixel_size_um > MAX_ENLARGEMENT * scale:
            return f"{pixel_size_um:.3g} µm pixels are too coarse for a model at {scale:.3g} µm"
        # The network needs two cells, so a smaller view is enlarged past the model's scale.
        if side * pixel_size_um / scale < 2 * CELL / 1.25:
            return f"{side * pixel_size_um:.0f} µm is too little rock for a model at {scale:.3g} µm"
        return None

    def cut(self, view: View, spare: int = 1) -> list[Crop]:
        """Give the whole view, and with `detail` a mosaic of its patches, after `Crop.shrink`.

        The view keeps them, shrunk and not, so that a method and its screen share the work.
        """
        if (self, spare) not in view.memo:
            view.memo[self] = crops = view.memo.get(self) or self._cut_unshrunk(view)
            view.memo[self, spare] = [crop.shrink(spare) for crop in crops]
        return list(view.memo[self, spare])

    def _cut_unshrunk(self, view: View) -> list[Crop]:
        if self.scale_um and view.pixel_size_um:
            zoom = min(view.pixel_size_um / self.scale_um, MAX_ENLARGEMENT)
        else:
            zoom = math.sqrt(self.pixels / math.prod(view.box[2:]))
        crops = [self._cut_whole(view, zoom)]
        return [*crops, _cut_patches(view, zoom * self.detail)] if self.detail else crops

    def _cut_whole(self, view: View, zoom: float) -> Crop:
        sides = view.box[2:]
        # The network takes whole cells. At a fixed scale the excess is cut off, not squeezed in.
        cells = [side * zoom / CELL for side in sides]
        whole = [max(2, min(int(n), _MOST_CELLS) if self.scale_um else round(n)) for n in cells]
        mask = None if view.mask is None else view.mask * np.uint8(255)
        crop = Crop(view.to_eight_bit(), mask, (whole[0] * CELL, whole[1] * CELL))
        if not self.scale_um:
            return crop
        shares = whole[0] / cells[0], whole[1] / cells[1]
        return crop.map(lambda plane: _cut_middle(plane, *shares), crop.size)

    def _embed_copies(self, crop: Crop, larger: Crop) -> Floats:
        rng, cells = seed_generator(crop), list(self._run_tiles(crop))
        copies = [self.embed(larger.turn(*pose).retake(rng)) for pose in _POSES]
        # Early, so that a large collection, which does without the last copies, keeps it.
        turned = crop.turn(False, 2)
        copies.insert(1, self.embed(replace(turned, pixels=relight(turned.pixels, rng))))
        quarters = _summarise(_bin_cells(cells, 2, 2)).reshape(4, -1).astype(np.float32)
        halves = (_HALVES @ quarters).astype(np.float16)
        return np.vstack([_summarise(_sum_cells(cells)), *copies, halves])

    def _run_tiles(self, crop: Crop) -> Iterator[_Cells]:
        pixels, mask = crop.pixels, crop.mask
        image = level_light(pixels, mask if mask is not None and mask.any() else None)
        for rows, columns in _split_tiles(*pixels.shape[:2]):
            tile = image[:, :, rows, columns]
            if size := self.graph.fixed_size:
                tile = np.stack([resize(plane, *size) for plane in tile[0]])[None]
            grids = self.graph(np.ascontiguousarray(tile))
            down, across = grids[0].shape[2:]
            weights: Floats = np.ones((down, across), np.float32)
            if mask is not None:
                # A cell that is partly masked also shows the mask's edge, so it counts for little.
                rock = resize(mask[rows, columns], across, down) / np.float32(255)
                weights = rock**4 + np.float32(1e-6)
            moments = [grid.reshape(-1, weights.size) for grid in grids]
            yield _Cells(moments, weights, (rows, columns), pixels.shape[:2])


def seed_generator(crop: Crop) -> np.random.Generator:
    """Seed by the pixels, so that copies are the same in every run and can be cached."""
    return np.random.default_rng(int(digest(crop.pixels), 16))


def choose_pixels(extents: Sequence[Extent]) -> int:
    """Choose the working pixel count where the scale is unknown. Slices are never enlarged."""
    if not extents or extents[0].view != "slice":
        return WORKING_PIXELS
    side = step_up(float(np.median([math.sqrt(extent.pixels) for extent in extents])))
    return min(WORKING_PIXELS, round(side**2))


def step_up(value: float) -> float:
    """Round up to a quarter octave, so that a few more specimens leave the cache valid."""
    return float(2 ** (math.ceil(4 * math.log2(value)) / 4))


def _sum_cells(tiles: Iterable[_Cells]) -> Floats:
    """Sum the weights, then the weighted means and the weighted mean squares, in one row."""
    sums = (
        np.hstack([weights.sum(), *(np.einsum("ij,j->i", m, weights.ravel()) for m in moments)])
        for moments, weights, *_ in tiles
    )
    return np.asarray(sum(sums))


def _bin_cells(tiles: Iterable[_Cells], rows: int, columns: int) -> Floats:
    """Give the row of `_sum_cells` for each part of a grid over the crop: (rows, columns, sums)."""

    def bin_tile(tile: _Cells) -> Floats:
        # The middles of its rows and columns of cells, as shares of the whole crop.
        ys, xs = (
            (span.start + (np.arange(count) + 0.5) * (span.stop - span.start) / count) / side
            for span, count, side in zip(tile.place, tile.weights.shape, tile.within, strict=True)
        )
        part = (ys * rows).astype(int)[:, None] * columns + (xs * columns).astype(int)
        weights = (part.ravel() == np.arange(rows * columns)[:, None]) * tile.weights.ravel()
        return np.column_stack([weights.sum(axis=1), *(weights @ m.T for m in tile.moments)])

    return np.reshape(sum(map(bin_tile, tiles)), (rows, columns, -1))


def _summarise(sums: Floats) -> Floats:
    """Turn rows of `_sum_cells` into vectors: each channel's mean, then each log deviation."""
    moments, channels = sums[..., 1:] / np.maximum(sums[..., :1], 1e-9), sums.shape[-1] // 2
    mean, square = moments[..., :channels], moments[..., channels:]
    deviation = np.sqrt(np.maximum(square - mean * mean, 0))
    vector = np.concatenate([mean, np.log(deviation + 0.01)], axis=-1)
    return np.asarray(vector.clip(-6e4, 6e4), np.float16)


def _cut_patches(view: View, zoom: float) -> Crop:
    """Join the middles of the view's nine parts, at `zoom` times the source's resolution."""
    height, width = view.pixels.shape[:2]
    side = round(_PATCH / zoom * width / view.box[2])
    side = max(1, min(side, height // 3, width // 3))
    tops, lefts = ([n * at // 6 - side // 2 for at in (1, 3, 5)] for n in (height, width))

    def join(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
        squares = ([pixels[y : y + side, x : x + side] for x in lefts] for y in tops)
        return np.vstack([np.hstack([resize(c, _PATCH, _PATCH) for c in row]) for row in squares])

    mask = None if view.mask is None else join(view.mask.view(np.uint8)) * np.uint8(255)
    return Crop(join(view.to_eight_bit()), mask, (3 * _PATCH, 3 * _PATCH))


def _cut_middle(pixels: NDArray[np.uint8], across: float, down: float) -> NDArray[np.uint8]:
    """Cut the central part of `pixels`, given as shares of its width and height."""
    height, width = pixels.shape[:2]
    left, top = (
        max(0, round(n * (1 - share) / 2)) for n, share in ((width, across), (height, down))
    )
    return pixels[top : height - top, left : width - left]


def _split_tiles(height: int, width: int) -> Iterator[tuple[slice, slice]]:
    def split(side: int) -> list[slice]:
        count = math.ceil(side / _TILE) if height * width > _TILE**2 else 1
        edges = [round(side / CELL * at / count) * CELL for at in range(count + 1)]
        return [slice(edges[at], edges[at + 1]) for at in range(count)]

    return ((rows, columns) for rows in split(height) for columns in split(width))
