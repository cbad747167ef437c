"""The one fit under both `train` and `evaluate`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import cast

import numpy as np

from microfacies.arrays import Floats, Integers
from microfacies.embedding.extract import Extracted
from microfacies.embedding.screen import ScreenRow
from microfacies.fitting.fitted import Assessment, Fitted
from microfacies.fitting.folds import Split
from microfacies.fitting.magnification import MOST_GAUGED, Magnification, fit_magnification
from microfacies.fitting.novelty import MOST_EXAMPLES, ExampleView, NoveltyDetector, fit_novelty
from microfacies.fitting.study import Study
from microfacies.methods.method import Examples, Predictor, SlowMethod
from microfacies.methods.ridge import sample_groups
from microfacies.runtime.executor import Executor
from microfacies.runtime.resources import Runtime, limit_blas_threads
from microfacies.targets.target import Target


def fit(study: Study, split: Split, runtime: Runtime) -> Fitted:
    """Fit and calibrate without the split's test specimens, which never reach the method."""
    target = study.target.scale_to(study.labels(split.training))
    training = _gather_examples(study, split.training, target)
    validation = (
        _gather_examples(study, split.validation, target) if len(split.validation) else None
    )
    learnt = np.concatenate([split.training, split.validation])
    with limit_blas_threads():
        predictor = study.method.fit(training, validation, study.seed, runtime)
        held_out: dict[int, Floats] = {}
        if predictor.held_out is not None:
            held_out = _split_scores(study, split.training, predictor.held_out)
        elif validation is not None:
            scores = predictor.head(_encode(study, validation.inputs, predictor, runtime))
            held_out = _split_scores(study, split.validation, scores)
        target = calibrate_target(study, target, [(target, held_out)])
        novelty, magnification = _fit_novelty(study, learnt), _fit_magnification(study, learnt)
    lights = {source.light for at in learnt for source in study.items[at].specimen.sources}
    known = [] if None in lights else sorted(filter(None, lights))
    stopped_on = held_out if predictor.held_out is None else {}
    return Fitted(
        predictor, target, novelty, known, study.screen, magnification, validation_scores=stopped_on
    )


def calibrate_target(
    study: Study, target: Target, fits: Iterable[tuple[Target, Mapping[int, Floats]]]
) -> Target:
    """Calibrate `target` on the scores that one or more fits gave to unseen specimens.

    Each fit comes as its own target, and its scores by the specimen's place. NaN means no score.
    """
    labels, portable = [], []
    for own, scores in fits:
        for label, rows in zip(study.labels(scores), scores.values(), strict=True):
            known = rows[np.isfinite(rows[:, 0])]
            if len(known) and not target.is_transitional(label):
                labels.append(label)
                portable.append(own.portable(known))
    return target.calibrate(labels, portable) if labels else target


def assess(
    study: Study, places: Sequence[int], fitted: Fitted, runtime: Runtime
) -> list[Assessment]:
    """What `fitted` makes of the specimens at `places`."""
    items = [study.items[at] for at in places]
    inputs = [array for item in items for array in item.arrays]
    return fitted.assess(items, _encode(study, inputs, fitted.predictor, runtime))


def announce(study: Study, splits: Sequence[Split], runtime: Runtime, title: str) -> None:
    """Say how long fitting `splits` may take."""
    if splits:
        first = _gather_examples(study, splits[0].training, study.target)
        seconds = len(splits) * cast(SlowMethod, study.method).estimate_seconds(first, runtime)
        time = f"{seconds / 3600:.1f} hours" if seconds > 5400 else f"{seconds / 60:.0f} min"
        runtime.progress.say(
            f"{title}: {len(splits)} to fit, in about {time} at most. Early stopping usually "
            "ends it sooner."
        )


def _gather_examples(study: Study, places: Integers, target: Target) -> Examples:
    counts = [len(study.items[at].views) for at in places]
    return Examples(
        [array for at in places for array in study.items[at].arrays],
        np.repeat(target.targets(study.labels(places)), counts, axis=0),
        np.repeat(_choose_groups(study, places), counts),
        target.loss,
    )


def _choose_groups(study: Study, places: Integers) -> Integers:
    """The groups to hold out while tuning. Two or three wells are too few for that."""
    groups = study.groups[places]
    return groups if len(np.unique(groups)) > 3 else study.specimen_groups[places]


def _encode(
    study: Study, inputs: Sequence[Floats], predictor: Predictor, runtime: Runtime
) -> Floats:
    executor = runtime.executor if study.method.takes_long else Executor(1)
    return np.stack(list(executor.map(predictor.encode_prepared, inputs)))


def _split_scores(study: Study, places: Integers, scores: Floats) -> dict[int, Floats]:
    """Part the views' rows of `scores` by specimen."""
    ends = np.cumsum([len(study.items[at].views) for at in places])
    return dict(zip(places.tolist(), np.split(scores, ends[:-1]), strict=True))


def _sample(
    study: Study, places: Integers, most: int, screened: bool
) -> tuple[list[tuple[Extracted, int]], Integers]:
    """Up to `most` views from all specimens, each as an item and a place in it, with its group."""
    every = [
        (study.items[place], at, study.specimen_groups[place])
        for place in places
        for at in (
            study.items[place].screened if screened else range(len(study.items[place].views))
        )
    ]
    groups = np.array([group for *_, group in every])
    chosen = sample_groups(groups, most, 0)
    return [every[each][:2] for each in chosen], groups[chosen]


def _pick_whole(study: Study, item: Extracted, at: int) -> Floats:
    """The embedding of a training view, then that of a copy by another camera."""
    if study.screen and not study.screen.shared:
        return item.screened[at][[ScreenRow.WHOLE, ScreenRow.WHOLE_RETAKEN]]
    return item.arrays[at][:2]


def _fit_novelty(study: Study, places: Integers) -> NoveltyDetector:
    screened = bool(study.screen and not study.screen.shared)
    chosen, groups = _sample(study, places, MOST_EXAMPLES, screened)
    kept = [(item.specimen, item.views[at]) for item, at in chosen]
    references = [
        ExampleView(
            specimen=s.name, label=s.label or "", path=v.path, index=v.index, box=list(v.box)
        )
        for s, v in kept
    ]
    # Without the copies by other cameras: they would make a third of other rocks familiar too.
    vectors = np.array([_pick_whole(study, *each)[0] for each in chosen])
    return fit_novelty(vectors, [view for _, view in kept], references, groups)


def _fit_magnification(study: Study, places: Integers) -> Magnification | None:
    if study.screen is None:
        return None
    chosen, groups = _sample(study, places, MOST_GAUGED, screened=True)
    shots = np.array([item.screened[at] for item, at in chosen])
    whole = np.array([_pick_whole(study, *each)[:, : shots.shape[2]] for each in chosen])
    lower = np.hstack([whole, shots[:, [ScreenRow.TILED]]])
    higher = shots[
        :, [ScreenRow.SHRUNK, ScreenRow.SHRUNK_RETAKEN, ScreenRow.MIDDLE, ScreenRow.MIDDLE_RETAKEN]
    ]
    return fit_magnification([study.items[at] for at in places], lower, higher, groups)
