"""From a catalog to labelled specimens that are read, grouped and prepared for a method."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from microfacies import methods
from microfacies.catalog.specimen import Catalog, Source, Specimen
from microfacies.decisions.dunham import in_order
from microfacies.decisions.target import Classes
from microfacies.errors import MicrofaciesError, UnreadableError, listed
from microfacies.fitting.extract import Extracted, extract
from microfacies.fitting.groups import Grouping, group
from microfacies.methods.method import Integers, Method, Options
from microfacies.runtime.run import Runtime
from microfacies.views.build import extent_of
from microfacies.views.view import Extent, Recipe


@dataclass(frozen=True)
class Study:
    """Labelled specimens, prepared for one method."""

    method: Method
    target: Classes
    items: Sequence[Extracted]
    groups: Integers
    seed: int

    def label(self, at: int) -> str:
        return self.items[at].specimen.label or ""


class Collection:
    """Gives each of several methods the same specimens, classes and groups.

    These are settled by the first call of `study`, which is when the files are first read.
    """

    def __init__(
        self,
        catalog: Catalog,
        names: Sequence[str],
        options: Options,
        recipe: Recipe,
        group_by: str | None,
        seed: int,
        runtime: Runtime,
    ) -> None:
        self._recipe, self._group_by, self._seed, self._runtime = recipe, group_by, seed, runtime
        self.unlabelled = [s.name for s in catalog.specimens if not s.label]
        self.specimens = [s for s in catalog.specimens if s.label]
        self.size = len(self.specimens)
        self.failed: list[Extracted] = []
        self.notes = [f"No label, so left out: {listed(self.unlabelled)}."] * bool(self.unlabelled)
        _classes_of(self.specimens)
        self._methods = {name: methods.create(name, options, runtime.progress) for name in names}
        self._choose_scale()
        self._items: list[Extracted] = []
        self._prepared_as: object = None

    @property
    def stops_early(self) -> bool:
        return any(method.stops_early for method in self._methods.values())

    @cached_property
    def target(self) -> Classes:
        return _classes_of(self.specimens, self.failed)

    @cached_property
    def grouping(self) -> Grouping:
        return group(self._items, self._recipe.kind, self._group_by)

    def recipe(self, name: str) -> Recipe:
        return replace(self._recipe, least_pixels=self._methods[name].least_pixels)

    def study(self, name: str) -> Study:
        """Only one method's inputs are held at a time. Methods that prepare alike share them."""
        method, recipe = self._methods[name], self.recipe(name)
        if self._prepared_as != (method.prepare.key, recipe):
            self._items = []
            items = list(extract(self.specimens, recipe, method.prepare, self._runtime, True))
            failed = [item for item in items if item.problem]
            if failed and self._prepared_as:
                raise MicrofaciesError(
                    f"{name} cannot use {failed[0].specimen.name}, so the methods would not share "
                    f"their folds: {failed[0].problem}"
                )
            self.failed += failed
            self._items = [item for item in items if not item.problem]
            self.specimens = [item.specimen for item in self._items]
            self._prepared_as = (method.prepare.key, recipe)
            doubts = {item.specimen.name: item.doubt(method.doubt) for item in self._items}
            if odd := [f"{specimen} ({doubt})" for specimen, doubt in doubts.items() if doubt]:
                self.notes.append(f"Check the pixel size of {listed(odd, 3)}.")
        return Study(method, self.target, self._items, self.grouping.groups, self._seed)

    def _choose_scale(self) -> None:
        """Use pixel sizes only where every source has one."""

        def extent(source: Source) -> Extent | UnreadableError | None:
            try:
                return extent_of(source, self._recipe)
            except UnreadableError as error:
                return error  # It is reported when the source is read.

        sources = [source for s in self.specimens if not s.problem for source in s.sources]
        extents = list(self._runtime.executor.map(extent, sources))
        read = {
            s.name: each
            for s, each in zip(sources, extents, strict=True)
            if not isinstance(each, UnreadableError)
        }
        unknown = [name for name, each in read.items() if not (each and each.pixel_size_um)]
        if 0 < len(unknown) < len(read):
            self.notes.append(
                f"No pixel size is used, because it is unknown for {listed(unknown, 3)}. Give "
                "--pixel-size-um or a pixel_size_um column to compare rock at one scale."
            )
        if read and all(read.values()):
            known = [each for each in extents if isinstance(each, Extent)]
            self._methods = {name: each.sized_for(known) for name, each in self._methods.items()}


def _classes_of(specimens: Sequence[Specimen], failed: Sequence[Extracted] = ()) -> Classes:
    names = in_order(specimen.label for specimen in specimens if specimen.label)
    if len(names) >= 2:
        return Classes(names)
    found = f'only one class, "{names[0]}"' if names else "no labelled specimen"
    if failed:
        first = failed[0]
        raise MicrofaciesError(
            f"{len(failed)} specimens cannot be read, which leaves {found}. "
            f"{first.specimen.name}: {first.problem}"
        )
    raise MicrofaciesError(
        f"There is {found}, and it takes two classes to learn. Give the folder that holds the "
        "class folders, or labels of at least two classes with --labels."
    )
