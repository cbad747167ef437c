"""The default method: channel statistics at many depths of a frozen network, under a small head."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from microfacies.arrays import Floats
from microfacies.embedding.backbone import DEFAULT_BACKBONE, load_backbone
from microfacies.embedding.graph import Graph
from microfacies.embedding.prepared import PreparedRows
from microfacies.embedding.step import Step
from microfacies.embedding.vectors import (
    MAX_ENLARGEMENT,
    WORKING_PIXELS,
    Embedding,
    slice_pixels,
    step_up,
)
from microfacies.methods.method import Examples, Options, Parts
from microfacies.methods.ridge import RidgeHead, fit_ridge
from microfacies.runtime.progress import Progress
from microfacies.runtime.resources import Runtime
from microfacies.runtime.workstore import digest
from microfacies.views.view import Extent, View

_SIZES = ("scale_um", "pixels", "detail")
#: Fields that the working size would shrink by more than this also get a second, finer scale.
_MOST_SHRINKING = 2.5


@dataclass(frozen=True)
class TexturePredictor:
    backbone: str
    embedding: Embedding
    ridge: RidgeHead
    held_out: Floats | None = None

    @property
    def encode(self) -> Step:
        return Step(self.embedding.key, self.embedding)

    @property
    def history(self) -> Mapping[str, list[float]]:
        return {}

    def without_parts(self, view: View) -> Floats:
        return self.embedding.without_parts(view)

    def encode_prepared(self, prepared: Floats) -> Floats:
        return PreparedRows(prepared).view

    def head(self, vectors: Floats) -> Floats:
        return self.ridge(vectors)

    def doubt(self, pixel_size_um: float | None, side: int) -> str | None:
        return self.embedding.doubt(pixel_size_um, side)

    def parts(self) -> Parts:
        embedding = self.embedding
        return Parts(
            {"backbone": self.backbone} | {name: getattr(embedding, name) for name in _SIZES},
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
        return digest("ridge-4", self.prepare.key)

    @property
    def least_pixels(self) -> int | None:
        embedding = self.embedding
        return None if embedding.scale_um or embedding.detail else embedding.pixels

    @property
    def prepare(self) -> Step:
        return Step(digest("copies-8", self.embedding.key), self.embedding.prepare)

    def sized_for(self, extents: Sequence[Extent]) -> "Texture":
        """Bring the usual view down to the working size, but never up: that adds only blur."""
        sizes = [extent.pixel_size_um for extent in extents if extent.pixel_size_um]
        sides = [math.sqrt(extent.pixels) for extent in extents]
        working = math.sqrt(WORKING_PIXELS)
        if len(sizes) < len(extents):
            if extents[0].view != "slice":
                return self._with(extents, [side / working for side in sides])
            return replace(self, embedding=replace(self.embedding, pixels=slice_pixels(extents)))
        usual = np.median(
            [um * max(1, side / working) for um, side in zip(sizes, sides, strict=True)]
        )
        # A lower magnification makes the scale coarser, but a slip of the pen must not.
        coarsest = max(um for um in sizes if um <= 8 * usual)
        scale = step_up(max(float(usual), coarsest / MAX_ENLARGEMENT))
        return self._with(extents, [scale / um for um in sizes], scale)

    def _with(
        self, extents: Sequence[Extent], shrinking: Sequence[float], scale_um: float | None = None
    ) -> "Texture":
        """The finer scale is one that nine fields in ten have, so it cannot tell cameras apart."""
        least = float(np.quantile(shrinking, 0.1, method="lower"))
        is_large = extents[0].view != "slice" and least > _MOST_SHRINKING
        detail = 1 / step_up(1 / least) if is_large else None
        return replace(self, embedding=replace(self.embedding, scale_um=scale_um, detail=detail))

    def doubt(self, pixel_size_um: float | None, side: int) -> str | None:
        return self.embedding.doubt(pixel_size_um, side)

    def fit(
        self, training: Examples, validation: Examples | None, seed: int, runtime: Runtime
    ) -> TexturePredictor:
        return TexturePredictor(self.backbone, self.embedding, *fit_ridge(training, seed))


def create(name: str, options: Options, progress: Progress) -> Texture:
    backbone = options.backbone or DEFAULT_BACKBONE
    graph = load_backbone(backbone, progress)
    # Of a folder, the model file keeps the last name only.
    return Texture(backbone.replace("\\", "/").rstrip("/").rpartition("/")[2], Embedding(graph))


def restore(parts: Parts) -> TexturePredictor:
    settings = parts.settings
    embedding = Embedding(Graph(parts.graphs["backbone"]), *(settings[name] for name in _SIZES))
    arrays = {name: array.astype(np.float32) for name, array in parts.arrays.items()}
    return TexturePredictor(settings["backbone"], embedding, RidgeHead(**arrays))
