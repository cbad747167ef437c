"""Take nothing in a model file on trust. Whatever is wrong raises ValueError, with the cause."""

import io
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from microfacies.embedding.screen import ScreenRow
from microfacies.fitting.fitted import Fitted
from microfacies.runtime.workstore import unpack
from microfacies.views.view import Recipe, View

#: The least and the greatest that a recipe or a method's settings may hold, by name.
_RANGES = {
    "least_pixels": (1, 10**9),
    "slices": (1, 10**6),
    "tile_pixels": (1, 10**5),
    "tile_um": (1e-6, 1e9),
    "most_tiles": (1, 10**9),
    "scale_um": (1e-9, 1e9),
    "pixels": (1, 2048**2),
    "detail": (0.1, 1000),
}


def read_array(name: str, packed: bytes) -> NDArray[Any]:
    """The array in an .npy member. NumPy would set aside whatever room the header asks for."""
    buffer, npy = io.BytesIO(packed), np.lib.format
    is_first = npy.read_magic(buffer) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0)(buffer)
    if dtype.kind not in "buif":
        raise ValueError(f"{name} holds pickled objects or text, which are never loaded")
    if math.prod(shape) * dtype.itemsize != len(packed) - buffer.tell():
        raise ValueError(f"{name} does not hold the {shape} values that it declares")
    array = unpack(packed)
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds values that are not numbers")
    return array


def read_graph(name: str, graph: bytes) -> bytes:
    """The network in an .onnx member, unless it would read another file or might never end."""
    if graph[4:8] == b"ORTM":  # ONNX Runtime's own format, which it takes without being asked.
        raise ValueError(f"{name} is not ONNX")
    # Neither can be spelt without its word, and a sound model need not wait for onnx to import.
    if b"location" in graph or b"Loop" in graph:
        import onnx

        pending: list[Any] = [onnx.load_model_from_string(graph)]
        while pending:
            part = pending.pop()
            if isinstance(part, onnx.TensorProto) and part.external_data:
                raise ValueError(f"{name} refers to another file, which is never read")
            if isinstance(part, onnx.NodeProto) and part.op_type == "Loop":
                raise ValueError(f"{name} holds a loop, which is never run")
            for field, value in part.ListFields():
                if field.message_type:
                    pending += [value] if hasattr(value, "ListFields") else value
    return graph


def check_values(stored: Any, known: Any, name: str = "") -> None:
    """Refuse what a part of the manifest holds that its types let pass.

    That is NaN, a size out of range, and a setting that is not in `known`, the same part as it was
    understood. To pass over a later release's setting would change the answers.
    """
    if isinstance(stored, Mapping):
        for key, value in stored.items():
            if key not in known:
                raise ValueError(f'"{key}" is not a known setting')
            check_values(value, known[key], key)
    elif name in _RANGES and stored is not None:
        least, most = _RANGES[name]
        if not (type(stored) in (int, float) and least <= stored <= most):
            raise ValueError(f'"{name}" cannot be {stored!r:.40}')
    elif isinstance(stored, list):
        for value in stored:
            check_values(value, value, name)
    elif isinstance(stored, float) and math.isnan(stored):
        raise ValueError(f'"{name}" cannot be NaN')


def check_answers(fitted: Fitted, recipe: Recipe) -> None:
    """Answer for one small view, which shows whether the parts belong together."""
    pixels = np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8)
    view = View(pixels / np.float32(255) if recipe.kind == "ct" else pixels, (0, 0, 64, 64))
    target, novelty, magnification = fitted.target, fitted.novelty, fitted.magnification
    with np.errstate(divide="raise", invalid="raise", over="ignore"):
        vectors = fitted.predictor.encode.run(view)[None]
        scores, count = fitted.predictor.head(vectors), len(target.names)
        if scores.shape != (1, count or 1) or len(set(target.names)) < count:
            raise ValueError("its classes do not match its weights")
        target.specimen_columns(target.pool(target.estimate(scores)), 1, None)
        if fitted.screen and magnification:
            shots = fitted.screen.encode.run(view)
            vectors = vectors if fitted.screen.shared else shots[[ScreenRow.WHOLE]]
            if magnification.gauges.shape != (2, shots.shape[1] + 1):
                raise ValueError("its gauges do not match its network")
            if {len(magnification.widths_um), len(magnification.limits)} - {0, 2}:
                raise ValueError("its magnifications are not pairs")
        if novelty:
            widths = {novelty.arrays[name].shape for name in ("centre", "spread")}
            distances = novelty.measure(vectors)[1]
            if widths != {vectors.shape[1:]} or distances.shape != (1, len(novelty.examples)):
                raise ValueError("its examples do not match its weights")
            if novelty.arrays["whitener"].shape != novelty.arrays["anchors"].shape * 2:
                raise ValueError("its examples do not match each other")
