"""The default method: channel statistics at many depths of a frozen network, under a small head."""

import math
from collections.abc import Sequence
from pathlib import PureWindowsPath

import numpy as np

from microfacies.arrays import Floats
from microfacies.embedding.backbone import DEFAULT_BACKBONE, load_backbone
from microfacies.embedding.extract import Step
from microfacies.embedding.graph import Graph
from microfacies.embedding.prepared import PreparedRows
from microfacies.embedding.vectors import (
    MAX_ENLARGEMENT,
    WORKING_PIXELS,
    Embedding,
    choose_pixels,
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


def create(
    name: str, options: MethodOptions, progress: Progress, extents: Sequence[Extent]
) -> Method:
    backbone = options.get("backbone") or DEFAULT_BACKBONE
    embedding = size_embedding(load_backbone(backbone, progress), extents)
    # Of a folder, the model file keeps the last name only.
    settings = {"backbone": PureWindowsPath(backbone).name}
    settings |= {size: getattr(embedding, size) for size in _SIZES}

    def fit(training: Examples, validation: Examples | None, seed: int, _: Runtime) -> Predictor:
        head, held_out = fit_ridge(training, seed)
        arrays = vars(head) | {"landmarks": head.landmarks.astype(np.float16)}
        parts = Parts(settings, {"backbone": embedding.graph.onnx}, arrays)
        return Predictor(parts, embedding.encode, _pick_view, head, embedding, held_out)

    prepare = Step(digest("copies-8", embedding.encode.key), embedding.prepare)
    least_pixels = None if embedding.scale_um or embedding.detail else embedding.pixels
    key = digest("ridge-4", prepare.key)
    return Method(key, prepare, fit, least_pixels, embedding, stops_early=False)


def restore(parts: Parts) -> Predictor:
    embedding = Embedding(Graph(parts.graphs["backbone"]), *(parts.settings[n] for n in _SIZES))
    head = RidgeHead(**{name: array.astype(np.float32) for name, array in parts.arrays.items()})
    return Predictor(parts, embedding.encode, _pick_view, head, embedding)


def size_embedding(graph: Graph, extents: Sequence[Extent]) -> Embedding:
    """Bring the usual view down to the working size, but never up: that adds only blur."""
    sizes = [extent.pixel_size_um for extent in extents if extent.pixel_size_um]
    is_scaled = len(sizes) == len(extents)
    if not extents or (extents[0].view == "slice" and not is_scaled):
        return Embedding(graph, pixels=choose_pixels(extents))
    scale, shrinking = None, [math.sqrt(e.pixels) / math.sqrt(WORKING_PIXELS) for e in extents]
    if is_scaled:
        usual = float(np.median(sizes * np.maximum(1, shrinking)))
        # A lower magnification makes the scale coarser, but a slip of the pen must not.
        coarsest = max(um for um in sizes if um <= 8 * usual)
        scale = step_up(max(usual, coarsest / MAX_ENLARGEMENT))
        shrinking = [scale / um for um in sizes]
    # The finer scale is what nine fields in ten have, so that it cannot tell cameras apart.
    least = float(np.quantile(shrinking, 0.1, method="lower"))
    is_large = extents[0].view != "slice" and least > _MOST_SHRINKING
    return Embedding(graph, scale, detail=1 / step_up(1 / least) if is_large else None)


def _pick_view(prepared: Floats) -> Floats:
    return PreparedRows(prepared).view
