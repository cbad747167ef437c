"""Make scores mean what they say, from specimens that the method did not learn from."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from microfacies.arrays import Floats

#: The confidences at which the error among accepted answers is recorded.
THRESHOLDS = np.arange(100) / 100
_FACTORS = np.geomspace(1 / 8, 8, 49)


@dataclass(frozen=True)
class Calibration:
    """How scores become probabilities, and how often those are wrong. The defaults change none."""

    #: A factor on each view's scores: the inverse of a temperature (Guo and others 2017).
    gain: float = 1.0
    #: Views that agree say more than one view does, so their mean is raised towards this power.
    power: float = 1.0
    #: The error to expect among answers above each of THRESHOLDS: pooled, and from one view.
    pooled_risk: Sequence[float] = ()
    single_risk: Sequence[float] = ()
    specimens: int = 0
    #: The mean probability of each class: how common the method takes it to be.
    shares: Sequence[float] = ()

    def estimate(self, scores: Floats) -> Floats:
        return softmax(self.gain * scores)

    def pool(self, estimates: Floats) -> Floats:
        return _sharpen(estimates.mean(axis=0), len(estimates), self.power)

    def find_rival(self, pooled: Floats, lead: float) -> int | None:
        """The rarer class that the top one beats only by being common, if there is one.

        The top class must stay on top were all classes equally common, and keep `lead` half-way
        there.
        """
        if not self.shares:
            return None
        for power, needed in ((1, 0), (0.5, lead)):
            fairer = pooled / np.power(self.shares, power)
            leads = (fairer[pooled.argmax()] - fairer) / fairer.sum()
            leads[pooled.argmax()] = np.inf
            if leads.min() < needed:
                return int(leads.argmin())
        return None

    def find_threshold(self, max_error: float, views: int) -> float | None:
        """The confidence above which at most `max_error` should be wrong, if there is one."""
        risks = self.single_risk if views == 1 else self.pooled_risk
        return next(
            (float(t) for t, r in zip(THRESHOLDS, risks, strict=False) if r <= max_error), None
        )


def softmax(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True), dtype=np.float64)
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


def calibrate(scores: Sequence[Floats], truth: Floats) -> Calibration:
    """Fit to each specimen's rows of held-out scores, and its one-hot row of `truth`.

    The truth is softened by one specimen's worth (Platt 1999), and each factor is drawn towards 1,
    so that a few specimens that all came out right do not make the model certain.
    """
    size, counts = len(scores), np.array([len(rows) for rows in scores])
    doubt = 1 / (size + 2)
    soft = (1 - doubt) * truth + doubt / truth.shape[1]
    views, owner = np.concatenate(scores), np.repeat(np.arange(size), counts)
    weights = 1 / counts[owner]

    def best(estimates: Callable[[float], Floats], wanted: Floats, weights: Floats) -> float:
        def cost(factor: float) -> float:
            losses = -(wanted * np.log(estimates(factor) + 1e-12)).sum(axis=1)
            return float(losses @ weights) + math.log(factor) ** 2

        return float(min(_FACTORS, key=cost))

    gain = best(lambda factor: softmax(factor * views), soft[owner], weights)
    single = softmax(gain * views)
    means = np.add.reduceat(single, np.cumsum(counts) - counts) / counts[:, None]
    power = best(lambda factor: _sharpen(means, counts[:, None], factor), soft, np.ones(size))
    pooled = _sharpen(means, counts[:, None], power)
    risks = measure_risks(np.split(single, np.cumsum(counts)[:-1]), pooled, truth)
    return Calibration(gain, power, shares=pooled.mean(axis=0).clip(min=1e-6).tolist(), **risks)


def measure_risks(
    estimates: Sequence[Floats], pooled: Floats, truth: Floats, spare: int = 1
) -> dict[str, Any]:
    """The fields of a calibration that `--max-error` rests on, from held-out specimens."""
    counts = np.array([len(rows) for rows in estimates])
    owner = np.repeat(np.arange(len(counts)), counts)
    pooled_risk = _estimate_risks(pooled, truth, np.ones(len(counts)), spare)
    single_risk = _estimate_risks(np.concatenate(estimates), truth[owner], 1 / counts[owner], spare)
    return {"pooled_risk": pooled_risk, "single_risk": single_risk, "specimens": len(counts)}


def _sharpen(means: Floats, views: int | Floats, power: float) -> Floats:
    raised = means ** (power + (1 - power) / views)
    return np.asarray(raised / raised.sum(axis=-1, keepdims=True))


def _estimate_risks(estimates: Floats, truth: Floats, weights: Floats, spare: int) -> list[float]:
    """The share that is wrong above each threshold, had `spare` more been accepted and wrong.

    With one, that is the correction of conformal risk control (Angelopoulos and others 2022). A
    specimen's views together weigh as one.
    """
    accepted = estimates.max(axis=1) > THRESHOLDS[:, None]
    wrong = estimates.argmax(axis=1) != truth.argmax(axis=1)
    risks = (accepted @ (weights * wrong) + spare) / (accepted @ weights + spare)
    return [round(risk, 5) for risk in risks.tolist()]
