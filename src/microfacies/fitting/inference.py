"""Run a finished model on specimens."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from microfacies.catalog.specimen import Specimen
from microfacies.embedding.extract import Extracted, extract
from microfacies.fitting.fitted import Answer, Fitted
from microfacies.runtime.resources import Runtime
from microfacies.views.view import Recipe

_VIEWS_AT_ONCE = 128


def answer_specimens(
    fitted: Fitted,
    specimens: Sequence[Specimen],
    recipe: Recipe,
    runtime: Runtime,
    scoring: bool,
) -> Iterator[Answer | Extracted]:
    """Yield each specimen's answer, or the specimen with its problem.

    For `scoring`, views get their fingerprints, and no answer is withheld.
    """
    batch: list[Extracted] = []
    views = 0
    screen = fitted.screen.encode if fitted.screen else None
    # A shared screen only gauges the magnification, and a known objective spares that pass.
    gauged = fitted.magnification if fitted.screen and fitted.screen.shared else None
    known, encode = gauged.objectives if gauged else (), fitted.predictor.encode
    for item in extract(specimens, recipe, encode, runtime, scoring, screen, known):
        batch.append(item)
        views += len(item.views)
        if views >= _VIEWS_AT_ONCE:
            yield from _answer_batch(fitted, batch, recipe, scoring)
            batch, views = [], 0
    yield from _answer_batch(fitted, batch, recipe, scoring)


def _answer_batch(
    fitted: Fitted, batch: list[Extracted], recipe: Recipe, scoring: bool
) -> list[Answer | Extracted]:
    read = [item for item in batch if not item.problem]
    vectors = [vector for item in read for vector in item.arrays]
    assessments = iter(fitted.assess(read, np.stack(vectors)) if read else [])

    def answer(item: Extracted) -> Answer:
        bare = replace(item, arrays=[], screened={})
        return Answer.of(bare, next(assessments), fitted.target, recipe.kind, scoring)

    return [item if item.problem else answer(item) for item in batch]
