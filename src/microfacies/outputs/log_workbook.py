"""The log as an xlsx workbook."""

import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from microfacies.decisions import dunham
from microfacies.results.log import Log

if TYPE_CHECKING:
    from openpyxl import Workbook
    from openpyxl.worksheet.worksheet import Worksheet

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_workbook(log: Log, path: Path) -> None:
    """The intervals, the legend, and every specimen that could not be placed."""
    from openpyxl import Workbook
    from openpyxl.styles import PatternFill

    workbook = Workbook()
    workbook.remove(workbook.worksheets[0])
    workbook.properties.creator = "microfacies"
    rows = log.rows
    _add(workbook, "Intervals", list(rows[0]), [list(row.values()) for row in rows])
    if log.legend:
        colours = dunham.colours(log.legend)
        entries = [(code, name, colours[name]) for name, code in log.legend.items()]
        sheet = _add(workbook, "Legend", ["code", "facies", "colour"], entries)
        for at, (*_, colour) in enumerate(entries, start=2):
            sheet.cell(at, 4).fill = PatternFill("solid", fgColor=colour.removeprefix("#"))
    numbers = log.run.get("sheet_rows") or {}
    missing = [(u.specimen, numbers.get(u.specimen), u.problem, u.typed) for u in log.unplaced]
    missing += [(name, None, "reviewed, but no longer in the results", "") for name in log.gone]
    if missing:
        _add(workbook, "Left out", ["specimen", "sheet_row", "reason", "typed"], missing)
    # In memory, since openpyxl leaves open a file that it failed to write.
    workbook.save(content := io.BytesIO())
    path.write_bytes(content.getvalue())


def _add(
    workbook: "Workbook",
    title: str,
    header: Sequence[str],
    rows: Sequence[Sequence[str | float | None]],
) -> "Worksheet":
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    sheet: Worksheet = workbook.create_sheet(title)
    for column, values in enumerate(zip(header, *rows, strict=True), start=1):
        for number, value in enumerate(values, start=1):
            if isinstance(value, str):
                # Left to itself, openpyxl takes "=..." for a formula and "#N/A" for an error.
                sheet.cell(number, column, _NOT_XML.sub("\ufffd", value)).data_type = "s"
            elif value is not None:
                sheet.cell(number, column, value)
        sheet.cell(1, column).font = Font(bold=True)
        longest = max(len(str(value)) for value in values if value is not None)
        sheet.column_dimensions[get_column_letter(column)].width = min(longest + 4, 40)
    sheet.freeze_panes = "A2"
    sheet.auto_filter.ref = sheet.dimensions
    return sheet
