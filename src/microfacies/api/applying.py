"""The verbs that use a finished model."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from microfacies.api.options import (
    DataOptions,
    check,
    layout_of,
    recipe_of,
    record_failures,
    run_record,
)
from microfacies.catalog.build import Data, Labels, PathLike, build_catalog
from microfacies.catalog.specimen import Catalog
from microfacies.errors import MicrofaciesError, listed
from microfacies.fitting.apply import apply
from microfacies.fitting.groups import group
from microfacies.fitting.model import Model, load_model
from microfacies.fitting.scores import score
from microfacies.fitting.seen import seen
from microfacies.outputs.destination import check_folder
from microfacies.outputs.tables import EXPORTS, SKIPPED, write_results
from microfacies.results.results import Results
from microfacies.results.store import STORE_NAME
from microfacies.runtime.run import started


def predict(
    model: Model | PathLike,
    data: Data,
    output: PathLike | None = None,
    *,
    labels: Labels | None = None,
    **options: Unpack[DataOptions],
) -> Results:
    """Classify the specimens in `data`, and write the result files if `output` is given.

    `data` is a file, a folder, an array, a list of arrays or a dict of them by specimen name.
    `labels` is a sheet that says which files make a specimen; it needs no label column.
    """
    check(options, DataOptions)
    check_output(output, data, labels)
    model, catalog, results = _begin("predict", model, data, labels, options)
    failed = []
    with started(options.get("jobs"), options.get("progress")) as runtime:
        recipe = recipe_of(options, model.recipe)
        for item in apply(model, catalog.specimens, recipe, runtime, fingerprints=False):
            estimates = None if item.problem else np.stack(item.arrays)
            results.add(model.target, item, estimates, item.doubt(model.predictor.doubt))
            failed += [item] if item.problem else []
    record_failures(results.run, failed, len(catalog.specimens))
    return written(results, output)


def evaluate_model(
    model: Model | PathLike,
    data: Data,
    labels: Labels | None,
    ignore_names: bool,
    options: Mapping[str, Any],
) -> Results:
    """Score `model` on those of the labelled specimens that it has not seen."""
    model, catalog, results = _begin("evaluate", model, data, labels, options)
    run, target = results.run, model.target
    with started(options.get("jobs"), options.get("progress")) as runtime:
        recipe = recipe_of(options, model.recipe)
        everything = list(apply(model, catalog.specimens, recipe, runtime, fingerprints=True))
    record_failures(run, everything, len(everything))
    items = [item for item in everything if not item.problem]

    known = seen(items, model.training, catalog.kind, by_name=not ignore_names)
    labels_given = [item.specimen.label or "" for item in items]
    foreign = {at for at, label in enumerate(labels_given) if not target.spelled(label)}
    left_out = dict.fromkeys(foreign, "its label is not one of the model's classes") | known
    run["left_out"] = {items[at].specimen.name: why for at, why in sorted(left_out.items())}
    reasons = []
    if known:
        first = min(known)
        reasons.append(
            f"The model was trained on {len(known)} of these specimens, so they are left out of "
            f"the score ({items[first].specimen.name} {known[first]})."
        )
        if any(why.startswith("is named") for why in known.values()):
            reasons.append("If they only share names with training specimens, add --ignore-names.")
    if foreign:
        unknown = listed(dict.fromkeys(f'"{labels_given[at]}"' for at in sorted(foreign)))
        reasons.append(
            f"{len(foreign)} specimens are left out of the score because the model cannot give "
            f"their label ({unknown}); its classes are {listed(target.names, 12)}."
        )
    scored = [item for at, item in enumerate(items) if at not in left_out]
    if not scored:
        raise MicrofaciesError(f"Nothing is left to score. {' '.join(reasons)}")
    run["notes"] += reasons

    grouping = group(scored, catalog.kind, options.get("group_by"))
    estimates = [np.stack(item.arrays) for item in scored]
    truth = [item.specimen.label or "" for item in scored]
    run["metrics"] = {model.method: score(target, truth, estimates, grouping.groups.tolist())}
    run["scheme"] = "A saved model"
    run["grouping"] = grouping.rule
    run["scored"] = {"specimens": len(scored), "views": sum(map(len, estimates))}
    for item in everything:
        if item.specimen.name not in run["left_out"]:
            rows = None if item.problem else np.stack(item.arrays)
            results.add(target, item, rows, item.doubt(model.predictor.doubt), method=model.method)
    return results


def check_output(output: PathLike | None, data: Data, labels: Labels | None) -> None:
    if output is not None:
        check_folder(Path(output), data, labels, EXPORTS, [STORE_NAME, SKIPPED])


def written(results: Results, output: PathLike | None) -> Results:
    if output is not None:
        write_results(results, Path(output))
    return results


def _begin(
    command: str,
    model: Model | PathLike,
    data: Data,
    labels: Labels | None,
    options: Mapping[str, Any],
) -> tuple[Model, Catalog, Results]:
    path = None if isinstance(model, Model) else str(Path(model).resolve())
    loaded = model if isinstance(model, Model) else load_model(model)
    layout = layout_of(options, loaded.recipe.kind)
    catalog = build_catalog(data, labels, layout, labelled=command == "evaluate")
    run = run_record(command, catalog, options, labels)
    run["model"] = {"path": path, "sha256": loaded.sha256, "method": loaded.method}
    run["classes"] = list(loaded.classes)
    return loaded, catalog, Results(run)
