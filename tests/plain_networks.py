"""Table 1 of the micro-CT paper, layer for layer, in plain PyTorch.

The tests hold the tuned networks to this, and the benchmarks time them against it.
"""

import torch
from torch import nn
from torch.nn import functional

FEATURES = {"cnn": 32 * 32 * 32, "cnn-spp": 32 * 21, "cnn-gap": 32, "cnn-spp-gap": 32}


class PlainNetwork(nn.Module):
    def __init__(self, name, classes=3):
        super().__init__()
        self.name = name
        self.first = nn.Conv2d(1, 64, 3, padding=1)
        self.second = nn.Conv2d(64, 48, 3, padding=1)
        self.third = nn.Conv2d(48, 32, 3, padding=1)
        self.hidden = nn.Linear(FEATURES[name], 200)
        self.output = nn.Linear(200, classes)

    def forward(self, images, kept=None):
        """`kept` fixes the neurons that dropout leaves."""
        maps = functional.max_pool2d(self.first(images).relu(), 2)
        maps = functional.max_pool2d(self.second(maps).relu(), 2)
        maps = self.third(maps).relu()
        if self.name == "cnn":
            maps = functional.max_pool2d(maps, 2)
        if "spp" in self.name:
            levels = [functional.adaptive_max_pool2d(maps, n).flatten(2) for n in (1, 2, 4)]
            maps = torch.cat(levels, dim=2)
        if "gap" in self.name:
            maps = maps.flatten(2).mean(dim=2)
        hidden = self.hidden(maps.flatten(1)).relu()
        if kept is None:
            return self.output(functional.dropout(hidden, 0.5, self.training))
        return self.output(2 * hidden * kept)
