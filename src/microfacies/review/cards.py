"""A specimen as the page shows it, and the model's answer for it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from microfacies.catalog.sheets.columns import find_carried
from microfacies.record import Row
from microfacies.results.decisions import Decisions


@dataclass(frozen=True)
class Card:
    name: str
    #: Rows of `views.csv`; none where it could not be read.
    views: Sequence[Row]
    #: The label that came with the data.
    given: str | None = None
    #: The sheet's other columns.
    facts: Mapping[str, str] = field(default_factory=dict)
    #: Where the sheet fixes the folds.
    fold: str | None = None
    #: By which its decisions follow it.
    marks: str = ""
    #: Its files, where it has no views to tell them.
    unread: Sequence[str] = ()

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(view["path"] for view in self.views)) or list(self.unread)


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


@dataclass(frozen=True)
class Headings:
    """What the sheet said above the columns that the cards carry, as a catalog has it."""

    headers: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)

    def of(self, name: str) -> str:
        """The header for a fact, with any unit that stood under it. The depth's may hold one."""
        header = self.headers.get(name, name) if name == "depth" else name
        unit = self.units.get(name, "").strip("()[] ")
        return f"{header} ({unit})" if unit and f"({unit})" not in header else header

    def find(self, card: Card, role: str) -> str | None:
        """The card's well or depth, under whatever header the sheet has it."""
        return card.facts.get(find_carried(role, card.facts, self.headers)) or None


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
