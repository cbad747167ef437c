"""The model's answers as the page shows them, and the order in which it offers specimens."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from microfacies.record import Row
from microfacies.results.decisions import Decisions


@dataclass(frozen=True)
class Advice:
    """All that the model has to say. A refit replaces it whole."""

    #: Specimens' numbers, in the order in which they are offered.
    order: Sequence[int]
    guesses: Sequence[Mapping[str, Any] | None]
    version: int = 0
    #: Whether the order is still the opening spread.
    spreading: bool = False
    #: None until a head has been fitted.
    score: Mapping[str, Any] | None = None


def make_guess(row: Row, decisions: Decisions, disagrees: bool = False) -> dict[str, Any]:
    """The model's answer in a row of `specimens.csv`, with its classes as they are called now."""
    shares: defaultdict[str, float] = defaultdict(float)
    for name in filter(None, (row.get("predicted"), row.get("second"))):
        shares[decisions.rename(name)] += row[f"p_{name}"]
    first, second, *_ = *shares.items(), (None, None), (None, None)
    mixed = list(dict.fromkeys(map(decisions.rename, (row.get("mixed") or "").split(" + "))))
    return {
        "predicted": first[0],
        "confidence": row.get("confidence") if len(shares) > 1 else first[1],
        "second": second,
        "mixed": " + ".join(mixed) if len(shares) > 1 and row.get("mixed") else None,
        "status": row.get("status"),
        "reason": row.get("reason"),
        "disagrees": disagrees,
    }
