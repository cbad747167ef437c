"""The log as an xlsx workbook."""

import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from microfacies.logs.log import Log
from microfacies.targets import dunham

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_workbook(log: Log, path: Path) -> None:
    """The intervals, the legend, and every specimen that could not be placed."""
    from xlsxwriter import Workbook

    # openpyxl would go through temporary files, whose disk may be full when `path`'s is not.
    workbook = Workbook(content := io.BytesIO(), {"in_memory": True, "nan_inf_to_errors": True})
    workbook.set_properties({"author": "microfacies"})
    rows = log.rows
    _add(workbook, "Intervals", list(rows[0]), [list(row.values()) for row in rows])
    if log.legend:
        colours = dunham.choose_colours(log.legend)
        entries = [(code, name, colours[name]) for name, code in log.legend.items()]
        sheet = _add(workbook, "Legend", ["code", "facies", "colour"], entries)
        for at, (*_, colour) in enumerate(entries, start=1):
            sheet.write_blank(at, 3, None, workbook.add_format({"bg_color": colour}))
    numbers = log.run.sheet_rows
    missing = [(u.specimen, numbers.get(u.specimen), u.problem, u.typed) for u in log.unplaced]
    missing += [(u.specimen, None, f"reviewed, but {u.why}", "") for u in log.decisions.unmatched]
    if missing:
        _add(workbook, "Left out", ["specimen", "sheet_row", "reason", "typed"], missing)
    workbook.close()
    path.write_bytes(content.getvalue())


def _add(
    workbook: Any, title: str, header: Sequence[str], rows: Sequence[Sequence[str | float | None]]
) -> Any:
    sheet, bold = workbook.add_worksheet(title), workbook.add_format({"bold": True})
    for column, values in enumerate(zip(header, *rows, strict=True)):
        for number, value in enumerate(values):
            if isinstance(value, str) and value:  # Plain `write` takes "=..." for a formula.
                text = _NOT_XML.sub("\ufffd", value)
                sheet.write_string(number, column, text, None if number else bold)
            else:
                sheet.write(number, column, value)
        longest = max(len(str(value)) for value in values if value is not None)
        sheet.set_column(column, column, min(longest + 4, 40))
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(rows), len(header) - 1)
    return sheet
