"""Trials to metrics, per view and per specimen."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any

import numpy as np

from microfacies.arrays import Floats, Integers
from microfacies.fitting.fitted import Answer
from microfacies.fitting.study import Study
from microfacies.fitting.trials import Trial
from microfacies.targets.dunham import is_either
from microfacies.targets.metrics import count_confusions, score_each_class
from microfacies.targets.target import Target


def score_answers(
    target: Target, answers: Sequence[Answer], groups: Sequence[int]
) -> dict[str, Any]:
    """Score labelled specimens' answers. Those with transitional labels are set apart."""
    between = np.array([answer.is_transitional for answer in answers])
    pure, own_groups = list(compress(answers, ~between)), np.array(groups)[~between]
    labels, counts = [a.label for a in pure], [len(a.estimates) for a in pure]
    estimates = np.concatenate([answer.estimates for answer in pure])
    statuses = Counter(answer.columns["status"] for answer in pure)
    metrics: dict[str, Any] = {
        "views": target.score(
            np.repeat(labels, counts).tolist(), estimates, np.repeat(own_groups, counts)
        ),
        "specimens": target.score(labels, np.stack([a.pooled for a in pure]), own_groups),
        "decisions": {status: statuses[status] for status in ("accepted", "review", "unfamiliar")},
    }
    if target.names:
        metrics["decisions"]["accepted_right"] = sum(
            a.columns["status"] == "accepted"
            and a.columns["predicted"] == target.parse_label(a.label)
            for a in pure
        )
    if between.any():
        right = [
            is_either(a.label, target.names[a.pooled.argmax()]) for a in compress(answers, between)
        ]
        metrics["transitional"] = {"count": len(right), "right": sum(right)}
    return metrics


def count_scored(answers: Iterable[Answer]) -> dict[str, int]:
    """How many specimens and views a score rests on."""
    pure = [answer for answer in answers if not answer.is_transitional]
    return {"specimens": len(pure), "views": sum(len(answer.estimates) for answer in pure)}


def score_trials(study: Study, trials: Sequence[Trial], nested: bool) -> dict[str, Any]:
    """Metrics over every test specimen of every trial. Nested trials test each several times."""
    places, answers = zip(*(pair for trial in trials for pair in trial.tested), strict=True)
    metrics = score_answers(study.target, answers, study.groups[list(places)].tolist())
    metrics["models"] = len(trials)
    if nested and study.target.names:
        metrics["over_models"] = _average_models(study, trials)
        metrics["best_validation_model"] = _score_best_model(study, trials)
    if any(trial.history for trial in trials):
        metrics["curves"] = [_name_folds(trial) | dict(trial.history) for trial in trials]
    return metrics


def vote(estimates: Floats) -> int:
    """The class of most views, with ties going to the higher mean probability."""
    votes = np.bincount(estimates.argmax(axis=1), minlength=estimates.shape[1])
    return int(np.where(votes == votes.max(), estimates.mean(axis=0), -1).argmax())


def _count_confusions(study: Study, trial: Trial, places: Integers) -> dict[str, Integers]:
    """One model's confusion matrices on `places`: by view, and by the views' majority."""
    target, size = study.target, len(study.target.names)
    answers = [trial.answers[at] for at in places if not trial.answers[at].is_transitional]
    truth = target.encode_labels([answer.label for answer in answers]).argmax(axis=1)
    estimates = [answer.estimates for answer in answers]
    view_truth = np.repeat(truth, [len(rows) for rows in estimates])
    return {
        "views": count_confusions(size, view_truth, np.concatenate(estimates).argmax(axis=1)),
        "votes": count_confusions(size, truth, np.array([vote(rows) for rows in estimates])),
    }


def _average_models(study: Study, trials: Sequence[Trial]) -> dict[str, Any]:
    """The micro-CT paper's Tables 3 to 6: mean and deviation over models, not an ensemble."""
    confusions = [_count_confusions(study, trial, trial.split.test) for trial in trials]
    tables = {}
    for level in ("views", "votes"):
        each = [confusion[level] for confusion in confusions]
        per_class = [score_each_class(study.target.names, matrix) for matrix in each]
        tables[level] = {
            "accuracy": _summarise([matrix.trace() / matrix.sum() for matrix in each]),
            "f1": {
                name: _summarise([shares[name]["f1"] for shares in per_class])
                for name in study.target.names
            },
        }
    return tables


def _score_best_model(study: Study, trials: Sequence[Trial]) -> dict[str, Any]:
    """The paper's Table 7: recall on each set, for the model that did best on validation."""

    def validation_accuracy(trial: Trial) -> float:
        matrix = _count_confusions(study, trial, trial.split.validation)["views"]
        return float(matrix.trace() / matrix.sum())

    best = max(trials, key=validation_accuracy)
    recall = {
        name: {
            level: {c: s["recall"] for c, s in score_each_class(study.target.names, matrix).items()}
            for level, matrix in _count_confusions(study, best, getattr(best.split, name)).items()
        }
        for name in ("training", "validation", "test")
    }
    return _name_folds(best) | {"recall": recall}


def _name_folds(trial: Trial) -> dict[str, Any]:
    return {"fold": trial.split.fold, "validation_fold": trial.split.validation_fold}


def _summarise(values: Sequence[float | None]) -> list[float] | None:
    known = [value for value in values if value is not None]
    return [float(np.mean(known)), float(np.std(known))] if known else None
