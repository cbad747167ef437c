"""The default method: channel statistics at many depths of a frozen network, under a small head."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from microfacies.methods.backbone import DEFAULT_BACKBONE, load_backbone
from microfacies.methods.embedding import MAX_ENLARGEMENT, WORKING_PIXELS, Embedding
from microfacies.methods.graph import Graph
from microfacies.methods.method import Examples, Floats, Options, Parts, Step
from microfacies.methods.ridge import RidgeHead, fit_ridge
from microfacies.runtime.progress import Progress
from microfacies.runtime.run import Runtime
from microfacies.runtime.workstore import digest
from microfacies.views.view import Extent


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
        return TexturePredictor(self.backbone, self.embedding, *fit_ridge(training, seed))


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
