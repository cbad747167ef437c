"""The parts of `run.json` that every verb writes."""

import os
import platform
from collections import defaultdict
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from microfacies.catalog.specimen import Catalog
from microfacies.embedding.extract import Extracted
from microfacies.errors import MicrofaciesError
from microfacies.options import DEFAULTS, DataOptions, FitOptions
from microfacies.version import __version__

_LONG_SERIES = 100
_SETTINGS = FitOptions.__annotations__.keys() - {"labels", "progress"}


def start_record(
    command: str, catalog: Catalog, options: DataOptions, **own: Any
) -> dict[str, Any]:
    """A run's record before any work. Its settings are the shared options, and the verb's `own`."""
    settings = {name: value for name, value in options.items() if name in _SETTINGS} | own
    if isinstance(labels := options.get("labels"), str | os.PathLike):
        settings["labels"] = Path(labels)
    libraries = ("numpy", "onnxruntime", "pillow", "scipy")
    return {
        "format_version": 3,
        "command": command,
        "kind": catalog.kind,
        "data": catalog.root and str(catalog.root),
        "settings": {name: _to_json(value) for name, value in settings.items()},
        "seed": _to_json(settings.get("seed", DEFAULTS["seed"])),
        "versions": {"microfacies": __version__, "python": platform.python_version()}
        | {name: version(name) for name in libraries},
        "sheet": catalog.sheet,
        "headers": dict(catalog.headers),
        "units": dict(catalog.units),
        "sheet_rows": {s.name: s.row for s in catalog.specimens if s.row},
        "model": None,
        "metrics": {},
        "notes": list(catalog.notes),
        "skipped": _list_skipped(catalog),
        "failed": {},
        "left_out": {},
    }


def _list_skipped(catalog: Catalog) -> dict[str, str]:
    """Each file that is not used, with the reason. A long series beside a scan is one entry."""
    if catalog.kind != "ct":
        return dict(catalog.skipped)
    alike: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for name, reason in catalog.skipped:
        alike[name.rpartition("/")[0], reason].append(name)
    return {
        name: reason
        for (_, reason), names in alike.items()
        for name in (names if len(names) <= _LONG_SERIES else [f"{names[0]} to {names[-1]}"])
    }


def _to_json(value: object) -> object:
    if isinstance(value, os.PathLike):
        return str(Path(value).resolve())
    return value.item() if isinstance(value, np.generic) else value


def record_failures(run: dict[str, Any], items: Iterable[Extracted], total: int) -> None:
    """Note the specimens that failed. Where all `total` did, nothing can be done."""
    run["failed"] = {item.specimen.name: item.problem for item in items if item.problem}
    if len(run["failed"]) >= total:
        name, problem = next(iter(run["failed"].items()))
        others = f" The other {total - 1} failed too." if total > 1 else ""
        raise MicrofaciesError(f"No specimen could be read. {name}: {problem}{others}")
