"""Take nothing in a model file on trust. Whatever is wrong raises ValueError, with the cause."""

import io
import math
from collections.abc import Mapping, Sequence
from dataclasses import is_dataclass
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

import numpy as np
from numpy.typing import NDArray

from microfacies.fitting.fitted import Fitted
from microfacies.methods.screening import Shot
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
_hints = cache(get_type_hints)


def checked_array(name: str, packed: bytes) -> NDArray[Any]:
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


def checked_graph(name: str, graph: bytes) -> bytes:
    """Refuse a network that would read another file, or might never end."""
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


def check_type(name: str, value: Any, hint: Any) -> None:
    """Hold `value`, and all that is in it, to its annotation."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):  # Each is of one type or None.
        if value is not None:
            check_type(name, value, arguments[0])
        return
    if origin is Literal:
        fits = value in arguments
    elif origin in (Sequence, tuple, list):
        fits = isinstance(value, list | tuple)
        for item in value if fits else ():
            check_type(name, item, arguments[0])
    elif origin in (Mapping, dict):
        fits = isinstance(value, dict)
    elif is_dataclass(hint) or is_typeddict(hint):
        fits, members = True, value if is_typeddict(hint) else vars(value)
        for member, own in _hints(hint).items():
            check_type(member, members[member], own)
    elif hint is float:
        fits = type(value) in (int, float) and not math.isnan(value)
    else:
        fits = hint not in (int, str, bool) or type(value) is hint
    if not fits:
        raise ValueError(f'"{name}" cannot be {value!r:.40}')


def check_ranges(settings: Mapping[str, Any]) -> None:
    for name, (least, most) in _RANGES.items():
        value = settings.get(name)
        if value is not None and not (type(value) in (int, float) and least <= value <= most):
            raise ValueError(f'"{name}" cannot be {value!r:.40}')


def check_answers(fitted: Fitted, recipe: Recipe) -> None:
    """Answer for one small view, which shows whether the parts belong together."""
    pixels = np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8)
    view = View(pixels / np.float32(255) if recipe.kind == "ct" else pixels, (0, 0, 64, 64))
    target, familiar = fitted.target, fitted.familiar
    with np.errstate(divide="raise", invalid="raise", over="ignore"):
        vectors = fitted.predictor.encode.run(view)[None]
        scores = fitted.predictor.head(vectors)
        if scores.shape != (1, len(target.names) or 1) or len(set(target.names)) < len(
            target.names
        ):
            raise ValueError("its classes do not match its weights")
        target.specimen_columns(target.pooled(target.estimates(scores)), 1, None)
        if fitted.screen and fitted.magnification:
            shots = fitted.screen.encode.run(view)
            vectors = vectors if fitted.screen.shared else shots[[Shot.WHOLE]]
            if fitted.magnification.gauges.shape != (2, shots.shape[1] + 1):
                raise ValueError("its gauges do not match its network")
            limits = fitted.magnification.limits
            if {len(fitted.magnification.widths_um), len(limits), *map(len, limits)} - {0, 2}:
                raise ValueError("its magnifications are not pairs")
        if familiar:
            widths = {familiar.arrays[name].shape for name in ("centre", "spread")}
            distances = familiar.measure(vectors)[1]
            if widths != {vectors.shape[1:]} or distances.shape != (1, len(familiar.examples)):
                raise ValueError("its examples do not match its weights")
            if familiar.arrays["whitener"].shape != familiar.arrays["anchors"].shape * 2:
                raise ValueError("its examples do not match each other")
            if len(familiar.usual.colour) != 2:
                raise ValueError('"colour" is not a range')
