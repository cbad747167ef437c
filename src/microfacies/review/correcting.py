"""Reviewing what `predict` or `evaluate` wrote."""

from collections import defaultdict
from pathlib import Path

from microfacies.catalog.specimen import Source
from microfacies.errors import MicrofaciesError, UnreadableError
from microfacies.outputs.evidence_map import overlaid
from microfacies.outputs.report.rows import agrees, doubt
from microfacies.results.gallery import Gallery
from microfacies.results.results import NEAREST, Results, Row, describe_model, own_columns
from microfacies.results.rows import firsts
from microfacies.review.cards import Advice, Card, Headings, guess_of
from microfacies.review.session import Session
from microfacies.views.view import Pixels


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
        self._rows = list(firsts(results.specimen_rows, "specimen"))
        views: defaultdict[str, list[Row]] = defaultdict(list)
        for view in firsts(results.view_rows, "specimen", "path", "index"):
            views[view["specimen"]].append(view)
        ours, folds = own_columns(run["classes"]), run.get("sheet_folds", {})
        cards = [
            Card(name, views[name], row.get("label"), facts, folds.get(name))
            for row in self._rows
            for name in [row["specimen"]]
            for facts in [{key: value or "" for key, value in row.items() if key not in ours}]
        ]
        super().__init__(folder, run["kind"], cards, run["classes"], reviewer)
        guesses = [guess_of(row, agrees(row, run) is False) for row in self._rows]
        order = sorted(range(len(cards)), key=lambda number: doubt(self._rows[number], run))
        self.notes = describe_model(run)
        self.advice = Advice(order, guesses)
        self.has_evidence = bool(run.get("model") or run.get("fold_models"))
        self.headings = Headings(run.get("headers", {}), run.get("units", {}))
        self._gallery = Gallery.of(results, examples=examples)
        self._examples = {key: at for at, key in enumerate(run.get("examples") or ())}

    def picture(self, number: int, view: int, side: int, evidence: str | None) -> Pixels:
        row = self.cards[number].views[view]
        picture = self._gallery.picture(row, side)
        if evidence is None:
            return picture
        support = self._gallery.support(row, evidence) if evidence in self._run["classes"] else None
        if support is None:
            raise UnreadableError(
                "There is no evidence map, because the model has moved or changed. Put it back, "
                "or run `predict` into this folder again. Press E for the plain picture."
            )
        return overlaid(picture, support)

    def examples(self, number: int) -> list[dict[str, str]]:
        keys = (self._rows[number].get(column) for column in NEAREST)
        return [
            {part: self._run["examples"][key][part] for part in ("label", "specimen")}
            | {"picture": f"/examples/{self._examples[key]}"}
            for key in keys
            if key in self._examples
        ]

    def example(self, number: int, side: int) -> Pixels | None:
        keys = list(self._examples)[number : number + 1]
        return self._gallery.example(keys[0], side) if keys else None

    def source(self, view: Row) -> Source:
        return self._gallery.described(view["path"])
