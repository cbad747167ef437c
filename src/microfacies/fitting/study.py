"""From a catalog to labelled specimens that are read, grouped and prepared for a method."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from microfacies import methods
from microfacies.arrays import Integers
from microfacies.catalog.specimen import Catalog
from microfacies.embedding.collection import Collection
from microfacies.embedding.extract import Extracted
from microfacies.embedding.screen import Screen, choose_screen
from microfacies.errors import MicrofaciesError, join_names
from microfacies.methods.method import Method
from microfacies.options import FitOptions
from microfacies.readers.synthetic_mark import is_marked
from microfacies.runtime.resources import Runtime
from microfacies.targets.target import Target
from microfacies.targets.task import choose_log, choose_task, make_target
from microfacies.views.view import Recipe


@dataclass(frozen=True)
class Study:
    """Labelled specimens, prepared for one method."""

    method: Method
    screen: Screen | None
    target: Target
    recipe: Recipe
    items: Sequence[Extracted]
    groups: Integers
    #: The same without `--group-by`: what looks like one specimen.
    specimen_groups: Integers
    seed: int
    #: The user's options, of which the target takes its thresholds.
    thresholds: Mapping[str, Any]

    def list_labels(self, places: Iterable[int]) -> list[str]:
        return [self.items[at].specimen.label or "" for at in places]


class LabelledCollection(Collection):
    """Gives each of several methods the same specimens, target and groups.

    These are settled by the first call of `prepare_study`, which is when the files are first read.
    """

    def __init__(
        self,
        catalog: Catalog,
        names: Sequence[str],
        recipe: Recipe,
        options: FitOptions,
        runtime: Runtime,
    ) -> None:
        self.catalog, self._options = catalog, options
        found = [s for s in catalog.specimens if not s.is_passed_over]
        self.unlabelled = [s.name for s in found if not s.label]
        # The labels are checked first, since even the headers of an archive take long to read.
        self.specimens = [s for s in found if s.label]
        passed_over = (s for s in catalog.specimens if s.is_passed_over)
        self.failed = failed = [Extracted(s, problem=s.problem) for s in passed_over]
        self.size = len(self.specimens) + len(failed)
        notes = [f"No label, so left out: {join_names(self.unlabelled)}."] * bool(self.unlabelled)
        self._log = bool(options.get("log_target"))
        self._task = choose_task(self.specimens, options.get("task"), self._log)
        if self._task == "number" and options.get("log_target") is None:
            self._log, on_log = choose_log(self.specimens, catalog.headers.get("label", "label"))
            notes += on_log
        self._make_target().apply_options(options)
        # A method that cannot run here is refused before the headers are read too.
        unsized = [methods.create(name, options, runtime.progress) for name in names]
        self.stops_early = any(method.stops_early for method in unsized)
        super().__init__(self.specimens, recipe, runtime, options.get("group_by"))
        self.failed, self.notes = failed, notes + self.notes

    @cached_property
    def is_synthetic(self) -> bool:
        """Whether most of it is the demo's rock."""
        sample = self.specimens[:: max(1, len(self.specimens) // 50)]
        marked = sum(is_marked(source.files) for each in sample for source in each.sources[:1])
        return 2 * marked > len(sample)

    @cached_property
    def target(self) -> Target:
        return self._make_target()

    def prepare_study(self, name: str) -> Study:
        """Read the specimens as the method `name` needs them."""
        options, progress = self._options, self._runtime.progress
        method = methods.create(name, options, progress, self.extents)
        screen = choose_screen(method.embedding, options.get("backbone"), self.extents, progress)
        is_later, known = bool(self.items), len(self.failed)
        self.embed(method.prepare, method.least_pixels, screen.prepare if screen else None)
        if is_later and (failed := self.failed[known:]):
            raise MicrofaciesError(
                f"{name} cannot use {failed[0].specimen.name}, so the methods would not share "
                f"their folds: {failed[0].problem}"
            )
        own = method.embedding
        doubts = ((item.specimen.name, own and own.find_doubt(item.views)) for item in self.items)
        if odd := [f"{specimen} ({doubt})" for specimen, doubt in doubts if doubt]:
            self.notes.append(f"Check the pixel size of {join_names(odd, 3)}.")
        recipe, seed = replace(self.recipe, most_tiles=None), options.get("seed") or 0
        target, groups = self.target, (self.grouping.groups, self.grouping.specimen_groups)
        return Study(method, screen, target, recipe, self.items, *groups, int(seed), options)

    def _find_problem(self, item: Extracted) -> str | None:
        """Nothing can be learnt from a blank field, so it fails as a damaged one does."""
        for view in () if self.catalog.kind == "ct" else item.views:
            if view.look.is_blank and not view.is_tile:
                name = view.path.rpartition("/")[2]
                return f"{name} is blank: all of it has one colour. Take it again."
        return None

    def _make_target(self) -> Target:
        """The target of the specimens that are left. It takes two classes or values."""
        target = make_target(self.specimens, self._task, self._log, self.catalog.sheet)
        values = {target.parse_label(s.label or "") for s in self.specimens} - {None}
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
