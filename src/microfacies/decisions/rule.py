"""The one rule, for all methods, that accepts an answer or refers it to the geologist."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from microfacies.decisions.dunham import mixed_name
from microfacies.methods.method import Floats


@dataclass(frozen=True)
class Rule:
    """The thresholds are those of the thin-section paper."""

    #: Refer where the top probability is at most this,
    confidence: float = 0.55
    #: or leads the second by less than this.
    lead: float = 0.4
    #: Under this lead, neighbouring Dunham textures are also named as a mixture.
    mixed_lead: float = 0.2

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
            reason = f"{classes[second]} is close behind"
        close = lead < self.mixed_lead
        return {
            "predicted": classes[first],
            "confidence": round(top, 6),
            "second": classes[second],
            "mixed": mixed_name(classes[first], classes[second]) if close else None,
            "status": "review" if reason else "accepted",
            "reason": reason,
        }
