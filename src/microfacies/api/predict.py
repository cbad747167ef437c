"""The verb that classifies new specimens."""

import sys
from typing import Unpack

from microfacies.api.delivery import claim_output, deliver_results
from microfacies.api.inputs import make_recipe, make_runtime
from microfacies.api.keywords import takes_options
from microfacies.api.run_record import open_model, record_failures
from microfacies.catalog.build import Data
from microfacies.catalog.specimen import Catalog
from microfacies.embedding.extract import Extracted, join_notes
from microfacies.errors import join_names
from microfacies.fitting.fitted import Answer, word_caveats
from microfacies.fitting.inference import answer_specimens
from microfacies.fitting.model import Model
from microfacies.options import DEFAULTS, PathLike, PredictOptions
from microfacies.results.results import Results


@takes_options
def predict(
    model: Model | PathLike,
    data: Data,
    output: PathLike | None = None,
    **options: Unpack[PredictOptions],
) -> Results:
    """Classify new specimens, and refer the doubtful ones.

    Parameters
    ----------
    model
        A model from `train`, or its file.
    data
        A file or a folder; or an array, a list of arrays or a dict of them by specimen name.
        A sheet in `labels` can say which files make a specimen; it needs no label column.
    output
        The folder to write the result files to.

    Returns
    -------
    Results
        The tables `specimens` and `views`, and the record `run`.

    Examples
    --------
    >>> predict("rock.model", "new-sections").specimens[["specimen", "predicted", "status"]]
        specimen   predicted    status
    0  TS-31.jpg  Grainstone  accepted
    """
    labels, report = options.get("labels"), options.get("report", DEFAULTS["report"])
    failed: list[Extracted] = []
    reasons: list[str | None] = []
    noted = []
    with claim_output(output, data, labels), make_runtime(options) as runtime:
        model, fitted, catalog, results = open_model("predict", model, data, options, runtime)
        learnt, repeats = {key for member in model.training for key in member.digests}, []
        recipe = make_recipe(options, model.recipe)
        for outcome in answer_specimens(fitted, catalog.specimens, recipe, runtime, scoring=False):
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
        notes = results.record.notes
        notes += join_notes(noted) + word_caveats(reasons, "The model")
        if repeats:
            notes.append(
                f"The model was trained on {len(repeats)} of these specimens "
                f"({join_names(repeats, 3)}), so its confidence in them says nothing."
            )
        if labels is None and not options.get("specimens") and _is_poolable(model, catalog):
            notes.append(
                "Each image was answered by itself, but the model learnt from specimens of "
                "several. If each folder here is one specimen, give --specimens folders."
            )
        record_failures(results.record, failed, len(catalog.specimens))
        return deliver_results(results, output, catalog, model, report, runtime)


def _is_poolable(model: Model, catalog: Catalog) -> bool:
    """Whether the folders look like specimens, for a model that learnt from such."""
    folders = {specimen.name.rpartition("/")[0] for specimen in catalog.specimens}
    is_pooled = any(len(member.paths) > 1 for member in model.training)
    return is_pooled and 1 < len(folders) <= len(catalog.specimens) / 2
