"""A collection that is read and embedded at one scale, and grouped. None of this needs a label."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Protocol, Self, TypeVar

import numpy as np

from microfacies.catalog.specimen import Specimen
from microfacies.embedding.extract import Extracted, extract, join_notes
from microfacies.embedding.groups import Grouping, group_specimens, recall_likeness
from microfacies.embedding.neighbours import Neighbours
from microfacies.embedding.prepared import PreparedRows
from microfacies.embedding.scale import choose_scale
from microfacies.embedding.step import Step
from microfacies.runtime.resources import Runtime
from microfacies.views.view import Extent, Recipe

#: A whole-section scan counts in training with as many tiles as a plug has slices.
TRAINING_TILES = 100


class Embedder(Protocol):
    """What turns a view into an array. Every method is one."""

    @property
    def least_pixels(self) -> int | None: ...

    @property
    def prepare(self) -> Step: ...

    def choose_size(self, extents: Sequence[Extent]) -> Self: ...


_E = TypeVar("_E", bound=Embedder)


class Collection:
    """Making one reads only headers, to settle the scale. `embed` then reads the pixels."""

    def __init__(
        self,
        specimens: Sequence[Specimen],
        recipe: Recipe,
        runtime: Runtime,
        group_by: str | None = None,
    ) -> None:
        self.extents, self._recipe, self.notes = choose_scale(specimens, recipe, runtime)
        #: After `embed`, only those that could be read, in the order of `items`.
        self.specimens = list(specimens)
        self.items: list[Extracted] = []
        self.failed: list[Extracted] = []
        #: How the views of `items` were cut.
        self.recipe = self._recipe
        self._runtime, self._group_by = runtime, group_by
        self._embedded_as: object = None

    def size_embedder(self, embedder: _E) -> _E:
        """Set the working size or scale of `embedder` for this collection's views."""
        return embedder.choose_size(self.extents) if self.extents else embedder

    def choose_recipe(self, embedder: Embedder) -> Recipe:
        """How this collection's views are cut for `embedder`."""
        return replace(self._recipe, least_pixels=self.size_embedder(embedder).least_pixels)

    def embed(
        self,
        embedder: Embedder,
        screen: Step | None = None,
        most_tiles: int | None = TRAINING_TILES,
    ) -> None:
        """Fill `items`, and add what cannot be read to `failed`. `screen` is a second step.

        Only one embedder's arrays are held at a time, and those that prepare alike share them.
        """
        step = self.size_embedder(embedder).prepare
        recipe = replace(self.choose_recipe(embedder), most_tiles=most_tiles)
        if self._embedded_as == (step.key, recipe):
            return
        self.items, self.recipe = [], recipe
        for item in extract(self.specimens, recipe, step, self._runtime, True, screen):
            if problem := item.problem or self._find_problem(item):
                self.failed.append(Extracted(item.specimen, problem=problem))
            else:
                self.items.append(item)
        self.specimens = [item.specimen for item in self.items]
        if not self._embedded_as:
            self.notes += join_notes((item.specimen.name, item.notes) for item in self.items)
        self._embedded_as = (step.key, recipe)

    @cached_property
    def grouping(self) -> Grouping:
        """Which of `items` look like one specimen. The runtime must still be open."""
        likeness = recall_likeness(self.items, self._runtime.store)
        return group_specimens(self.items, self._recipe.kind, self._group_by, likeness)

    @cached_property
    def neighbours(self) -> Neighbours:
        """`items` by the mean vector of their views and copies, as the texture method has them."""
        copies = (PreparedRows(np.array(item.arrays)).with_copies for item in self.items)
        return Neighbours(np.array([each.mean(axis=(0, 1), dtype=np.float32) for each in copies]))

    def _find_problem(self, item: Extracted) -> str | None:
        """Why a specimen that could be read is still of no use. Any is of use here."""
        return None
