"""Run a finished model on specimens."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from microfacies.catalog.specimen import Specimen
from microfacies.fitting.extract import Extracted, extract
from microfacies.fitting.model import Model
from microfacies.runtime.run import Runtime
from microfacies.views.view import Recipe

_VIEWS_AT_ONCE = 256


def apply(
    model: Model,
    specimens: Sequence[Specimen],
    recipe: Recipe,
    runtime: Runtime,
    fingerprints: bool,
) -> Iterator[Extracted]:
    """Yield each specimen with one estimate a view."""
    batch: list[Extracted] = []
    views = 0
    for item in extract(specimens, recipe, model.predictor.encode, runtime, fingerprints):
        batch.append(item)
        views += len(item.views)
        if views >= _VIEWS_AT_ONCE:
            yield from _estimated(model, batch)
            batch, views = [], 0
    yield from _estimated(model, batch)


def _estimated(model: Model, batch: list[Extracted]) -> list[Extracted]:
    vectors = [vector for item in batch for vector in item.arrays]
    if not vectors:
        return batch
    estimates = iter(model.target.estimates(model.predictor.head(np.stack(vectors))))
    return [replace(item, arrays=[next(estimates) for _ in item.views]) for item in batch]
