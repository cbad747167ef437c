"""The verb that turns results into a log by depth."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from microfacies.api.delivery import update_outputs
from microfacies.api.keywords import takes_options
from microfacies.logs.log import Log, build_log
from microfacies.options import ExportOptions, PathLike
from microfacies.outputs.log_files import write_log
from microfacies.results.store import load_results

if TYPE_CHECKING:
    import pandas as pd


@takes_options
def export(
    folder: PathLike,
    output: PathLike | Sequence[PathLike] | None = None,
    **options: Unpack[ExportOptions],
) -> "pd.DataFrame":
    """Turn results into a log by depth.

    Parameters
    ----------
    folder
        A results folder.
    output
        One or more files that end in .las, .csv, .xlsx, .png or .pdf, or a folder for all five.

    Returns
    -------
    DataFrame
        One row for each depth. Its `attrs` hold the `files` written, the `legend` of codes, and
        `notes` on specimens that are not in the log. Each note also gives a warning.

    Examples
    --------
    >>> export("results", "log.las", thickness=1)[["top", "base", "facies"]]
          top    base      facies
    0  1200.0  1201.0  Grainstone
    """
    import pandas as pd

    outputs = [output] if isinstance(output, str | os.PathLike) else list(output or ())
    if "well" in options:
        options["well"] = str(options["well"])
    log, files, notes = export_log(Path(folder), outputs, options)
    for note in notes:
        warnings.warn(note, stacklevel=3)
    kinds = {"value": "float64"} if log.quantity else {"code": "Int64", "confidence": "float64"}
    frame = pd.DataFrame(log.rows).astype(kinds | dict.fromkeys(log.figures, "float64"))
    frame.attrs = {"files": [str(file) for file in files], "legend": log.legend, "notes": notes}
    return frame


def export_log(
    folder: Path, outputs: Sequence[PathLike], options: ExportOptions
) -> tuple[Log, list[Path], list[str]]:
    """Write the log, and bring the folder's table and report up to date with the review.

    Returns the log, its files and the notes.
    """
    log = build_log(load_results(folder), folder, options, deliver=True)
    return log, write_log(log, outputs, folder), log.notes + update_outputs(folder)
