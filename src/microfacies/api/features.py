"""The verb that measures the thin-section paper's 23 features."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from microfacies.api.inputs import make_layout, make_recipe, make_runtime
from microfacies.api.keywords import takes_options
from microfacies.catalog.build import Data, build_catalog
from microfacies.catalog.specimen import Catalog, Source, Specimen
from microfacies.embedding.bar_scale import scale_by_bars
from microfacies.embedding.extract import join_notes
from microfacies.errors import MicrofaciesError, UnreadableError
from microfacies.methods.features import NAMES, grey_of, measure
from microfacies.options import DataOptions, FeatureOptions, Labels, PathLike
from microfacies.outputs.destination import check_folder
from microfacies.outputs.feature_plots import name_plots, write_feature_plot
from microfacies.outputs.tables import write_csv
from microfacies.record import Row, Run
from microfacies.runtime.executor import Executor
from microfacies.runtime.resources import Runtime
from microfacies.runtime.writing import lock_folder
from microfacies.views.fields.field import read_fields
from microfacies.views.reading import read_views
from microfacies.views.scans.tiles import is_section
from microfacies.views.view import Recipe, View

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = ("path", *NAMES)


@takes_options
def features(
    data: Data | Iterable[PathLike],
    output: PathLike | None = None,
    **options: Unpack[FeatureOptions],
) -> "pd.DataFrame":
    """Measure the thin-section paper's 23 texture features of each image, at the size given.

    Parameters
    ----------
    data
        A file, a folder or a list of files; or an array, or a list or a dict of arrays.
    output
        The CSV file to write.

    Returns
    -------
    DataFrame
        `path` and the features. Slices, tiles and a file's several fields have a row each, and a
        last column `index`. Its `attrs` hold the `notes`, the files `skipped`, and the reason
        for each file that `failed`, which also gives a warning.

    Examples
    --------
    >>> features("new-sections").shape
    (1, 24)
    """
    import pandas as pd

    run, rows = tabulate_features(data, output, **options)
    if run.failed:
        warnings.warn(f"Some images have no row. {_describe_failures(run.failed)}", stacklevel=3)
    frame = pd.DataFrame(rows)
    if "index" in frame:
        frame["index"] = frame["index"].astype("Int64")
    frame.attrs.update(failed=run.failed, skipped=run.skipped, notes=run.notes)
    return frame


@takes_options
def tabulate_features(
    data: Data | Iterable[PathLike], output: PathLike | None, **options: Unpack[FeatureOptions]
) -> tuple[Run, list[Row]]:
    """Do what `features` does, but give plain rows, so that the command needs no pandas."""
    labels, plots = options.get("labels"), options.get("plots")
    if output is not None:
        _check_output(Path(output), data)
    if plots is not None:
        if output is not None and Path(plots).resolve().is_relative_to(Path(output).resolve()):
            raise MicrofaciesError(
                f"{output} cannot be both the table and a folder. Change --plots."
            )
        check_folder(Path(plots), data, flag="--plots")
    with lock_folder(None if plots is None else Path(plots)), make_runtime(options) as runtime:
        run, rows = _measure_all(_list_images(data, labels, options), options, runtime)
        if output is not None:
            write_csv(rows, Path(output), first=_COLUMNS)
    return run, rows


def _measure_all(
    catalog: Catalog, options: FeatureOptions, runtime: Runtime
) -> tuple[Run, list[Row]]:
    whole_image, plots = options.get("whole_image"), options.get("plots")
    catalog = scale_by_bars(catalog, runtime, options.get("bar_um"), options.get("bars"))
    recipe = make_recipe(options, Recipe(catalog.kind, masks_overlays=not whole_image))
    failed = {each.name: each.problem for each in catalog.specimens if each.problem}
    run = Run(failed=failed, notes=list(catalog.notes), skipped=dict(catalog.skipped))
    rows, noted = [], []
    sources = [source for each in catalog.specimens for source in each.sources]
    stems = name_plots([source.name for source in sources])
    starts = [None if plots is None else Path(plots, stem) for stem in stems]
    with runtime.progress.task("Measuring", len(sources)) as advance:
        inner = runtime.share_cores(len(sources))
        outcomes = runtime.workers.map(
            lambda pair: _measure_source(pair[0], recipe, pair[1], inner),
            zip(sources, starts, strict=True),
        )
        for source, outcome in zip(sources, outcomes, strict=True):
            if isinstance(outcome, str):
                run.failed[source.name] = outcome
            else:
                rows += [row for row, _ in outcome]
                noted += [(source.name, notes) for _, notes in outcome if notes]
            advance()
    run.notes += join_notes(noted)
    if not rows:
        raise MicrofaciesError(f"No image could be read. {_describe_failures(run.failed)}")
    return run, rows


def cut_any_size(source: Source, recipe: Recipe) -> Iterator[View]:
    """The source's views. A field that is too small to classify still has features."""
    if recipe.kind == "ct" or is_section(source, recipe):
        yield from read_views(source, recipe)
    else:
        yield from (field.view for field in read_fields(source, recipe, smallest=1))


def make_sources(images: Iterable[Any]) -> list[Source]:
    """Photomicrographs, each given as a file or as an array."""
    return [
        Source(os.fspath(image), Path(image))
        if isinstance(image, str | os.PathLike)
        else Source(f"array {number}", np.asarray(image))
        for number, image in enumerate(images, start=1)
    ]


def _measure_source(
    source: Source, recipe: Recipe, plot_start: Path | None, executor: Executor
) -> list[tuple[Row, tuple[str, ...]]] | str:
    """A row for each view with the view's notes, or why the source cannot be read."""

    def measure_view(view: View) -> tuple[Row, tuple[str, ...]]:
        found = measure(grey_of(view), view.mask)
        part = "slice" if recipe.kind == "ct" else "tile" if view.is_tile else None
        part = part or ("field" if view.index else None)
        if plot_start:
            # No stem has a dot, so a number after one cannot make another source's name.
            title, end = (f", {part} {view.index}", f".{view.index}") if part else ("", "")
            write_feature_plot(
                view, found, source.name + title, Path(f"{plot_start}{end}-features.png")
            )
        index = {"index": view.index} if part else {}
        return {"path": source.name} | found.features | index, view.notes

    try:
        rows = list(executor.map(measure_view, cut_any_size(source, recipe)))
    except UnreadableError as error:
        return str(error)
    if rows[1:]:
        rows[0][0].setdefault("index", 0)
    return rows


def _list_images(data: Any, labels: Labels | None, options: DataOptions) -> Catalog:
    if not isinstance(data, str | os.PathLike | Mapping | np.ndarray):
        data = list(data)  # Such as a glob, or a table's column.
    if not (isinstance(data, list) and any(isinstance(each, str | os.PathLike) for each in data)):
        return build_catalog(data, labels, make_layout(options), labelled=False)
    if labels is not None or options.get("kind") == "ct":
        raise MicrofaciesError(
            "A list of paths is taken as photomicrographs. For scans or a sheet, give their folder."
        )
    return Catalog(None, "thin-section", tuple(Specimen(s.name, (s,)) for s in make_sources(data)))


def _describe_failures(failed: Mapping[str, str]) -> str:
    """The first failure, and the number of others."""
    name, reason = next(iter(failed.items()))
    return f"{name}: {reason}" + f" {len(failed) - 1} more failed." * (len(failed) > 1)


def _check_output(path: Path, data: object) -> None:
    """An earlier table of features may be replaced, but nothing else."""
    if path.is_dir() or path.suffix.lower() not in (".csv", ".txt", ""):
        example = path / "features.csv" if path.is_dir() else f"{path.stem}.csv"
        raise MicrofaciesError(f"{path} is not a CSV file. Give -o a name such as {example}.")
    check_folder(path.parent, data)
    header = ",".join(_COLUMNS).encode()
    try:
        with path.open("rb") as file:
            first = file.readline(2 * len(header)).rstrip()
    except FileNotFoundError:
        return
    except OSError as error:
        raise MicrofaciesError(
            f"Cannot open {path}: {error.strerror}. Give -o another name."
        ) from error
    if path.stat().st_size and first not in (header, header + b",index"):
        raise MicrofaciesError(
            f"{path} exists and is not a table as `features` wrote it. Give -o another name."
        )
