"""The table in which a user gives the length of each distinct scale bar."""

import re
from dataclasses import dataclass
from pathlib import Path

from microfacies.catalog.sheets.cells import has_value, is_unmeasured
from microfacies.catalog.sheets.sheet import Sheet, SheetRow, header_key
from microfacies.catalog.sheets.table import read_sheet
from microfacies.catalog.sheets.units import is_unit, parse_bar_length
from microfacies.errors import MicrofaciesError

#: A row's `lettering` starts with its version, so that it means the same in any table.
VERSION = "v1-"
COLUMNS = ("bar", "bar_um", "images", "pixels", "example", "lettering")


@dataclass(frozen=True)
class BarTable:
    """A `bars.csv` as the user left it, with the headers of `COLUMNS` spelled as there."""

    sheet: Sheet

    def code(self, row: SheetRow) -> str:
        """What identifies the row's bar; nothing for a remark or a total."""
        code = "".join(row.cells["lettering"].lower().split())
        if not re.match(r"v\d+-", code):
            return ""
        if not code.startswith(VERSION):
            raise MicrofaciesError(
                f"{self.sheet.at(row)} is from a newer version of microfacies. Upgrade it."
            )
        return code

    def length_um(self, row: SheetRow) -> float | None:
        """The length that was typed in `row`, if any was."""
        typed, first = row.cells["bar_um"], self.sheet.rows[0]
        unit = first.cells["bar_um"] if is_unit(first.cells["bar_um"]) else ""
        if not has_value(typed) or is_unmeasured(typed):
            return None
        try:
            return parse_bar_length(typed, "bar_um", unit)
        except ValueError as error:
            raise MicrofaciesError(f"{self.sheet.at(row)}: {error}") from error


def read_bar_table(path: Path) -> BarTable:
    """Read the `bars.csv` that `inspect` wrote, however it has been saved since."""
    remedy = "Give --bars the bars.csv that `microfacies inspect` wrote, with its headers."
    sheet = read_sheet(path, "lettering", remedy)
    if not sheet.column("bar_um"):
        raise MicrofaciesError(f'{sheet.name} has no column "bar_um". {remedy}')
    names = {c: header_key(c) if header_key(c) in COLUMNS else c for c in sheet.columns}
    rows = [SheetRow(r.number, {names[c]: text for c, text in r.cells.items()}) for r in sheet.rows]
    return BarTable(Sheet(sheet.name, list(names.values()), rows))
