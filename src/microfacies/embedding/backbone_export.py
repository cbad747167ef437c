"""Turn a timm network into an ONNX graph of channel moments. Only this step needs PyTorch."""

import contextlib
import io
import logging
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import timm
import torch
from torch.nn import functional

from microfacies.embedding.library_errors import first_line
from microfacies.errors import MicrofaciesError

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
        for depth in self._depths(probe):
            stride = round(probe.shape[2] / depth.shape[2])
            if stride > _COARSEST or self.strides.count(_COARSEST) == _BLOCKS_AT_COARSEST:
                break
            self.strides.append(stride)

    def _depths(self, image: torch.Tensor) -> Iterator[torch.Tensor]:
        """Every block of a MobileNet or EfficientNet; the stages that timm offers for the rest."""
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
        for stride, depth in zip(self.strides, self._depths(image), strict=False):
            cell = max(1, self.strides[-1] // stride)
            means.append(functional.avg_pool2d(depth, cell))
            squares.append(functional.avg_pool2d(depth * depth, cell))
        return self._joined(means), self._joined(squares)

    def _joined(self, grids: list[torch.Tensor]) -> torch.Tensor:
        if not self.by_block:
            # Networks that do not pad give grids a cell or two apart in size.
            rows, columns = grids[-1].shape[2:]
            grids = [cells[:, :, :rows, :columns] for cells in grids]
        return torch.cat(grids, dim=1)


def export_backbone(name: str, folder: Path | None) -> bytes:
    """Download or read the weights, and give the graph."""
    with _quietly(), torch.no_grad():
        network = _pretrained(name, folder)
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
                f"The backbone {name} cannot be exported to ONNX ({first_line(error)}). "
                "Choose another with --backbone."
            ) from error
    assert program is not None
    model = program.model_proto
    # The exporter notes a stack trace, with this computer's paths, on every node.
    for holder in (model.graph, *model.graph.node, *model.graph.value_info):
        holder.ClearField("metadata_props")
    return bytes(model.SerializeToString())


def _pretrained(name: str, folder: Path | None) -> Any:
    hub_name = name.removeprefix("timm/")
    if folder is None and not timm.is_model(hub_name):
        raise MicrofaciesError(
            f'"{name}" is neither a folder nor a timm model. Give --backbone a name from '
            "https://huggingface.co/timm, such as resnet18.a1_in1k."
        )
    source = hub_name if folder is None else f"local-dir:{folder}"
    try:
        return timm.create_model(source, pretrained=True, features_only=True).eval()
    except Exception as error:  # The hub client, its HTTP library and timm each have their own.
        remedy = (
            "Copy its two files again."
            if folder
            else "Connect to the internet once, or copy config.json and model.safetensors from "
            f"https://huggingface.co/timm/{hub_name} into a folder and give it with --backbone."
        )
        if "No space left" in str(error) or "not enough space" in str(error):
            remedy = "Free some space, or set HF_HOME to a folder on another disk."
        raise MicrofaciesError(
            f"Cannot load the backbone {name} ({first_line(error)}). {remedy}"
        ) from error


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """timm and the exporter report on matters that a user cannot act on."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            yield
    finally:
        logging.disable(before)
