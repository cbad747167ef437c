"""The keyword options that the verbs share. Each is the flag of the same name."""

import os
import platform
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, TypedDict

import numpy as np

from microfacies.catalog.build import Layout, PathLike
from microfacies.catalog.sheets.columns import Columns
from microfacies.catalog.specimen import Catalog, Kind
from microfacies.embedding.extract import Extracted
from microfacies.errors import MicrofaciesError
from microfacies.readers.ct import Hints, parse_shape
from microfacies.runtime.progress import Progress
from microfacies.runtime.resources import Runtime, open_runtime
from microfacies.version import __version__
from microfacies.views.view import Axis, Recipe


class DataOptions(TypedDict, total=False):
    kind: Kind | None
    specimens: Literal["files", "folders"] | None
    target: str | None
    path_column: str | None
    specimen_column: str | None
    fold_column: str | None
    well_column: str | None
    depth_column: str | None
    pixel_size_column: str | None
    light_column: str | None
    objective_column: str | None
    pixel_size_um: float | None
    bar_um: float | str | None
    bars: PathLike | None
    slices: int | None
    axis: Axis | None
    raw_shape: str | None
    raw_dtype: str | None
    raw_offset: int | None
    variable: str | None
    jobs: int | None
    cluster: str | None
    progress: Progress | None


class AnswerOptions(DataOptions, total=False):
    min_confidence: float | None
    min_lead: float | None
    mixed_lead: float | None
    max_error: float | None


class FitOptions(AnswerOptions, total=False):
    task: Literal["classes", "number"] | None
    log_target: bool
    group_by: str | None
    folds: int | None
    seed: int
    backbone: str | None
    native_size: bool
    max_epochs: int | None
    batch_size: int | None
    patience: int | None
    device: Literal["auto", "cpu", "cuda"]


_LONG_SERIES = 100
_CHOICES = {
    "kind": ("thin-section", "ct"),
    "specimens": ("files", "folders"),
    "task": ("classes", "number"),
    "axis": ("z", "y", "x"),
    "device": ("auto", "cpu", "cuda"),
}
_RANGES: dict[str, tuple[float, float]] = {
    "slices": (1, 10_000),
    "max_epochs": (1, 100_000),
    "batch_size": (1, 4096),
    "patience": (1, 100_000),
    "seed": (0, 2**32 - 1),
    "min_confidence": (0, 1),
    "min_lead": (0, 1),
    "mixed_lead": (0, 1),
    "max_error": (0.001, 0.5),
}


def check(options: Mapping[str, Any], known: type) -> None:
    """Refuse a misspelt option, which would otherwise be ignored, and a value out of range."""
    for name, value in options.items():
        if name not in known.__annotations__:
            raise TypeError(f"unexpected keyword argument {name!r}")
        flag = f"--{name.replace('_', '-')}"
        if value is not None and name in _CHOICES and value not in _CHOICES[name]:
            raise MicrofaciesError(f'{flag} is "{value}". Give {" or ".join(_CHOICES[name])}.')
        low, high = _RANGES.get(name, (value, value))
        if value is not None and name in _RANGES and not low <= value <= high:
            raise MicrofaciesError(f"{flag} is {value}. Give {low} to {high}.")


def runtime_of(options: Mapping[str, Any]) -> AbstractContextManager[Runtime]:
    return open_runtime(options.get("jobs"), options.get("progress"), options.get("cluster"))


def layout_of(options: Mapping[str, Any], kind: Kind | None = None) -> Layout:
    """`kind` is the model's, where there is a model."""
    get = options.get
    if kind and get("kind") not in (None, kind):
        raise MicrofaciesError(f"The model is for {kind} images, not {get('kind')}.")
    columns = Columns(
        path=get("path_column"),
        label=get("target"),
        specimen=get("specimen_column"),
        fold=get("fold_column"),
        pixel_size_um=get("pixel_size_column"),
        well=get("well_column"),
        depth=get("depth_column"),
        light=get("light_column"),
        group_by=get("group_by"),
        objective=get("objective_column"),
    )
    shape = parse_shape(options["raw_shape"]) if get("raw_shape") else None
    hints = Hints(shape, get("raw_dtype"), get("raw_offset"), get("variable"))
    return Layout(kind or get("kind"), get("specimens"), columns, get("pixel_size_um"), hints)


def recipe_of(options: Mapping[str, Any], usual: Recipe) -> Recipe:
    """The slice count and the axis follow the data at hand, so an option wins over a model."""
    slices = int(options.get("slices") or usual.slices)
    return replace(usual, slices=slices, axis=options.get("axis") or usual.axis)


def run_record(
    command: str, catalog: Catalog, settings: Mapping[str, Any], labels: object
) -> dict[str, Any]:
    """The start of `run.json`."""
    if isinstance(labels, str | os.PathLike):
        settings = {**settings, "labels": Path(labels)}
    plain = {
        name: _as_json(value)
        for name, value in settings.items()
        if value is not None and name != "progress"
    }
    libraries = ("numpy", "onnxruntime", "pillow", "scipy")
    return {
        "format_version": 3,
        "command": command,
        "kind": catalog.kind,
        "data": catalog.root and str(catalog.root),
        "settings": plain,
        "seed": plain.get("seed", 0),
        "versions": {"microfacies": __version__, "python": platform.python_version()}
        | {name: version(name) for name in libraries},
        "sheet": catalog.sheet,
        "headers": dict(catalog.headers),
        "units": dict(catalog.units),
        "sheet_rows": {s.name: s.row for s in catalog.specimens if s.row},
        "model": None,
        "metrics": {},
        "notes": list(catalog.notes),
        "skipped": _skipped(catalog),
        "failed": {},
        "left_out": {},
    }


def _skipped(catalog: Catalog) -> dict[str, str]:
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


def _as_json(value: object) -> object:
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
