"""The one fit under both `train` and `evaluate`."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from microfacies.fitting.folds import Split
from microfacies.fitting.study import Study
from microfacies.methods.method import Examples, Floats, Integers, Predictor
from microfacies.runtime.executor import Executor
from microfacies.runtime.run import Runtime, one_blas_thread
from microfacies.runtime.workstore import digest


@dataclass(frozen=True)
class Trial:
    """What the model of one split made of some specimens: rows of estimates, one a view."""

    split: Split
    estimates: Mapping[int, Floats]
    history: Mapping[str, list[float]]


def fit(study: Study, split: Split, runtime: Runtime) -> Predictor:
    """Fit on the split's training specimens. Its test specimens never reach the method."""
    validation = _examples(study, split.validation) if len(split.validation) else None
    with one_blas_thread():
        return study.method.fit(_examples(study, split.training), validation, study.seed, runtime)


def tried(
    study: Study, split: Split, predictor: Predictor, runtime: Runtime, every_set: bool = False
) -> Trial:
    """Run `predictor` on the test specimens, or on `every_set`."""
    places = _places(split, every_set)
    inputs = [array for at in places for array in study.items[at].arrays]
    executor = runtime.executor if study.method.takes_long else Executor(1)
    vectors = np.stack(list(executor.map(predictor.encode_prepared, inputs)))
    estimates = study.target.estimates(predictor.head(vectors))
    ends = np.cumsum([len(study.items[at].views) for at in places])
    return Trial(
        split, dict(zip(places, np.split(estimates, ends[:-1]), strict=True)), predictor.history
    )


def cross_validate(
    study: Study, splits: Sequence[Split], runtime: Runtime, title: str, every_set: bool = False
) -> list[Trial]:
    """Fit and try each split. Finished ones are in the work store, so a broken run resumes."""
    content = digest(
        study.method.key,
        study.seed,
        study.target.names,
        study.groups,
        every_set,
        [
            (item.specimen.label, [(v.digest, v.box, v.pixel_size_um) for v in item.views])
            for item in study.items
        ],
    )

    def key(split: Split) -> str:
        return digest(content, split.training, split.validation, split.test)

    def run(split: Split) -> Trial:
        if stored := runtime.store.get(key(split)):
            estimates, history = json.loads(stored)
            return Trial(split, {int(at): np.array(e) for at, e in estimates.items()}, history)
        trial = tried(study, split, fit(study, split, runtime), runtime, every_set)
        estimates = {at: rows.tolist() for at, rows in trial.estimates.items()}
        runtime.store.put(key(split), json.dumps([estimates, trial.history]).encode())
        return trial

    if study.method.takes_long:
        left = [split for split in splits if runtime.store.get(key(split)) is None]
        announce(study, left, runtime, title)
    trials = []
    executor = Executor(1) if study.method.takes_long else runtime.executor
    with runtime.progress.task(title, len(splits)) as advance, one_blas_thread():
        for trial in executor.map(run, splits):
            trials.append(trial)
            advance()
    return trials


def announce(study: Study, splits: Sequence[Split], runtime: Runtime, title: str) -> None:
    """Say how long fitting `splits` may take."""
    if splits:
        seconds = len(splits) * study.method.most_seconds(
            _examples(study, splits[0].training), runtime
        )
        time = f"{seconds / 3600:.1f} hours" if seconds > 5400 else f"{seconds / 60:.0f} min"
        runtime.progress.say(
            f"{title}: {len(splits)} to fit, in about {time} at most. Early stopping usually "
            "ends it sooner."
        )


def _places(split: Split, every_set: bool) -> list[int]:
    sets = (split.test, split.validation, split.training) if every_set else (split.test,)
    return [int(at) for places in sets for at in places]


def _examples(study: Study, places: Integers) -> Examples:
    counts = [len(study.items[at].views) for at in places]
    groups = study.groups[places]
    # A method holds groups out to tune itself. Two or three wells are too few for that.
    groups = groups if len(np.unique(groups)) >= 3 else places
    return Examples(
        [array for at in places for array in study.items[at].arrays],
        np.repeat(study.target.targets([study.label(at) for at in places]), counts, axis=0),
        np.repeat(groups, counts),
        study.target.loss,
    )
