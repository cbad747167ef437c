"""The verb that fits a model."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from microfacies.api.cross_validation import (
    open_collection,
    plan_folds,
    record_checks,
    record_score,
)
from microfacies.api.options import (
    FitOptions,
    check,
    record_failures,
    runtime_of,
)
from microfacies.catalog.build import Data, Labels, PathLike
from microfacies.embedding.groups import Identity
from microfacies.fitting.fit import announce, fit
from microfacies.fitting.fitted import Fitted, caveats
from microfacies.fitting.fold_cache import note_training_folder
from microfacies.fitting.folds import Split, TooFewError
from microfacies.fitting.model import Model
from microfacies.fitting.pictures import pictures_of
from microfacies.fitting.study import Collection, Study
from microfacies.fitting.trials import Trial, calibrated_on, cross_validate, score_fold
from microfacies.outputs.destination import check_model_path
from microfacies.runtime.resources import Runtime
from microfacies.targets.metrics import baseline_doubt

#: A model is passed around, so it does not tell where the lab keeps its files.
_NOT_IN_MODEL = ("labels", "bars", "backbone", "jobs", "cluster")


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
        collection, run = open_collection("train", data, labels, [method], options, runtime)
        study, recipe = collection.study(method), collection.recipe(method)
        record_failures(run, collection.failed, collection.size)
        fitted, final, trials = _fitted(collection, study, run, options, runtime, method)
        if trials:
            trials = record_score(run, method, study, trials, nested=False)
        doubt = baseline_doubt(run["metrics"].get(method))
        fitted = replace(fitted, doubt=doubt, synthetic=collection.is_synthetic)
        record_checks(run, collection, study, trials)
        usual = max(len(item.views) for item in study.items)
        if caveat := fitted.target.caveat(usual):
            run["notes"].append(f"The model will refer its answers, because {caveat}")
        else:
            tested = (answer.caveat for trial in trials for _, answer in trial.tested)
            run["notes"] += caveats(tested, "Cross-validation")

        run |= {"data": None, "sheet_rows": {}, "skipped": {}}
        run["settings"] = {k: v for k, v in run["settings"].items() if k not in _NOT_IN_MODEL}
        places = (*final.training, *final.validation)
        learnt = [Identity.of(study.items[at]).thin() for at in places]
        pictures = pictures_of(fitted, study, recipe, runtime) if embed_examples else {}
        model = Model(method, recipe, fitted, learnt, run, pictures)
        if collection.catalog.root:
            note_training_folder(runtime.store, model.sha256, collection.catalog.root)
    if output is not None:
        model.save(output)
    return model


def _fitted(
    collection: Collection,
    study: Study,
    run: dict[str, Any],
    options: Mapping[str, Any],
    runtime: Runtime,
    title: str,
) -> tuple[Fitted, Split, list[Trial]]:
    """The final fit, its split, and the trials that give its score and its calibration."""
    method, nothing = study.method, np.arange(0)
    try:
        folds = plan_folds(collection, run, options, validated=method.stops_early)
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
    held_out = trials
    if method.takes_long:
        trials = [score_fold(study, final, fitted, runtime)]
        held_out = [
            *trials,
            score_fold(study, replace(final, test=final.validation), fitted, runtime),
        ]
        run["scheme"] = f"1 fold of {len(splits)}"
    fitted = calibrated_on(fitted, study, held_out) if held_out else fitted
    return replace(fitted, target=fitted.target.ruled(options)), final, trials
