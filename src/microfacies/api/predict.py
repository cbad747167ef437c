"""The verbs that use a finished model."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Unpack

from microfacies.api.delivery import claim_output, deliver_results
from microfacies.api.options import (
    AnswerOptions,
    check,
    layout_of,
    recipe_of,
    record_failures,
    run_record,
    runtime_of,
)
from microfacies.catalog.build import Data, Labels, PathLike, build_catalog
from microfacies.catalog.specimen import Catalog
from microfacies.embedding.bar_scale import scale_by_bars
from microfacies.embedding.extract import Extracted, join_notes
from microfacies.embedding.groups import group
from microfacies.errors import MicrofaciesError, join_names
from microfacies.fitting.apply import apply
from microfacies.fitting.fitted import SYNTHETIC_NOTICE, Answer, Fitted, caveats
from microfacies.fitting.model import Model, load_model
from microfacies.fitting.scores import counted, score
from microfacies.fitting.seen import Leaks, find_leaks
from microfacies.results.results import Results, unscored_row
from microfacies.runtime.resources import Runtime
from microfacies.targets.number import Number
from microfacies.targets.task import check_numbers


def predict(
    model: Model | PathLike,
    data: Data,
    output: PathLike | None = None,
    *,
    labels: Labels | None = None,
    report: bool = True,
    **options: Unpack[AnswerOptions],
) -> Results:
    """Classify the specimens in `data`, and write the result files if `output` is given.

    `data` is a file, a folder, an array, a list of arrays or a dict of them by specimen name.
    `labels` is a sheet that says which files make a specimen; it needs no label column.
    """
    check(options, AnswerOptions)
    failed: list[Extracted] = []
    reasons: list[str | None] = []
    noted = []
    with claim_output(output, data, labels), runtime_of(options) as runtime:
        model, fitted, catalog, results = _begin("predict", model, data, labels, options, runtime)
        learnt, repeats = {key for member in model.training for key in member.digests}, []
        recipe = recipe_of(options, model.recipe)
        for outcome in apply(fitted, catalog.specimens, recipe, runtime, scoring=False):
            if isinstance(outcome, Answer):
                results.add(outcome)
                if own := outcome.item.notes:
                    noted.append((outcome.item.specimen.name, own))
                reasons.append(outcome.caveat and sys.intern(outcome.caveat))
                if any(view.digest in learnt for view in outcome.item.views):
                    repeats.append(outcome.item.specimen.name)
            else:
                results.add_failed(outcome, fitted.target)
                failed.append(outcome)
        notes = results.run["notes"]
        notes += join_notes(noted) + caveats(reasons, "The model")
        if repeats:
            notes.append(
                f"The model was trained on {len(repeats)} of these specimens "
                f"({join_names(repeats, 3)}), so its confidence in them says nothing."
            )
        if labels is None and not options.get("specimens") and _could_pool(model, catalog):
            notes.append(
                "Each image was answered by itself, but the model learnt from specimens of "
                "several. If each folder here is one specimen, give --specimens folders."
            )
        record_failures(results.run, failed, len(catalog.specimens))
        return deliver_results(results, output, catalog, model, report, runtime)


def _could_pool(model: Model, catalog: Catalog) -> bool:
    folders = {specimen.name.rpartition("/")[0] for specimen in catalog.specimens}
    is_pooled = any(len(member.paths) > 1 for member in model.training)
    return is_pooled and 1 < len(folders) <= len(catalog.specimens) / 2


def evaluate_model(
    model: Model | PathLike,
    data: Data,
    labels: Labels | None,
    ignore_names: bool,
    options: Mapping[str, Any],
    runtime: Runtime,
) -> tuple[Results, Catalog, Model]:
    """Score `model` on those of the labelled specimens that it has not seen."""
    model, fitted, catalog, results = _begin("evaluate", model, data, labels, options, runtime)
    run, target = results.run, fitted.target
    if isinstance(target, Number):
        check_numbers(catalog.specimens, target, catalog.sheet)
    recipe = recipe_of(options, model.recipe)
    outcomes = list(apply(fitted, catalog.specimens, recipe, runtime, scoring=True))
    record_failures(run, [each for each in outcomes if isinstance(each, Extracted)], len(outcomes))
    answers = [each for each in outcomes if isinstance(each, Answer)]

    items = [answer.item for answer in answers]
    run["notes"] += join_notes((item.specimen.name, item.notes) for item in items)
    leaks = find_leaks(items, model.training, catalog.kind, by_name=not ignore_names)
    left_out, reasons = _left_out(answers, leaks, model)
    run["left_out"] = {items[at].specimen.name: why for at, why in sorted(left_out.items())}
    run["unscored"] = [unscored_row(items[at].specimen) for at in sorted(left_out)]
    kept = [at for at in range(len(answers)) if at not in left_out]
    scored = [answers[at] for at in kept]
    run["scored"] = counted(scored)
    if not run["scored"]["specimens"]:
        reasons += ["The labels all lie between two classes."] * bool(scored)
        raise MicrofaciesError(f"Nothing is left to score. {' '.join(reasons)}")
    run["notes"] += reasons + caveats((answer.caveat for answer in scored), "The model")

    likeness = leaks.likeness.among(kept)
    grouping = group([items[at] for at in kept], catalog.kind, options.get("group_by"), likeness)
    run["metrics"] = {model.method: score(target, scored, grouping.groups.tolist())}
    run["scheme"] = "A saved model"
    run["grouping"], run["ungrouped"] = grouping.rule, grouping.is_ungrouped
    for outcome in outcomes:
        if isinstance(outcome, Extracted):
            results.add_failed(outcome, target, method=model.method)
        elif outcome.item.specimen.name not in run["left_out"]:
            results.add(outcome, method=model.method)
    return results, catalog, model


def _left_out(
    answers: Sequence[Answer], leaks: Leaks, model: Model
) -> tuple[dict[int, str], list[str]]:
    """The places of the specimens that cannot be scored, each with why, and notes that say so."""
    target, known = model.fitted.target, leaks.reasons
    foreign = [
        at
        for at, answer in enumerate(answers)
        if target.spelled(answer.label) is None and not target.is_transitional(answer.label)
    ]
    reasons = []
    if known:
        first = min(known)
        reasons.append(
            f"The model was trained on {len(known)} of these specimens, so they are left out of "
            f"the score ({answers[first].item.specimen.name} {known[first]})."
        )
        if leaks.is_by_name:
            reasons.append("If they only share names with training specimens, add --ignore-names.")
    if foreign:
        unknown = join_names(dict.fromkeys(f'"{answers[at].label}"' for at in foreign))
        gives = (
            f"its classes are {join_names(target.names, 12)}"
            if target.names
            else "it gives a number"
        )
        reasons.append(
            f"{len(foreign)} specimens are left out of the score because the model cannot give "
            f"their label ({unknown}); {gives}."
        )
    return dict.fromkeys(foreign, "its label is not one that the model gives") | known, reasons


def _begin(
    command: str,
    model: Model | PathLike,
    data: Data,
    labels: Labels | None,
    options: Mapping[str, Any],
    runtime: Runtime,
) -> tuple[Model, Fitted, Catalog, Results]:
    path = None if isinstance(model, Model) else str(Path(model).resolve())
    loaded = model if isinstance(model, Model) else load_model(model)
    fitted = replace(loaded.fitted, target=loaded.fitted.target.ruled(options))
    learnt = loaded.run["target"]["name"], not loaded.classes
    layout = replace(layout_of(options, loaded.recipe.kind), model_target=learnt)
    catalog = build_catalog(data, labels, layout, labelled=command == "evaluate")
    catalog = scale_by_bars(catalog, runtime, options.get("bar_um"), options.get("bars"))
    run = run_record(command, catalog, options, labels)
    run["model"] = {"path": path, "sha256": loaded.sha256, "method": loaded.method}
    run["model"] |= {
        key: loaded.run.get(key) for key in ("scored", "scheme", "grouping", "ungrouped")
    }
    run["model"]["metrics"] = loaded.run["metrics"].get(loaded.method)
    run["model"]["synthetic"] = fitted.synthetic
    run["notes"][:0] = [SYNTHETIC_NOTICE] * fitted.synthetic
    run["classes"], run["target"] = list(loaded.classes), loaded.run["target"]
    run["rule"] = fitted.target.stored().get("rule")
    run["recipe"] = asdict(recipe_of(options, loaded.recipe))
    run["notes"] += filter(None, [loaded.outdated])
    if fitted.doubt:
        run["notes"].append(f"No answer is accepted, because {fitted.doubt}.")
    return loaded, fitted, catalog, Results(run)
