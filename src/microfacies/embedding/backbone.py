"""The frozen network under `texture`: fetched and made a graph once, then read from the cache."""

import contextlib
import io
import json
import logging
import os
import warnings
from collections.abc import Iterator
from pathlib import Path

from microfacies.embedding.graph import Graph
from microfacies.embedding.mobilenet import ARCHITECTURE, build_mobilenet
from microfacies.errors import MicrofaciesError, quote_error, require_networks
from microfacies.runtime.progress import Progress
from microfacies.runtime.workstore import digest, get_cache_folder
from microfacies.runtime.writing import write_atomically

DEFAULT_BACKBONE = f"{ARCHITECTURE}.e2400_r224_in1k"
#: Raise this whenever a graph would give other outputs, so that caches are not reused.
_GRAPH_VERSION = 1
_KEY_BYTES = len(digest())
_CONFIG, _WEIGHTS = "config.json", "model.safetensors"
_COPY = f"{_CONFIG} and {_WEIGHTS} from https://huggingface.co/timm/"


def load_backbone(backbone: str | None, progress: Progress) -> Graph:
    """Give the graph of a timm model's name, of a folder of its hub files, or of the default."""
    name = backbone or DEFAULT_BACKBONE
    folder = Path(name) if Path(name).is_dir() else None
    identity = [name] if folder is None else [_read(folder / file) for file in (_CONFIG, _WEIGHTS)]
    path = get_cache_folder() / "backbones" / f"{digest(_GRAPH_VERSION, *identity)}.graph"
    # The file is the graph's key, then the graph, so that damage shows.
    stored = path.read_bytes() if os.access(path, os.R_OK) else b""
    graph = Graph(stored[_KEY_BYTES:])
    if graph.key.encode() != stored[:_KEY_BYTES]:
        with progress.task(f"Preparing {name} (once only)"), _silence():
            graph = Graph(_make_graph(name, folder))
        # A cache that cannot be written only makes the next run slower; the work store says so.
        with contextlib.suppress(MicrofaciesError), write_atomically(path) as partial:
            partial.write_bytes(graph.key.encode() + graph.onnx)
    return graph


def make_dense(backbone: Graph) -> Graph:
    """Give a graph of the dense grids that `backbone` averages over its cells, the finest first.

    It takes `level_light`'s image, with sides that 32 divides. The default backbone gives 12 grids
    of (1, channels, rows, columns), from a quarter of the image's size to a 32nd.
    """
    import onnx

    model = onnx.shape_inference.infer_shapes(onnx.load_from_string(backbone.onnx))
    # These grids alone are multiplied by themselves, for their mean squares.
    grids = [n.input[0] for n in model.graph.node if n.op_type == "Mul" and len({*n.input}) == 1]
    return Graph(onnx.utils.Extractor(model).extract_model(["image"], grids).SerializeToString())


def _read(file: Path) -> bytes:
    if not file.is_file():
        raise MicrofaciesError(
            f"The backbone folder {file.parent} has no {file.name}. "
            f"Copy {_COPY}{DEFAULT_BACKBONE} into it."
        )
    return file.read_bytes()


def _make_graph(name: str, folder: Path | None) -> bytes:
    """Build the default network from its weights, or export any other with PyTorch."""
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    hub_name = name.removeprefix("timm/")
    try:
        if folder:
            config = json.loads(_read(folder / _CONFIG))
            if config["architecture"] == ARCHITECTURE and not config.get("model_args"):
                return build_mobilenet(load_file(folder / _WEIGHTS))
        elif hub_name == DEFAULT_BACKBONE:
            return build_mobilenet(load_file(hf_hub_download(f"timm/{hub_name}", _WEIGHTS)))
        user = f'"{name}" is neither the default backbone nor a folder that holds it, so it'
        require_networks(user, "torch", "timm", "onnxscript")
        from microfacies.embedding.backbone_export import export_backbone

        return export_backbone(hub_name, folder)
    except MicrofaciesError:
        raise
    except Exception as error:  # The hub client, its HTTP library and timm each have their own.
        remedy = "Copy its two files again."
        if "No space left" in str(error) or "not enough space" in str(error):
            remedy = "Free some space, or set HF_HOME to a folder on another disk."
        elif folder is None:
            remedy = (
                f"Connect to the internet once, or copy {_COPY}{hub_name} into a folder and give "
                "it with --backbone."
            )
        raise MicrofaciesError(
            f"Cannot load the backbone {name} ({quote_error(error)}). {remedy}"
        ) from error


@contextlib.contextmanager
def _silence() -> Iterator[None]:
    """Hide what the hub client, timm and the exporter report, on which a user cannot act."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            yield
    finally:
        logging.disable(before)
