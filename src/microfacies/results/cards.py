"""A specimen as the review page and the label sheet know it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain

from microfacies.catalog.marks import mark_sources
from microfacies.catalog.sheets.columns import find_carried
from microfacies.errors import MicrofaciesError
from microfacies.record import Row
from microfacies.results.answers import list_specimens
from microfacies.results.gallery import Gallery
from microfacies.results.results import Results
from microfacies.results.rows import keep_firsts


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


def make_cards(results: Results, gallery: Gallery) -> Iterator[Card]:
    """A card for each row of `list_specimens`. Any that has no marks gets them from its files."""
    run, views = results.record, defaultdict(list)
    for view in keep_firsts(
        chain(results.view_rows, run.unscored_views), "specimen", "path", "index"
    ):
        views[view["specimen"]].append(view)
    for row in list_specimens(results):
        name = row["specimen"]
        facts = {key: row[key] or "" for key in run.sheet_columns if key in row}
        rest = run.sheet_folds.get(name), run.marks.get(name, ""), run.paths.get(name, ())
        card = Card(name, views[name], row.get("label"), facts, *rest)
        with suppress(MicrofaciesError):  # Its files have moved.
            if card.paths and not card.marks:
                sources = [gallery.find_source({"path": path}) for path in card.paths]
                card = replace(card, marks=mark_sources(name, sources))
        yield card
