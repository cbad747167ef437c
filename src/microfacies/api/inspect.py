"""The verb that shows what the others would see."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, Unpack

from microfacies.api.inputs import make_layout, make_recipe, make_runtime
from microfacies.api.keywords import takes_options
from microfacies.api.run_record import start_record
from microfacies.catalog.bar_table import COLUMNS
from microfacies.catalog.build import Data, build_catalog
from microfacies.catalog.specimen import Source, Specimen
from microfacies.embedding.bar_scale import measure_bars, scale_by_bars
from microfacies.embedding.extract import Extracted, ViewRecord
from microfacies.embedding.groups import group_specimens
from microfacies.errors import MicrofaciesError, UnreadableError, join_names
from microfacies.fitting.magnification import name_objectives
from microfacies.options import DataOptions, PathLike
from microfacies.outputs.bar_listing import PICTURE, describe_bars, list_bars, read_earlier_rows
from microfacies.outputs.contact_sheet import ContactSheet
from microfacies.outputs.destination import check_folder
from microfacies.outputs.tables import EXPORTS, SKIPPED, write_csv, write_exports
from microfacies.record import Row, Run
from microfacies.results.answers import apply_review
from microfacies.results.database import STORE_NAME
from microfacies.results.results import Results, make_view_row
from microfacies.results.rows import Rows
from microfacies.runtime.resources import Runtime
from microfacies.runtime.writing import lock_folder
from microfacies.views.preview import Preview, open_preview
from microfacies.views.view import Recipe


@takes_options
def inspect(data: Data, output: PathLike | None = None, **options: Unpack[DataOptions]) -> Results:
    """List what is found in `data`, what is skipped and what would be analysed.

    Parameters
    ----------
    data
        A file or a folder; or an array, a list of arrays or a dict of them by specimen name.
    output
        The folder for the tables and a contact sheet, and for any scale bars' `bars.csv`.

    Returns
    -------
    Results
        Skipped files are in `run["skipped"]`, and distinct scale bars in `run["bars"]`.

    Examples
    --------
    >>> inspect("new-sections").specimens["shape"].tolist()
    ['480x360']
    """
    labels = options.get("labels")
    folder = None if output is None else Path(output)
    if folder is not None:
        if (folder / STORE_NAME).exists():
            raise MicrofaciesError(f"{folder} holds results. Give inspect a folder of its own.")
        pages = [page.name for page in folder.glob("contact-sheet*.png")]
        check_folder(folder, data, labels, [*EXPORTS, *pages, PICTURE], [SKIPPED])
    with lock_folder(folder), make_runtime(options) as runtime:
        return _inspect(data, folder, options, runtime)


def _inspect(data: Data, folder: Path | None, options: DataOptions, runtime: Runtime) -> Results:
    read_earlier_rows(folder, options.get("bars"))  # So that a fault shows before the work.
    unscaled = build_catalog(data, options.get("labels"), make_layout(options), labelled=None)
    catalog = scale_by_bars(unscaled, runtime, options.get("bar_um"), options.get("bars"))
    recipe = make_recipe(options, Recipe(catalog.kind, least_pixels=512 * 512))
    run = start_record("inspect", catalog, options)
    run.skipped = dict(catalog.skipped)
    items, rows, view_rows = [], [], Rows()
    left_out: Counter[str] = Counter()
    marked = set()
    if folder is not None:
        skipped = [{"path": path, "reason": reason} for path, reason in catalog.skipped]
        write_csv(skipped, folder / SKIPPED, first=("path", "reason"))
    sheet = folder and ContactSheet(folder)

    def preview_source(source: Source) -> tuple[Preview, list[ViewRecord]] | str:
        try:
            with open_preview(source, recipe) as (preview, views):
                return preview, [ViewRecord.of(view, source, recipe, True) for view in views]
        except UnreadableError as error:
            return str(error)

    sources = [source for specimen in catalog.specimens for source in specimen.sources]
    with runtime.progress.task("Inspecting", len(sources)) as advance:
        outcomes = runtime.workers.map(preview_source, sources)
        for specimen in catalog.specimens:
            problems, previews, views = [specimen.problem], [], []
            for source, outcome in zip(
                specimen.sources, islice(outcomes, len(specimen.sources)), strict=True
            ):
                advance()
                if isinstance(outcome, str):
                    problems.append(outcome)
                    continue
                preview, records = outcome
                previews.append(preview)
                views += records
                left_out.update(preview.left_out)
                marked |= {source.name} if preview.left_out else set()
                if sheet:
                    sheet.add(preview.thumbnails, source.name, _write_caption(specimen, preview))
            problem = " ".join(filter(None, problems)) or None
            items.append(Extracted(specimen, views, problem=problem))
            rows.append(_make_row(items[-1], previews))
            for view in () if problem else views:
                view_rows.append(make_view_row(specimen.name, view))
    fields = [s for each in unscaled.specimens for s in each.sources if s.name in marked]
    measured = measure_bars(fields, runtime)

    run.failed = {item.specimen.name: item.problem for item in items if item.problem}
    if left_out:
        counts = ", ".join(f"{name} in {count}" for name, count in left_out.most_common())
        where = " The contact sheet shows them in magenta." if sheet else ""
        run.notes.append(f"Left out, of {len(sources)} images: {counts}.{where}")
    bars = list_bars(measured, read_earlier_rows(folder, options.get("bars")), folder)
    run.bars = [{name: row[name] for name in COLUMNS[:-1]} for row in bars]
    is_given = options.get("bars") or options.get("bar_um")
    has_lengths = bool(is_given) or all(each.source.bar_um for each in measured if each.bar)
    run.notes += describe_bars(bars, folder, has_lengths)
    _add_relations(run, rows, [item for item in items if not item.problem])
    results, facts = Results(run, Rows(rows), view_rows), {}
    for row, specimen in zip(rows, catalog.specimens, strict=True):
        repeated = "objective", row["objective"]
        facts[specimen.name] = dict(fact for fact in specimen.facts.items() if fact != repeated)
    results.add_facts(facts)
    results = apply_review(results)
    if sheet and folder:
        sheet.finish()
        run.contact_sheets = sheet.pages
        write_exports(results, folder)
    return results


def _write_caption(specimen: Specimen, preview: Preview) -> str:
    size = f"{preview.scale.um:.3g} µm" if preview.scale else "scale unknown"
    share = f"{preview.left_out_share:.1%} out" if preview.left_out else None
    return ", ".join(filter(None, (specimen.label, size, share)))


def _make_row(item: Extracted, previews: Sequence[Preview]) -> Row:
    def shared(values: Iterable[Any]) -> Any:
        """The one value of a specimen's files, or the list of them where they differ."""
        distinct = [value for value in dict.fromkeys(values) if value is not None]
        return distinct[0] if len(distinct) == 1 else "; ".join(map(str, distinct)) or None

    powers = [source.objective for source in item.specimen.sources if source.objective]
    shares = [p.left_out_share for p in previews if p.left_out_share is not None]
    return {
        "specimen": item.specimen.name,
        "label": item.specimen.label,
        "status": "failed" if item.problem else "ok",
        "reason": item.problem,
        "views": len(item.views),
        "format": shared(p.format for p in previews),
        "shape": shared("x".join(map(str, p.shape)) for p in previews),
        "dtype": shared(p.dtype for p in previews),
        "pixel_size_um": shared(p.scale.um for p in previews if p.scale),
        "pixel_size_source": shared(p.scale.origin for p in previews if p.scale),
        "objective": shared(name_objectives([power]) for power in powers),
        "notes": shared(note for p in previews for note in p.notes),
        "left_out": shared(name for p in previews for name in p.left_out),
        "left_out_share": round(sum(shares) / len(shares), 4) if shares else None,
        "group": None,
        "duplicate_of": None,
        "same_rock_as": None,
    }


def _add_relations(run: Run, rows: Sequence[Row], items: Sequence[Extracted]) -> None:
    """Fill in which specimens would share a fold, and which show the same rock."""
    if not items:
        return
    grouping = group_specimens(items, run.kind)
    run.grouping = grouping.rule
    rows = [row for row in rows if row["status"] == "ok"]
    for row, number in zip(rows, grouping.groups, strict=True):
        row["group"] = int(number) + 1
    for column, pairs in ("duplicate_of", grouping.duplicates), ("same_rock_as", grouping.overlaps):
        for first, second in pairs:
            name, earlier = items[first].specimen.name, rows[second][column]
            rows[second][column] = f"{earlier}; {name}" if earlier else name
    if grouping.overlaps:
        names = [item.specimen.name for item in items]
        cases = join_names((f"{names[a]} and {names[b]}" for a, b in grouping.overlaps), 3)
        run.notes.append(
            f"These show the same rock, in another light or overlapping, and share a fold: {cases}."
            " The column same_rock_as lists them all."
        )
