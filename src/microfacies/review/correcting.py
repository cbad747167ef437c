"""Reviewing what `predict` or `evaluate` wrote."""

from collections import defaultdict
from dataclasses import replace
from itertools import chain
from pathlib import Path

from microfacies.catalog.specimen import Source
from microfacies.errors import MicrofaciesError, UnreadableError
from microfacies.outputs.evidence_map import tint_evidence
from microfacies.outputs.report.rows import compare_with_label, rank_doubt
from microfacies.results.answers import list_specimens
from microfacies.results.columns import NEAREST, list_own_columns
from microfacies.results.gallery import Gallery
from microfacies.results.marks import mark_sources
from microfacies.results.results import Results, Row, describe_model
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
        run = self._run = results.run
        if not run.get("classes"):
            name = run.get("target", {}).get("name", "a number")
            raise MicrofaciesError(
                f'{folder} holds predictions of the number "{name}", and review decides between '
                f"classes. To deliver them by depth, run `microfacies export {folder} -o log.las`."
            )
        self._rows = list(list_specimens(results))
        views: defaultdict[str, list[Row]] = defaultdict(list)
        every = chain(results.view_rows, run.get("unscored_views", ()))
        for view in keep_firsts(every, "specimen", "path", "index"):
            views[view["specimen"]].append(view)
        self._gallery = Gallery.of(results, examples=examples)
        ours = list_own_columns(run["classes"])
        cards = [self._make_card(row, views[row["specimen"]], ours) for row in self._rows]
        super().__init__(folder, self._gallery.recipe, cards, run["classes"], reviewer)
        self.command = run["command"]
        self.notes = describe_model(run)
        self.has_evidence = bool(run.get("model") or run.get("fold_models"))
        self.headings = Headings(run.get("headers", {}), run.get("units", {}))
        self._examples = {key: at for at, key in enumerate(run.get("examples") or ())}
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
                reason = f"it was not scored, because {run['left_out'].get(row['specimen'])}"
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

    def _make_card(self, row: Row, views: list[Row], ours: set[str]) -> Card:
        run, name = self._run, row["specimen"]
        facts = {key: value or "" for key, value in row.items() if key not in ours}
        fold, unread = run.get("sheet_folds", {}).get(name), run.get("paths", {}).get(name, ())
        card = Card(name, views, row.get("label"), facts, fold, unread=unread)
        if "marks" in run:
            return replace(card, marks=run["marks"].get(name, ""))
        try:  # Results from before format 3 hold no marks, but the files may still be there.
            sources = [self._gallery.source({"path": path}) for path in card.paths]
        except MicrofaciesError:
            return card
        return replace(card, marks=mark_sources(sources))

    def draw(self, view: Row, side: int, evidence: str | None = None) -> Pixels:
        picture = self._gallery.picture(view, side)
        if evidence is None:
            return picture
        own = (name for name in self._run["classes"] if self.decisions.rename(name) == evidence)
        # Of merged classes, the one that the model gave.
        name = max(own, key=lambda name: view.get(f"p_{name}") or 0, default=None)
        support = self._gallery.support(view, name) if name else None
        if support is None:
            raise UnreadableError(
                "There is no evidence map, because the model has moved or changed. Put it back, "
                "or run `predict` into this folder again. Press E for the plain picture."
            )
        return tint_evidence(picture, support)

    def list_examples(self, number: int) -> list[dict[str, str]]:
        keys = (self._rows[number].get(column) for column in NEAREST)
        return [
            {
                "label": self.decisions.rename(example["label"]),
                "specimen": example["specimen"],
                "picture": f"/examples/{self._examples[key]}",
            }
            for key in keys
            if (example := self._run.get("examples", {}).get(key))
        ]

    def draw_example(self, number: int, side: int) -> Pixels | None:
        return self._gallery.example(pick(list(self._examples), number), side)

    def find_source(self, view: Row) -> Source:
        return self._gallery.source(view)

    def describe_source(self, path: str) -> Source:
        return self._gallery.described(path)
