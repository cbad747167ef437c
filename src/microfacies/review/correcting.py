"""Reviewing what `predict` or `evaluate` wrote."""

from collections import defaultdict
from dataclasses import replace
from itertools import chain
from pathlib import Path

from microfacies.catalog.specimen import Source
from microfacies.errors import MicrofaciesError, UnreadableError
from microfacies.outputs.evidence_map import tint_evidence
from microfacies.outputs.report.rows import compare_with_label, rank_doubt
from microfacies.record import NEAREST, Row
from microfacies.results.answers import list_specimens
from microfacies.results.gallery import Gallery
from microfacies.results.marks import mark_sources
from microfacies.results.results import Results
from microfacies.results.rows import keep_firsts
from microfacies.review.cards import Advice, Card, Headings, make_guess
from microfacies.review.session import Session
from microfacies.review.web import pick
from microfacies.views.view import Pixels

_COMPARED = ("label", "predicted")


class Correcting(Session):
    mode = "results"

    def __init__(
        self, folder: Path, results: Results, examples: Path | None, reviewer: str
    ) -> None:
        run = self._run = results.record
        if not run.classes:
            name = run.target.name
            raise MicrofaciesError(
                f'{folder} holds predictions of the number "{name}", and review decides between '
                f"classes. To deliver them by depth, run `microfacies export {folder} -o log.las`."
            )
        self._rows = list(list_specimens(results))
        views: defaultdict[str, list[Row]] = defaultdict(list)
        every = chain(results.view_rows, run.unscored_views)
        for view in keep_firsts(every, "specimen", "path", "index"):
            views[view["specimen"]].append(view)
        self._gallery = Gallery.of(results, examples=examples)
        cards = [self._make_card(row, views[row["specimen"]]) for row in self._rows]
        super().__init__(folder, self._gallery.recipe, cards, run.classes, reviewer)
        self.command = run.command
        self.notes = run.find_notes("synthetic")
        self.has_evidence = bool(run.model or run.fold_models)
        self.headings = Headings(run.headers, run.units)
        self._examples = {key: at for at, key in enumerate(run.examples)}
        self.advice, self._advised_at = Advice([], [], -1), -1
        self.refit()

    def refit(self) -> None:
        """A finished model's answers change only where its classes are renamed."""
        decisions, run = self.decisions, self._run
        if decisions.renamed_at == self._advised_at:
            return
        guesses, ranks = [], []
        for row in self._rows:
            if "status" not in row:
                reason = f"it was not scored, because {run.left_out.get(row['specimen'])}"
                guesses.append(make_guess({"status": "unscored", "reason": reason}, decisions))
                ranks.append((2, *rank_doubt({"status": "failed"}, run)))
                continue
            is_disputed = compare_with_label(row, run) is False
            is_disputed &= len({decisions.rename(row.get(c) or "") for c in _COMPARED}) > 1
            guesses.append(make_guess(row, decisions, is_disputed))
            # In an evaluation the labels are on trial, and the firmest objection comes first.
            is_first = is_disputed and self.command == "evaluate"
            ranks.append(
                (0, 0, False, False, -row["confidence"]) if is_first else (1, *rank_doubt(row, run))
            )
        order = sorted(range(len(ranks)), key=ranks.__getitem__)
        self.advice = Advice(order, guesses, self.advice.version + 1)
        self._advised_at = decisions.renamed_at

    def _make_card(self, row: Row, views: list[Row]) -> Card:
        run, name = self._run, row["specimen"]
        facts = {key: row[key] or "" for key in run.sheet_columns if key in row}
        fold, unread = run.sheet_folds.get(name), run.paths.get(name, ())
        card = Card(name, views, row.get("label"), facts, fold, unread=unread)
        if name in run.marks:
            return replace(card, marks=run.marks[name])
        try:  # The results hold no marks for it, but its files may still be there.
            sources = [self._gallery.find_source({"path": path}) for path in card.paths]
        except MicrofaciesError:
            return card
        return replace(card, marks=mark_sources(sources))

    def draw(self, view: Row, side: int, evidence: str | None = None) -> Pixels:
        picture = self._gallery.read_picture(view, side)
        if evidence is None:
            return picture
        own = (name for name in self._run.classes if self.decisions.rename(name) == evidence)
        # Of merged classes, the one that the model gave.
        name = max(own, key=lambda name: view.get(f"p_{name}") or 0, default=None)
        support = self._gallery.measure_support(view, name) if name else None
        if support is None:
            raise UnreadableError(
                "There is no evidence map, because the model has moved or changed. Put it back, "
                "or run `predict` into this folder again. Press E for the plain picture."
            )
        return tint_evidence(picture, support)

    def list_examples(self, number: int) -> list[dict[str, str]]:
        keys = (self._rows[number].get(column, "") for column in NEAREST)
        return [
            {
                "label": self.decisions.rename(example["label"]),
                "specimen": example["specimen"],
                "picture": f"/examples/{self._examples[key]}",
            }
            for key in keys
            if (example := self._run.examples.get(key))
        ]

    def draw_example(self, number: int, side: int) -> Pixels | None:
        return self._gallery.read_example(pick(list(self._examples), number), side)

    def find_source(self, view: Row) -> Source:
        return self._gallery.find_source(view)

    def describe_source(self, path: str) -> Source:
        return self._gallery.describe_source(path)
