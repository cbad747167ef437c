"""The table in which a user gives the length of each distinct scale bar."""

import re
from pathlib import Path

from microfacies.catalog.sheets.sheet import Sheet, SheetRow, has_value, header_key, is_unmeasured
from microfacies.catalog.sheets.table import read_sheet
from microfacies.catalog.sheets.units import is_unit, parse_bar_length
from microfacies.errors import MicrofaciesError

#: A row's `lettering` starts with its version, so that it means the same in any table.
VERSION = "v1-"
COLUMNS = ("bar", "bar_um", "images", "pixels", "example", "lettering")


def read_code(table: Sheet, row: SheetRow) -> str:
    """What identifies the row's bar; nothing for a remark or a total."""
    code = "".join(row.cells["lettering"].lower().split())
    if not re.match(r"v\d+-", code):
        return ""
    if not code.startswith(VERSION):
        where = table.locate(row)
        raise MicrofaciesError(f"{where} is from a newer version of microfacies. Upgrade it.")
    return code


def read_length_um(table: Sheet, row: SheetRow) -> float | None:
    """The length that was typed in `row`, if any was."""
    typed, first = row.cells["bar_um"], table.rows[0].cells["bar_um"]
    if not has_value(typed) or is_unmeasured(typed):
        return None
    try:
        return parse_bar_length(typed, "bar_um", first if is_unit(first) else "")
    except ValueError as error:
        raise MicrofaciesError(f"{table.locate(row)}: {error}") from error


def read_bar_table(path: Path) -> Sheet:
    """Read `inspect`'s `bars.csv`, however it was saved since, with its headers as in `COLUMNS`."""
    remedy = "Give --bars the bars.csv that `microfacies inspect` wrote, with its headers."
    sheet = read_sheet(path, "lettering", remedy)
    if not sheet.find_column("bar_um"):
        raise MicrofaciesError(f'{sheet.name} has no column "bar_um". {remedy}')
    names = {c: header_key(c) if header_key(c) in COLUMNS else c for c in sheet.columns}
    rows = [SheetRow(r.number, {names[c]: text for c, text in r.cells.items()}) for r in sheet.rows]
    return Sheet(sheet.name, list(names.values()), rows)
