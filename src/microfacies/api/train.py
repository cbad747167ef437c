"""The verb that fits a model."""

import datetime
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np

from microfacies.api.cross_validation import (
    open_collection,
    plan_folds,
    record_checks,
    record_score,
)
from microfacies.api.inputs import make_runtime
from microfacies.api.keywords import takes_options
from microfacies.api.run_record import record_failures
from microfacies.catalog.build import Data
from microfacies.catalog.sheets.sheet import parse_number
from microfacies.embedding.groups import Identity
from microfacies.fitting.fit import announce, fit
from microfacies.fitting.fitted import Fitted, word_caveats
from microfacies.fitting.fold_cache import note_training_folder
from microfacies.fitting.folds import Split, TooFewError
from microfacies.fitting.model import Model
from microfacies.fitting.novelty import ExampleView, name_example
from microfacies.fitting.study import LabelledCollection, Study
from microfacies.fitting.trials import Trial, calibrate_on_trials, cross_validate, score_fold
from microfacies.options import DEFAULTS, FitOptions, PathLike, TrainOptions
from microfacies.outputs.destination import check_model_path
from microfacies.record import Run
from microfacies.runtime.resources import Runtime
from microfacies.targets.metrics import find_baseline_doubt
from microfacies.views.jpeg import encode_jpeg
from microfacies.views.reading import read_thumbnail

_PICTURE_SIDE = 256
#: A model is passed around, so it does not tell where the lab keeps its files.
_NOT_IN_MODEL = ("labels", "bars", "backbone", "jobs", "cluster")


@takes_options
def train(data: Data, output: PathLike | None = None, **options: Unpack[TrainOptions]) -> Model:
    """Fit a model, and score it on specimens that it did not see.

    The score is cross-validated, after which the model is fitted on every specimen. A network is
    fitted once, with one fold to stop on and one to score.

    Parameters
    ----------
    data
        A folder of `<class>/<specimen>`, or any folder with a sheet as `labels`. Or arrays, in a
        list or a dict by specimen name, with a list or a dict of `labels`.
    output
        The model file to write.

    Returns
    -------
    Model
        Its score is in `run["metrics"]`.

    Examples
    --------
    >>> train("sections", folds=3).classes
    ('Mudstone', 'Wackestone', 'Grainstone')
    """
    method = options.get("method", DEFAULTS["method"])
    if output is not None:
        check_model_path(Path(output), data)
    with make_runtime(options) as runtime:
        collection, run = open_collection("train", data, [method], options, runtime)
        study = collection.prepare_study(method)
        record_failures(run, collection.failed, collection.size)
        fitted, final, trials = _fit_final(collection, study, run, options, runtime)
        if trials:
            trials = record_score(run, method, study, trials, nested=False)
        doubt = find_baseline_doubt(run.metrics.get(method))
        fitted = replace(fitted, doubt=doubt, synthetic=collection.is_synthetic)
        record_checks(run, collection, study, trials)
        usual = max(len(item.views) for item in study.items)
        if caveat := fitted.target.find_caveat(usual):
            run.notes.append(f"The model will refer its answers, because {caveat}")
        else:
            tested = (answer.caveat for trial in trials for _, answer in trial.tested)
            run.notes += word_caveats(tested, "Cross-validation")

        model = _build_model(study, fitted, final, trials, run)
        model = _add_pictures(model, study, runtime) if options.get("embed_examples") else model
        if collection.catalog.root:
            note_training_folder(runtime.store, model.sha256, collection.catalog.root)
    if output is not None:
        model.save(output)
    return model


def _fit_final(
    collection: LabelledCollection,
    study: Study,
    run: Run,
    options: FitOptions,
    runtime: Runtime,
) -> tuple[Fitted, Split, list[Trial]]:
    """Fit the model. Also gives its split, and the trials behind its score and calibration."""
    method, nothing = study.method, np.arange(0)
    try:
        folds = plan_folds(collection, run, options, validated=method.stops_early)
        splits = folds.make_splits(nested=False, validated=method.stops_early)
    except TooFewError as error:
        if method.takes_long:
            raise
        run.notes.append(f"The model has no score, so it accepts nothing. {error}")
        splits = []

    trials: list[Trial] = []
    if method.takes_long:
        final = splits[0]
        announce(study, [final], runtime, run.settings["method"][0])
    else:
        trials = cross_validate(study, splits, runtime, "Scoring") if splits else []
        every = range(len(study.items))
        pure = np.flatnonzero(
            [not study.target.is_transitional(x) for x in study.list_labels(every)]
        )
        validation = splits[0].validation if splits else nothing
        apart = np.isin(study.groups[pure], study.groups[validation])
        final = Split(pure[~apart], validation, nothing)
    with runtime.progress.task("Fitting"):
        fitted = fit(study, final, runtime)
    if method.takes_long:
        trials = [score_fold(study, final, fitted, runtime)]
        run.scheme = f"1 fold of {len(splits)}"
    fitted = calibrate_on_trials(fitted, study, trials) if trials else fitted
    return replace(fitted, target=fitted.target.apply_options(options)), final, trials


def _build_model(
    study: Study, fitted: Fitted, split: Split, trials: Sequence[Trial], run: Run
) -> Model:
    """Make a model, dated today, of the final fit on `split`, which `trials` have scored."""
    run.data, run.sheet_rows, run.skipped = None, {}, {}
    run.settings = {k: v for k, v in run.settings.items() if k not in _NOT_IN_MODEL}
    items = [study.items[at] for at in (*split.training, *split.validation)]
    sizes = [view.pixel_size_um for item in items for view in item.views if view.pixel_size_um]
    tested = [] if study.target.names else [answer for t in trials for _, answer in t.tested]
    return Model(
        run.settings["method"][0],
        study.recipe,
        fitted,
        [Identity.of(item).thin() for item in items],
        run,
        date=datetime.date.today(),
        objectives=sorted({s.objective for i in items for s in i.specimen.sources if s.objective}),
        pixel_sizes_um=(min(sizes), max(sizes)) if sizes else None,
        estimates=[(parse_number(each.label) or 0, each.columns["predicted"]) for each in tested],
    )


def _add_pictures(model: Model, study: Study, runtime: Runtime) -> Model:
    """Give a model a small picture of each of its examples, for a user who passes them on."""
    sources = {s.name: s for item in study.items for s in reversed(item.specimen.sources)}
    examples = model.fitted.novelty.examples if model.fitted.novelty else []

    def draw(example: ExampleView) -> bytes:
        x, y, width, height = example["box"]
        source, box = sources[example["path"]], (x, y, width, height)
        return encode_jpeg(
            read_thumbnail(source, model.recipe, example["index"], box, _PICTURE_SIDE)
        )

    pictures = runtime.executor.map(draw, examples)
    return replace(model, pictures=dict(zip(map(name_example, examples), pictures, strict=True)))
