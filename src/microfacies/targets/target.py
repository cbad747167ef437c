"""What is predicted: classes or a number. The target owns the loss, the pooling and the metrics."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import msgspec

from microfacies.arrays import Floats, Integers
from microfacies.targets.classes import Classes
from microfacies.targets.number import Number


class Target(Protocol):
    """A method gives rows of scores. A target turns them into estimates, and those into columns."""

    @property
    def names(self) -> tuple[str, ...]:
        """The classes; none for a number."""

    @property
    def held_out(self) -> int:
        """The number of specimens that it was calibrated on."""

    def describe(self) -> dict[str, Any]:
        """Its `task`, and whether it works on the `log`."""

    def to_json(self) -> dict[str, Any]:
        """This target as JSON's types, for `restore_target`."""

    def parse_label(self, label: str) -> str | float | None:
        """What `label` means, if it is something that this target can give."""

    def is_transitional(self, label: str) -> bool:
        """Whether `label` lies between two Dunham textures, and so is scored but not fitted."""

    def strata(self, labels: Sequence[str], folds: int) -> list[str | None]:
        """What so many folds should share out evenly; None for a transitional label."""

    def scale_to(self, labels: Sequence[str]) -> "Target":
        """This target, with any standardisation fitted to these training labels."""

    def targets(self, labels: Sequence[str]) -> Floats:
        """What a method should give for each label."""

    def loss(self, scores: Floats, targets: Floats) -> float:
        """The mean loss over the rows."""

    def portable(self, scores: Floats) -> Floats:
        """Scores on a scale that the fits of all folds share."""

    def calibrate(self, labels: Sequence[str], portable: Sequence[Floats]) -> "Target":
        """This target, calibrated on held-out specimens' portable scores, one row a view."""

    def with_options(self, options: Mapping[str, Any]) -> "Target":
        """This target, with the thresholds that the user gave."""

    def caveat(self, views: int) -> str | None:
        """Why it cannot keep its promise for a specimen of so many views, if it cannot."""

    def estimates(self, scores: Floats) -> Floats:
        """Calibrated probabilities, or a value with its interval, for each row of scores."""

    def pooled(self, estimates: Floats) -> Floats:
        """One estimate for a specimen, from those of its views."""

    def view_columns(self, estimate: Floats) -> dict[str, Any]:
        """A view's answer."""

    def specimen_columns(self, pooled: Floats, views: int, doubt: str | None) -> dict[str, Any]:
        """A specimen's answer, with its `status`. A `doubt` refers it."""

    def dispute(self, label: str, pooled: Floats) -> tuple[float, bool]:
        """How far the estimate contradicts `label` (0 or less: not at all), and whether firmly."""

    def metrics(self, labels: Sequence[str], estimates: Floats, groups: Integers) -> dict[str, Any]:
        """How good the estimates are, with intervals that resample whole `groups`."""


def restore_target(stored: Mapping[str, Any]) -> Target:
    """Undo `Target.to_json`. A value of the wrong type raises a ValueError."""
    if "number" in stored:
        return msgspec.convert(stored["number"], Number)
    return msgspec.convert({"names": stored["classes"], **stored}, Classes)
