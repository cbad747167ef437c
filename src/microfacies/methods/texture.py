"""The default method: channel statistics at many depths of a frozen network, under a small head."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np
from numpy.typing import NDArray

from microfacies.methods.backbone import DEFAULT_BACKBONE, load_backbone
from microfacies.methods.graph import Graph
from microfacies.methods.lighting import levelled, recaptured, relit
from microfacies.methods.method import Examples, Floats, Options, Parts, Step
from microfacies.methods.ridge import RidgeHead, fit_ridge
from microfacies.runtime.progress import Progress
from microfacies.runtime.run import Runtime
from microfacies.runtime.workstore import digest
from microfacies.views.view import Extent, View, resized

#: The network sees about this many pixels of a view of unknown scale.
WORKING_PIXELS = 384 * 384
MAX_ENLARGEMENT = 2.0
_CELL = 32
#: At a fixed scale a view may be much larger; it is then run in tiles up to this size, so that
#: memory stays flat, and in at most this many along a side.
_TILE = 16 * _CELL
_TILES_A_SIDE = 4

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
        width, height = view.box[2:]
        if self.scale_um and view.pixel_size_um:
            zoom = min(view.pixel_size_um / self.scale_um, MAX_ENLARGEMENT)
        else:
            zoom = math.sqrt(self.pixels / (width * height))
        pixels = view.eight_bit()
        mask = None if view.mask is None else view.mask.astype(np.uint8) * np.uint8(255)
        # The network takes whole cells. At a fixed scale the excess is cut off, not squeezed in.
        size = [max(2, round(side * zoom / _CELL)) * _CELL for side in (width, height)]
        if self.scale_um:
            size = [
                min(max(2, int(side * zoom / _CELL)), _TILES_A_SIDE * _TILE // _CELL) * _CELL
                for side in (width, height)
            ]
            pixels = _middle(pixels, size[0] / (width * zoom), size[1] / (height * zoom))
            if mask is not None:
                mask = _middle(mask, size[0] / (width * zoom), size[1] / (height * zoom))
        return resized(pixels, *size), None if mask is None else resized(mask, *size)

    def _vector(self, pixels: NDArray[np.uint8], mask: NDArray[np.uint8] | None) -> Floats:
        image = levelled(pixels, mask if mask is not None and mask.any() else None)
        sums, total = np.float32(0), 0.0
        for rows, columns in _tiles(*pixels.shape[:2]):
            tile = image[:, :, rows, columns]
            if size := self.graph.fixed_size:
                tile = np.stack([resized(plane, *size) for plane in tile[0]])[None]
            grids = self.graph(np.ascontiguousarray(tile))
            down, across = grids[0].shape[2:]
            weights = np.ones(down * across, np.float32)
            if mask is not None:
                # A cell that is partly masked also shows the mask's edge, so it counts for little.
                weights = (
                    resized(mask[rows, columns], across, down).ravel() / np.float32(255)
                ) ** 4
                weights += 1e-6
            sums = sums + np.stack(
                [np.einsum("ij,j->i", g.reshape(-1, len(weights)), weights) for g in grids]
            )
            total += float(weights.sum())
        mean, square = np.asarray(sums) / total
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


@dataclass(frozen=True)
class TexturePredictor:
    backbone: str
    embedding: Embedding
    ridge: RidgeHead

    @property
    def encode(self) -> Step:
        return Step(self.embedding.key, self.embedding)

    @property
    def history(self) -> Mapping[str, list[float]]:
        return {}

    def encode_prepared(self, prepared: Floats) -> Floats:
        return np.asarray(prepared[0])

    def head(self, vectors: Floats) -> Floats:
        return self.ridge(vectors)

    def doubt(self, pixel_size_um: float | None, side: int) -> str | None:
        return self.embedding.doubt(pixel_size_um, side)

    def parts(self) -> Parts:
        embedding = self.embedding
        return Parts(
            {"backbone": self.backbone, "scale_um": embedding.scale_um, "pixels": embedding.pixels},
            {"backbone": embedding.graph.onnx},
            asdict(self.ridge) | {"landmarks": self.ridge.landmarks.astype(np.float16)},
        )


@dataclass(frozen=True)
class Texture:
    backbone: str
    embedding: Embedding
    stops_early: bool = False
    takes_long: bool = False

    @property
    def key(self) -> str:
        return digest("ridge-1", self.prepare.key)

    @property
    def least_pixels(self) -> int | None:
        return None if self.embedding.scale_um else self.embedding.pixels

    @property
    def prepare(self) -> Step:
        return Step(digest("copies-2", self.embedding.key), self.embedding.with_copies)

    def sized_for(self, extents: Sequence[Extent]) -> "Texture":
        """Bring the usual view down to the working size, but never up: that adds only blur."""
        sizes = [extent.pixel_size_um for extent in extents if extent.pixel_size_um]
        sides = [math.sqrt(extent.pixels) for extent in extents]
        working = math.sqrt(WORKING_PIXELS)
        if len(sizes) < len(extents):
            side = min(working, _stepped(float(np.median(sides))))
            return replace(self, embedding=replace(self.embedding, pixels=round(side**2)))
        usual = np.median(
            [um * max(1, side / working) for um, side in zip(sizes, sides, strict=True)]
        )
        # A lower magnification makes the scale coarser, but a slip of the pen must not.
        coarsest = max(um for um in sizes if um <= 8 * usual)
        scale = _stepped(max(float(usual), coarsest / MAX_ENLARGEMENT))
        return replace(self, embedding=replace(self.embedding, scale_um=scale))

    def doubt(self, pixel_size_um: float | None, side: int) -> str | None:
        return self.embedding.doubt(pixel_size_um, side)

    def most_seconds(self, training: Examples, runtime: Runtime) -> float:
        return len(training.inputs) / 1000

    def fit(
        self, training: Examples, validation: Examples | None, seed: int, runtime: Runtime
    ) -> TexturePredictor:
        return TexturePredictor(self.backbone, self.embedding, fit_ridge(training, seed))


def _stepped(value: float) -> float:
    """Round up to a quarter octave, so that a few more specimens leave the cache valid."""
    return float(2 ** (math.ceil(4 * math.log2(value)) / 4))


def create(name: str, options: Options, progress: Progress) -> Texture:
    backbone = options.backbone or DEFAULT_BACKBONE
    graph = load_backbone(backbone, progress)
    # Of a folder, the model file keeps the last name only.
    return Texture(backbone.replace("\\", "/").rstrip("/").rpartition("/")[2], Embedding(graph))


def restore(parts: Parts) -> TexturePredictor:
    settings = parts.settings
    embedding = Embedding(Graph(parts.graphs["backbone"]), settings["scale_um"], settings["pixels"])
    arrays = {name: array.astype(np.float32) for name, array in parts.arrays.items()}
    return TexturePredictor(settings["backbone"], embedding, RidgeHead(**arrays))
