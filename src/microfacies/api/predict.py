"""The verb that classifies new specimens."""

import sys
from typing import Unpack

from microfacies.api.delivery import claim_output, deliver_results
from microfacies.api.options import (
    AnswerOptions,
    check,
    recipe_of,
    record_failures,
    runtime_of,
)
from microfacies.api.saved_model import open_model
from microfacies.catalog.build import Data, Labels, PathLike
from microfacies.catalog.specimen import Catalog
from microfacies.embedding.extract import Extracted, join_notes
from microfacies.errors import join_names
from microfacies.fitting.apply import apply
from microfacies.fitting.fitted import Answer, caveats
from microfacies.fitting.model import Model
from microfacies.results.results import Results


def predict(
    model: Model | PathLike,
    data: Data,
    output: PathLike | None = None,
    *,
    labels: Labels | None = None,
    report: bool = True,
    **options: Unpack[AnswerOptions],
) -> Results:
    """Classify the specimens in `data`, and write the result files if `output` is given.

    `data` is a file, a folder, an array, a list of arrays or a dict of them by specimen name.
    `labels` is a sheet that says which files make a specimen; it needs no label column.
    """
    check(options, AnswerOptions)
    failed: list[Extracted] = []
    reasons: list[str | None] = []
    noted = []
    with claim_output(output, data, labels), runtime_of(options) as runtime:
        model, fitted, catalog, results = open_model("predict", model, data, labels, options)
        learnt, repeats = {key for member in model.training for key in member.digests}, []
        recipe = recipe_of(options, model.recipe)
        for outcome in apply(fitted, catalog.specimens, recipe, runtime, scoring=False):
            if isinstance(outcome, Answer):
                results.add(outcome)
                if own := outcome.item.notes:
                    noted.append((outcome.item.specimen.name, own))
                reasons.append(outcome.caveat and sys.intern(outcome.caveat))
                if any(view.digest in learnt for view in outcome.item.views):
                    repeats.append(outcome.item.specimen.name)
            else:
                results.add_failed(outcome, fitted.target)
                failed.append(outcome)
        notes = results.run["notes"]
        notes += join_notes(noted) + caveats(reasons, "The model")
        if repeats:
            notes.append(
                f"The model was trained on {len(repeats)} of these specimens "
                f"({join_names(repeats, 3)}), so its confidence in them says nothing."
            )
        if labels is None and not options.get("specimens") and _could_pool(model, catalog):
            notes.append(
                "Each image was answered by itself, but the model learnt from specimens of "
                "several. If each folder here is one specimen, give --specimens folders."
            )
        record_failures(results.run, failed, len(catalog.specimens))
        return deliver_results(results, output, catalog, model, report, runtime)


def _could_pool(model: Model, catalog: Catalog) -> bool:
    folders = {specimen.name.rpartition("/")[0] for specimen in catalog.specimens}
    is_pooled = any(len(member.paths) > 1 for member in model.training)
    return is_pooled and 1 < len(folders) <= len(catalog.specimens) / 2
