"""Fit on each split and try the fit on specimens that it did not see."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from microfacies.fitting import fit as fitting
from microfacies.fitting.fitted import Answer, Assessment, Fitted
from microfacies.fitting.fold_cache import store_predictor
from microfacies.fitting.folds import Split
from microfacies.fitting.magnification import Doubt
from microfacies.fitting.study import Study
from microfacies.runtime.executor import Executor
from microfacies.runtime.resources import Runtime, limit_blas_threads
from microfacies.runtime.workstore import digest
from microfacies.targets.calibration import measure_risks
from microfacies.targets.classes import Classes
from microfacies.targets.target import Target, restore_target


@dataclass(frozen=True)
class Trial:
    """What the model of one split made of some specimens, by their places in the study."""

    study: Study
    split: Split
    assessments: Mapping[int, Assessment]
    #: As it was calibrated, without the user's thresholds.
    target: Target
    history: Mapping[str, list[float]]
    #: Where its predictor is in the work store, if it is.
    key: str | None = None

    @cached_property
    def answers(self) -> dict[int, Answer]:
        study, target = self.study, self.target.apply_options(self.study.thresholds)
        return {
            at: Answer.of(study.items[at], each, target, study.recipe.kind, scoring=True)
            for at, each in self.assessments.items()
        }

    @property
    def tested(self) -> list[tuple[int, Answer]]:
        return [(int(at), self.answers[at]) for at in self.split.test]


def score_fold(study: Study, split: Split, fitted: Fitted, runtime: Runtime) -> Trial:
    """Try a slow method's one fit. The fold that it stopped on is assessed too, to calibrate on."""
    test, validation = (
        fitting.assess(study, places, fitted, runtime) for places in (split.test, split.validation)
    )
    return Trial(study, split, test | validation, fitted.target, fitted.predictor.history)


def cross_validate(
    study: Study, splits: Sequence[Split], runtime: Runtime, title: str, every_set: bool = False
) -> list[Trial]:
    """Fit and try each split. Finished ones are in the work store, so a broken run resumes."""
    content = digest(
        "trial-13",
        study.method.key,
        study.screen and study.screen.prepare.key,
        study.seed,
        (study.target.names, study.target.describe()),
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
            places = (
                np.r_[split.test, split.validation, split.training] if every_set else split.test
            )
            assessed = fitting.assess(study, places, fitted, runtime)
            store_predictor(runtime.store, key(split), fitted.predictor)
            rows = {at: (a.scores.tolist(), *a[1:]) for at, a in assessed.items()}
            stored = json.dumps([rows, fitted.target.to_json(), fitted.predictor.history]).encode()
            runtime.store.put(key(split), stored)
        rows, target, history = json.loads(stored)
        assessments = {
            int(at): Assessment(np.array(scores), doubt and Doubt(*doubt), *rest)
            for at, (scores, doubt, *rest) in rows.items()
        }
        return Trial(study, split, assessments, restore_target(target), history, key(split))

    if study.method.takes_long:
        left = [split for split in splits if runtime.store.get(key(split)) is None]
        fitting.announce(study, left, runtime, title)
    trials = []
    executor = Executor(1) if study.method.takes_long else runtime.executor
    with runtime.progress.task(title, len(splits)) as advance, limit_blas_threads():
        for trial in executor.map(run, splits):
            trials.append(trial)
            advance()
    if study.method.stops_early and study.thresholds.get("max_error"):
        return [_borrow_risks(trial, trials) for trial in trials]
    return trials


def _borrow_risks(trial: Trial, trials: Sequence[Trial]) -> Trial:
    """Set a trial's threshold for `--max-error` on the other folds' test answers.

    Its validation fold is too small for that, and flatters the fit, which stopped on it.
    """
    is_own = np.isin(trial.study.groups, trial.study.groups[trial.split.test])
    others = {at: answer for each in trials for at, answer in each.tested if not is_own[at]}
    return replace(trial, target=_set_risks(trial.target, others.values()))


def _set_risks(target: Target, answers: Iterable[Answer]) -> Target:
    """`target`, with the error rates that these answers on unseen specimens had.

    Fits that stop early differ much from each other, so the rates allow for two more errors.
    """
    pure = [answer for answer in answers if not answer.is_transitional]
    if not (isinstance(target, Classes) and pure):
        return target
    truth = target.encode_labels([answer.label for answer in pure])
    estimates = [answer.estimates for answer in pure]
    risks = measure_risks(estimates, np.array([answer.pooled for answer in pure]), truth, spare=2)
    return replace(target, calibration=replace(target.calibration, **risks))


def refer_all(trial: Trial, reason: str) -> Trial:
    """Refer every answer of a trial, for this reason where it has no other."""
    doubt = Doubt(reason)
    doubted = {at: a._replace(doubt=a.doubt or doubt) for at, a in trial.assessments.items()}
    return replace(trial, assessments=doubted)


def calibrate_on_trials(fitted: Fitted, study: Study, trials: Sequence[Trial]) -> Fitted:
    """Calibrate the final fit on the held-out specimens that `trials` assessed."""
    fits = [(t.target, {at: each.scores for at, each in t.assessments.items()}) for t in trials]
    target = fitting.calibrate_target(study, fitted.target, fits)
    if study.method.stops_early:  # A fold that it stopped on would flatter its risks.
        again = (replace(trial, target=target) for trial in trials)
        target = _set_risks(target, (answer for trial in again for _, answer in trial.tested))
    return replace(fitted, target=target)
