"""Trials to metrics, per view and per specimen."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from microfacies.decisions.metrics import class_shares, confusion_matrix
from microfacies.decisions.target import Classes
from microfacies.fitting.fit import Trial
from microfacies.fitting.study import Study
from microfacies.methods.method import Floats, Integers


def score(
    target: Classes, labels: Sequence[str], estimates: Sequence[Floats], groups: Sequence[int]
) -> dict[str, Any]:
    """Metrics from each specimen's label, the estimates of its views, and its group."""
    counts = [len(rows) for rows in estimates]
    view_labels = np.repeat(labels, counts).tolist()
    pooled = np.stack([target.pooled(rows) for rows in estimates])
    return {
        "views": target.metrics(view_labels, np.concatenate(estimates), np.repeat(groups, counts)),
        "specimens": target.metrics(labels, pooled, np.array(groups)),
    }


def score_trials(study: Study, trials: Sequence[Trial], nested: bool) -> dict[str, Any]:
    """Metrics over every test specimen of every trial. Nested trials test each several times."""
    tested = [(int(at), trial.estimates[at]) for trial in trials for at in trial.split.test]
    metrics = score(
        study.target,
        [study.label(at) for at, _ in tested],
        [estimates for _, estimates in tested],
        [study.groups[at] for at, _ in tested],
    )
    metrics["models"] = len(trials)
    if nested:
        metrics["over_models"] = _over_models(study, trials)
        metrics["best_validation_model"] = _best_model(study, trials)
    if any(trial.history for trial in trials):
        metrics["curves"] = [_folds_of(trial) | dict(trial.history) for trial in trials]
    return metrics


def vote(estimates: Floats) -> int:
    """The class of most views, with ties going to the higher mean probability."""
    votes = np.bincount(estimates.argmax(axis=1), minlength=estimates.shape[1])
    return int(np.where(votes == votes.max(), estimates.mean(axis=0), -1).argmax())


def _confusions(study: Study, trial: Trial, places: Integers) -> dict[str, Integers]:
    """One model's confusion matrices on `places`: by view, and by the views' majority."""
    size = len(study.target.names)
    truth = study.target.codes([study.label(at) for at in places])
    estimates = [trial.estimates[at] for at in places]
    view_truth = np.repeat(truth, [len(rows) for rows in estimates])
    return {
        "views": confusion_matrix(size, view_truth, np.concatenate(estimates).argmax(axis=1)),
        "votes": confusion_matrix(size, truth, np.array([vote(rows) for rows in estimates])),
    }


def _over_models(study: Study, trials: Sequence[Trial]) -> dict[str, Any]:
    """The micro-CT paper's Tables 3 to 6: mean and deviation over models, not an ensemble."""
    confusions = [_confusions(study, trial, trial.split.test) for trial in trials]
    tables = {}
    for level in ("views", "votes"):
        each = [confusion[level] for confusion in confusions]
        per_class = [class_shares(study.target.names, matrix) for matrix in each]
        tables[level] = {
            "accuracy": _mean_and_deviation([matrix.trace() / matrix.sum() for matrix in each]),
            "f1": {
                name: _mean_and_deviation([shares[name]["f1"] for shares in per_class])
                for name in study.target.names
            },
        }
    return tables


def _best_model(study: Study, trials: Sequence[Trial]) -> dict[str, Any]:
    """The paper's Table 7: recall on each set, for the model that did best on validation."""

    def validation_accuracy(trial: Trial) -> float:
        matrix = _confusions(study, trial, trial.split.validation)["views"]
        return float(matrix.trace() / matrix.sum())

    best = max(trials, key=validation_accuracy)
    recall = {
        name: {
            level: {c: s["recall"] for c, s in class_shares(study.target.names, matrix).items()}
            for level, matrix in _confusions(study, best, getattr(best.split, name)).items()
        }
        for name in ("training", "validation", "test")
    }
    return _folds_of(best) | {"recall": recall}


def _folds_of(trial: Trial) -> dict[str, Any]:
    return {"fold": trial.split.fold, "validation_fold": trial.split.validation_fold}


def _mean_and_deviation(values: Sequence[float | None]) -> list[float] | None:
    known = [value for value in values if value is not None]
    return [float(np.mean(known)), float(np.std(known))] if known else None
