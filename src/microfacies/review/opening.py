"""From what the user points at to the right kind of review."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from microfacies.api.delivery import claim_output
from microfacies.errors import MicrofaciesError
from microfacies.results.database import STORE_NAME
from microfacies.results.decisions import Decisions
from microfacies.results.history import read_history
from microfacies.results.origin import keep_origin
from microfacies.results.results import Results
from microfacies.results.store import load_results, read_run
from microfacies.review.correcting import Correcting
from microfacies.review.labelling import OF_ONE_COMMAND, Assignment, Labelling, embed_unlabelled
from microfacies.review.session import Session


def open_session(
    data: Path,
    output: Path | None,
    labels: Path | None,
    examples: Path | None,
    reviewer: str,
    options: Mapping[str, Any],
) -> Session:
    """`data` is a results folder, or else specimens to label into `output`."""
    if not data.exists():
        raise MicrofaciesError(f"There is no file or folder {data}.")
    if examples is not None and not examples.is_dir():
        raise MicrofaciesError(f"{examples} is not a folder. Give --examples the training data.")
    given = {k: v for k, v in options.items() if v is not None and k != "progress"}
    if "bars" in given:  # The folder keeps it, and may be opened from anywhere.
        given["bars"] = str(Path(given["bars"]).resolve())
    if (data / STORE_NAME).is_file():
        if output or labels or given.keys() - OF_ONE_COMMAND:
            raise MicrofaciesError(
                f"{data} is a results folder, and remembers its data. Leave out -o and the flags "
                "that describe the data."
            )
        results, assignment = _load_predictions(data), Assignment.read(data)
        if results or not assignment:
            return Correcting(data, results or load_results(data), examples, reviewer)
        if not Path(assignment.data).exists():
            raise MicrofaciesError(
                f"The specimens of {data} are no longer in {assignment.data}. Give their new "
                f"place: `microfacies review DATA -o {data}`, with the same flags as before."
            )
        return _start_labelling(
            data, assignment.update(assignment.data, None, given), reviewer, options
        )
    if output is None:
        raise MicrofaciesError(
            f"{data} has no {STORE_NAME}. Give the folder that `predict` wrote or, to label these "
            "specimens, add -o DIR."
        )
    if _load_predictions(output):
        raise MicrofaciesError(
            f"{output} holds predictions. Run `microfacies review {output}` to review them, "
            "or give -o another folder to label from nothing."
        )
    # Only until the folder knows its data. An open page shares it with other commands.
    with claim_output(output, data, labels):
        place, sheet = str(data.resolve()), str(labels.resolve()) if labels else None
        earlier = Assignment.read(output) or Assignment(place, None, {})
        return _start_labelling(output, earlier.update(place, sheet, given), reviewer, options)


def _start_labelling(
    folder: Path, assignment: Assignment, reviewer: str, options: Mapping[str, Any]
) -> Labelling:
    collection = embed_unlabelled(assignment, options.get("progress"))
    keep_origin(folder, collection.root, collection.recipe.kind, collection.samples)
    assignment.keep(folder)
    return Labelling(folder, assignment, collection, reviewer)


def _load_predictions(folder: Path) -> Results | None:
    """The folder's results, unless they are only those of the model that labelling saved."""
    if not (run := read_run(folder)):
        return None
    save = Decisions(read_history(folder)).find_save(run.model_sha256)
    return None if save and save.data == run.data else load_results(folder)
