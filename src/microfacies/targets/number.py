"""A target that is a number. An estimate is the value with the two ends of its 90% interval.

With `log`, estimates, errors and metrics are of the base-10 logarithm, and only the columns are
turned back.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from microfacies.arrays import Floats, Integers
from microfacies.catalog.sheets.sheet import parse_number
from microfacies.errors import MicrofaciesError
from microfacies.targets.metrics import score_numbers
from microfacies.targets.rule import sets_thresholds

COVERAGE = 0.9
#: With fewer errors than this, not even the largest of them bounds nine in ten of those to come.
_FEWEST = 9


@dataclass(frozen=True)
class Number:
    """A measurement to predict, standardised by `centre` and `spread`."""

    log: bool = False
    centre: float = 0.0
    spread: float = 1.0
    #: Half the interval's width, for one view and for several pooled. None where it is unknown.
    single_margin: float | None = None
    pooled_margin: float | None = None
    specimens: int = 0
    #: The least and the greatest value that it learnt from.
    span: tuple[float, float] = (-math.inf, math.inf)
    #: It has no classes.
    names: ClassVar[tuple[str, ...]] = ()

    def describe(self) -> dict[str, Any]:
        return {"task": "number", "log": self.log}

    def to_json(self) -> dict[str, Any]:
        return {"number": asdict(self)}

    def parse_label(self, label: str) -> float | None:
        value = parse_number(label)
        return None if value is None or (self.log and value <= 0) else value

    def is_transitional(self, label: str) -> bool:
        return False

    def stratify(self, labels: Sequence[str], folds: int) -> list[str | None]:
        """Up to six bands of equal count, so that each fold spans the range."""
        ranks = np.argsort(np.argsort(self._parse(labels), kind="stable"))
        bands = np.clip(len(labels) // (2 * folds), 1, 6)
        return [str(band) for band in ranks * bands // len(labels)]

    def scale_to(self, labels: Sequence[str]) -> "Number":
        values = self._parse(labels)
        span, spread = (float(values.min()), float(values.max())), float(values.std()) or 1
        return replace(self, centre=float(values.mean()), spread=spread, span=span)

    def encode_labels(self, labels: Sequence[str]) -> Floats:
        return np.asarray((self._parse(labels)[:, None] - self.centre) / self.spread, np.float32)

    def measure_loss(self, scores: Floats, targets: Floats) -> float:
        """Squared error."""
        return float(np.mean((scores - targets) ** 2))

    def unscale(self, scores: Floats) -> Floats:
        return scores.astype(np.float64) * self.spread + self.centre

    def calibrate(self, labels: Sequence[str], scores: Sequence[Floats]) -> "Number":
        """Split conformal intervals, in which a specimen's views together count as one."""
        errors = [rows[:, 0] - y for rows, y in zip(scores, self._parse(labels), strict=True)]
        level = min(1, COVERAGE * (len(errors) + 1) / len(errors))
        weights = np.concatenate([np.full(len(each), 1 / len(each)) for each in errors])
        quantile = partial(np.quantile, q=level, method="inverted_cdf")
        single = float(quantile(np.abs(np.concatenate(errors)), weights=weights))
        pooled = float(quantile([abs(each.mean()) for each in errors]))
        return replace(self, single_margin=single, pooled_margin=pooled, specimens=len(errors))

    def apply_options(self, options: Mapping[str, Any]) -> "Number":
        if sets_thresholds(options):
            raise MicrofaciesError(
                "--max-error and the other thresholds are for classes. A number comes with its "
                "90% interval, so leave them out."
            )
        return self

    def find_caveat(self, views: int) -> str | None:
        if self.specimens >= _FEWEST:
            return None
        return (
            f"{self.specimens} held-out specimens are too few for a 90% interval, which takes "
            f"{_FEWEST}. Measure more specimens."
        )

    def estimate(self, scores: Floats) -> Floats:
        return _add_interval(self.unscale(scores), self.single_margin)

    def pool(self, estimates: Floats) -> Floats:
        margin = self.single_margin if len(estimates) == 1 else self.pooled_margin
        return _add_interval(estimates[:, :1].mean(axis=0), margin)

    def view_columns(self, estimate: Floats) -> dict[str, Any]:
        return {"predicted": self._shown(estimate[0])}

    def specimen_columns(self, pooled: Floats, views: int, doubt: str | None) -> dict[str, Any]:
        # Porosity and the like cannot be negative, and no training value was.
        floor = 0 if not self.log and self.span[0] >= 0 else -math.inf
        value, lower, upper = (self._shown(each) for each in pooled.clip(min=floor))
        margin = self.pooled_margin or 0
        if self.specimens < _FEWEST:
            doubt = doubt or "too few specimens support the interval"
        elif pooled[0] < floor:
            doubt = doubt or "the estimate falls below zero"
        elif not self.span[0] - margin <= pooled[0] <= self.span[1] + margin:
            doubt = doubt or "it is far outside the values that the model learnt from"
        return {
            "predicted": value,
            "lower": lower,
            "upper": upper,
            "status": "review" if doubt else "accepted",
            "reason": doubt,
        }

    def dispute(self, label: str, pooled: Floats) -> tuple[float, bool]:
        """How many margins the label lies beyond the interval; firm from one on."""
        margin = float(pooled[2] - pooled[0])
        beyond = abs(self._parse([label])[0] - pooled[0]) / margin - 1 if margin > 0 else 0
        return float(beyond), bool(beyond >= 1)

    def score(self, labels: Sequence[str], estimates: Floats, groups: Integers) -> dict[str, Any]:
        return score_numbers(self._parse(labels), estimates, groups)

    def _parse(self, labels: Sequence[str]) -> Floats:
        values = np.array([parse_number(label) for label in labels], float)
        return np.log10(values) if self.log else values

    def _shown(self, value: float) -> float | None:
        if math.isnan(value):
            return None
        return float(f"{10 ** min(value, 300) if self.log else value:.6g}")


def _add_interval(values: Floats, margin: float | None) -> Floats:
    half = math.nan if margin is None else margin
    return np.asarray(values + np.array([0, -half, half]))
