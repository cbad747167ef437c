"""Prediction by the micro-CT paper's networks, from input to scores, with no PyTorch."""

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np

from microfacies.arrays import Floats
from microfacies.embedding.extract import Step
from microfacies.embedding.graph import Graph, GraphBuilder
from microfacies.errors import UnreadableError
from microfacies.methods.method import Parts, Predictor
from microfacies.runtime.workstore import digest
from microfacies.views.view import View

SIDE = 256
PYRAMID = (1, 2, 4)
#: Two poolings must leave the pyramid's finest grid a pixel to each bin.
_SMALLEST_SIDE = 4 * PYRAMID[-1]
_MOST_NATIVE_PIXELS = 2100 * 2100


def prepare_input(view: View, native_size: bool) -> Floats:
    """Make a view grey, standardise it by its own mean and deviation, and resize it bilinearly."""
    grey: Any = view.to_grey().astype(np.float32, copy=False)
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


def _pool(name: str, maps: Floats) -> Floats:
    """Reduce the last (channels, rows, columns) to a vector, as the network called `name` does."""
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
            for rows in _split_bins(height, count)
            for columns in _split_bins(width, count)
        ]
    )
    return bins.ravel() if name == "cnn-spp" else np.asarray(bins.mean(axis=1))


def _split_bins(side: int, count: int) -> list[slice]:
    """Split a side as in He et al. (2015): each bin's start is rounded down and its end up."""
    return [slice(side * at // count, -(-side * (at + 1) // count)) for at in range(count)]


class _Network:
    """The convolutions run in ONNX Runtime. The vector is the layer of 200 neurons."""

    def __init__(self, parts: Parts) -> None:
        self.name, self.native_size = parts.settings["name"], parts.settings["native_size"]
        self.convolutions, self.dense = Graph(parts.graphs["convolutions"]), parts.arrays

    def encode(self, view: View) -> Floats:
        return self.encode_prepared(prepare_input(view, self.native_size))

    def encode_prepared(self, prepared: Floats) -> Floats:
        (maps,) = self.convolutions(prepared.astype(np.float32)[None, None])
        hidden = self.dense["hidden_weight"] @ _pool(self.name, maps[0])
        return np.asarray(np.maximum(hidden + self.dense["hidden_bias"], 0))

    def score(self, vectors: Floats) -> Floats:
        return np.asarray(vectors @ self.dense["output_weight"].T + self.dense["output_bias"])


def restore(parts: Parts) -> Predictor:
    network, hidden = _Network(parts), (parts.arrays["hidden_weight"], parts.arrays["hidden_bias"])
    key = digest("network-1", network.name, network.native_size, network.convolutions.key, *hidden)
    return Predictor(parts, Step(key, network.encode), network.encode_prepared, network.score)


def export_network(
    name: str, native_size: bool, weights: Mapping[str, Floats], history: object = None
) -> Predictor:
    """Make a predictor from the weights of a `Network`, by their PyTorch names."""
    graph, maps = GraphBuilder(), "image"
    for layer in ("first", "second", "third"):
        sums = graph.convolve(maps, weights[f"{layer}.weight"], weights[f"{layer}.bias"])
        # ONNX Runtime folds this ReLU into the convolution, so here it is free before the pooling.
        maps = graph.add("Relu", sums)
        if layer != "third" or name == "cnn":
            maps = graph.add("MaxPool", maps, kernel_shape=[2, 2], strides=[2, 2])
    dense = {
        k.replace(".", "_"): w for k, w in weights.items() if k.startswith(("hidden", "output"))
    }
    settings = {"name": name, "native_size": native_size, "history": history or {}}
    return restore(Parts(settings, {"convolutions": graph.finish(1, [maps])}, dense))
