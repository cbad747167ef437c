"""The start of a run with a finished model, which `predict` and `evaluate` share."""

from dataclasses import asdict, replace
from pathlib import Path

from microfacies.api.inputs import make_layout, make_recipe
from microfacies.api.run_record import start_record
from microfacies.catalog.build import Data, build_catalog
from microfacies.catalog.specimen import Catalog
from microfacies.embedding.bar_scale import scale_by_bars
from microfacies.fitting.fitted import SYNTHETIC_NOTICE, Fitted
from microfacies.fitting.model import Model, load_model
from microfacies.options import AnswerOptions, PathLike
from microfacies.results.results import Results
from microfacies.runtime.resources import Runtime


def open_model(
    command: str, model: Model | PathLike, data: Data, options: AnswerOptions, runtime: Runtime
) -> tuple[Model, Fitted, Catalog, Results]:
    """The model, its fit under any thresholds that are given, the specimens, and empty results."""
    path = None if isinstance(model, Model) else str(Path(model).resolve())
    loaded = model if isinstance(model, Model) else load_model(model)
    fitted = replace(loaded.fitted, target=loaded.fitted.target.with_options(options))
    learnt = loaded.run["target"]["name"], not loaded.classes
    layout = replace(make_layout(options, loaded.recipe.kind), model_target=learnt)
    catalog = build_catalog(data, options.get("labels"), layout, labelled=command == "evaluate")
    catalog = scale_by_bars(catalog, runtime, options.get("bar_um"), options.get("bars"))
    run = start_record(command, catalog, options)
    run["model"] = {"path": path, "sha256": loaded.sha256, "method": loaded.method}
    record = ("scored", "scheme", "grouping", "ungrouped")
    run["model"] |= {key: loaded.run.get(key) for key in record}
    run["model"]["metrics"] = loaded.run["metrics"].get(loaded.method)
    run["notes"][:0] = [SYNTHETIC_NOTICE] * fitted.synthetic
    run["classes"], run["target"] = list(loaded.classes), loaded.run["target"]
    run["rule"] = fitted.target.to_json().get("rule")
    run["recipe"] = asdict(make_recipe(options, loaded.recipe))
    run["notes"] += filter(None, [loaded.outdated])
    if fitted.doubt:
        run["notes"].append(f"No answer is accepted, because {fitted.doubt}.")
    return loaded, fitted, catalog, Results(run)
