"""The verbs that fit."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from microfacies.api.applying import check_output, evaluate_model, written
from microfacies.api.options import (
    FitOptions,
    check,
    layout_of,
    recipe_of,
    record_failures,
    run_record,
)
from microfacies.catalog.build import Data, Labels, PathLike, build_catalog
from microfacies.errors import MicrofaciesError
from microfacies.fitting.fit import Trial, announce, cross_validate, fit, tried
from microfacies.fitting.folds import Folds, Split, TooFewError, deal
from microfacies.fitting.groups import Identity
from microfacies.fitting.model import Model
from microfacies.fitting.scores import score_trials
from microfacies.fitting.study import Collection
from microfacies.methods.method import Options
from microfacies.outputs.destination import check_model_path
from microfacies.results.results import Results
from microfacies.runtime.run import Runtime, started
from microfacies.views.view import Recipe


def train(
    data: Data,
    output: PathLike | None = None,
    *,
    labels: Labels | None = None,
    method: str = "texture",
    **options: Unpack[FitOptions],
) -> Model:
    """Fit a model, score it on specimens that it did not see, and save it if `output` is given.

    The score is in `model.run["metrics"]`. It is cross-validated, after which the model is fitted
    on every specimen. A network is fitted once, with one fold to stop on and one to score.
    """
    check(options, FitOptions)
    if output is not None:
        check_model_path(Path(output), data)
    with started(options.get("jobs"), options.get("progress")) as runtime:
        collection, run = _begin("train", data, labels, [method], options, runtime)
        study = collection.study(method)
        record_failures(run, collection.failed, collection.size)
        nothing = np.arange(0)
        final = Split(np.arange(len(study.items)), nothing, nothing)
        try:
            folds = _folds(collection, run, options, validated=study.method.stops_early)
            splits = folds.splits(nested=False, validated=study.method.stops_early)
        except TooFewError as error:
            if study.method.stops_early:
                raise
            run["notes"].append(f"The model has no score. {error}")
            splits = []

        trials: list[Trial] = []
        if study.method.takes_long:
            final = splits[0]
            announce(study, [final], runtime, method)
        elif splits:
            trials = cross_validate(study, splits, runtime, "Scoring")
        with runtime.progress.task("Fitting"):
            predictor = fit(study, final, runtime)
        if study.method.takes_long:
            trials = [tried(study, final, predictor, runtime)]
            run["scheme"] = f"1 fold of {len(splits)}"
    if trials:
        run["metrics"][method] = score_trials(study, trials, nested=False)
        _count_scored(run, trials)

    # A model is passed around, so it does not tell where the lab keeps its files.
    run["data"] = None
    run["settings"] = {k: v for k, v in run["settings"].items() if k not in _NOT_IN_MODEL}
    learnt = [Identity.of(study.items[at]) for at in (*final.training, *final.validation)]
    model = Model(method, collection.recipe(method), study.target, predictor, learnt, run)
    if output is not None:
        model.save(output)
    return model


_NOT_IN_MODEL = ("labels", "backbone", "jobs")


def evaluate(
    data: Data,
    output: PathLike | None = None,
    *,
    labels: Labels | None = None,
    method: str | Sequence[str] | None = None,
    nested: bool = False,
    model: Model | PathLike | None = None,
    ignore_names: bool = False,
    **options: Unpack[FitOptions],
) -> Results:
    """Cross-validate one or more methods on the same folds, or score a saved `model`.

    With `model`, specimens that it was trained on are left out. They are known by their pixels,
    and by their names unless `ignore_names` is set.
    """
    check(options, FitOptions)
    check_output(output, data, labels)
    if model is not None:
        if method or nested or options.get("folds"):
            raise MicrofaciesError(
                "--model fits nothing: leave out --method, --nested and --folds."
            )
        return written(evaluate_model(model, data, labels, ignore_names, options), output)

    names = list(dict.fromkeys([method] if isinstance(method, str) else method or ["texture"]))
    settings = {**options, "nested": nested}
    with started(options.get("jobs"), options.get("progress")) as runtime:
        collection, run = _begin("evaluate", data, labels, names, settings, runtime)
        results, folds = Results(run), None
        for name in names:
            study = collection.study(name)
            if folds is None:
                record_failures(run, collection.failed, collection.size)
                folds = _folds(collection, run, settings, nested or collection.stops_early)
            splits = folds.splits(nested, study.method.stops_early)
            trials = cross_validate(study, splits, runtime, f"Scoring {name}", every_set=nested)
            run["metrics"][name] = score_trials(study, trials, nested)
            tested = [(at, trial) for trial in trials for at in trial.split.test]
            for at, trial in sorted(tested, key=lambda pair: pair[0]):
                where = {"method": name, "fold": trial.split.fold}
                where |= {"validation_fold": trial.split.validation_fold} if nested else {}
                item = study.items[at]
                doubt = item.doubt(study.method.doubt)
                results.add(study.target, item, trial.estimates[at], doubt, **where)
            for item in collection.failed:
                results.add(study.target, item, method=name)
    _count_scored(run, trials)
    return written(results, output)


def _begin(
    command: str,
    data: Data,
    labels: Labels | None,
    names: list[str],
    options: Mapping[str, Any],
    runtime: Runtime,
) -> tuple[Collection, dict[str, Any]]:
    catalog = build_catalog(data, labels, layout_of(options), labelled=True)
    run = run_record(command, catalog, {**options, "method": names}, labels)
    given = {name: options[name] for name in vars(Options()) if options.get(name) is not None}
    recipe = recipe_of(options, Recipe(catalog.kind))
    collection = Collection(
        catalog, names, Options(**given), recipe, options.get("group_by"), run["seed"], runtime
    )
    run["left_out"] |= dict.fromkeys(collection.unlabelled, "it has no label")
    return collection, run


def _folds(
    collection: Collection, run: dict[str, Any], options: Mapping[str, Any], validated: bool
) -> Folds:
    specimens, grouping = collection.specimens, collection.grouping
    run["notes"] += collection.notes
    run["classes"] = list(collection.target.names)
    folds = deal(specimens, grouping.groups, options.get("folds"), 2 + validated, run["seed"])
    run["notes"] += folds.notes
    run["scheme"] = f"{len(folds.names)} {'nested ' * bool(options.get('nested'))}folds"
    run["grouping"] = grouping.rule
    for at in np.flatnonzero(folds.of < 0):
        run["left_out"][specimens[at].name] = "it is in no fold; see the notes"
    return folds


def _count_scored(run: dict[str, Any], trials: Sequence[Trial]) -> None:
    views = {at: len(trial.estimates[at]) for trial in trials for at in trial.split.test}
    run["scored"] = {"specimens": len(views), "views": sum(views.values())}
