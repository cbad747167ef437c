"""How good a set of answers is, with intervals that resample specimens."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from microfacies.methods.method import Floats, Integers

_DRAWS = 2000


def class_metrics(
    classes: Sequence[str], truth: Integers, predicted: Integers, groups: Integers
) -> dict[str, Any]:
    """Metrics for answers given as indices into `classes`. Rows of one group are not independent.

    The baseline is the accuracy of always naming the commonest class.
    """
    confusion = confusion_matrix(len(classes), truth, predicted)
    right, support = confusion.diagonal(), confusion.sum(axis=1)
    accuracies, balanced = _resampled(truth, predicted, groups)
    accuracy = float(right.sum() / len(truth))
    balanced_accuracy = float(np.mean(right[support > 0] / support[support > 0]))
    return {
        "count": len(truth),
        "accuracy": accuracy,
        "accuracy_interval": _interval(accuracies, accuracy),
        "balanced_accuracy": balanced_accuracy,
        "balanced_accuracy_interval": _interval(balanced, balanced_accuracy),
        "majority_baseline": float(support.max() / len(truth)),
        "classes": class_shares(classes, confusion),
        "confusion": confusion.tolist(),
    }


def confusion_matrix(size: int, truth: Integers, predicted: Integers) -> Integers:
    """Counts, with the true class down and the predicted class across."""
    return np.bincount(truth * size + predicted, minlength=size * size).reshape(size, size)


def class_shares(classes: Sequence[str], confusion: Integers) -> dict[str, dict[str, Any]]:
    """Precision (None for a class never predicted), recall and F1 (None for one never present)."""
    right, support, named = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    return {
        name: {
            "count": int(support[at]),
            "precision": _share(right[at], named[at]),
            "recall": _share(right[at], support[at]),
            "f1": _share(2 * right[at], support[at] + named[at]) if support[at] else None,
        }
        for at, name in enumerate(classes)
    }


def _share(part: int, whole: int) -> float | None:
    return float(part / whole) if whole else None


def _resampled(truth: Integers, predicted: Integers, groups: Integers) -> tuple[Floats, Floats]:
    """Draws of accuracy and balanced accuracy, by a Bayesian bootstrap over groups (Rubin 1981).

    Half a right and half a wrong group are added, as in Jeffreys' interval. Without them, ten
    specimens that all came out right would give an interval of 100% to 100%.
    """
    _, group = np.unique(groups, return_inverse=True)
    _, kind = np.unique(truth, return_inverse=True)
    counts = np.zeros((2, group.max() + 1, kind.max() + 1))
    np.add.at(counts, ((truth != predicted).astype(int), group, kind), 1)
    _, group_count, class_count = counts.shape
    rng = np.random.default_rng(0)
    draws = rng.gamma(0.5 / class_count, len(truth) / group_count, (2, _DRAWS, class_count))
    for start in range(0, group_count, 1024):
        block = counts[:, start : start + 1024]
        draws += rng.standard_exponential((_DRAWS, block.shape[1])) @ block
    right, total = draws[0], draws.sum(axis=0)
    return right.sum(axis=1) / total.sum(axis=1), (right / total).mean(axis=1)


def _interval(draws: Floats, measured: float) -> list[float]:
    low, high = np.quantile(draws, [0.025, 0.975])
    return [min(float(low), measured), max(float(high), measured)]
