"""How good a set of answers is, with intervals that resample specimens."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from microfacies.arrays import Floats, Integers
from microfacies.targets.dunham import rank

_DRAWS = 2000


def score_classes(
    classes: Sequence[str], truth: Integers, predicted: Integers, groups: Integers
) -> dict[str, Any]:
    """Metrics for answers given as indices into `classes`. Rows of one group are not independent.

    The baseline is the accuracy of always naming the commonest class.
    """
    confusion = count_confusions(len(classes), truth, predicted)
    right, support = confusion.diagonal(), confusion.sum(axis=1)
    draws = _resample(len(classes), truth, predicted, groups)
    shares = score_each_class(classes, confusion)
    for at, own in enumerate(shares.values()):
        for name in ("precision", "recall", "f1"):
            own[f"{name}_interval"] = _find_interval(draws[name][:, at], own[name])
    accuracy = float(right.sum() / len(truth))
    balanced_accuracy = float(np.mean(right[support > 0] / support[support > 0]))
    return {
        "count": len(truth),
        "accuracy": accuracy,
        "accuracy_interval": _find_interval(draws["accuracy"], accuracy),
        "balanced_accuracy": balanced_accuracy,
        "balanced_accuracy_interval": _find_interval(draws["balanced"], balanced_accuracy),
        "majority_baseline": float(support.max() / len(truth)),
        "classes": shares,
        "confusion": confusion.tolist(),
    }


def beats_baseline(figures: Mapping[str, Any]) -> bool:
    """Whether these metrics are clearly better than naming the commonest class, or the median."""
    if "accuracy" in figures:
        return bool(figures["accuracy_interval"][0] > figures["majority_baseline"])
    return bool(figures["r2_interval"][0] > 0 and figures["mae"] < figures["median_baseline_mae"])


def find_baseline_doubt(score: Mapping[str, Any] | None) -> str | None:
    """Why a model with this score on unseen specimens must accept nothing, if it must."""
    if not score:
        return "the model has no score on unseen specimens"
    if beats_baseline(score["specimens"]):
        return None
    guess = "the commonest class" if "accuracy" in score["specimens"] else "the median"
    return f"on unseen specimens the model was not clearly better than always naming {guess}"


def count_confusions(size: int, truth: Integers, predicted: Integers) -> Integers:
    """Counts, with the true class down and the predicted class across."""
    return np.bincount(truth * size + predicted, minlength=size * size).reshape(size, size)


def score_each_class(classes: Sequence[str], confusion: Integers) -> dict[str, dict[str, Any]]:
    """Precision (None for a class never predicted), recall and F1 (None for one never present)."""
    right, support, named = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    return {
        name: {
            "count": int(support[at]),
            "precision": _divide(right[at], named[at]),
            "recall": _divide(right[at], support[at]),
            "f1": _divide(2 * right[at], support[at] + named[at]) if support[at] else None,
        }
        for at, name in enumerate(classes)
    }


def _divide(part: int, whole: int) -> float | None:
    return float(part / whole) if whole else None


def _resample(
    size: int, truth: Integers, predicted: Integers, groups: Integers
) -> dict[str, Floats]:
    """Draws of each figure, by a Bayesian bootstrap over groups (Rubin 1981).

    Half a right and half a wrong group are added, as in Jeffreys' interval. Without them, ten
    specimens that all came out right would give an interval of 100% to 100%.
    """
    _, group = np.unique(groups, return_inverse=True)
    present, wrong, group_count = np.unique(truth), truth != predicted, group.max() + 1
    # For each group and class: its rows that are right, those missed, and those wrongly given it.
    counts = np.zeros((3, group_count, size))
    np.add.at(counts, (wrong.astype(int), group, truth), 1)
    np.add.at(counts, (2, group[wrong], predicted[wrong]), 1)
    rng, rows = np.random.default_rng(0), len(truth) / group_count
    overall = rng.gamma(0.5 / len(present), rows, (2, _DRAWS, len(present)))
    draws = np.zeros((3, _DRAWS, size))
    for start in range(0, group_count, 1024):
        block = counts[:, start : start + 1024]
        draws += rng.standard_exponential((_DRAWS, block.shape[1])) @ block
    overall += draws[:2, :, present]
    total = overall.sum(axis=0)
    right, missed, extra = draws + rng.gamma(0.5, rows, draws.shape)
    return {
        "accuracy": overall[0].sum(axis=1) / total.sum(axis=1),
        "balanced": (overall[0] / total).mean(axis=1),
        "precision": right / (right + extra),
        "recall": right / (right + missed),
        "f1": 2 * right / (2 * right + missed + extra),
    }


def _find_interval(draws: Floats, measured: float | None) -> list[float] | None:
    low, high = np.quantile(draws, [0.025, 0.975]).tolist()
    return None if measured is None else [min(low, measured), max(high, measured)]


def score_textures(classes: Sequence[str], truth: Integers, predicted: Integers) -> dict[str, Any]:
    """On rock of the four ordered textures, where there are two or more of them.

    Accuracy on mud-supported rock is that on true mudstones and wackestones, as in the paper.
    """
    ranks = np.array([rank(name) for name in classes], float)
    if np.isfinite(ranks).sum() < 2:
        return {}
    true, steps = ranks[truth], np.abs(ranks[truth] - ranks[predicted])
    return {
        "within_one_class": _divide((steps <= 1).sum(), np.isfinite(true).sum()),
        "mud_supported_accuracy": _divide((steps[true < 2] == 0).sum(), (true < 2).sum()),
        "grain_supported_accuracy": _divide((steps[true >= 2] == 0).sum(), (true >= 2).sum()),
    }


def measure_reliability(confidence: Floats, right: NDArray[np.bool_]) -> dict[str, Any]:
    """Ten equal bins of confidence, and the expected calibration error over them."""
    bins = np.minimum((confidence * 10).astype(int), 9)
    counts, claimed, earned = (np.bincount(bins, each, 10) for each in (None, confidence, right))
    return {
        "calibration_error": float(np.abs(claimed - earned).sum() / len(bins)),
        "reliability": [
            {"count": int(n), "confidence": float(c / n), "accuracy": float(e / n)}
            for n, c, e in zip(counts, claimed, earned, strict=True)
            if n
        ],
    }


def score_numbers(truth: Floats, estimates: Floats, groups: Integers) -> dict[str, Any]:
    """R², the mean absolute error, and the share of values that their intervals cover.

    The baseline is the error of always naming the median. Intervals resample whole groups.
    """
    value, lower, upper = estimates.T
    centred, errors = truth - truth.mean(), np.abs(value - truth)
    _, group = np.unique(groups, return_inverse=True)
    parts = (None, errors, errors**2, centred, centred**2)
    sums = np.column_stack([np.bincount(group, part) for part in parts])
    rng = np.random.default_rng(0)
    draws = [rng.standard_exponential((100, len(sums))) @ sums for _ in range(_DRAWS // 100)]
    count, absolute, squared, first, second = np.vstack([sums.sum(axis=0), *draws]).T
    variation, mae = second - first**2 / count, absolute / count
    # Where the truth does not vary there is nothing to explain, and R² is 0, as in scikit-learn.
    varies = variation > 1e-9 * count * np.mean(truth**2)
    r2 = 1 - np.divide(squared, variation, out=np.ones_like(squared), where=varies)
    return {
        "count": len(truth),
        "r2": float(r2[0]),
        "r2_interval": _find_interval(r2[1:], float(r2[0])),
        "mae": float(mae[0]),
        "mae_interval": _find_interval(mae[1:], float(mae[0])),
        "median_baseline_mae": float(np.abs(truth - np.median(truth)).mean()),
        "coverage": float(np.mean((lower <= truth) & (truth <= upper))),
    }
