"""A specimen as the page shows it, and the model's answer for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from microfacies.catalog.sheets.columns import carried_as
from microfacies.results.results import Row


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

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(view["path"] for view in self.views))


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

    def well(self, card: Card) -> str | None:
        return card.facts.get(carried_as("well", card.facts, self.headers)) or None


def guess_of(row: Row, disagrees: bool = False) -> dict[str, Any]:
    """The answer in a row of `specimens.csv`, and whether it contradicts the given label."""
    guess = {key: row.get(key) for key in ("predicted", "confidence", "status", "reason", "mixed")}
    second = row.get("second")
    return guess | {"second": [second, row.get(f"p_{second}")], "disagrees": disagrees}
