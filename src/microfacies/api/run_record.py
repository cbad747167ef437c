"""Start a run's record, with or without a finished model, and note what failed."""

import os
import platform
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from microfacies.api.inputs import make_layout, make_recipe
from microfacies.catalog.build import Data, build_catalog
from microfacies.catalog.specimen import Catalog
from microfacies.embedding.bar_scale import scale_by_bars
from microfacies.embedding.extract import Extracted
from microfacies.errors import MicrofaciesError
from microfacies.fitting.fitted import SYNTHETIC_NOTICE, Fitted
from microfacies.fitting.model import Model, load_model
from microfacies.options import DEFAULTS, AnswerOptions, DataOptions, FitOptions, PathLike
from microfacies.record import ModelRecord, Note, Run, Scoring
from microfacies.results.results import Results
from microfacies.runtime.resources import Runtime
from microfacies.version import __version__

_LONG_SERIES = 100
_SETTINGS = FitOptions.__annotations__.keys() - {"labels", "progress"}


def start_record(command: str, catalog: Catalog, options: DataOptions, **own: Any) -> Run:
    """A run's record before any work. Its settings are the shared options, and the verb's `own`."""
    settings: dict[str, Any] = {
        name: value for name, value in options.items() if name in _SETTINGS
    } | own
    if isinstance(labels := options.get("labels"), str | os.PathLike):
        settings["labels"] = Path(labels)
    libraries = ("numpy", "onnxruntime", "pillow", "scipy")
    return Run(
        command=command,
        kind=catalog.kind,
        data=str(catalog.root) if catalog.root else None,
        settings={name: _to_json(value) for name, value in settings.items()},
        seed=int(settings.get("seed", DEFAULTS["seed"])),
        versions={"microfacies": __version__, "python": platform.python_version()}
        | {name: version(name) for name in libraries},
        sheet=catalog.sheet,
        headers=dict(catalog.headers),
        units=dict(catalog.units),
        sheet_rows={s.name: s.row for s in catalog.specimens if s.row},
        notes=list(catalog.notes),
        skipped=_list_skipped(catalog),
    )


def open_model(
    command: str, model: Model | PathLike, data: Data, options: AnswerOptions, runtime: Runtime
) -> tuple[Model, Fitted, Catalog, Results]:
    """The model, its fit under any thresholds that are given, the specimens, and empty results."""
    path = None if isinstance(model, Model) else str(Path(model).resolve())
    loaded = model if isinstance(model, Model) else load_model(model)
    fitted = replace(loaded.fitted, target=loaded.fitted.target.apply_options(options))
    learnt = loaded.record.target.name, not loaded.classes
    layout = replace(make_layout(options, loaded.recipe.kind), model_target=learnt)
    catalog = build_catalog(data, options.get("labels"), layout, labelled=command == "evaluate")
    catalog = scale_by_bars(catalog, runtime, options.get("bar_um"), options.get("bars"))
    run = start_record(command, catalog, options)
    trained = loaded.record
    scoring = {name: getattr(trained, name) for name in Scoring.__struct_fields__}
    metrics = trained.metrics.get(loaded.method)
    run.model = ModelRecord(
        path, loaded.sha256, loaded.method, metrics, fitted.synthetic, **scoring
    )
    run.notes[:0] = [Note(SYNTHETIC_NOTICE, "synthetic")] * fitted.synthetic
    run.classes, run.target = list(loaded.classes), trained.target
    run.rule = fitted.target.to_json().get("rule")
    run.recipe = asdict(make_recipe(options, loaded.recipe))
    run.notes += filter(None, [loaded.outdated])
    if fitted.doubt:
        run.notes.append(f"No answer is accepted, because {fitted.doubt}.")
    return loaded, fitted, catalog, Results(run)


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


def record_failures(run: Run, items: Iterable[Extracted], total: int) -> None:
    """Note the specimens that failed. Where all `total` did, nothing can be done."""
    run.failed = {item.specimen.name: item.problem for item in items if item.problem}
    if len(run.failed) >= total:
        name, problem = next(iter(run.failed.items()))
        others = f" The other {total - 1} failed too." if total > 1 else ""
        raise MicrofaciesError(f"No specimen could be read. {name}: {problem}{others}")
