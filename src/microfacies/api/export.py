"""The verb that turns results into a log by depth."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from microfacies.api.delivery import update_outputs
from microfacies.catalog.build import PathLike
from microfacies.logs.log import Log, build_log
from microfacies.logs.wells import Given
from microfacies.outputs.log_files import lock_logs, planned, write_log
from microfacies.results.store import load_results

if TYPE_CHECKING:
    import pandas as pd


def export(
    folder: PathLike,
    output: PathLike | Sequence[PathLike] | None = None,
    *,
    well: str | None = None,
    depth_unit: str | None = None,
    thickness: float | str | None = None,
    depth_column: str | None = None,
    well_column: str | None = None,
) -> "pd.DataFrame":
    """The log of the results in `folder`, with one row for each depth.

    Each `output` ends in .las, .csv, .xlsx, .png or .pdf, or is a folder that gets all five.
    `thickness` is in the depths' unit, or is text such as "1 ft"; it is 0.3 m by default.

    The frame's `attrs` hold the `files` written, the `legend` of codes, and `notes` on specimens
    that are not in the log. Each note is also raised as a warning.
    """
    import pandas as pd

    outputs = [output] if isinstance(output, str | os.PathLike) else list(output or ())
    name = None if well is None else str(well)
    log, files, notes = export_log(
        Path(folder), outputs, Given(name, depth_unit, thickness, depth_column, well_column)
    )
    for note in notes:
        warnings.warn(note, stacklevel=2)
    kinds = {"value": "float64"} if log.quantity else {"code": "Int64", "confidence": "float64"}
    frame = pd.DataFrame(log.rows).astype(kinds | dict.fromkeys(log.figures, "float64"))
    frame.attrs = {"files": [str(file) for file in files], "legend": log.legend, "notes": notes}
    return frame


def export_log(
    folder: Path, outputs: Sequence[PathLike], given: Given
) -> tuple[Log, list[Path], list[str]]:
    """Write the log, and bring the folder's table and report up to date with the review.

    Returns the log, its files and the notes. Every path is checked before the first is written.
    """
    log = build_log(load_results(folder), folder, given, deliver=True)
    plan = planned(log, outputs, folder)
    with lock_logs(outputs):
        write_log(log, plan, folder)
    return log, list(plan), log.notes + update_outputs(folder)
