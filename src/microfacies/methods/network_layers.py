"""The layers of the micro-CT paper's Table 1, in an order that is quick and computes the same."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from microfacies.methods.network_predictor import PYRAMID, SIDE

HIDDEN = 200
DROPOUT = 0.5
_FEATURES = {
    "cnn": 32 * (SIDE // 8) ** 2,
    "cnn-spp": 32 * sum(count**2 for count in PYRAMID),
    "cnn-gap": 32,
    "cnn-spp-gap": 32,
}
#: Pooled pixels in one strip of the first block: 4 × 64 floats each fit a core's own cache.
_STRIP = 512


class Network(nn.Module):
    """Models 1 to 4. ReLU and max pooling commute, so pooling comes first and saves 3/4 of it."""

    def __init__(self, name: str, classes: int) -> None:
        super().__init__()
        self.name = name
        self.first = nn.Conv2d(1, 64, 3, padding=1)
        self.second = nn.Conv2d(64, 48, 3, padding=1)
        self.third = nn.Conv2d(48, 32, 3, padding=1)
        self.hidden = nn.Linear(_FEATURES[name], HIDDEN)
        self.output = nn.Linear(HIDDEN, classes)
        for layer in (self.second, self.third):
            layer.weight.data = layer.weight.data.contiguous(memory_format=torch.channels_last)

    def extract_features(self, images: Tensor) -> Tensor:
        """Turn (images, 1, rows, columns) into the input of the fully connected layer."""
        if images.is_cpu and len(images) == 1:
            maps = _FirstBlock.apply(images[0, 0], self.first.weight, self.first.bias)
        else:
            maps = self.first(images).contiguous(memory_format=torch.channels_last)
            maps = functional.max_pool2d(maps, 2).relu()
        maps = self.third(functional.max_pool2d(self.second(maps), 2).relu())
        if self.name == "cnn":
            return functional.max_pool2d(maps, 2).relu().flatten(1)
        if self.name == "cnn-gap":
            return maps.relu().mean(dim=(2, 3))  # type: ignore[no-any-return]
        levels = [functional.adaptive_max_pool2d(maps, count).flatten(2) for count in PYRAMID]
        bins = torch.cat(levels, dim=2).relu()
        return bins.flatten(1) if self.name == "cnn-spp" else bins.mean(dim=2)

    def score(self, hidden: Tensor, kept: Tensor) -> Tensor:
        """Score the hidden layer's sums. `kept` is 1 for the neurons that dropout leaves."""
        return self.output(hidden.relu() * kept / (1 - DROPOUT))  # type: ignore[no-any-return]


class _FirstBlock(torch.autograd.Function):
    """Convolution, pooling and ReLU of one image, a strip at a time.

    The convolution's output is 16 MB, and writing it out and reading it back takes far longer than
    computing it. Here it never leaves the cache: the backward pass computes it again.
    """

    @staticmethod
    def forward(ctx: Any, image: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        rows, columns = image.shape[0] // 2, image.shape[1] // 2
        # One row a pooled pixel: the 4×4 pixels under its four 3×3 windows.
        padded = functional.pad(image, (1, 1, 1, 1))
        patches = padded.unfold(0, 4, 2).unfold(1, 4, 2).reshape(-1, 16)
        kernels = _spread_filters(weight)
        peaks = image.new_empty(len(patches), len(weight))
        for strip, out in zip(
            torch.split(patches, _STRIP), torch.split(peaks, _STRIP), strict=True
        ):
            torch.amax((strip @ kernels).view(len(strip), 4, -1), dim=1, out=out)
        maps = (peaks + bias).relu_()
        ctx.save_for_backward(patches, kernels, peaks, maps)
        return maps.view(1, rows, columns, -1).permute(0, 3, 1, 2)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor, Tensor]:
        patches, kernels, peaks, maps = ctx.saved_tensors
        gradient = gradient.permute(0, 2, 3, 1).reshape(maps.shape)
        gradient = torch.ops.aten.threshold_backward(gradient, maps, 0)
        total = torch.zeros_like(kernels)
        for strip, peak, share in zip(
            *(t.split(_STRIP) for t in (patches, peaks, gradient)), strict=True
        ):
            wins = (strip @ kernels).view(len(strip), 4, -1).eq_(peak[:, None])
            # Windows tie where the image is flat. They are then alike, and share the gradient.
            total.addmm_(strip.T, wins.mul_((share / wins.sum(dim=1))[:, None]).flatten(1))
        grids = total.view(4, 4, 2, 2, -1)
        weight = sum(grids[y : y + 3, x : x + 3, y, x] for y in range(2) for x in range(2))
        return None, weight.permute(2, 0, 1)[:, None], gradient.sum(dim=0)  # type: ignore[union-attr]


def _spread_filters(weight: Tensor) -> Tensor:
    """Put each 3×3 filter at its four places in a 4×4 patch, as (16, 4 × filters)."""
    placed = [functional.pad(weight, (x, 1 - x, y, 1 - y)) for y in range(2) for x in range(2)]
    return torch.cat(placed).flatten(1).T.contiguous()
