"""The verb that scores methods, or a saved model."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Unpack

from microfacies.api.cross_validation import (
    open_collection,
    plan_folds,
    record_checks,
    record_score,
)
from microfacies.api.delivery import claim_output, deliver_results
from microfacies.api.inputs import make_recipe, make_runtime
from microfacies.api.keywords import takes_options
from microfacies.api.run_record import open_model, record_failures
from microfacies.catalog.build import Data
from microfacies.catalog.specimen import Catalog
from microfacies.embedding.extract import Extracted, join_notes
from microfacies.embedding.groups import group_specimens
from microfacies.errors import MicrofaciesError, join_names
from microfacies.fitting.fitted import Answer, word_caveats
from microfacies.fitting.inference import answer_specimens
from microfacies.fitting.leakage import Leaks, find_leaks
from microfacies.fitting.model import Model
from microfacies.fitting.scores import count_scored, score_answers
from microfacies.fitting.trials import cross_validate
from microfacies.options import DEFAULTS, OPTIONS, EvaluateOptions, PathLike, PredictOptions
from microfacies.record import Scored
from microfacies.results.results import Results
from microfacies.runtime.resources import Runtime
from microfacies.targets.number import Number
from microfacies.targets.task import check_numbers

#: The options that still count beside a finished model.
_SCORING = {"group_by", "seed", "model", "ignore_names", *PredictOptions.__annotations__}


@takes_options
def evaluate(
    data: Data, output: PathLike | None = None, **options: Unpack[EvaluateOptions]
) -> Results:
    """Cross-validate one or more methods on the same folds, or score a finished `model`.

    With `model`, the specimens that it was trained on are left out.

    Parameters
    ----------
    data
        Labelled specimens, as for `train`.
    output
        The folder to write the result files to.

    Returns
    -------
    Results
        The scores in `metrics`, and each held-out answer in `specimens` and `views`.

    Examples
    --------
    >>> evaluate("sections", folds=3).metrics["count"].to_dict()
    {('texture', 'views'): 36, ('texture', 'specimens'): 12}
    """
    labels, model = options.get("labels"), options.get("model")
    unused = [OPTIONS[n].flag for n, value in options.items() if n not in _SCORING and value]
    if model is not None and unused:
        raise MicrofaciesError(f"--model fits nothing: leave out {join_names(unused)}.")
    with claim_output(output, data, labels), make_runtime(options) as runtime:
        if model is None:
            results, catalog = _compare_methods(data, options, runtime)
        else:
            results, catalog, model = _score_model(model, data, options, runtime)
        report = options.get("report", DEFAULTS["report"])
        return deliver_results(results, output, catalog, model, report, runtime)


def _compare_methods(
    data: Data, options: EvaluateOptions, runtime: Runtime
) -> tuple[Results, Catalog]:
    """Cross-validate each of the methods on the same folds."""
    method, nested = options.get("method") or DEFAULTS["method"], options.get("nested", False)
    names = list(dict.fromkeys([method] if isinstance(method, str) else method))
    collection, run = open_collection("evaluate", data, names, options, runtime, nested=nested)
    results, folds = Results(run), None
    for name in names:
        study = collection.prepare_study(name)
        if folds is None:
            record_failures(run, collection.failed, collection.size)
            folds = plan_folds(collection, run, options, nested or collection.stops_early)
        splits = folds.make_splits(nested, study.method.stops_early)
        trials = cross_validate(study, splits, runtime, f"Scoring {name}", every_set=nested)
        trials = record_score(run, name, study, trials, nested)
        run.fold_models[name] = {t.split.fold: t.key for t in reversed(trials)}
        tested = [(at, answer, trial.split) for trial in trials for at, answer in trial.tested]
        for _, answer, split in sorted(tested, key=lambda each: each[0]):
            where = {"method": name, "fold": split.fold}
            if nested:
                where["validation_fold"] = split.validation_fold
            results.add(answer, **where)
        for item in collection.failed:
            results.add_failed(item, study.target, method=name)
        run.notes += word_caveats((answer.caveat for _, answer, _ in tested), name)
        if name == names[0]:
            record_checks(run, collection, study, trials)
            run.recipe = asdict(study.recipe)
    read = {item.specimen.name: item for item in study.items}
    for specimen in collection.catalog.specimens:
        if specimen.name in run.left_out:
            results.add_unscored(read.get(specimen.name, Extracted(specimen)))
    return results, collection.catalog


def _score_model(
    model: Model | PathLike, data: Data, options: EvaluateOptions, runtime: Runtime
) -> tuple[Results, Catalog, Model]:
    """Score `model` on those of the labelled specimens that it has not seen."""
    model, fitted, catalog, results = open_model("evaluate", model, data, options, runtime)
    run, target = results.record, fitted.target
    if isinstance(target, Number):
        check_numbers(catalog.specimens, target, catalog.sheet)
    recipe = make_recipe(options, model.recipe)
    outcomes = list(answer_specimens(fitted, catalog.specimens, recipe, runtime, scoring=True))
    record_failures(run, [each for each in outcomes if isinstance(each, Extracted)], len(outcomes))
    answers = [each for each in outcomes if isinstance(each, Answer)]

    items = [answer.item for answer in answers]
    run.notes += join_notes((item.specimen.name, item.notes) for item in items)
    leaks = find_leaks(items, model.training, catalog.kind, by_name=not options.get("ignore_names"))
    left_out, reasons = _find_unscorable(answers, leaks, model)
    run.left_out = {items[at].specimen.name: why for at, why in sorted(left_out.items())}
    for at in sorted(left_out):
        results.add_unscored(items[at])
    kept = [at for at in range(len(answers)) if at not in left_out]
    scored = [answers[at] for at in kept]
    run.scored = Scored(**count_scored(scored))
    if not run.scored.specimens:
        reasons += ["The labels all lie between two classes."] * bool(scored)
        raise MicrofaciesError(f"Nothing is left to score. {' '.join(reasons)}")
    run.notes += reasons + word_caveats((answer.caveat for answer in scored), "The model")

    likeness = leaks.likeness.select(kept)
    grouping = group_specimens(
        [items[at] for at in kept], catalog.kind, options.get("group_by"), likeness
    )
    run.metrics = {model.method: score_answers(target, scored, grouping.groups.tolist())}
    run.scheme = "A saved model"
    run.grouping, run.ungrouped = grouping.rule, grouping.is_ungrouped
    for outcome in outcomes:
        if isinstance(outcome, Extracted):
            results.add_failed(outcome, target, method=model.method)
        elif outcome.item.specimen.name not in run.left_out:
            results.add(outcome, method=model.method)
    return results, catalog, model


def _find_unscorable(
    answers: Sequence[Answer], leaks: Leaks, model: Model
) -> tuple[dict[int, str], list[str]]:
    """The places of the specimens that cannot be scored, each with why, and notes that say so."""
    target, known = model.fitted.target, leaks.reasons
    foreign = [
        at
        for at, answer in enumerate(answers)
        if target.parse_label(answer.label) is None and not target.is_transitional(answer.label)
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
        classes = join_names(target.names, 12)
        gives = f"its classes are {classes}" if classes else "it gives a number"
        reasons.append(
            f"{len(foreign)} specimens are left out of the score because the model cannot give "
            f"their label ({unknown}); {gives}."
        )
    return dict.fromkeys(foreign, "its label is not one that the model gives") | known, reasons
