"""Run a step on every view, on all cores, with the work store as a cache."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from microfacies.catalog.marks import mark_sources
from microfacies.catalog.specimen import Source, Specimen
from microfacies.errors import UnreadableError, join_names
from microfacies.readers.contents import Box
from microfacies.runtime.executor import Executor
from microfacies.runtime.resources import Runtime
from microfacies.runtime.workstore import WorkStore, digest
from microfacies.views.fingerprint import take_fingerprint
from microfacies.views.quality import Quality, measure_quality
from microfacies.views.reading import VIEWS_VERSION, read_views
from microfacies.views.view import Recipe, View

#: About so many of a plug's slices are screened, and one in so many of a scan's tiles.
_SCREENED = 8
_MOST_NOTES = 20


@dataclass(frozen=True)
class Step:
    """Work on one view that needs no label."""

    #: Everything that the result depends on, other than the view.
    key: str
    run: Callable[[View], NDArray[Any]]
    #: Whether the result is small and costly enough for the work store.
    keep: bool = True


@dataclass(frozen=True)
class ViewRecord:
    """What is kept of a view once its pixels are gone."""

    path: str
    index: int
    box: Box
    look: Quality
    is_tile: bool
    pixel_size_um: float | None
    #: Of the pixels and the mask.
    digest: str
    #: In hexadecimal; empty where it was not asked for.
    fingerprint: str
    notes: tuple[str, ...] = ()
    #: Of its file. It is kept here so that a rerun need not open the file.
    mark: str = ""

    @classmethod
    def of(cls, view: View, source: Source, recipe: Recipe, fingerprinted: bool) -> "ViewRecord":
        where = (source.name, view.index, view.box)
        content = digest(view.pixels, view.mask, by=recipe.digests)
        sketch = take_fingerprint(view).hex() if fingerprinted else ""
        facts = (measure_quality(view), view.is_tile, view.pixel_size_um)
        return cls(*where, *facts, content, sketch, view.notes)


@dataclass(frozen=True)
class Extracted:
    """A specimen with one array a view, or with the reason that it has none."""

    specimen: Specimen
    views: list[ViewRecord] = field(default_factory=list)
    arrays: list[NDArray[Any]] = field(default_factory=list)
    problem: str | None = None
    #: What the screen gave, by the view's place. Of a plug or a scan, only some views are screened.
    screened: Mapping[int, NDArray[Any]] = field(default_factory=dict)

    @property
    def marks(self) -> str:
        """One for each of its files."""
        known = {view.path: view.mark for view in self.views}
        return " ".join(known.values()) or mark_sources(self.specimen.name, self.specimen.sources)

    @property
    def notes(self) -> list[str]:
        """What the user should know of how its files were read."""
        return list(dict.fromkeys(note for view in self.views for note in view.notes))

    @property
    def blanks(self) -> NDArray[np.bool_]:
        """Which of its views have one tone."""
        return np.array([view.look.is_blank for view in self.views])


def join_notes(noted: Iterable[tuple[str, Sequence[str]]]) -> list[str]:
    """A run's notes, from each specimen's name and own notes. Those with one note share a line."""
    names: defaultdict[str, list[str]] = defaultdict(list)
    for name, notes in noted:
        for note in notes:
            names[note].append(name)
    lines = [f"{join_names(each, 3)}: {note}" for note, each in names.items()]
    if len(lines) > _MOST_NOTES:
        lines[_MOST_NOTES:] = [f"`inspect` lists {len(lines) - _MOST_NOTES} more notes on files."]
    return lines


#: Each view's record, with the array of each step that was run on it.
Done = list[tuple[ViewRecord, list[NDArray[Any]]]]
#: A source, with the key of its records, taken before it was read.
Job = tuple[Source, str | None]


class _Outcome(NamedTuple):
    done: Done
    problem: str | None = None
    #: What the work store should keep.
    new: Mapping[str, bytes] = {}


def extract(
    specimens: Sequence[Specimen],
    recipe: Recipe,
    step: Step,
    runtime: Runtime,
    fingerprints: bool,
    screen: Step | None = None,
    unscreened: Sequence[float] = (),
) -> Iterator[Extracted]:
    """Yield the specimens in order. One that cannot be read does not stop the others.

    `screen` is a second step. It is not run on fields whose objective is among `unscreened`.
    """
    sources = [source for s in specimens if s.problem is None for source in s.sources]
    steps = (step, screen) if screen else (step,)
    executor = runtime.share_cores(len(sources))
    task = _Extractor(recipe, steps, unscreened, fingerprints, executor, runtime.store)
    jobs = ((source, task.make_shortcut(source)) for source in sources)
    title = "Reading scans" if recipe.kind == "ct" else "Reading images"
    with (
        closing(runtime.workers.map(task, jobs, task.recall)) as outcomes,
        runtime.progress.task(title, len(sources)) as advance,
    ):
        for specimen in specimens:
            done: Done = []
            problem = specimen.problem
            for outcome in islice(outcomes, 0 if problem else len(specimen.sources)):
                problem = problem or outcome.problem
                done += outcome.done
                if outcome.new:
                    runtime.store.put_all(outcome.new)
                advance()
            if problem:
                yield Extracted(specimen, problem=problem)
            else:
                screened = {at: arrays[1] for at, (_, arrays) in enumerate(done) if arrays[1:]}
                views, own = [view for view, _ in done], [arrays[0] for _, arrays in done]
                yield Extracted(specimen, views, own, screened=screened)


@dataclass(frozen=True)
class _Extractor:
    """Runs the steps on one source's views, wherever the executor puts it."""

    recipe: Recipe
    #: The method's, then any screen's.
    steps: Sequence[Step]
    unscreened: Sequence[float]
    fingerprints: bool
    executor: Executor
    #: Only read from here. A cluster's worker has none.
    store: WorkStore | None

    def __reduce__(self) -> tuple[Any, ...]:
        settings = self.recipe, self.steps, self.unscreened, self.fingerprints
        return _Extractor, (*settings, self.executor, None)

    def __call__(self, job: Job) -> _Outcome:
        source, shortcut = job
        try:
            views = enumerate(read_views(source, self.recipe))
            done = list(self.executor.map(lambda each: self._run_steps(*each, source), views))
        except UnreadableError as error:
            return _Outcome([], str(error))
        mark = mark_sources(source.name, [source])
        done = [(replace(record, mark=mark), arrays) for record, arrays in done]
        new = {
            _make_key(step, record): _pack(array)
            for record, arrays in done
            for step, array in zip(self.steps, arrays, strict=False)
            if step.keep
        }
        if shortcut:
            without_paths = [[*vars(record).values()][1:] for record, _ in done]
            new[shortcut] = json.dumps(without_paths).encode()
        return _Outcome(done, new=new)

    @cached_property
    def _records_key(self) -> str:
        return digest("records-6", VIEWS_VERSION, self.recipe, self.fingerprints)

    def make_shortcut(self, source: Source) -> str | None:
        """A key by which an untouched file's records are found without reading it."""
        stamp = source.stamp() if self.steps[0].keep else None
        return stamp and self._records_key + stamp

    def recall(self, job: Job) -> _Outcome | None:
        source, shortcut = job
        records = self.store.get(shortcut) if self.store and shortcut else None
        done: Done = []
        for place, (index, box, look, *rest) in enumerate(json.loads(records) if records else ()):
            rest[-2] = tuple(rest[-2])
            record = ViewRecord(source.name, index, tuple(box), Quality(*look), *rest)
            done.append((record, []))
            for step in self._choose_steps(place, record, source):
                if (array := self._load(step, record)) is None:
                    return None
                done[-1][1].append(array)
        return _Outcome(done) if done else None

    def _choose_steps(self, place: int, record: ViewRecord, source: Source) -> Sequence[Step]:
        """Give the steps to run on a source's view number `place`, counted from 0."""
        stride = _SCREENED if record.is_tile else 1
        if self.recipe.kind == "ct":
            stride = max(1, self.recipe.slices // _SCREENED)
        is_screened = place % stride == 0 and source.objective not in self.unscreened
        return self.steps if is_screened else self.steps[:1]

    def _run_steps(
        self, place: int, view: View, source: Source
    ) -> tuple[ViewRecord, list[NDArray[Any]]]:
        record = ViewRecord.of(view, source, self.recipe, self.fingerprints)
        steps = self._choose_steps(place, record, source)
        stored = ((step, self._load(step, record)) for step in steps)
        return record, [step.run(view) if array is None else array for step, array in stored]

    def _load(self, step: Step, record: ViewRecord) -> NDArray[Any] | None:
        packed = self.store.get(_make_key(step, record)) if self.store and step.keep else None
        return _unpack(packed) if packed else None


def _make_key(step: Step, record: ViewRecord) -> str:
    return digest(("raw", step.key, record.digest, record.box[2:], record.pixel_size_um))


def _pack(array: NDArray[Any]) -> bytes:
    """Not NumPy's own format, whose header would take a quarter of a rerun to parse."""
    return json.dumps([array.dtype.str, array.shape]).encode() + b"\n" + array.tobytes()


def _unpack(packed: bytes) -> NDArray[Any]:
    header, _, values = packed.partition(b"\n")
    dtype, shape = json.loads(header)
    return np.frombuffer(values, dtype).reshape(shape)
