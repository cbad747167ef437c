"""Labelling a collection from nothing, while a model learns from the labels."""

import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, cast

from microfacies import methods
from microfacies.api.inputs import make_layout, make_recipe, make_runtime
from microfacies.api.predict import predict
from microfacies.api.run_record import record_failures
from microfacies.api.train import train
from microfacies.catalog.build import build_catalog
from microfacies.catalog.specimen import Source, spelling_key
from microfacies.embedding.bar_scale import scale_by_bars
from microfacies.embedding.collection import Collection
from microfacies.embedding.extract import Extracted
from microfacies.embedding.neighbours import Neighbours
from microfacies.errors import MicrofaciesError, join_names
from microfacies.options import DataOptions, MethodOptions
from microfacies.outputs.label_sheet import SHEET_NAME
from microfacies.record import Row, Run
from microfacies.results import memory
from microfacies.results.cards import Card, Headings
from microfacies.results.changes import Outdate, Save
from microfacies.results.origin import sample_files
from microfacies.results.overwrite_guard import choose_own_path, write_own
from microfacies.results.results import Results, make_view_row
from microfacies.results.store import read_results, read_run
from microfacies.review.advice import Advice, make_guess
from microfacies.review.learner import Learner, Lesson
from microfacies.review.session import Session
from microfacies.runtime.progress import Progress
from microfacies.runtime.writing import lock_folder
from microfacies.targets.dunham import parse_between
from microfacies.views.reading import read_thumbnail
from microfacies.views.view import Pixels, Recipe

MODEL_NAME = "review.model"
_SAVE_FAILED = "Saving the model failed, and your labels are safe"
#: These say where the work is done this time, not what the data is.
OF_ONE_COMMAND = frozenset({"jobs", "cluster"})


@dataclass(frozen=True)
class Assignment:
    """What `review DATA -o DIR` was given. The folder keeps it, so that `review DIR` resumes."""

    data: str
    labels: str | None
    options: Mapping[str, Any]

    @classmethod
    def read(cls, folder: Path) -> "Assignment | None":
        kept = memory.recall(folder, "labelling")
        return cls(**kept) if kept else None

    def keep(self, folder: Path) -> None:
        options = {k: v for k, v in self.options.items() if k not in OF_ONE_COMMAND}
        memory.revise(folder, "labelling", lambda _: asdict(replace(self, options=options)))

    def update(self, data: str, labels: str | None, options: Mapping[str, Any]) -> "Assignment":
        """What is given now wins, and the rest is as before."""
        return Assignment(data, labels or self.labels, {**self.options, **options})


@dataclass(frozen=True)
class Unlabelled:
    items: Sequence[Extracted]
    recipe: Recipe
    root: Path | None
    headings: Headings
    #: By which the data is known again.
    samples: Mapping[str, str]


def embed_unlabelled(assignment: Assignment, progress: Progress | None) -> Unlabelled:
    """Every specimen, prepared as `train` prepares it, so that both use one cache."""
    options = cast(DataOptions, assignment.options)
    catalog = build_catalog(assignment.data, assignment.labels, make_layout(options), False)
    with make_runtime({**options, "progress": progress}) as runtime:
        catalog = scale_by_bars(catalog, runtime, options.get("bar_um"), options.get("bars"))
        recipe = make_recipe(options, Recipe(catalog.kind))
        collection = Collection(catalog.specimens, recipe, runtime)
        texture = methods.create("texture", MethodOptions(), runtime.progress, collection.extents)
        collection.embed(texture.prepare, texture.least_pixels)
        failed = (f"Failed: {item.specimen.name}: {item.problem}" for item in collection.failed)
        for note in (*catalog.notes, *collection.notes, *failed):
            runtime.progress.say(note)
    record_failures(Run(), collection.failed, len(catalog.specimens))
    places = {specimen.name: at for at, specimen in enumerate(catalog.specimens)}
    items = sorted(collection.items + collection.failed, key=lambda i: places[i.specimen.name])
    headings = Headings(catalog.headers, catalog.units)
    return Unlabelled(items, collection.recipe, catalog.root, headings, sample_files(catalog))


def _make_card(item: Extracted) -> Card:
    s = item.specimen
    views = [make_view_row(s.name, view) for view in item.views]
    unread = [source.name for source in s.sources if not views]
    return Card(s.name, views, s.label, s.facts, s.fold, item.marks, unread)


class _Stoppable(Progress):
    """Shows nothing, and ends the work that reports to it once `is_stopped` is set."""

    is_stopped = False

    @contextmanager
    def task(self, title: str, total: int | None = None) -> Iterator[Callable[[], None]]:
        def check() -> None:
            if self.is_stopped:
                raise MicrofaciesError("It was stopped.")

        check()
        yield check


class Labelling(Session):
    mode = "labelling"

    def __init__(
        self, folder: Path, assignment: Assignment, collection: Unlabelled, reviewer: str
    ) -> None:
        items, recipe = collection.items, collection.recipe
        cards = [_make_card(item) for item in items]
        super().__init__(folder, recipe, cards, (), reviewer)
        self.headings = collection.headings
        self._assignment = assignment
        self._sources = {s.name: s for item in items for s in item.specimen.sources}
        self._problems = {at: item.problem for at, item in enumerate(items) if item.problem}
        #: The learner knows only the specimens that could be read, by their places in this list.
        self._readable = [at for at in range(len(items)) if at not in self._problems]
        self._places = {number: at for at, number in enumerate(self._readable)}
        self._learner = Learner([items[at] for at in self._readable], recipe.kind)
        self._learnt: tuple[dict[int, str], Lesson] | None = None
        self._progress, self._refitting = _Stoppable(), threading.Lock()
        self._read_saved()
        self.advice = Advice([], [])
        self.refit()

    def draw(self, view: Row, side: int, evidence: str | None = None) -> Pixels:
        box = view["x"], view["y"], view["width"], view["height"]
        return read_thumbnail(self.find_source(view), self.recipe, view["index"], box, side)

    def list_examples(self, number: int) -> list[dict[str, str]]:
        if number not in self._places:
            return []
        labels = self._list_labels_by_place()
        nearest = self._learner.neighbours.find_nearest(self._places[number], list(labels))[:3]
        return [self._describe_example(self._readable[at], labels[at]) for at in nearest]

    def get_neighbours(self) -> tuple[Neighbours, list[int]]:
        """Which specimens look alike, and the number of the specimen in each row."""
        return self._learner.neighbours, self._readable

    def describe_source(self, path: str) -> Source:
        return self._sources[path]

    def refit(self) -> None:
        """Only the saved model is calibrated, so only its answers are called confident."""
        with self._refitting:
            decisions, labels = self.decisions, self._find_fitted_labels()
            if not self._learnt or labels != self._learnt[0]:
                self._learnt = labels, self._learner.learn(labels)
            lesson = self._learnt[1]
            rows = {n: {"status": "failed", "reason": why} for n, why in self._problems.items()}
            if lesson.target and lesson.probabilities is not None:
                for number, shares in zip(self._readable, lesson.probabilities, strict=True):
                    row = lesson.target.specimen_columns(shares, 1, None)
                    rows[number] = row | {"status": "provisional"}
            rows |= {} if self.is_outdated else self._saved_rows
            order = [*(self._readable[at] for at in lesson.order), *self._problems]
            guesses = {number: make_guess(row, decisions) for number, row in rows.items()}
            listed = list(map(guesses.get, range(len(self.cards))))
            advice = Advice(order, listed, self.advice.version, lesson.spreading, lesson.score)
            if advice != self.advice:
                self.advice = replace(advice, version=advice.version + 1)

    @property
    def is_outdated(self) -> bool:
        save = self.decisions.find_save(self._saved_sha256)
        return bool(save and self.decisions.has_changed_since(save.upto))

    def save(self) -> None:
        """Train an ordinary model and predict with it, while the labelling goes on."""
        with self._lock:
            if not self.saving:
                self.saving = True
                threading.Thread(target=self._save_and_tell).start()

    def finish_saving(self) -> None:
        """Ctrl+C while it waits stops the save at its next step."""
        while self.saving:
            try:
                time.sleep(0.05)
            except KeyboardInterrupt:
                self._progress.is_stopped = True

    def _save_and_tell(self) -> None:
        told: dict[str, Any] = {"count": self.saved["count"] + 1 if self.saved else 1}
        self._attempt(_SAVE_FAILED, lambda: told.update(self._save()))
        self.saved = {
            "text": self.problems.get(_SAVE_FAILED),
            "worked": False,
            "warnings": [],
        } | told
        self.saving = False

    def _save(self) -> dict[str, Any]:
        data, labels, options = vars(self._assignment).values()
        options = {**options, "kind": self.recipe.kind, "progress": self._progress}
        # The label sheet has the usual headers, whatever the user's own sheet has.
        plain = {k: v for k, v in options.items() if k != "target" and not k.endswith("_column")}
        with lock_folder(self.folder), tempfile.TemporaryDirectory() as scratch:
            # A fixed fold may hold all that has been labelled of a class so far.
            upto = self.write_sheet(Path(scratch, SHEET_NAME), with_folds=False)
            model = train(data, labels=Path(scratch, SHEET_NAME), task="classes", **plain)
            path = choose_own_path(self.folder, MODEL_NAME)
            with write_own(self.folder, path) as partial:
                model.save(partial)
        self.record(self.reviewer, lambda: Save(model.sha256, upto))
        self.refresh()
        predict(path, data, self.folder, labels=labels, **options)
        self._written_to = 0  # `predict` wrote the sheet too, perhaps just before a new label.
        self._wake.set()
        self._read_saved()
        self.refit()
        text = (
            f"The model, from {len(model.training)} specimens, is saved as {path}. Its answers "
            "for the whole collection are in that folder, ready to export."
        )
        failed = [f"It could not use {join_names(model.record.failed, 3)}."]
        warnings = failed * bool(model.record.failed) + model.record.omit_notes("not-in-sheet")
        return {"text": text, "worked": True, "warnings": warnings}

    def _read_saved(self) -> None:
        """Take in the saved model's answers. Record it if the data or its labels have changed."""
        results = read_results(self.folder) if read_run(self.folder) else Results()
        marks, rows = results.record.marks, {row["specimen"]: row for row in results.specimen_rows}
        self._saved_rows = {
            number: row
            for number, card in enumerate(self.cards)
            if (row := rows.get(card.name))
            and marks.get(card.name, card.marks) == card.marks
            and spelling_key(row.get("label") or "") == spelling_key(card.given or "")
        }
        is_same = len(self._saved_rows) == len(rows) == len(self.cards)
        if rows and not is_same and not isinstance(self.refresh().history[-1], Outdate):
            self.record(self.reviewer, Outdate)
            self.refresh()
        self._saved_sha256 = results.record.model_sha256
        self.saved_classes = results.record.classes

    def _find_fitted_labels(self) -> dict[int, str]:
        """By the learner's places. A mixture, or a sheet's label such as W/P, is no class."""
        own, classes = self.decisions.classes.own, {spelling_key(c): c for c in self.list_classes()}
        return {
            place: classes[key]
            for place, label in self._list_labels_by_place().items()
            if (key := spelling_key(label)) in classes and (key in own or not parse_between(label))
        }

    def _describe_example(self, number: int, label: str) -> dict[str, str]:
        """It shows the view that the page opens on: the first field, or the middle slice."""
        card = self.cards[number]
        view = 0 if len(card.paths) == len(card.views) else len(card.views) // 2
        return {"label": label, "specimen": card.name, "picture": f"/pictures/{number}/{view}"}

    def _list_labels_by_place(self) -> dict[int, str]:
        return {
            self._places[n]: label for n, label in self.list_labels().items() if n in self._places
        }
