"""The verbs that fit."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from microfacies.api.delivery import claim_output, deliver_results
from microfacies.api.options import (
    AnswerOptions,
    FitOptions,
    check,
    layout_of,
    recipe_of,
    record_failures,
    run_record,
    runtime_of,
)
from microfacies.api.predict import evaluate_model
from microfacies.catalog.build import Data, Labels, PathLike, build_catalog
from microfacies.embedding.bar_scale import scale_by_bars
from microfacies.errors import MicrofaciesError, join_names
from microfacies.fitting.build import add_pictures, build_model
from microfacies.fitting.checks import checked, in_words, specimen_like
from microfacies.fitting.fit import announce, fit
from microfacies.fitting.fitted import SYNTHETIC_NOTICE, Fitted, caveats
from microfacies.fitting.fold_cache import note_training_folder
from microfacies.fitting.folds import Folds, Split, TooFewError, make_folds
from microfacies.fitting.model import Model
from microfacies.fitting.scores import counted, score_trials
from microfacies.fitting.study import LabelledCollection, Study
from microfacies.fitting.trials import (
    Trial,
    calibrate_on_trials,
    cross_validate,
    refer_all,
    score_fold,
)
from microfacies.outputs.destination import check_model_path
from microfacies.results.results import Results, unscored_row
from microfacies.runtime.resources import Runtime
from microfacies.targets.metrics import baseline_doubt
from microfacies.views.view import Recipe

#: A model is passed around, so it does not tell where the lab keeps its files.
_NOT_IN_MODEL = ("labels", "bars", "backbone", "jobs", "cluster")
_FITTING_ONLY = {"method", "nested", *FitOptions.__annotations__} - {
    "group_by",
    "seed",
    *AnswerOptions.__annotations__,
}


def train(
    data: Data,
    output: PathLike | None = None,
    *,
    labels: Labels | None = None,
    method: str = "texture",
    embed_examples: bool = False,
    **options: Unpack[FitOptions],
) -> Model:
    """Fit a model, score it on specimens that it did not see, and save it if `output` is given.

    The score is in `model.run["metrics"]`. It is cross-validated, after which the model is fitted
    on every specimen. A network is fitted once, with one fold to stop on and one to score. With
    `embed_examples` the model holds small pictures of its training views, to show as evidence.
    """
    check(options, FitOptions)
    if output is not None:
        check_model_path(Path(output), data)
    with runtime_of(options) as runtime:
        collection, run = _begin("train", data, labels, [method], options, runtime)
        study = collection.prepare_study(method)
        record_failures(run, collection.failed, collection.size)
        fitted, final, trials = _fitted(collection, study, run, options, runtime, method)
        if trials:
            trials = _record_score(run, method, study, trials, nested=False)
        doubt = baseline_doubt(run["metrics"].get(method))
        fitted = replace(fitted, doubt=doubt, synthetic=collection.is_synthetic)
        _record_checks(run, collection, study, trials)
        usual = max(len(item.views) for item in study.items)
        if caveat := fitted.target.caveat(usual):
            run["notes"].append(f"The model will refer its answers, because {caveat}")
        else:
            tested = (answer.caveat for trial in trials for _, answer in trial.tested)
            run["notes"] += caveats(tested, "Cross-validation")

        run |= {"data": None, "sheet_rows": {}, "skipped": {}}
        run["settings"] = {k: v for k, v in run["settings"].items() if k not in _NOT_IN_MODEL}
        model = build_model(method, study, fitted, final, trials, run)
        model = add_pictures(model, study, runtime) if embed_examples else model
        if collection.catalog.root:
            note_training_folder(runtime.store, model.sha256, collection.catalog.root)
    if output is not None:
        model.save(output)
    return model


def _fitted(
    collection: LabelledCollection,
    study: Study,
    run: dict[str, Any],
    options: Mapping[str, Any],
    runtime: Runtime,
    title: str,
) -> tuple[Fitted, Split, list[Trial]]:
    """The final fit, its split, and the trials that give its score and its calibration."""
    method, nothing = study.method, np.arange(0)
    try:
        folds = _folds(collection, run, options, validated=method.stops_early)
        splits = folds.splits(nested=False, validated=method.stops_early)
    except TooFewError as error:
        if method.takes_long:
            raise
        run["notes"].append(f"The model has no score, so it accepts nothing. {error}")
        splits = []

    trials: list[Trial] = []
    if method.takes_long:
        final = splits[0]
        announce(study, [final], runtime, title)
    else:
        trials = cross_validate(study, splits, runtime, "Scoring") if splits else []
        every = range(len(study.items))
        pure = np.flatnonzero([not study.target.is_transitional(x) for x in study.labels(every)])
        validation = splits[0].validation if splits else nothing
        apart = np.isin(study.groups[pure], study.groups[validation])
        final = Split(pure[~apart], validation, nothing)
    with runtime.progress.task("Fitting"):
        fitted = fit(study, final, runtime)
    if method.takes_long:
        trials = [score_fold(study, final, fitted, runtime)]
        run["scheme"] = f"1 fold of {len(splits)}"
    fitted = calibrate_on_trials(fitted, study, trials) if trials else fitted
    return replace(fitted, target=fitted.target.ruled(options)), final, trials


def evaluate(
    data: Data,
    output: PathLike | None = None,
    *,
    labels: Labels | None = None,
    method: str | Sequence[str] | None = None,
    nested: bool = False,
    model: Model | PathLike | None = None,
    ignore_names: bool = False,
    report: bool = True,
    **options: Unpack[FitOptions],
) -> Results:
    """Cross-validate one or more methods on the same folds, or score a saved `model`.

    With `model`, specimens that it was trained on are left out. They are known by their pixels,
    and by their names unless `ignore_names` is set.
    """
    check(options, FitOptions)
    fitting: dict[str, Any] = {"method": method, "nested": nested, **options}
    given = (name for name, value in fitting.items() if value and name in _FITTING_ONLY)
    unused = [f"--{name.replace('_', '-')}" for name in given]
    if model is not None and unused:
        raise MicrofaciesError(f"--model fits nothing: leave out {join_names(unused)}.")
    with claim_output(output, data, labels), runtime_of(options) as runtime:
        if model is not None:
            results, catalog, saved = evaluate_model(
                model, data, labels, ignore_names, options, runtime
            )
            return deliver_results(results, output, catalog, saved, report, runtime)
        names = list(dict.fromkeys([method] if isinstance(method, str) else method or ["texture"]))
        settings = {**options, "nested": nested}
        collection, run = _begin("evaluate", data, labels, names, settings, runtime)
        results = _compared(collection, names, run, settings, runtime)
        return deliver_results(results, output, collection.catalog, None, report, runtime)


def _compared(
    collection: LabelledCollection,
    names: list[str],
    run: dict[str, Any],
    settings: Mapping[str, Any],
    runtime: Runtime,
) -> Results:
    results, folds, nested = Results(run), None, settings["nested"]
    for name in names:
        study = collection.prepare_study(name)
        if folds is None:
            record_failures(run, collection.failed, collection.size)
            folds = _folds(collection, run, settings, nested or collection.stops_early)
        splits = folds.splits(nested, study.method.stops_early)
        trials = cross_validate(study, splits, runtime, f"Scoring {name}", every_set=nested)
        trials = _record_score(run, name, study, trials, nested)
        run.setdefault("fold_models", {})[name] = {t.split.fold: t.key for t in reversed(trials)}
        tested = [(at, answer, trial.split) for trial in trials for at, answer in trial.tested]
        for _, answer, split in sorted(tested, key=lambda each: each[0]):
            where = {"method": name, "fold": split.fold}
            if nested:
                where["validation_fold"] = split.validation_fold
            results.add(answer, **where)
        for item in collection.failed:
            results.add_failed(item, study.target, method=name)
        run["notes"] += caveats((answer.caveat for _, answer, _ in tested), name)
        if name == names[0]:
            _record_checks(run, collection, study, trials)
            run["recipe"] = asdict(study.recipe)
    left_out = (s for s in collection.catalog.specimens if s.name in run["left_out"])
    run["unscored"] = [unscored_row(specimen) for specimen in left_out]
    return results


def _begin(
    command: str,
    data: Data,
    labels: Labels | None,
    names: list[str],
    options: Mapping[str, Any],
    runtime: Runtime,
) -> tuple[LabelledCollection, dict[str, Any]]:
    catalog = build_catalog(data, labels, layout_of(options), labelled=True)
    catalog = scale_by_bars(catalog, runtime, options.get("bar_um"), options.get("bars"))
    run = run_record(command, catalog, {**options, "method": names}, labels)
    recipe = recipe_of(options, Recipe(catalog.kind))
    collection = LabelledCollection(catalog, names, recipe, options, runtime)
    run["notes"][:0] = [SYNTHETIC_NOTICE] * collection.is_synthetic
    run["left_out"] |= dict.fromkeys(collection.unlabelled, "it has no label")
    return collection, run


def _folds(
    collection: LabelledCollection, run: dict[str, Any], options: Mapping[str, Any], validated: bool
) -> Folds:
    specimens, grouping, target = collection.specimens, collection.grouping, collection.target
    run["notes"] += collection.notes
    run["classes"] = list(target.names)
    run["target"] = {"name": collection.catalog.headers.get("label", "label")} | target.described()
    run["rule"] = target.ruled(options).stored().get("rule")
    if between := [s.label for s in specimens if target.is_transitional(s.label or "")]:
        run["notes"].append(
            f"{len(between)} specimens lie between two textures "
            f"({join_names(dict.fromkeys(between))}). They are not learnt from, and are scored "
            "apart, as right for either texture."
        )
    wanted = options.get("folds")
    folds = make_folds(specimens, target, grouping.groups, wanted, 2 + validated, run["seed"])
    run["notes"] += folds.notes
    run["scheme"] = f"{len(folds.names)} {'nested ' * bool(options.get('nested'))}folds"
    run["grouping"], run["ungrouped"] = grouping.rule, grouping.is_ungrouped
    for at in np.flatnonzero(folds.of < 0):
        run["left_out"][specimens[at].name] = "it is in no fold; see the notes"
    return folds


def _record_score(
    run: dict[str, Any], name: str, study: Study, trials: list[Trial], nested: bool
) -> list[Trial]:
    """Score the trials. Where they do not beat the baseline, give them back with none accepted."""
    run["metrics"][name] = score_trials(study, trials, nested)
    if doubt := baseline_doubt(run["metrics"][name]):
        trials = [refer_all(study, trial, doubt) for trial in trials]
        run["metrics"][name] = score_trials(study, trials, nested)
        run["notes"].append(
            f"{name} accepts nothing, because {doubt}. Check the labels, or add specimens."
        )
    return trials


def _record_checks(
    run: dict[str, Any], collection: LabelledCollection, study: Study, trials: Sequence[Trial]
) -> None:
    answers = dict(pair for trial in reversed(trials) for pair in trial.tested).values()
    run["checks"] = checked(study, list(answers), collection.grouping.duplicates)
    run["notes"] += in_words(run["checks"])
    run["scored"] = counted(answers)
    tested = [at for trial in trials for at in trial.split.test]
    if (groups := len(set(study.specimen_groups[tested]))) <= run["scored"]["specimens"] / 2 > 0:
        run["notes"].append(
            f"These files look like {groups} specimens, and were held out as such, but each file "
            "is scored by itself. To pool them, give a sheet with a specimen column."
        )
    run["notes"] += specimen_like(study)
