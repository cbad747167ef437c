"""The four networks of the micro-CT paper as a method: inputs, export and prediction.

Training, which alone needs PyTorch, is in `network_training`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from microfacies.arrays import Floats
from microfacies.embedding.graph import Graph
from microfacies.embedding.step import Step
from microfacies.errors import MicrofaciesError, UnreadableError
from microfacies.methods.method import Examples, Options, Parts
from microfacies.methods.occlusion import occluded
from microfacies.runtime.progress import Progress
from microfacies.runtime.resources import Runtime
from microfacies.runtime.workstore import digest
from microfacies.views.view import Extent, View

SIDE = 256
PYRAMID = (1, 2, 4)
#: Two poolings must leave the pyramid's finest grid a pixel to each bin.
_SMALLEST_SIDE = 4 * PYRAMID[-1]
_MOST_NATIVE_PIXELS = 2100 * 2100


def network_input(view: View, native_size: bool) -> Floats:
    """Grey, standardised by its own mean and deviation, then resized bilinearly."""
    grey: Any = view.grey().astype(np.float32, copy=False)
    if native_size and (min(grey.shape) < _SMALLEST_SIDE or grey.size > _MOST_NATIVE_PIXELS):
        raise UnreadableError(
            f"{grey.shape[1]}×{grey.shape[0]} pixels is outside what --native-size takes "
            f"({_SMALLEST_SIDE} a side, to {_MOST_NATIVE_PIXELS / 1e6:.1f} MP). Leave it out."
        )
    mean, deviation = cv2.meanStdDev(grey, mask=None if view.mask is None else view.mask.view("u1"))
    # Bilinear resizing commutes with the standardising, and leaves fewer pixels to standardise.
    if not native_size:
        grey = cv2.resize(grey, (SIDE, SIDE), interpolation=cv2.INTER_LINEAR)
    return np.asarray((grey - mean.item()) / max(deviation.item(), 1e-6), np.float16)


def pooled(name: str, maps: Floats) -> Floats:
    """What takes the place of the last pooling layer, on (channels, rows, columns)."""
    if name == "cnn":
        return maps.ravel()
    if name == "cnn-gap":
        return np.asarray(maps.mean(axis=(1, 2)))
    _, height, width = maps.shape
    maps = np.ascontiguousarray(maps.transpose(1, 2, 0))
    bins = np.column_stack(
        [
            maps[rows, columns].max(axis=0).max(axis=0)
            for count in PYRAMID
            for rows in _bins(height, count)
            for columns in _bins(width, count)
        ]
    )
    return bins.ravel() if name == "cnn-spp" else np.asarray(bins.mean(axis=1))


def _bins(side: int, count: int) -> list[slice]:
    """As in He et al. (2015): each bin's start is rounded down and its end up."""
    return [slice(side * at // count, -(-side * (at + 1) // count)) for at in range(count)]


@dataclass(frozen=True)
class NetworkPredictor:
    """The convolutions run in ONNX Runtime. The vector is the layer of 200 neurons."""

    name: str
    native_size: bool
    convolutions: Graph
    #: `hidden_weight`, `hidden_bias`, `output_weight` and `output_bias`.
    dense: Mapping[str, Floats]
    history: Mapping[str, list[float]]
    held_out: None = None

    @cached_property
    def encode(self) -> Step:
        hidden = (self.dense["hidden_weight"], self.dense["hidden_bias"])
        key = digest("network-1", self.name, self.native_size, self.convolutions.key, *hidden)
        return Step(key, lambda view: self.encode_prepared(network_input(view, self.native_size)))

    def without_parts(self, view: View) -> Floats:
        return occluded(view, self.encode.run)

    def encode_prepared(self, prepared: Floats) -> Floats:
        (maps,) = self.convolutions(prepared.astype(np.float32)[None, None])
        hidden = self.dense["hidden_weight"] @ pooled(self.name, maps[0])
        return np.maximum(hidden + self.dense["hidden_bias"], 0)

    def head(self, vectors: Floats) -> Floats:
        return vectors @ self.dense["output_weight"].T + self.dense["output_bias"]

    def doubt(self, pixel_size_um: float | None, side: int) -> None:
        """The paper does not rescale, so it takes any pixel size."""

    def parts(self) -> Parts:
        settings = {"name": self.name, "native_size": self.native_size, "history": self.history}
        return Parts(settings, {"convolutions": self.convolutions.onnx}, self.dense)


def exported(
    name: str, native_size: bool, weights: Mapping[str, Floats], history: Mapping[str, list[float]]
) -> NetworkPredictor:
    """A predictor from the weights of a `Network`, by their PyTorch names."""
    import onnx
    from onnx import helper

    nodes, last = [], "image"
    for layer in ("first", "second", "third"):
        inputs = [last, f"{layer}.weight", f"{layer}.bias"]
        nodes.append(helper.make_node("Conv", inputs, [f"{layer}.sum"], pads=[1] * 4))
        # ONNX Runtime folds this ReLU into the convolution, so here it is free before the pooling.
        nodes.append(helper.make_node("Relu", [f"{layer}.sum"], [last := f"{layer}.active"]))
        if layer != "third" or name == "cnn":
            pool: dict[str, Any] = {"kernel_shape": [2, 2], "strides": [2, 2]}
            nodes.append(helper.make_node("MaxPool", [last], [last := layer], **pool))
    convolutional = {k: w for k, w in weights.items() if not k.startswith(("hidden", "output"))}
    graph = helper.make_graph(
        nodes,
        name,
        [helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, [1, 1, "rows", "columns"])],
        [helper.make_tensor_value_info(last, onnx.TensorProto.FLOAT, [1, 32, "down", "across"])],
        [onnx.numpy_helper.from_array(array, key) for key, array in convolutional.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    dense = {k.replace(".", "_"): w for k, w in weights.items() if k not in convolutional}
    return NetworkPredictor(name, native_size, Graph(model.SerializeToString()), dense, history)


@dataclass(frozen=True)
class NetworkMethod:
    name: str
    options: Options
    stops_early: bool = True
    takes_long: bool = True
    least_pixels: int | None = None

    @property
    def key(self) -> str:
        options = self.options
        how = (options.native_size, options.max_epochs, options.batch_size, options.patience)
        return digest("network-1", self.name, how, options.device)

    @property
    def prepare(self) -> Step:
        native = self.options.native_size
        return Step(f"input-{native}", lambda view: network_input(view, native), keep=False)

    def sized_for(self, extents: Sequence[Extent]) -> "NetworkMethod":
        return self

    def doubt(self, pixel_size_um: float | None, side: int) -> None:
        return None

    def most_seconds(self, training: Examples, runtime: Runtime) -> float:
        from microfacies.methods.network_training import epoch_seconds

        return self.options.max_epochs * epoch_seconds(self.name, training, self.options, runtime)

    def fit(
        self, training: Examples, validation: Examples | None, seed: int, runtime: Runtime
    ) -> NetworkPredictor:
        from microfacies.methods.network_training import train_network

        assert validation is not None
        return train_network(self.name, training, validation, self.options, seed, runtime)


def create(name: str, options: Options, progress: Progress) -> NetworkMethod:
    if name == "cnn" and options.native_size:
        raise MicrofaciesError(
            f"cnn takes only {SIDE}×{SIDE} images. Leave out --native-size, or use cnn-spp, "
            "cnn-gap or cnn-spp-gap."
        )
    return NetworkMethod(name, options)


def restore(parts: Parts) -> NetworkPredictor:
    settings, graph = parts.settings, Graph(parts.graphs["convolutions"])
    return NetworkPredictor(
        settings["name"], settings["native_size"], graph, parts.arrays, settings["history"]
    )
