"""Turn any timm network into an ONNX graph of channel moments, with PyTorch."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import timm
import torch
from torch.nn import functional

from microfacies.errors import MicrofaciesError, quote_error

#: Texture is in the early layers: past two blocks at 1/32 size, more cost time and add nothing.
_BLOCKS_AT_COARSEST = 2
_COARSEST = 32


class _Moments(torch.nn.Module):
    """The mean and mean square of every channel at each depth, in cells of one coarse grid."""

    def __init__(self, network: Any, probe: torch.Tensor) -> None:
        super().__init__()
        self.network = network
        self.by_block = hasattr(network, "conv_stem") and hasattr(network, "blocks")
        self.strides: list[int] = []
        for depth in self._run_blocks(probe):
            stride = round(probe.shape[2] / depth.shape[2])
            if stride > _COARSEST or self.strides.count(_COARSEST) == _BLOCKS_AT_COARSEST:
                break
            self.strides.append(stride)

    def _run_blocks(self, image: torch.Tensor) -> Iterator[torch.Tensor]:
        """Yield the output of each block of a MobileNet or EfficientNet, or else of each stage."""
        network = self.network
        if not self.by_block:
            channels_last = getattr(network, "output_fmt", "NCHW") == "NHWC"
            yield from (d.permute(0, 3, 1, 2) if channels_last else d for d in network(image))
            return
        depth = network.bn1(network.conv_stem(image))
        depth = network.act1(depth) if hasattr(network, "act1") else depth
        for stage in network.blocks:
            for block in stage:
                depth = block(depth)
                yield depth

    def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        means, squares = [], []
        for stride, depth in zip(self.strides, self._run_blocks(image), strict=False):
            cell = max(1, self.strides[-1] // stride)
            means.append(functional.avg_pool2d(depth, cell))
            squares.append(functional.avg_pool2d(depth * depth, cell))
        return self._join(means), self._join(squares)

    def _join(self, grids: list[torch.Tensor]) -> torch.Tensor:
        if not self.by_block:
            # Networks that do not pad give grids a cell or two apart in size.
            rows, columns = grids[-1].shape[2:]
            grids = [cells[:, :, :rows, :columns] for cells in grids]
        return torch.cat(grids, dim=1)


def export_backbone(name: str, folder: Path | None) -> bytes:
    """Give the graph of the timm model in `folder`, or else of the hub's model called `name`."""
    if folder is None and not timm.is_model(name):
        raise MicrofaciesError(
            f'"{name}" is neither a folder nor a timm model. Give --backbone a name from '
            "https://huggingface.co/timm, such as resnet18.a1_in1k."
        )
    source = name if folder is None else f"local-dir:{folder}"
    with torch.no_grad():
        network: Any = timm.create_model(source, pretrained=True, features_only=True).eval()
        config = network.pretrained_cfg
        fixed = config.get("fixed_input_size", False)
        probe = torch.zeros(1, *(config["input_size"] if fixed else (3, 320, 448)))
        sides = {axis: _COARSEST * torch.export.Dim(f"cells{axis}", min=2) for axis in (2, 3)}
        try:
            program = torch.onnx.export(
                _Moments(network, probe).eval(),
                (probe,),
                input_names=["image"],
                dynamic_shapes=None if fixed else (sides,),
                dynamo=True,
                verbose=False,
            )
        except Exception as error:
            raise MicrofaciesError(
                f"The backbone {name} cannot be exported to ONNX ({quote_error(error)}). "
                "Choose another with --backbone."
            ) from error
    assert program is not None
    model = program.model_proto
    # The exporter notes a stack trace, with this computer's paths, on every node.
    for holder in (model.graph, *model.graph.node, *model.graph.value_info):
        holder.ClearField("metadata_props")
    return bytes(model.SerializeToString())
