"""The `export` command."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import RenderableType

from microfacies.cli.terminal import show
from microfacies.outputs.summary import table

if TYPE_CHECKING:
    from microfacies.logs.log import Log

EXAMPLES = (
    "Examples:\n\n"
    "microfacies export results -o log.las\n\n"
    "microfacies export results -o log.las -o log.pdf --well A-1 --depth-unit ft\n\n"
    "microfacies export results -o delivery/"
)
_OUTPUT = "A .las, .csv, .xlsx, .png or .pdf file, or a folder for all five. Repeat it for several."
_THICKNESS = "The rock that a specimen covers (0.3 m): a number in the depths' unit, or like 1ft."


def _option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text)


def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")],
    output: Annotated[list[str], _option("FILE", _OUTPUT, "--output", "-o")],
    well: Annotated[str | None, _option("NAME", "The well, if the sheet names none.")] = None,
    depth_unit: Annotated[
        str | None, _option("UNIT", "m or ft, if the sheet does not say.")
    ] = None,
    thickness: Annotated[str | None, _option("X", _THICKNESS)] = None,
    depth_column: Annotated[str | None, _option("NAME", "The sheet's column of depths.")] = None,
    well_column: Annotated[str | None, _option("NAME", "The sheet's column of wells.")] = None,
) -> None:
    """Write the results as a log by depth: LAS, intervals, a workbook or a plot.

    A review decision wins over the sheet's label, which wins over the model.
    """
    from microfacies.api.export import export_log
    from microfacies.logs.wells import Given

    given = Given(well, depth_unit, thickness, depth_column, well_column)
    log, files, notes = export_log(folder, output, given)
    show(_summary(log))
    show(notes, stderr=True)
    show(f"Log: {file}" for file in files)
    if log.unplaced:
        raise typer.Exit(1)


def _summary(log: "Log") -> Iterator[RenderableType]:
    rows = []
    for well in log.wells:
        sources = Counter(found.source for _, found in well.intervals)
        first, last = well.intervals[0][0].depth, well.intervals[-1][0].depth
        extent = (f"{first} to {last} {well.unit}", f"{well.thickness:g} {well.unit}")
        rows.append([well.name, *extent, *(sources[s] for s in ("review", "sheet", "model", None))])
    header = ["Well", "Depths", "Each covers", "From review", "From sheet", "From model", "Null"]
    yield table(header, rows, left=2)
    everything = [found for well in log.wells for _, found in well.intervals]
    if log.legend:
        counts = Counter(found.answer for found in everything)
        legend = [[code, name, counts[name]] for name, code in log.legend.items()]
        yield table(["Code", "Facies", "Depths"], legend, left=2)
    if reasons := Counter(found.reason for found in everything if found.reason):
        yield f"Null: {', '.join(f'{count} {reason}' for reason, count in reasons.items())}."
        if log.legend:
            yield "A decision in `microfacies review` fills in a null."
