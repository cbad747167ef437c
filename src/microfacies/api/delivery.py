"""Write a finished run to its results folder."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from microfacies.catalog.build import Data, Labels, PathLike
from microfacies.catalog.specimen import Catalog, Specimen
from microfacies.fitting.model import Model
from microfacies.outputs.destination import check_folder
from microfacies.outputs.report.files import MAPS, REPORT, remove_report, takes_maps
from microfacies.outputs.report.maps import scans_of, write_maps
from microfacies.outputs.report.picture_cache import PictureCache
from microfacies.outputs.tables import EXPORTS, SKIPPED, write_results
from microfacies.results.gallery import Gallery, readings_of
from microfacies.results.origin import check_origin, samples_of
from microfacies.results.overwrite_guard import own_path
from microfacies.results.results import Results
from microfacies.results.store import STORE_NAME
from microfacies.runtime.lock import lock_folder
from microfacies.runtime.resources import Runtime


def check_output(output: PathLike | None, data: Data, labels: Labels | None) -> None:
    if output is not None:
        check_folder(Path(output), data, labels, [*EXPORTS, REPORT], [STORE_NAME, SKIPPED])
        check_origin(Path(output), data)


@contextmanager
def claim_output(output: PathLike | None, data: Data, labels: Labels | None) -> Iterator[None]:
    """Check that `output` may take the results of `data`, and keep other commands out of it."""
    check_output(output, data, labels)
    with lock_folder(None if output is None else Path(output)):
        yield


def deliver_results(
    results: Results,
    output: PathLike | None,
    catalog: Catalog,
    model: Model | None,
    report: bool,
    runtime: Runtime,
) -> Results:
    results.run["readings"] = readings_of(catalog.specimens)
    results.run["sheet_folds"] = {s.name: s.fold for s in catalog.specimens if s.fold}
    results.run["samples"] = samples_of(catalog)
    if output is not None:
        publish(results, Path(output), catalog.specimens, model, report, runtime)
    return results


def publish(
    results: Results,
    folder: Path,
    specimens: Iterable[Specimen],
    model: Model | None,
    report: bool,
    runtime: Runtime,
) -> None:
    """The tables come first, so that they are safe whatever becomes of the pictures."""
    run = results.run
    # A report is passed on, so it shows training rock only where the model was made to.
    album = PictureCache(Gallery(run, specimens, model), run, runtime)
    page, scans = own_path(folder, REPORT), scans_of(results, album.gallery)
    if report and page.name != REPORT:
        run["notes"].append(
            f"{REPORT} is yours, or you have edited it, so the report is {page.name}."
        )
    if scans and not takes_maps(folder, run["data"]):
        run["notes"].append(
            f"No class maps are written, as {MAPS} is in use. Give -o a new folder."
        )
        scans = []
    write_results(results, folder)
    # An earlier report must not outlast its results, even if this run is stopped here.
    remove_report(folder)
    maps = write_maps(scans, folder, album)
    if report:
        from microfacies.outputs.report.page import write_report

        with runtime.progress.task("Writing the report"):
            write_report(results, page, album, maps)
