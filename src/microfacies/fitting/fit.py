"""The one fit under both `train` and `evaluate`."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from microfacies.decisions.target import Target
from microfacies.fitting.answers import Fitted, Reading
from microfacies.fitting.familiar import MOST_EXAMPLES, Example, Familiar, familiar_with
from microfacies.fitting.folds import Split
from microfacies.fitting.study import Study
from microfacies.methods.method import Examples, Floats, Integers, Predictor, Slow
from microfacies.methods.ridge import spread_over
from microfacies.runtime.executor import Executor
from microfacies.runtime.run import Runtime, one_blas_thread


def fit(study: Study, split: Split, runtime: Runtime) -> Fitted:
    """Fit and calibrate without the split's test specimens, which never reach the method."""
    target = study.target.scaled_to(study.labels(split.training))
    training = examples(study, split.training, target)
    validation = examples(study, split.validation, target) if len(split.validation) else None
    learnt = np.concatenate([split.training, split.validation])
    with one_blas_thread():
        predictor = study.method.fit(training, validation, study.seed, runtime)
        if predictor.held_out is not None:
            target = _calibrated(study, split.training, predictor.held_out, target)
        elif validation is not None:
            scores = predictor.head(_vectors(study, validation.inputs, predictor, runtime))
            target = _calibrated(study, split.validation, scores, target)
        familiar = _familiar(study, learnt, predictor, runtime)
    lights = {source.light for at in learnt for source in study.items[at].specimen.sources}
    return Fitted(
        predictor, target, familiar, [] if None in lights else sorted(filter(None, lights))
    )


def read(study: Study, places: Sequence[int], fitted: Fitted, runtime: Runtime) -> list[Reading]:
    """What `fitted` makes of the specimens at `places`."""
    items = [study.items[at] for at in places]
    inputs = [array for item in items for array in item.arrays]
    return fitted.read(items, _vectors(study, inputs, fitted.predictor, runtime))


def announce(study: Study, splits: Sequence[Split], runtime: Runtime, title: str) -> None:
    """Say how long fitting `splits` may take."""
    if splits:
        first = examples(study, splits[0].training, study.target)
        seconds = len(splits) * cast(Slow, study.method).most_seconds(first, runtime)
        time = f"{seconds / 3600:.1f} hours" if seconds > 5400 else f"{seconds / 60:.0f} min"
        runtime.progress.say(
            f"{title}: {len(splits)} to fit, in about {time} at most. Early stopping usually "
            "ends it sooner."
        )


def examples(study: Study, places: Integers, target: Target) -> Examples:
    counts = [len(study.items[at].views) for at in places]
    return Examples(
        [array for at in places for array in study.items[at].arrays],
        np.repeat(target.targets(study.labels(places)), counts, axis=0),
        np.repeat(_groups(study, places), counts),
        target.loss,
    )


def _groups(study: Study, places: Integers) -> Integers:
    """The groups to hold out while tuning. Two or three wells are too few for that."""
    groups = study.groups[places]
    return groups if len(np.unique(groups)) > 3 else study.specimen_groups[places]


def _vectors(
    study: Study, inputs: Sequence[Floats], predictor: Predictor, runtime: Runtime
) -> Floats:
    executor = runtime.executor if study.method.takes_long else Executor(1)
    return np.stack(list(executor.map(predictor.encode_prepared, inputs)))


def _calibrated(study: Study, places: Integers, scores: Floats, target: Target) -> Target:
    ends = np.cumsum([len(study.items[at].views) for at in places])
    known = [rows[np.isfinite(rows[:, 0])] for rows in np.split(scores, ends[:-1])]
    labels = [label for label, rows in zip(study.labels(places), known, strict=True) if len(rows)]
    return target.calibrated(labels, [target.portable(rows) for rows in known if len(rows)])


def _familiar(study: Study, places: Integers, predictor: Predictor, runtime: Runtime) -> Familiar:
    items = [study.items[at] for at in places]
    groups = np.repeat(study.specimen_groups[places], [len(item.views) for item in items])
    every = [(item, at) for item in items for at in range(len(item.views))]
    chosen = spread_over(groups, MOST_EXAMPLES, 0)
    kept = [(item.specimen, item.views[at]) for item, at in (every[each] for each in chosen)]
    inputs = [item.arrays[at] for item, at in (every[each] for each in chosen)]
    references = [
        Example(specimen=s.name, label=s.label or "", path=v.path, index=v.index, box=list(v.box))
        for s, v in kept
    ]
    vectors = _vectors(study, inputs, predictor, runtime)
    return familiar_with(vectors, [view for _, view in kept], references, groups[chosen])
