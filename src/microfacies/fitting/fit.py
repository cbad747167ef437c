"""The one fit under both `train` and `evaluate`."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from microfacies.arrays import Floats, Integers
from microfacies.embedding.extract import Extracted
from microfacies.embedding.prepared import PreparedRows
from microfacies.embedding.screen import ScreenRow
from microfacies.fitting.fitted import Assessment, Fitted
from microfacies.fitting.folds import Split
from microfacies.fitting.magnification import MOST_GAUGED, Magnification, fit_magnification
from microfacies.fitting.novelty import MOST_EXAMPLES, ExampleView, NoveltyDetector, fit_novelty
from microfacies.fitting.study import Study
from microfacies.methods.method import Examples, Predictor
from microfacies.methods.ridge import sample_groups
from microfacies.runtime.executor import Executor
from microfacies.runtime.resources import Runtime, limit_blas_threads
from microfacies.targets.target import Target


def fit(study: Study, split: Split, runtime: Runtime) -> Fitted:
    """Fit and calibrate without the split's test specimens, which never reach the method."""
    target = study.target.scale_to(study.list_labels(split.training))
    training = _gather_examples(study, split.training, target)
    validation = (
        _gather_examples(study, split.validation, target) if split.validation.size else None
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
    return Fitted(predictor, target, novelty, known, study.screen, magnification)


def calibrate_target(
    study: Study, target: Target, fits: Iterable[tuple[Target, Mapping[int, Floats]]]
) -> Target:
    """Calibrate `target` on the scores that one or more fits gave to unseen specimens.

    Each fit comes as its own target, and its scores by the specimen's place. NaN means no score.
    """
    labels, unscaled = [], []
    for own, scores in fits:
        for label, rows in zip(study.list_labels(scores), scores.values(), strict=True):
            known = rows[np.isfinite(rows[:, 0])]
            if len(known) and not target.is_transitional(label):
                labels.append(label)
                unscaled.append(own.unscale(known))
    return target.calibrate(labels, unscaled) if labels else target


def assess(
    study: Study, places: Integers, fitted: Fitted, runtime: Runtime
) -> dict[int, Assessment]:
    """Give what `fitted` makes of the specimens at `places`, by their place."""
    items = [study.items[at] for at in places]
    vectors = _encode(study, [row for i in items for row in i.arrays], fitted.predictor, runtime)
    return dict(zip(places.tolist(), fitted.assess(items, vectors), strict=True))


def announce(study: Study, splits: Sequence[Split], runtime: Runtime, title: str) -> None:
    """Say how long fitting `splits` may take, where the method takes long."""
    if splits and study.method.estimate_seconds:
        first = _gather_examples(study, splits[0].training, study.target)
        seconds = len(splits) * study.method.estimate_seconds(first, runtime)
        time = f"{seconds / 3600:.1f} hours" if seconds > 5400 else f"{seconds / 60:.0f} min"
        runtime.progress.say(
            f"{title}: {len(splits)} to fit, in about {time} at most. Early stopping usually "
            "ends it sooner."
        )


def _gather_examples(study: Study, places: Integers, target: Target) -> Examples:
    counts, groups = [len(study.items[at].views) for at in places], study.groups[places]
    if len(np.unique(groups)) <= 3:  # So few wells are too few to hold out while tuning.
        groups = study.specimen_groups[places]
    return Examples(
        [array for at in places for array in study.items[at].arrays],
        np.repeat(target.encode_labels(study.list_labels(places)), counts, axis=0),
        np.repeat(groups, counts),
        target.measure_loss,
    )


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
    items = [study.items[place] for place in places]
    views = [item.screened if screened else range(len(item.views)) for item in items]
    every = [(item, at) for item, own in zip(items, views, strict=True) for at in own]
    groups = np.repeat(study.specimen_groups[places], [len(own) for own in views])
    chosen = sample_groups(groups, most, 0)
    return [every[each] for each in chosen], groups[chosen]


def _pick_whole(study: Study, item: Extracted, at: int) -> Floats:
    """The embedding of a training view, then that of a copy by another camera."""
    if study.screen and not study.screen.shared:
        return item.screened[at][[ScreenRow.WHOLE, ScreenRow.WHOLE_RETAKEN]]
    return PreparedRows(item.arrays[at]).with_copies[:2]


def _fit_novelty(study: Study, places: Integers) -> NoveltyDetector:
    screened = bool(study.screen and not study.screen.shared)
    chosen, groups = _sample(study, places, MOST_EXAMPLES, screened)
    kept = [(item.specimen, item.views[at]) for item, at in chosen]
    references = [
        ExampleView(specimen=s.name, label=s.label or "", path=v.path, index=v.index, box=[*v.box])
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
