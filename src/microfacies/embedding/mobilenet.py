"""Build the default backbone's ONNX graph straight from its weights, so that it needs no PyTorch.

The network is MobileNetV4-Conv-Small (Qin and others 2024), with its weights named as in timm. The
graph is the one that `backbone_export` would give.
"""

from collections.abc import Mapping

import numpy as np

from microfacies.arrays import Floats
from microfacies.embedding.graph import GraphBuilder

ARCHITECTURE = "mobilenetv4_conv_small"
#: The blocks that are used of each stage. The stem halves the size, as does each stage's first.
_BLOCKS = (2, 2, 6, 2)
_NORM = ("weight", "bias", "running_mean", "running_var")


def build_mobilenet(weights: Mapping[str, Floats]) -> bytes:
    """Give a graph of each block's channel means and mean squares, in cells of 32×32 pixels."""
    graph = GraphBuilder()

    def convolve(source: str, layer: str, norm: str, stride: int = 1, relu: bool = True) -> str:
        """Add a convolution, with the batch normalisation after it folded into its weights."""
        gain, shift, mean, variance = (weights[f"{norm}.{n}"].astype(np.float32) for n in _NORM)
        gain /= np.sqrt(variance + 1e-5)
        kernels = weights[f"{layer}.weight"] * gain[:, None, None, None]
        groups = len(kernels) if kernels.shape[1] == 1 else 1
        sums = graph.convolve(source, kernels, shift - mean * gain, stride, groups)
        return graph.add("Relu", sums) if relu else sums

    def add_bottleneck(source: str, block: str, stride: int) -> str:
        maps = source
        # A block may lack either of its depthwise layers.
        for part in ("dw_start", "pw_exp", "dw_mid", "pw_proj"):
            if part.startswith("pw") or f"{block}.{part}.conv.weight" in weights:
                step, relu = stride if part == "dw_mid" else 1, part in ("pw_exp", "dw_mid")
                maps = convolve(maps, f"{block}.{part}.conv", f"{block}.{part}.bn", step, relu)
        return graph.add("Add", maps, source) if stride == 1 else maps

    maps, means, squares = convolve("image", "conv_stem", "bn1", 2), [], []
    for stage, count in enumerate(_BLOCKS):
        cell = [2 ** (len(_BLOCKS) - 1 - stage)] * 2
        for number in range(count):
            block, stride = f"blocks.{stage}.{number}", 1 if number else 2
            if stage < 2:
                maps = convolve(maps, f"{block}.conv", f"{block}.bn1", stride)
            else:
                maps = add_bottleneck(maps, block, stride)
            squared = graph.add("Mul", maps, maps)
            means.append(graph.add("AveragePool", maps, kernel_shape=cell, strides=cell))
            squares.append(graph.add("AveragePool", squared, kernel_shape=cell, strides=cell))
    return graph.finish(3, [graph.add("Concat", *grids, axis=1) for grids in (means, squares)])
