"""Write a finished run to its results folder."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from microfacies.catalog.build import Data
from microfacies.catalog.specimen import Catalog, Specimen
from microfacies.errors import MicrofaciesError
from microfacies.fitting.model import Model
from microfacies.options import Labels, PathLike
from microfacies.outputs.destination import check_folder
from microfacies.outputs.label_sheet import SHEET_NAME, write_sheet
from microfacies.outputs.report.maps import MAPS, can_write_maps, find_scan_tiles, write_maps
from microfacies.outputs.report.picture_cache import PictureCache
from microfacies.outputs.tables import EXPORTS, SKIPPED, SPECIMENS, write_exports, write_rows
from microfacies.results import memory
from microfacies.results.answers import apply_review
from microfacies.results.cards import Headings, make_cards
from microfacies.results.database import STORE_NAME
from microfacies.results.gallery import Gallery, record_readings
from microfacies.results.history import identify_subjects, read_history
from microfacies.results.origin import check_origin, sample_files
from microfacies.results.overwrite_guard import adopt, choose_own_path, is_own, write_own
from microfacies.results.results import Results
from microfacies.results.store import load_results, read_results, read_run, store_results
from microfacies.runtime.resources import Runtime, open_runtime
from microfacies.runtime.writing import lock_folder, remove, remove_partials

_REPORT = "report.html"


@contextmanager
def claim_output(output: PathLike | None, data: Data, labels: Labels | None) -> Iterator[None]:
    """Check that `output` may take the results of `data`, and keep other commands out of it."""
    if output is not None:
        check_folder(Path(output), data, labels, [*EXPORTS, _REPORT], [STORE_NAME, SKIPPED])
        check_origin(Path(output), data)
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
    """Complete `results` from the catalog, and write them to any `output`."""
    run, specimens = results.record, catalog.specimens
    results.add_facts({specimen.name: specimen.facts for specimen in specimens})
    run.readings, run.samples = record_readings(specimens), sample_files(catalog)
    run.sheet_folds = {s.name: s.fold for s in specimens if s.fold}
    if output is None:
        return apply_review(results)
    answered = {view["specimen"] for view in results.view_rows}
    unread = (specimen for specimen in specimens if specimen.name not in answered)
    run.paths = {s.name: [source.name for source in s.sources] for s in unread}
    return publish(results, Path(output), specimens, model, report, runtime)


def publish(
    results: Results,
    folder: Path,
    specimens: Iterable[Specimen],
    model: Model | None,
    report: bool,
    runtime: Runtime,
) -> Results:
    """The tables come first, so that they are safe whatever becomes of the pictures."""
    run = results.record
    # A report is passed on, so it shows training rock only where the model was made to.
    pictures = PictureCache(Gallery(run, specimens, model), runtime)
    page, scans = choose_own_path(folder, _REPORT), find_scan_tiles(results, pictures.gallery)
    if report and page.name != _REPORT:
        run.notes += [f"{_REPORT} is yours, or you have edited it, so the report is {page.name}."]
    if scans and not can_write_maps(folder, run.data):
        run.notes.append(f"No class maps are written, as {MAPS} is in use. Give -o a new folder.")
        scans = []
    identify_subjects(folder, make_cards(results, pictures.gallery))
    store_results(results, folder)
    results = apply_review(results, read_history(folder))
    write_exports(results, folder)
    adopt(folder, folder / SPECIMENS)
    if run.classes and _list_own(folder, "labels*.csv"):  # Files may have moved.
        cards, gallery = list(make_cards(results, pictures.gallery)), pictures.gallery
        headings = Headings(run.headers, run.units)
        with write_own(folder, choose_own_path(folder, SHEET_NAME)) as partial:
            write_sheet(partial, cards, results.decisions, gallery.describe_source, headings)
    # An earlier report must not outlast its results, even if this run is stopped here.
    for earlier in _list_own(folder, "report*.html"):
        remove(earlier)
    remove_partials(page)
    maps = write_maps(scans, folder, pictures)
    if report:
        from microfacies.outputs.report.page import write_report

        with runtime.progress.task("Writing the report"):
            write_report(results, page, pictures, maps)
    memory.revise(folder, "published", lambda _: results.decisions.revision)
    return results


def update_outputs(folder: Path) -> list[str]:
    """Bring `specimens.csv` and any report up to date with the review. Returns what to tell."""
    revision = max((change.revision for change in read_history(folder)), default=0)
    if revision == (memory.recall(folder, "published") or 0) or not read_run(folder):
        return []
    try:
        with lock_folder(folder):
            results = load_results(folder)
            cards = list(make_cards(results, gallery := Gallery(results.record)))
            identify_subjects(folder, cards)
            notes = _update_table(results, folder)
            page = choose_own_path(folder, _REPORT)
            is_gone = not all(card.marks for card in cards if card.views)
            if is_gone and page.exists() and b"<img" in page.read_bytes():
                return [
                    *notes,
                    f"{page} is as it was, or it would lose its pictures. Predict again.",
                ]
            if page.exists() or page.name != _REPORT:
                _update_report(results, page, gallery)
                notes += [f"The report with the decisions is {page}."] * (page.name != _REPORT)
            memory.revise(folder, "published", lambda _: revision)
    except (MicrofaciesError, OSError) as error:  # The decisions are safe, and a log can be had.
        return [f"{SPECIMENS} and the report do not show the last decisions yet. {error}"]
    return notes


def _list_own(folder: Path, pattern: str) -> list[Path]:
    """The files in `folder` that we wrote and nobody has edited."""
    return [path for path in folder.glob(pattern) if is_own(folder, path)]


def _update_table(results: Results, folder: Path) -> list[str]:
    """A table that the user has edited since is left alone."""
    usual = folder / SPECIMENS
    if usual.is_file() and not is_own(folder, usual):
        with TemporaryDirectory() as scratch:  # With no hash of it, compare the rows.
            write_rows(read_results(folder).specimen_rows, as_written := Path(scratch, SPECIMENS))
            if as_written.read_bytes() == usual.read_bytes():
                adopt(folder, usual)
    path = choose_own_path(folder, SPECIMENS)
    with write_own(folder, path) as partial:
        write_rows(results.specimen_rows, partial)
    return [f"You have edited {usual}, so the answers are in {path.name}."] * (path != usual)


def _update_report(results: Results, page: Path, gallery: Gallery) -> None:
    from microfacies.outputs.report.page import write_report

    with open_runtime(None, None) as runtime:
        pictures, folder = PictureCache(gallery, runtime), page.parent
        scans = find_scan_tiles(results, gallery)
        # Where the scans have moved, their maps stay as they are.
        is_mapped = scans and can_write_maps(folder, results.record.data)
        maps = write_maps(scans, folder, pictures) if is_mapped else {}
        write_report(results, page, pictures, maps)
