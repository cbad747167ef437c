"""The default method: channel statistics at many depths of a frozen network, under a small head."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import PureWindowsPath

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
    choose_slice_pixels,
    step_up,
)
from microfacies.methods.method import Examples, Method, Parts, Predictor
from microfacies.methods.ridge import RidgeHead, fit_ridge
from microfacies.options import MethodOptions
from microfacies.runtime.progress import Progress
from microfacies.runtime.resources import Runtime
from microfacies.runtime.workstore import digest
from microfacies.views.view import Extent

_SIZES = ("scale_um", "pixels", "detail")
#: Fields that the working size would shrink by more than this also get a second, finer scale.
_MOST_SHRINKING = 2.5


@dataclass(frozen=True)
class TexturePredictor(Predictor):
    backbone: str
    ridge: RidgeHead
    embedding: Embedding = field(kw_only=True)

    @property
    def encode(self) -> Step:
        return Step(self.embedding.key, self.embedding)

    def encode_prepared(self, prepared: Floats) -> Floats:
        return PreparedRows(prepared).view

    def head(self, vectors: Floats) -> Floats:
        return self.ridge(vectors)

    def parts(self) -> Parts:
        embedding = self.embedding
        return Parts(
            {"backbone": self.backbone} | {name: getattr(embedding, name) for name in _SIZES},
            {"backbone": embedding.graph.onnx},
            asdict(self.ridge) | {"landmarks": self.ridge.landmarks.astype(np.float16)},
        )


@dataclass(frozen=True)
class Texture(Method):
    backbone: str
    embedding: Embedding = field(kw_only=True)
    stops_early = False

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

    def choose_size(self, extents: Sequence[Extent]) -> "Texture":
        """Bring the usual view down to the working size, but never up: that adds only blur."""
        sizes = [extent.pixel_size_um for extent in extents if extent.pixel_size_um]
        sides = [math.sqrt(extent.pixels) for extent in extents]
        working = math.sqrt(WORKING_PIXELS)
        if len(sizes) < len(extents):
            if extents[0].view != "slice":
                return self._set_scales(extents, [side / working for side in sides])
            return replace(
                self, embedding=replace(self.embedding, pixels=choose_slice_pixels(extents))
            )
        usual = np.median(
            [um * max(1, side / working) for um, side in zip(sizes, sides, strict=True)]
        )
        # A lower magnification makes the scale coarser, but a slip of the pen must not.
        coarsest = max(um for um in sizes if um <= 8 * usual)
        scale = step_up(max(float(usual), coarsest / MAX_ENLARGEMENT))
        return self._set_scales(extents, [scale / um for um in sizes], scale)

    def _set_scales(
        self, extents: Sequence[Extent], shrinking: Sequence[float], scale_um: float | None = None
    ) -> "Texture":
        """Set the scale, and a finer one where the views would be shrunk by much.

        The finer one is what nine fields in ten have, so that it cannot tell cameras apart.
        """
        least = float(np.quantile(shrinking, 0.1, method="lower"))
        is_large = extents[0].view != "slice" and least > _MOST_SHRINKING
        detail = 1 / step_up(1 / least) if is_large else None
        return replace(self, embedding=replace(self.embedding, scale_um=scale_um, detail=detail))

    def fit(
        self, training: Examples, validation: Examples | None, seed: int, runtime: Runtime
    ) -> TexturePredictor:
        head, held_out = fit_ridge(training, seed)
        return TexturePredictor(self.backbone, head, embedding=self.embedding, held_out=held_out)


def create(name: str, options: MethodOptions, progress: Progress) -> Texture:
    embedding = Embedding(load_backbone(options.get("backbone"), progress))
    # Of a folder, the model file keeps the last name only.
    return Texture(
        PureWindowsPath(options.get("backbone") or DEFAULT_BACKBONE).name, embedding=embedding
    )


def restore(parts: Parts) -> TexturePredictor:
    settings = parts.settings
    embedding = Embedding(Graph(parts.graphs["backbone"]), *(settings[name] for name in _SIZES))
    arrays = {name: array.astype(np.float32) for name, array in parts.arrays.items()}
    return TexturePredictor(settings["backbone"], RidgeHead(**arrays), embedding=embedding)
