"""A target that is one of several named classes. Its estimates are rows of probabilities."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from microfacies.arrays import Floats, Integers
from microfacies.catalog.specimen import spelling_key
from microfacies.targets.calibration import Calibration, calibrate, softmax
from microfacies.targets.dunham import parse_between
from microfacies.targets.metrics import measure_reliability, score_classes, score_textures
from microfacies.targets.rule import Rule


@dataclass(frozen=True)
class Classes:
    """The classes to tell apart, with the rule and the calibration that give an answer."""

    names: tuple[str, ...]
    rule: Rule = field(default_factory=Rule)
    calibration: Calibration = field(default_factory=Calibration)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {spelling_key(name): at for at, name in enumerate(self.names)}

    @property
    def specimens(self) -> int:
        """How many held-out specimens it was calibrated on."""
        return self.calibration.specimens

    def describe(self) -> dict[str, Any]:
        """Give its `task`, and whether it works on the `log`."""
        return {"task": "classes", "log": False}

    def to_json(self) -> dict[str, Any]:
        stored = asdict(self)
        return {"classes": stored.pop("names"), **stored}

    def parse_label(self, label: str) -> str | None:
        """The class that `label` means, if there is one."""
        at = self._places.get(spelling_key(label))
        return None if at is None else self.names[at]

    def is_transitional(self, label: str) -> bool:
        """Whether `label` lies between two Dunham textures, and so is scored but not fitted."""
        return not self.parse_label(label) and parse_between(label) is not None

    def stratify(self, labels: Sequence[str], folds: int) -> list[str | None]:
        """Give what so many folds should share out evenly; None for a transitional label."""
        return [self.parse_label(label) for label in labels]

    def number_labels(self, labels: Sequence[str]) -> Integers:
        return np.array([self._places[spelling_key(label)] for label in labels], int)

    def scale_to(self, labels: Sequence[str]) -> "Classes":
        """Fit any standardisation to these training labels. Only a number has one."""
        return self

    def encode_labels(self, labels: Sequence[str]) -> Floats:
        """Give the row that a method should learn for each label."""
        return np.eye(len(self.names), dtype=np.float32)[self.number_labels(labels)]

    def measure_loss(self, scores: Floats, targets: Floats) -> float:
        """Cross-entropy."""
        return float(-(targets * np.log(softmax(scores) + 1e-12)).sum(axis=1).mean())

    def unscale(self, scores: Floats) -> Floats:
        """Bring scores to a scale that the fits of all folds share."""
        return scores

    def calibrate(self, labels: Sequence[str], scores: Sequence[Floats]) -> "Classes":
        """Calibrate on held-out specimens' scores from `unscale`, one row a view."""
        return replace(self, calibration=calibrate(scores, self.encode_labels(labels)))

    def apply_options(self, options: Mapping[str, Any]) -> "Classes":
        return replace(self, rule=self.rule.apply_options(options))

    def find_caveat(self, views: int) -> str | None:
        """Say why it cannot keep its promise for a specimen of so many views, if it cannot."""
        rate, known = self.rule.max_error, self.calibration.specimens
        if rate is None or self.calibration.find_threshold(rate, views) is not None:
            return None
        needed = math.ceil(1 / rate) - 1
        return (
            f"{known} held-out specimens are too few{', or too often wrong,' * (known >= needed)} "
            f"to support an error rate of {100 * rate:g}%, which takes at least {needed} sure and "
            f"right answers, and {needed + 1} more for each wrong one. Train again with more "
            "specimens, or raise --max-error."
        )

    def estimate(self, scores: Floats) -> Floats:
        return self.calibration.estimate(scores)

    def pool(self, estimates: Floats) -> Floats:
        """Make one estimate for a specimen from those of its views."""
        return self.calibration.pool(estimates)

    def view_columns(self, estimate: Floats) -> dict[str, Any]:
        return {"predicted": self.names[int(estimate.argmax())]} | self._shares(estimate)

    def specimen_columns(self, pooled: Floats, views: int, doubt: str | None) -> dict[str, Any]:
        """Give a specimen's answer, with its `status`. A `doubt` refers it."""
        rule = self.rule
        if rule.max_error is not None:
            threshold = self.calibration.find_threshold(rule.max_error, views)
            if threshold is None:
                doubt = doubt or f"too few specimens support {100 * rule.max_error:g}% error"
            rule = replace(rule, confidence=threshold or 0, lead=0)
        columns = rule.decide(self.names, pooled, doubt)
        if (
            not columns["reason"]
            and (rival := self.calibration.find_rival(pooled, rule.lead)) is not None
        ):
            doubt = f"it may be {self.names[rival]}, which is rarer in the training set"
            columns = rule.decide(self.names, pooled, doubt)
        return columns | self._shares(pooled)

    def dispute(self, label: str, pooled: Floats) -> tuple[float, bool]:
        """Give the top class's lead over `label`, and whether the paper's rule would accept it."""
        lead = float(pooled.max() - pooled[self.number_labels([label])[0]])
        return lead, lead > 0 and Rule().decide(self.names, pooled)["reason"] is None

    def score(self, labels: Sequence[str], estimates: Floats, groups: Integers) -> dict[str, Any]:
        """Tell how good the estimates are, with intervals that resample whole `groups`."""
        truth, predicted = self.number_labels(labels), estimates.argmax(axis=1)
        return (
            score_classes(self.names, truth, predicted, groups)
            | score_textures(self.names, truth, predicted)
            | measure_reliability(estimates.max(axis=1), truth == predicted)
        )

    def _shares(self, estimate: Floats) -> dict[str, float]:
        shares = zip(self._columns, estimate.tolist(), strict=True)
        return {column: round(share, 6) for column, share in shares}

    @cached_property
    def _columns(self) -> list[str]:
        return [f"p_{name}" for name in self.names]
