"""The one rule, for all methods, that accepts an answer or refers it to the geologist."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from microfacies.arrays import Floats
from microfacies.errors import MicrofaciesError
from microfacies.options import DEFAULTS
from microfacies.targets.dunham import name_mixture

_OPTIONS = {
    "min_confidence": "confidence",
    "min_lead": "lead",
    "mixed_lead": "mixed_lead",
    "max_error": "max_error",
}


@dataclass(frozen=True)
class Rule:
    """When to accept a class. The default thresholds are those of the thin-section paper."""

    #: Refer where the top probability is at most this,
    confidence: float = DEFAULTS["min_confidence"]
    #: or leads the second by less than this.
    lead: float = DEFAULTS["min_lead"]
    #: Under this lead, neighbouring Dunham textures are also named as a mixture.
    mixed_lead: float = DEFAULTS["mixed_lead"]
    #: Where set, the calibration gives the threshold, in place of the first two.
    max_error: float | None = None

    def apply_options(self, options: Mapping[str, Any]) -> "Rule":
        """This rule, with the thresholds that the user gave."""
        given = {own: options[n] for n, own in _OPTIONS.items() if options.get(n) is not None}
        if given.keys() & {"confidence", "lead"}:
            if "max_error" in given:
                raise MicrofaciesError(
                    "--max-error replaces --min-confidence and --min-lead. Give one or the other."
                )
            given["max_error"] = None
        return replace(self, **given)

    def decide(
        self, classes: Sequence[str], probabilities: Floats, doubt: str | None = None
    ) -> dict[str, Any]:
        """The answer's columns. A `doubt` refers it however sure the probabilities are."""
        first, second = np.argsort(-probabilities, kind="stable")[:2]
        top = float(probabilities[first])
        lead = round(top - float(probabilities[second]), 9)
        reason = doubt
        if reason is None and top <= self.confidence:
            reason = f"no class is above {self.confidence:.0%}"
        elif reason is None and lead < self.lead:
            reason = f"it leads {classes[second]} by under {100 * self.lead:g} points"
        close = lead < self.mixed_lead
        return {
            "predicted": classes[first],
            "confidence": round(top, 6),
            "second": classes[second],
            "mixed": name_mixture(classes[first], classes[second]) if close else None,
            "status": "review" if reason else "accepted",
            "reason": reason,
        }


def sets_thresholds(options: Mapping[str, Any]) -> bool:
    return any(options.get(name) is not None for name in _OPTIONS)
