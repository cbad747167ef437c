"""Fit on each split and try the fit on specimens that it did not see."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from microfacies.fitting import fit as fitting
from microfacies.fitting.fitted import Answer, Assessment, Fitted
from microfacies.fitting.fold_cache import store_predictor
from microfacies.fitting.folds import Split
from microfacies.fitting.study import Study
from microfacies.runtime.executor import Executor
from microfacies.runtime.resources import Runtime, one_blas_thread
from microfacies.runtime.workstore import digest
from microfacies.targets.calibration import measure_risks
from microfacies.targets.classes import Classes
from microfacies.targets.target import Target, restore_target


@dataclass(frozen=True)
class Trial:
    """What the model of one split made of some specimens, by their places in the study."""

    split: Split
    answers: Mapping[int, Answer]
    readings: Mapping[int, Assessment]
    history: Mapping[str, list[float]]
    #: Where its predictor is in the work store, if it is.
    key: str | None = None

    @property
    def target(self) -> Target:
        return next(iter(self.answers.values())).target

    @property
    def tested(self) -> list[tuple[int, Answer]]:
        return [(int(at), self.answers[at]) for at in self.split.test]


def score_fold(
    study: Study, split: Split, fitted: Fitted, runtime: Runtime, every_set: bool = False
) -> Trial:
    """Run `fitted` on the test specimens, or on `every_set`."""
    sets = (split.test, split.validation, split.training) if every_set else (split.test,)
    places = [int(at) for each in sets for at in each]
    readings = dict(zip(places, fitting.read(study, places, fitted, runtime), strict=True))
    return _make_trial(study, split, readings, fitted.target, fitted.predictor.history)


def cross_validate(
    study: Study, splits: Sequence[Split], runtime: Runtime, title: str, every_set: bool = False
) -> list[Trial]:
    """Fit and try each split. Finished ones are in the work store, so a broken run resumes."""
    content = digest(
        "trial-12",
        study.method.key,
        study.screen and study.screen.prepare.key,
        study.seed,
        (study.target.names, study.target.described()),
        study.groups,
        study.specimen_groups,
        every_set,
        [
            (s.name, s.label, [(each.light, each.objective) for each in s.sources], item.views)
            for item in study.items
            for s in [item.specimen]
        ],
    )

    def key(split: Split) -> str:
        return digest(content, split.training, split.validation, split.test)

    def run(split: Split) -> Trial:
        stored = runtime.store.get(key(split))
        if stored is None:
            fitted = fitting.fit(study, split, runtime)
            trial = score_fold(study, split, fitted, runtime, every_set)
            store_predictor(runtime.store, key(split), fitted.predictor)
            plain = {
                at: vars(r) | {"scores": r.scores.tolist()} for at, r in trial.readings.items()
            }
            stored = json.dumps([plain, fitted.target.stored(), trial.history]).encode()
            runtime.store.put(key(split), stored)
        plain, target, history = json.loads(stored)
        readings = {
            int(at): Assessment(**each | {"scores": np.array(each["scores"])})
            for at, each in plain.items()
        }
        return replace(_make_trial(study, split, readings, restore_target(target), history), key=key(split))

    if study.method.takes_long:
        left = [split for split in splits if runtime.store.get(key(split)) is None]
        fitting.announce(study, left, runtime, title)
    trials = []
    executor = Executor(1) if study.method.takes_long else runtime.executor
    with runtime.progress.task(title, len(splits)) as advance, one_blas_thread():
        for trial in executor.map(run, splits):
            trials.append(trial)
            advance()
    if study.method.stops_early and study.thresholds.get("max_error"):
        return [_borrow_risks(study, trial, trials) for trial in trials]
    return trials


def _borrow_risks(study: Study, trial: Trial, trials: Sequence[Trial]) -> Trial:
    """Set a trial's threshold for `--max-error` on the other folds' test answers.

    Its validation fold is too small for that, and flatters the fit, which stopped on it.
    """
    own = set(study.groups[trial.split.test].tolist())
    others = {at: each for t in trials for at, each in t.tested if study.groups[at] not in own}
    return _answer_again(study, trial, trial.readings, _set_risks(trial.target, others.values()))


def _set_risks(target: Target, answers: Iterable[Answer]) -> Target:
    """`target`, with the error rates that these answers on unseen specimens had.

    Fits that stop early differ much from each other, so the rates allow for two more errors.
    """
    pure = [answer for answer in answers if not target.is_transitional(answer.label)]
    if not (isinstance(target, Classes) and pure):
        return target
    truth = target.targets([answer.label for answer in pure])
    estimates = [answer.estimates for answer in pure]
    risks = measure_risks(estimates, np.array([answer.pooled for answer in pure]), truth, spare=2)
    return replace(target, calibration=replace(target.calibration, **risks))


def _answer_again(
    study: Study, trial: Trial, readings: Mapping[int, Assessment], target: Target
) -> Trial:
    return replace(_make_trial(study, trial.split, readings, target, trial.history), key=trial.key)


def refer_all(study: Study, trial: Trial, doubt: str) -> Trial:
    """The trial with every answer referred, for this reason where it has no other."""
    readings = {at: replace(r, doubt=r.doubt or doubt) for at, r in trial.readings.items()}
    return _answer_again(study, trial, readings, trial.target)


def calibrated_on(fitted: Fitted, study: Study, trials: Sequence[Trial]) -> Fitted:
    """`fitted`, calibrated on the out-of-fold scores of `trials`."""
    unseen = [
        (answer.label, answer.target.portable(trial.readings[at].scores))
        for trial in trials
        for at, answer in trial.answers.items()
        if at not in trial.split.training and not study.target.is_transitional(answer.label)
    ]
    labels, scores = zip(*unseen, strict=True)
    target = fitted.target.calibrated(labels, scores)
    if study.method.stops_early:  # A fold that it stopped on would flatter its risks.
        tests = [trial for trial in trials if trial.split.test[0] not in trial.split.validation]
        again = (_answer_again(study, trial, trial.readings, target) for trial in tests)
        target = _set_risks(target, (answer for trial in again for _, answer in trial.tested))
    return replace(fitted, target=target)


def _make_trial(
    study: Study,
    split: Split,
    readings: Mapping[int, Assessment],
    target: Target,
    history: Mapping[str, list[float]],
) -> Trial:
    target = target.ruled(study.thresholds)
    answers = {
        at: Answer.of(study.items[at], reading.show(), target, study.kind == "ct")
        for at, reading in readings.items()
    }
    return Trial(split, answers, readings, history)
