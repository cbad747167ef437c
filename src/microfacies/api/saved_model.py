"""The start of a run with a finished model, which `predict` and `evaluate` share."""

import os
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from microfacies.api.bar_scale import scale_by_bars
from microfacies.api.options import (
    layout_of,
    recipe_of,
    run_record,
)
from microfacies.catalog.build import Data, Labels, PathLike, build_catalog
from microfacies.catalog.sheets.sheet import header_key
from microfacies.catalog.sheets.table import read_sheet
from microfacies.catalog.specimen import Catalog
from microfacies.fitting.fitted import SYNTHETIC_NOTICE, Fitted
from microfacies.fitting.model import Model, load_model
from microfacies.results.results import Results


def open_model(
    command: str,
    model: Model | PathLike,
    data: Data,
    labels: Labels | None,
    options: Mapping[str, Any],
) -> tuple[Model, Fitted, Catalog, Results]:
    path = None if isinstance(model, Model) else str(Path(model).resolve())
    loaded = model if isinstance(model, Model) else load_model(model)
    fitted = replace(loaded.fitted, target=loaded.fitted.target.ruled(options))
    catalog = _catalog_for(loaded, data, labels, options, labelled=command == "evaluate")
    catalog = scale_by_bars(catalog, options)
    run = run_record(command, catalog, options, labels)
    run["model"] = {"path": path, "sha256": loaded.sha256, "method": loaded.method}
    run["model"] |= {key: loaded.run.get(key) for key in ("scored", "scheme", "grouping")}
    run["model"]["metrics"] = loaded.run["metrics"].get(loaded.method)
    run["model"]["synthetic"] = fitted.synthetic
    run["notes"][:0] = [SYNTHETIC_NOTICE] * fitted.synthetic
    run["classes"], run["target"] = list(loaded.classes), loaded.run["target"]
    run["rule"] = fitted.target.stored().get("rule")
    run["recipe"] = asdict(recipe_of(options, loaded.recipe))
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


def _catalog_for(
    model: Model, data: Data, labels: Labels | None, options: Mapping[str, Any], labelled: bool
) -> Catalog:
    """The labels are in the column that the model learnt from, if the sheet has it.

    Otherwise they are under `label`, but facies codes there are no measurements of a number.
    """
    name, is_foreign = model.run["target"]["name"], False
    is_sheet = isinstance(data, str | os.PathLike) and isinstance(labels, str | os.PathLike)
    if is_sheet and not options.get("target") and header_key(name) != "label":
        is_there = read_sheet(Path(str(labels)), options.get("path_column") or "path").column(name)
        is_foreign = not (is_there or model.classes)
        options = {**options, "target": name if is_there or (is_foreign and labelled) else None}
    catalog = build_catalog(data, labels, layout_of(options, model.recipe.kind), labelled)
    if not (is_foreign and "label" in catalog.headers):
        return catalog
    specimens = (
        replace(each, label=None, facts={**each.facts, "label": each.label or ""})
        for each in catalog.specimens
    )
    return replace(catalog, specimens=tuple(specimens))
