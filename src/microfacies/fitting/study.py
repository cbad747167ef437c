"""From a catalog to labelled specimens that are read, grouped and prepared for a method."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from microfacies import methods
from microfacies.arrays import Integers
from microfacies.catalog.specimen import Catalog, Kind
from microfacies.embedding.extract import Extracted, extract, join_notes
from microfacies.embedding.groups import Grouping, group, recall_likeness
from microfacies.embedding.scale import choose_scale
from microfacies.errors import MicrofaciesError, join_names
from microfacies.methods.method import Method, Options
from microfacies.methods.screening import Screen, choose_screen
from microfacies.readers.synthetic_mark import is_marked
from microfacies.runtime.resources import Runtime
from microfacies.targets.target import Target
from microfacies.targets.task import choose_log, target_of, task_of
from microfacies.views.view import Recipe

#: A whole-section scan counts in training with as many tiles as a plug has slices.
TRAINING_TILES = 100


@dataclass(frozen=True)
class Study:
    """Labelled specimens, prepared for one method."""

    method: Method
    screen: Screen | None
    target: Target
    kind: Kind
    items: Sequence[Extracted]
    groups: Integers
    #: The same without `--group-by`: what looks like one specimen.
    specimen_groups: Integers
    seed: int
    #: The user's options, of which the target takes its thresholds.
    thresholds: Mapping[str, Any]

    def labels(self, places: Iterable[int]) -> list[str]:
        return [self.items[at].specimen.label or "" for at in places]


class Collection:
    """Gives each of several methods the same specimens, target and groups.

    These are settled by the first call of `study`, which is when the files are first read.
    """

    def __init__(
        self,
        catalog: Catalog,
        names: Sequence[str],
        recipe: Recipe,
        options: Mapping[str, Any],
        runtime: Runtime,
    ) -> None:
        self.catalog, self._options, self._runtime = catalog, options, runtime
        found = [s for s in catalog.specimens if not s.is_passed_over]
        unlabelled = [s.name for s in found if not s.label]
        self.unlabelled = unlabelled
        self.specimens = [s for s in found if s.label]
        self.failed = [
            Extracted(s, problem=s.problem) for s in catalog.specimens if s.is_passed_over
        ]
        self.size = len(self.specimens) + len(self.failed)
        self.notes = [f"No label, so left out: {join_names(unlabelled)}."] * bool(unlabelled)
        self._log = bool(options.get("log_target"))
        self._task = task_of(self.specimens, options.get("task"), self._log)
        if self._task == "number" and options.get("log_target") is None:
            self._log, notes = choose_log(self.specimens, catalog.headers.get("label", "label"))
            self.notes += notes
        self._checked_target().ruled(options)
        own = Options(**{n: options[n] for n in vars(Options()) if options.get(n) is not None})
        created = {name: methods.create(name, own, runtime.progress) for name in names}
        extents, self._recipe, notes = choose_scale(self.specimens, recipe, runtime)
        self._methods = {n: m.sized_for(extents) if extents else m for n, m in created.items()}
        self._screens = {
            name: choose_screen(method.embedding, own.backbone, extents, runtime.progress)
            for name, method in self._methods.items()
        }
        self.notes += notes
        self._items: list[Extracted] = []
        self._prepared_as: object = None

    @property
    def stops_early(self) -> bool:
        return any(method.stops_early for method in self._methods.values())

    @cached_property
    def is_synthetic(self) -> bool:
        """Whether most of it is the demo's rock."""
        sample = self.specimens[:: max(1, len(self.specimens) // 50)]
        return 2 * sum(is_marked(s.files) for each in sample for s in each.sources[:1]) > len(
            sample
        )

    @cached_property
    def target(self) -> Target:
        return self._checked_target()

    @cached_property
    def grouping(self) -> Grouping:
        likeness = recall_likeness(self._items, self._runtime.store)
        return group(self._items, self._recipe.kind, self._options.get("group_by"), likeness)

    def recipe(self, name: str) -> Recipe:
        return replace(self._recipe, least_pixels=self._methods[name].least_pixels)

    def study(self, name: str) -> Study:
        """Only one method's inputs are held at a time. Methods that prepare alike share them."""
        method, recipe = self._methods[name], replace(self.recipe(name), most_tiles=TRAINING_TILES)
        screen = self._screens[name]
        if self._prepared_as != (method.prepare.key, recipe):
            self._items = []
            shots = screen.prepare if screen else None
            read = extract(self.specimens, recipe, method.prepare, self._runtime, True, shots)
            items = [item if recipe.kind == "ct" else _without_blanks(item) for item in read]
            failed = [item for item in items if item.problem]
            if failed and self._prepared_as:
                raise MicrofaciesError(
                    f"{name} cannot use {failed[0].specimen.name}, so the methods would not share "
                    f"their folds: {failed[0].problem}"
                )
            self.failed += failed
            self._items = [item for item in items if not item.problem]
            self.specimens = [item.specimen for item in self._items]
            if not self._prepared_as:
                self.notes += join_notes((item.specimen.name, item.notes) for item in self._items)
            self._prepared_as = (method.prepare.key, recipe)
            doubts = {item.specimen.name: item.doubt(method.doubt) for item in self._items}
            if odd := [f"{specimen} ({doubt})" for specimen, doubt in doubts.items() if doubt]:
                self.notes.append(f"Check the pixel size of {join_names(odd, 3)}.")
        target, grouping, seed = self.target, self.grouping, int(self._options.get("seed") or 0)
        groups = (grouping.groups, grouping.specimen_groups)
        return Study(method, screen, target, recipe.kind, self._items, *groups, seed, self._options)

    def _checked_target(self) -> Target:
        target = target_of(self.specimens, self._task, self._log, self.catalog.sheet)
        values = {target.spelled(s.label or "") for s in self.specimens} - {None}
        if len(values) >= 2:
            return target
        what = "class" if self._task == "classes" else "value"
        found = f'only one {what}, "{values.pop()}"' if values else "no labelled specimen"
        if self.failed:
            first = self.failed[0]
            raise MicrofaciesError(
                f"{len(self.failed)} specimens cannot be read, which leaves {found}. "
                f"{first.specimen.name}: {first.problem}"
            )
        raise MicrofaciesError(
            f"There is {found}, and it takes two to learn. Give the folder that holds the "
            "class folders, or a sheet with at least two different labels with --labels."
        )


def _without_blanks(item: Extracted) -> Extracted:
    """Nothing can be learnt from a blank field. It fails its specimen, as a damaged one does."""
    for view in item.views:
        if view.look.is_blank and not view.is_tile:
            name = view.path.rpartition("/")[2]
            return Extracted(
                item.specimen, problem=f"{name} is blank: all of it has one colour. Take it again."
            )
    return item
