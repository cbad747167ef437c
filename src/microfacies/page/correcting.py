"""Reviewing what `predict` or `evaluate` wrote."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from microfacies.catalog.specimen import Source
from microfacies.errors import MicrofaciesError, UnreadableError
from microfacies.outputs.evidence_map import overlaid
from microfacies.page.cards import Advice, Card, depth_header, doubtful_first, guess_of
from microfacies.page.desk import Desk, Pixels
from microfacies.results.gallery import Gallery
from microfacies.results.results import Results, Row

_NEAREST = ("nearest_1", "nearest_2", "nearest_3")
_OWN = (
    "specimen",
    "status",
    "reason",
    "beds",
    "label",
    "method",
    "fold",
    "validation_fold",
    *_NEAREST,
)


class Correcting(Desk):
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
        self._rows = list(_firsts(results.specimen_rows, "specimen").values())
        views: defaultdict[str, list[Row]] = defaultdict(list)
        for view in _firsts(results.view_rows, "specimen", "path", "index").values():
            views[view["specimen"]].append(view)
        cards = [
            Card(row["specimen"], views[row["specimen"]], row.get("label"), self._facts(row))
            for row in self._rows
        ]
        super().__init__(folder, run["kind"], cards, run["classes"], reviewer)
        guesses = [guess_of(row, row.get("label")) for row in self._rows]
        self.advice = Advice(doubtful_first(guesses), guesses)
        self.has_evidence = bool(run.get("model") or run.get("fold_models"))
        self.depth_header = depth_header(run.get("headers", {}), run.get("units", {}))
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
        keys = (self._rows[number].get(column) for column in _NEAREST)
        return [
            {part: self._run["examples"][key][part] for part in ("label", "specimen")}
            | {"picture": f"/examples/{self._examples[key]}"}
            for key in keys
            if key in self._examples
        ]

    def example(self, number: int, side: int) -> Pixels | None:
        keys = list(self._examples)[number : number + 1]
        return self._gallery.example(keys[0], side) if keys else None

    def source(self, view: Row) -> Source | None:
        try:
            return self._gallery.source(view)
        except UnreadableError:  # The labels are worth having even where the data has moved.
            return None

    def _facts(self, row: Row) -> dict[str, str]:
        """The sheet's columns, which come after all of ours."""
        own = {
            *_OWN,
            *(f"{part}_{name}" for part in ("p", "share") for name in self._run["classes"]),
        }
        start = max(at for at, column in enumerate(row) if column in own) + 1
        return {column: value or "" for column, value in list(row.items())[start:]}


def _firsts(rows: Sequence[Row], *columns: str) -> dict[tuple[object, ...], Row]:
    """`evaluate` has a row for each method and, when nested, for each model."""
    firsts: dict[tuple[object, ...], Row] = {}
    for row in rows:
        firsts.setdefault(tuple(row[column] for column in columns), row)
    return firsts
