"""Run a method's step on every view, on all cores, doing nothing twice."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, dataclass, field
from itertools import islice
from typing import Any

from numpy.typing import NDArray

from microfacies.catalog.specimen import Source, Specimen
from microfacies.errors import UnreadableError
from microfacies.methods.method import Step
from microfacies.runtime.executor import Executor
from microfacies.runtime.run import Runtime
from microfacies.runtime.workstore import WorkStore, digest, pack, unpack
from microfacies.views.build import VIEWS_VERSION, views_of
from microfacies.views.fingerprint import fingerprint
from microfacies.views.look import Look, look_of
from microfacies.views.view import Box, Recipe, View


@dataclass(frozen=True)
class ViewRecord:
    """What is kept of a view once its pixels are gone."""

    path: str
    index: int
    box: Box
    look: Look
    is_tile: bool
    pixel_size_um: float | None
    #: Of the pixels and the mask.
    digest: str
    #: In hexadecimal; empty where it was not asked for.
    fingerprint: str

    @classmethod
    def of(cls, view: View, source: Source, fingerprinted: bool) -> "ViewRecord":
        where = (source.name, view.index, view.box)
        content = digest(view.pixels, view.mask)
        sketch = fingerprint(view).hex() if fingerprinted else ""
        return cls(*where, look_of(view), view.is_tile, view.pixel_size_um, content, sketch)


@dataclass(frozen=True)
class Extracted:
    """A specimen with one array a view, or with the reason that it has none."""

    specimen: Specimen
    views: list[ViewRecord] = field(default_factory=list)
    arrays: list[NDArray[Any]] = field(default_factory=list)
    problem: str | None = None

    def doubt(self, judge: Callable[[float | None, int], str | None]) -> str | None:
        """The first reason that `judge` finds to refer a view, by its scale and shorter side."""
        return next(
            filter(None, (judge(v.pixel_size_um, min(v.box[2:])) for v in self.views)), None
        )


Done = list[tuple[ViewRecord, NDArray[Any]]]


def extract(
    specimens: Sequence[Specimen], recipe: Recipe, step: Step, runtime: Runtime, fingerprints: bool
) -> Iterator[Extracted]:
    """Yield the specimens in order. One that cannot be read does not stop the others."""
    sources = [source for s in specimens if s.problem is None for source in s.sources]
    task = _Task(recipe, step, fingerprints, runtime.store, runtime.executor.within(len(sources)))
    outcomes = runtime.executor.map(task, sources)
    title = "Reading scans" if recipe.kind == "ct" else "Reading images"
    with runtime.progress.task(title, len(sources)) as advance:
        for specimen in specimens:
            done: Done = []
            problem = specimen.problem
            for outcome in islice(outcomes, 0 if problem else len(specimen.sources)):
                if isinstance(outcome, str):
                    problem = problem or outcome
                else:
                    done += outcome
                advance()
            if problem:
                yield Extracted(specimen, problem=problem)
            else:
                yield Extracted(specimen, [view for view, _ in done], [array for _, array in done])


@dataclass(frozen=True)
class _Task:
    recipe: Recipe
    step: Step
    fingerprints: bool
    store: WorkStore
    executor: Executor

    def __call__(self, source: Source) -> Done | str:
        """The source's views and their arrays, or why it cannot be read."""
        shortcut = self._shortcut(source)
        if shortcut and (known := self._recall(shortcut, source)):
            return known
        try:
            views = views_of(source, self.recipe)
            done = list(self.executor.map(lambda view: self._work(view, source), views))
        except UnreadableError as error:
            return str(error)
        if shortcut:
            self.store.put(shortcut, json.dumps([astuple(view)[1:] for view, _ in done]).encode())
        return done

    def _shortcut(self, source: Source) -> str | None:
        """A key that is the same for as long as the files are untouched, found without reading."""
        if not (source.files and self.step.keep):
            return None
        try:
            stats = [(str(file), file.stat()) for file in source.files]
        except OSError:
            return None
        stamps = [(name, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in stats]
        how = (VIEWS_VERSION, self.recipe, self.fingerprints, source.pixel_size_um, source.hints)
        return digest("records-2", stamps, how)

    def _recall(self, shortcut: str, source: Source) -> Done | None:
        done: Done = []
        for index, box, look, *rest in json.loads(self.store.get(shortcut) or "[]"):
            record = ViewRecord(source.name, index, tuple(box), Look(*look), *rest)
            packed = self.store.get(self._key(record))
            if packed is None:
                return None
            done.append((record, unpack(packed)))
        return done

    def _work(self, view: View, source: Source) -> tuple[ViewRecord, NDArray[Any]]:
        record = ViewRecord.of(view, source, self.fingerprints)
        if not self.step.keep:
            return record, self.step.run(view)
        key = self._key(record)
        if packed := self.store.get(key):
            return record, unpack(packed)
        array = self.step.run(view)
        self.store.put(key, pack(array))
        return record, array

    def _key(self, record: ViewRecord) -> str:
        return digest(self.step.key, record.digest, record.box[2:], record.pixel_size_um)
