"""A specimen as the page shows it, and the model's answer for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from microfacies.catalog.specimen import spelling_key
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


def depth_header(headers: Mapping[str, str], units: Mapping[str, str]) -> str | None:
    """The sheet's own name for the column that is carried as `depth`, with any unit under it."""
    header, unit = headers.get("depth"), units.get("depth")
    return f"{header} ({unit.strip('()[]')})" if unit else header


def guess_of(row: Row, given: str | None = None) -> dict[str, Any]:
    """The answer in a row of `specimens.csv`."""
    guess = {key: row.get(key) for key in ("predicted", "confidence", "status", "reason", "mixed")}
    second, predicted = row.get("second"), row.get("predicted")
    differs = given and predicted and spelling_key(given) != spelling_key(predicted)
    return guess | {"second": [second, row.get(f"p_{second}")], "disagrees": bool(differs)}


def doubtful_first(guesses: Sequence[Mapping[str, Any]]) -> list[int]:
    """Unfamiliar rock, then referred or contradicted answers, each from the least sure up.

    Specimens that could not be read have nothing to look at, and come last.
    """

    def place(number: int) -> tuple[int, float]:
        guess = guesses[number]
        tier = {"unfamiliar": 0, "review": 1, "failed": 3}.get(guess["status"])
        return 2 - guess["disagrees"] if tier is None else tier, guess["confidence"] or 0

    return sorted(range(len(guesses)), key=place)
