"""The frozen network under `texture`: fetched once, exported once, then read from the cache."""

import os
from contextlib import suppress
from pathlib import Path

from microfacies.embedding.graph import Graph
from microfacies.errors import MicrofaciesError
from microfacies.runtime.atomic import replacing
from microfacies.runtime.progress import Progress
from microfacies.runtime.workstore import cache_folder, digest

DEFAULT_BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"
#: Raise this whenever the exported graph changes, so that caches are not reused.
_EXPORT_VERSION = 1
_KEY_BYTES = len(digest())


def load_backbone(backbone: str, progress: Progress) -> Graph:
    """The graph for a timm model's name, or for a folder that holds a copy of its hub files."""
    folder = Path(backbone) if Path(backbone).is_dir() else None
    identity = [backbone] if folder is None else [file.read_bytes() for file in _files(folder)]
    path = cache_folder() / "backbones" / f"{digest(_EXPORT_VERSION, *identity)}.graph"
    # The file is the graph's key, then the graph, so that damage shows.
    stored = path.read_bytes() if os.access(path, os.R_OK) else b""
    graph = Graph(stored[_KEY_BYTES:])
    if graph.key.encode() != stored[:_KEY_BYTES]:
        with progress.task(f"Preparing {backbone} (once only)"):
            from microfacies.embedding.backbone_export import export_backbone

            graph = Graph(export_backbone(backbone, folder))
        # A cache that cannot be written only makes the next run slower; the work store says so.
        with suppress(MicrofaciesError), replacing(path) as partial:
            partial.write_bytes(graph.key.encode() + graph.onnx)
    return graph


def _files(folder: Path) -> list[Path]:
    files = [folder / "config.json", folder / "model.safetensors"]
    for file in files:
        if not file.is_file():
            raise MicrofaciesError(
                f"The backbone folder {folder} has no {file.name}. Copy config.json and "
                f"model.safetensors into it from https://huggingface.co/timm/{DEFAULT_BACKBONE}."
            )
    return files
