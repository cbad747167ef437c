"""The start of a run with a finished model, which `predict` and `evaluate` share."""

import os
from dataclasses import asdict, replace
from pathlib import Path

from microfacies.api.bar_scale import scale_by_bars
from microfacies.api.inputs import make_layout, make_recipe
from microfacies.api.run_record import start_record
from microfacies.catalog.build import Data, build_catalog
from microfacies.catalog.sheets.sheet import header_key
from microfacies.catalog.sheets.table import read_sheet
from microfacies.catalog.specimen import Catalog
from microfacies.fitting.fitted import SYNTHETIC_NOTICE, Fitted
from microfacies.fitting.model import Model, load_model
from microfacies.options import (
    AnswerOptions,
    PathLike,
)
from microfacies.results.results import Results


def open_model(
    command: str, model: Model | PathLike, data: Data, options: AnswerOptions
) -> tuple[Model, Fitted, Catalog, Results]:
    """The model, its fit under any thresholds that are given, the specimens, and empty results."""
    path = None if isinstance(model, Model) else str(Path(model).resolve())
    loaded = model if isinstance(model, Model) else load_model(model)
    fitted = replace(loaded.fitted, target=loaded.fitted.target.ruled(options))
    catalog = _build_model_catalog(loaded, data, options, labelled=command == "evaluate")
    catalog = scale_by_bars(catalog, options)
    run = start_record(command, catalog, options)
    run["model"] = {"path": path, "sha256": loaded.sha256, "method": loaded.method}
    run["model"] |= {key: loaded.run.get(key) for key in ("scored", "scheme", "grouping")}
    run["model"]["metrics"] = loaded.run["metrics"].get(loaded.method)
    run["notes"][:0] = [SYNTHETIC_NOTICE] * fitted.synthetic
    run["classes"], run["target"] = list(loaded.classes), loaded.run["target"]
    run["rule"] = fitted.target.stored().get("rule")
    run["recipe"] = asdict(make_recipe(options, loaded.recipe))
    if fitted.familiar is None:
        run["notes"].append(
            "This model is from version 0.1, so it is not calibrated, masks no scale bars and "
            "cannot tell an unfamiliar rock. Train it again to get these."
        )
    elif not (fitted.screen or fitted.predictor.parts().settings.get("scale_um")):
        run["notes"].append(
            "This model is from version 0.2, so it cannot tell another magnification, and knows "
            "little of other cameras. Train it again to get these."
        )
    if fitted.doubt:
        run["notes"].append(f"No answer is accepted, because {fitted.doubt}.")
    return loaded, fitted, catalog, Results(run)


def _build_model_catalog(
    model: Model, data: Data, options: AnswerOptions, labelled: bool
) -> Catalog:
    """List the specimens, with labels from the column that the model learnt from.

    In a sheet without that column they are under `label`. For a model of a number, that one is
    only carried along, since it may hold facies codes.
    """
    name, labels, is_foreign = model.run["target"]["name"], options.get("labels"), False
    is_sheet = isinstance(data, str | os.PathLike) and isinstance(labels, str | os.PathLike)
    if is_sheet and not options.get("target") and header_key(name) != "label":
        is_there = read_sheet(Path(str(labels)), options.get("path_column") or "path").column(name)
        is_foreign = not (is_there or model.classes)
        options = {**options, "target": name if is_there or (is_foreign and labelled) else None}
    catalog = build_catalog(data, labels, make_layout(options, model.recipe.kind), labelled)
    if not (is_foreign and "label" in catalog.headers):
        return catalog
    specimens = (
        replace(each, label=None, facts={**each.facts, "label": each.label or ""})
        for each in catalog.specimens
    )
    return replace(catalog, specimens=tuple(specimens))
