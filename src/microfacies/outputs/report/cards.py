"""A card for each specimen, doubtful ones first, with as many pictures as the run can afford."""

import heapq
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from operator import itemgetter
from typing import Any, Self

from microfacies.outputs.report.chart import Chart
from microfacies.outputs.report.maps import ClassMap
from microfacies.outputs.report.picture_cache import InlineImage, PictureCache
from microfacies.outputs.report.plots import plot_number_profile, trace_class_profile
from microfacies.outputs.report.review import find_status, rename_classes
from microfacies.outputs.report.rows import (
    compare_with_label,
    get_measurement,
    group_views,
    has_answer,
    rank_doubt,
)
from microfacies.record import NEAREST, Row, Run
from microfacies.results.results import Results
from microfacies.runtime.workstore import digest

MOST_CARDS = 2000
#: A run of up to this many specimens has a full card for each.
SMALL_RUN = 100
#: A larger one has this many full cards, and a picture on this many in all.
FULL_CARDS, PICTURED_CARDS = 40, 300
#: Evidence maps stop after this many seconds of one core, and this many more for each view. It
#: binds only where maps are slow, because the method runs once for each part of the view.
_EVIDENCE_SECONDS, _EVIDENCE_SECONDS_PER_VIEW = 3.0, 0.001
_MISTAKES = 8
_GROUPS = ("review", "unfamiliar", "failed", "reviewed", "accepted")
_LARGE, _SMALL = 280, 128


@dataclass
class ReportCard:
    """What the report shows of one specimen. `_illustrate` adds the pictures."""

    #: The model's own row, and the same with the classes as they are called now.
    row: Row
    renamed: Row
    agrees: bool | None
    is_full: bool = False
    views: Sequence[Row] = ()
    #: The view in the picture.
    view: Row | None = None
    picture: InlineImage = field(default_factory=InlineImage)
    evidence: InlineImage = field(default_factory=InlineImage)
    #: Each is a training view's record, and its picture.
    nearest: list[tuple[Mapping[str, Any], InlineImage]] = field(default_factory=list)
    #: A slice of each bed, in a mixed plug: its class, its number and its picture.
    beds: list[tuple[str, int, InlineImage]] = field(default_factory=list)
    profile: Sequence[tuple[str, str]] = ()
    chart: Chart | None = None
    #: Each is a file's name, and its picture.
    maps: list[tuple[str, InlineImage | None]] = field(default_factory=list)

    @classmethod
    def of(cls, row: Row, results: Results) -> Self:
        renamed = rename_classes(row, results)
        return cls(row, renamed, compare_with_label(renamed, results.record))

    @property
    def status(self) -> str:
        return find_status(self.row)

    @property
    def key(self) -> str:
        """Stands for the specimen in the page, since its name may be a path."""
        return digest(self.row["specimen"])[:12]


def make_cards(
    results: Results,
    rows: Sequence[Row],
    pictures: PictureCache,
    maps: Mapping[str, Sequence[ClassMap]],
) -> list[ReportCard]:
    """Make the cards, in the page's order.

    The model's own doubt decides which have pictures, so that a review calls for no new ones.
    """
    first = heapq.nsmallest(MOST_CARDS, rows, key=lambda row: rank_doubt(row, results.record))
    cards = [ReportCard.of(row, results) for row in first]
    read = [card for card in cards if card.row["status"] != "failed"]
    full = read if len(read) <= SMALL_RUN else read[:FULL_CARDS]
    for card in full:
        card.is_full = True
    _illustrate(results, read[:PICTURED_CARDS], pictures)
    for card in (card for card in read if has_answer(card.row)):
        earlier = [ClassMap(name, ()) for name in pictures.earlier_maps[card.key]]
        card.maps = [
            (name, pictures.shrink_class_map(name, tiles) if card.is_full else None)
            for name, tiles in maps.get(card.row["specimen"], earlier)
        ]
    _add_evidence([card for card in full if has_answer(card.row)], results, pictures)
    if others := results.decisions.standing.keys() - {row["specimen"] for row in first}:
        reviewed = (row for row in rows if row["specimen"] in others and row["review_by"])
        cards += [ReportCard.of(row, results) for row in islice(reviewed, MOST_CARDS)]
    return sorted(cards, key=lambda card: _GROUPS.index(card.status))


def find_worst_mistakes(
    results: Results, rows: Sequence[Row], pictures: PictureCache
) -> list[ReportCard]:
    """Cards for the specimens whose prediction is furthest from their label."""
    run = results.record

    def measure_error(row: Row) -> float:
        if run.classes:
            return float(row["confidence"] - row.get(f"p_{row['label']}", 0))
        value, label = row["predicted"], row["label"]
        error = math.log(max(value, 1e-300) / label) if run.target.log else value - label
        return float(abs(error))

    if run.classes:
        wrong = [row for row in rows if compare_with_label(row, run) is False]
    else:
        wrong = [row for row in rows if has_answer(row) and get_measurement(row) is not None]
    cards = [
        ReportCard.of(row, results) for row in heapq.nlargest(_MISTAKES, wrong, key=measure_error)
    ]
    _illustrate(results, cards, pictures, _LARGE)
    return cards


def _illustrate(
    results: Results, cards: Sequence[ReportCard], pictures: PictureCache, side: int = _SMALL
) -> None:
    run, views = results.record, group_views(results, (card.row for card in cards))
    classes = list(dict.fromkeys(map(results.decisions.rename, run.classes)))

    def illustrate(card: ReportCard) -> None:
        row = card.row
        card.views = views[row["specimen"]]
        card.view = _choose_view(card, run)
        card.picture = pictures.read_view(card.view, _LARGE if card.is_full else side)
        if run.kind == "ct" and has_answer(row) and len(card.views) > 1:
            if run.classes:
                slices = [rename_classes(view, results) for view in card.views]
                card.profile = trace_class_profile(classes, slices)
            elif card.is_full:
                card.chart = plot_number_profile(run, card.views)
        if not card.is_full:
            return
        for key in filter(None, map(row.get, NEAREST)):
            card.nearest.append((run.examples[key], pictures.read_example(key, _SMALL)))
        if card.profile and card.renamed.get("beds"):
            for name in run.classes:
                if f" + {name} + " in f" + {row['mixed']} + ":
                    surest = _find_surest(card.views, name)
                    card.beds.append((name, surest["index"], pictures.read_view(surest, _SMALL)))
            card.beds.sort(key=lambda bed: bed[1])

    list(pictures.runtime.executor.map(illustrate, cards))


def _choose_view(card: ReportCard, run: Run) -> Row:
    """The view that best shows the answer."""
    answer = card.row["predicted"]
    if not has_answer(card.row):
        return card.views[len(card.views) // 2]
    if run.classes:
        return _find_surest(card.views, answer)
    return min(card.views, key=lambda view: abs(view["predicted"] - answer))


def _find_surest(views: Sequence[Row], name: str) -> Row:
    return max(views, key=itemgetter(f"p_{name}"))


def _add_evidence(cards: Sequence[ReportCard], results: Results, pictures: PictureCache) -> None:
    def draw(card: ReportCard) -> InlineImage:
        name = card.row["predicted"] if results.record.classes else None
        return pictures.draw_evidence(card.view, name, _LARGE) if card.view else InlineImage()

    left = _EVIDENCE_SECONDS + _EVIDENCE_SECONDS_PER_VIEW * len(results.view_rows)
    for card, made in zip(cards, pictures.runtime.executor.map(draw, cards), strict=True):
        card.evidence = made
        if (left := left - made.seconds) < 0:
            break
