"""What is predicted: classes or a number. The target owns the loss, the pooling and the metrics."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from microfacies.arrays import Floats, Integers
from microfacies.targets.calibration import Calibration
from microfacies.targets.classes import Classes
from microfacies.targets.number import Number
from microfacies.targets.rule import Rule


class Target(Protocol):
    """A method gives rows of scores. A target turns them into estimates, and those into columns."""

    @property
    def names(self) -> tuple[str, ...]:
        """The classes; none for a number."""

    @property
    def held_out(self) -> int:
        """The number of specimens that it was calibrated on."""

    def described(self) -> dict[str, Any]:
        """Its `task`, and whether it works on the `log`."""

    def stored(self) -> dict[str, Any]:
        """As JSON, for `restore_target`."""

    def spelled(self, label: str) -> str | float | None:
        """What `label` means, if it is something that this target can give."""

    def is_transitional(self, label: str) -> bool:
        """Whether `label` lies between two Dunham textures, and so is scored but not fitted."""

    def strata(self, labels: Sequence[str], folds: int) -> list[str | None]:
        """What so many folds should share out evenly; None for a transitional label."""

    def scaled_to(self, labels: Sequence[str]) -> "Target":
        """Ready to give the `targets` of these training labels."""

    def targets(self, labels: Sequence[str]) -> Floats:
        """What a method should give for each label."""

    def loss(self, scores: Floats, targets: Floats) -> float:
        """The mean over the rows."""

    def portable(self, scores: Floats) -> Floats:
        """Scores on a scale that the fits of all folds share."""

    def calibrated(self, labels: Sequence[str], portable: Sequence[Floats]) -> "Target":
        """Fitted to the portable scores of held-out specimens, one row a view."""

    def ruled(self, options: Mapping[str, Any]) -> "Target":
        """With the thresholds that the user gave."""

    def caveat(self, views: int) -> str | None:
        """Why it cannot keep its promise for a specimen of so many views, if it cannot."""

    def estimates(self, scores: Floats) -> Floats:
        """One row a view."""

    def pooled(self, estimates: Floats) -> Floats:
        """One estimate for a specimen, from those of its views."""

    def view_columns(self, estimate: Floats) -> dict[str, Any]:
        """A view's answer."""

    def specimen_columns(self, pooled: Floats, views: int, doubt: str | None) -> dict[str, Any]:
        """A specimen's answer, with its `status`. A `doubt` refers it."""

    def dispute(self, label: str, pooled: Floats) -> tuple[float, bool]:
        """How far the estimate contradicts `label` (0 or less: not at all), and whether firmly."""

    def metrics(self, labels: Sequence[str], estimates: Floats, groups: Integers) -> dict[str, Any]:
        """Rows of one group are not independent."""


def restore_target(stored: Mapping[str, Any]) -> Target:
    if "number" in stored:
        return Number(**stored["number"])
    calibration = Calibration(**stored["calibration"])
    return Classes(tuple(stored["classes"]), Rule(**stored["rule"]), calibration)
