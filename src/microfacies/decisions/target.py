"""What is predicted. The target owns the loss, the pooling and the metrics."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from microfacies.catalog.specimen import spelling_key
from microfacies.decisions.metrics import class_metrics
from microfacies.decisions.rule import Rule
from microfacies.methods.method import Floats, Integers


@dataclass(frozen=True)
class Classes:
    """One of several named classes. Its estimates are rows of probabilities."""

    names: tuple[str, ...]
    rule: Rule = Rule()  # noqa: RUF009 - frozen

    @cached_property
    def _places(self) -> dict[str, int]:
        return {spelling_key(name): at for at, name in enumerate(self.names)}

    def spelled(self, label: str) -> str | None:
        """The class that `label` means, if there is one."""
        at = self._places.get(spelling_key(label))
        return None if at is None else self.names[at]

    def codes(self, labels: Sequence[str]) -> Integers:
        return np.array([self._places[spelling_key(label)] for label in labels], int)

    def targets(self, labels: Sequence[str]) -> Floats:
        """What a method should give for each label."""
        return np.eye(len(self.names), dtype=np.float32)[self.codes(labels)]

    def loss(self, scores: Floats, targets: Floats) -> float:
        """Cross-entropy."""
        return float(-(targets * np.log(self.estimates(scores) + 1e-12)).sum(axis=1).mean())

    def estimates(self, scores: Floats) -> Floats:
        """Softmax."""
        odds = np.exp(scores - scores.max(axis=1, keepdims=True), dtype=np.float64)
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def pooled(self, estimates: Floats) -> Floats:
        """One estimate for a specimen, from those of its views."""
        return np.asarray(estimates.mean(axis=0))

    def view_columns(self, estimate: Floats) -> dict[str, Any]:
        return {"predicted": self.names[int(estimate.argmax())]} | self._shares(estimate)

    def specimen_columns(self, estimate: Floats | None, doubt: str | None) -> dict[str, Any]:
        """The answer. With no `estimate` the specimen has failed, and `doubt` says why."""
        if estimate is not None:
            return self.rule.decide(self.names, estimate, doubt) | self._shares(estimate)
        columns = self.specimen_columns(np.zeros(len(self.names)), None)
        return dict.fromkeys(columns) | {"status": "failed", "reason": doubt}

    def metrics(self, labels: Sequence[str], estimates: Floats, groups: Integers) -> dict[str, Any]:
        return class_metrics(self.names, self.codes(labels), estimates.argmax(axis=1), groups)

    def _shares(self, estimate: Floats) -> dict[str, float]:
        return {f"p_{n}": round(p, 6) for n, p in zip(self.names, estimate.tolist(), strict=True)}
