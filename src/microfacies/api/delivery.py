"""Write a finished run to its results folder."""

from pathlib import Path

from microfacies.catalog.build import Data, Labels, PathLike
from microfacies.catalog.specimen import Catalog
from microfacies.fitting.model import Model
from microfacies.outputs.destination import check_folder
from microfacies.outputs.tables import EXPORTS, SKIPPED, write_results
from microfacies.results.gallery import Gallery, readings_of
from microfacies.results.results import Results
from microfacies.results.store import STORE_NAME
from microfacies.runtime.run import Runtime

REPORT = "report.html"


def check_output(output: PathLike | None, data: Data, labels: Labels | None) -> None:
    if output is not None:
        check_folder(Path(output), data, labels, [*EXPORTS, REPORT], [STORE_NAME, SKIPPED])


def deliver(
    results: Results,
    output: PathLike | None,
    catalog: Catalog,
    model: Model | None,
    report: bool,
    runtime: Runtime,
) -> Results:
    results.run["readings"] = readings_of(catalog.specimens)
    if output is None:
        return results
    folder = Path(output)
    write_results(results, folder)
    gallery = Gallery(results.run, catalog.specimens, model)
    return results
