"""The pictures behind a run's rows: its views, the evidence in them, and training examples."""

import io
import threading
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from functools import cache
from pathlib import Path

import msgspec
import numpy as np
from PIL import Image

from microfacies.arrays import Floats
from microfacies.catalog.files import list_data
from microfacies.catalog.specimen import Source, Specimen
from microfacies.errors import MicrofaciesError, UnreadableError
from microfacies.fitting.fold_cache import find_training_folder, load_predictor
from microfacies.fitting.model import Model, load_model
from microfacies.methods.method import Predictor
from microfacies.readers.contents import Box
from microfacies.readers.ct.scan import NO_HINTS, Hints
from microfacies.record import Reading, Row, Run
from microfacies.results.results import Results
from microfacies.runtime.workstore import WorkStore
from microfacies.views.reading import read_thumbnail, read_view
from microfacies.views.view import Pixels, Recipe


class Gallery:
    """Safe to share between threads. Nothing is read until it is asked for."""

    def __init__(
        self,
        run: Run,
        specimens: Iterable[Specimen] = (),
        model: Model | None = None,
        examples: Path | None = None,
    ) -> None:
        """`specimens` and `model` spare finding them again, which arrays cannot be."""
        self.run, self._examples = run, examples
        self._known = {s.name: s for specimen in specimens for s in reversed(specimen.sources)}
        self._lock = threading.RLock()
        self._model: Callable[[], Model | None] = cache(lambda: model or _find_model(run))
        self._predictor = cache(self._find_predictor)
        self._source = cache(self._list_source)
        self.recipe = Recipe(**run.recipe)

    @classmethod
    def of(cls, results: Results, examples: Path | None = None) -> "Gallery":
        """For stored results. Training pictures come from `examples`, or from the folder that the
        model was trained on, if that was on this computer."""
        if examples is None and (model := results.record.model):
            with closing(WorkStore()) as store:
                examples = find_training_folder(store, model.sha256)
        return cls(results.record, examples=examples)

    def find_source(self, view_row: Row) -> Source:
        """Raises UnreadableError where the file has moved."""
        return self._known.get(view_row["path"]) or self._source(self.run.data, view_row["path"])

    def describe_source(self, name: str) -> Source:
        """What the user said of a file. This holds even where the file has moved."""
        said, path = self.run.readings.get(name, Reading()), Path(self.run.data or "", name)
        hints = msgspec.convert(vars(NO_HINTS) | said.hints, Hints)
        return Source(name, path, said.pixel_size_um, hints, said.light, said.objective)

    def read_picture(self, view_row: Row, side: int) -> Pixels:
        """The view, with its longer side at most `side`."""
        return read_thumbnail(
            self.find_source(view_row), self.recipe, view_row["index"], _get_box(view_row), side
        )

    def measure_support(self, view_row: Row, name: str | None) -> Floats | None:
        """A grid over the view: how far each part speaks for (to 1) or against (to −1) a class.

        That is the lead over its best rival that the class would have if all the view were like the
        part, to first order, from how the lead changes without it. With no `name`, it is how far
        the part raises a number. None where the model is gone.
        """
        with self._lock:
            predictor = self._predictor(view_row.get("method"), view_row.get("fold"))
        if predictor is None:
            return None
        view = read_view(
            self.find_source(view_row), self.recipe, view_row["index"], _get_box(view_row)
        )
        vectors = predictor.leave_out_cells(view)
        scores = predictor.head(vectors.reshape(-1, vectors.shape[-1]))
        lead = scores[:, 0]
        if name is not None:
            at = self.run.classes.index(name)
            others = np.delete(scores, at, axis=1)
            lead = scores[:, at] - others[:, others.mean(axis=0).argmax()]
        whole = lead.mean()
        own = (len(lead) - 1) * (whole - lead) + (0 if name is None else whole)
        return np.asarray(own / (np.abs(own).max() or 1)).reshape(vectors.shape[:2])

    def read_example(self, key: str, side: int) -> Pixels | None:
        """The training view that a `nearest_` column names, where it can be had."""
        with self._lock:
            model = self._model()
        if model and key in model.pictures:
            with Image.open(io.BytesIO(model.pictures[key]), formats=["JPEG"]) as image:
                image.thumbnail((side, side))
                return np.asarray(image)
        example = self.run.examples.get(key)
        # Without a saved model, the examples are the other folds of the same data.
        is_own = not self.run.model
        if example is None or not (is_own or self._examples):
            return None
        try:
            if is_own:
                source = self.find_source(example)
            else:
                source = self._source(str(self._examples), example["path"])
            return read_thumbnail(
                source, self.recipe, example["index"], tuple(example["box"]), side
            )
        except UnreadableError:
            return None

    def _find_predictor(self, method: str | None, fold: str | None) -> Predictor | None:
        if model := self._model():
            return model.fitted.predictor
        key = self.run.fold_models.get(method or "", {}).get(fold)
        if not (key and method):
            return None
        with closing(WorkStore()) as store:
            return load_predictor(store, key, method)

    def _list_source(self, root: str | None, name: str) -> Source:
        if root is None:
            raise UnreadableError(f"{name} was an array, which the results do not hold.")
        path = Path(root, name)
        if not path.exists():
            raise UnreadableError(
                f"{name} is no longer under {root}. Put it back, or predict again."
            )
        found = list_data(path, self.recipe.kind, Path(root)).sources
        if not found:
            raise UnreadableError(f"{name} can no longer be read. Put it back, or predict again.")
        source = next((each for each in found if each.name == name), found[0])
        return replace(self.describe_source(name), name=source.name, content=source.content)


def record_readings(specimens: Iterable[Specimen]) -> dict[str, Reading]:
    """What the user said of each file, which it takes to read it again."""
    return {
        s.name: Reading(
            s.pixel_size_um, vars(s.hints) if s.hints != NO_HINTS else {}, s.light, s.objective
        )
        for specimen in specimens
        for s in specimen.sources
        if s.pixel_size_um or s.light or s.objective or s.hints != NO_HINTS
    }


def _get_box(view_row: Row) -> Box:
    return view_row["x"], view_row["y"], view_row["width"], view_row["height"]


def _find_model(run: Run) -> Model | None:
    """The run's saved model, unless it has been moved or trained again."""
    noted = run.model
    if not (noted and noted.path):
        return None
    try:
        model = load_model(noted.path)
    except MicrofaciesError:
        return None
    return model if model.sha256 == noted.sha256 else None
