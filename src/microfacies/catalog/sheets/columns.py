"""What each column of a sheet means, and which of its rows are data."""

import re
from collections.abc import Container, Iterable, Mapping
from dataclasses import replace

from microfacies.catalog.files import Listing
from microfacies.catalog.sheets.lines import SEPARATORS, UNCALCULATED, refuse_open_quote
from microfacies.catalog.sheets.sheet import (
    Sheet,
    SheetRow,
    find_point_groups,
    has_value,
    is_numeral,
    is_unmeasured,
    parse_number,
    to_decimal_points,
)
from microfacies.catalog.sheets.units import (
    find_size_column,
    is_bracketed,
    is_unit,
    parse_depth_unit,
    split_header,
)
from microfacies.errors import MicrofaciesError, join_names
from microfacies.options import OPTIONS

#: The headers that the user gave, by role. A role that is not here takes its usual header.
Columns = dict[str, str]
_ROLES = {option.role: option.flag for option in OPTIONS.values() if option.role}
_FLAGS = {role: flag for role, flag in _ROLES.items() if role not in ("objective", "group_by")}
_CARRIED = ("well", "depth", "light")
#: A header has one of the first words, and besides that only a unit and some of the second.
_HEADERS = {
    "depth": (
        "depth depths dept md mbsf profundidade profundidad profondeur tiefe",
        "core sample plug measured log driller drillers s mid in kb rkb rt tvd tvdss",
    ),
    "well": ("well wellname wellbore borehole poço poco pozo puits", "name id no number"),
    "objective": ("objective magnification objetiva objectif objektiv", "lens power x"),
    "unit": ("unit units uom", "depth"),
}
_HINT_COLUMNS = ("raw_shape", "raw_dtype", "raw_offset", "variable")
#: How a line of totals or a footnote starts.
_REMARK = re.compile(
    r"((grand |sub-?)?totals?|sum|mean|average|median|min|max|count|st(d|d?\.? ?dev))\W*"
    r"|(notes?|source|comments?|remarks?|legend|key):.*|[*`†].*|# .*",
    re.IGNORECASE | re.DOTALL,
)
_LIKE_A_PATH = re.compile(r"[^ ]*[/\\\d][^ ]*|.*\.[^\W\d]\w{1,3}")


class LabelTable:
    """A sheet's rows of data, with the header that each role has in it."""

    def __init__(self, sheet: Sheet, listing: Listing, columns: Columns, labelled: bool) -> None:
        self.sheet, self._listing, self.notes = sheet, listing, list(sheet.notes)
        self.header = _find_role_headers(sheet, columns, labelled)
        #: What a row of units says, by header.
        self.units = self._read_units(sheet.rows[0]) if sheet.rows else {}
        self.sheet = replace(sheet, rows=self._drop_remarks(sheet.rows[bool(self.units) :]))
        if not self.header["pixel_size_um"]:
            self.header["pixel_size_um"] = find_size_column(sheet.columns, self.units)
        used = {header for role, header in self.header.items() if role not in _CARRIED}
        standard = {self.header[role]: role for role in _CARRIED}
        #: The name in the results of each column that is carried into them, by header.
        self.carried = {c: standard.get(c, c) for c in sheet.columns if c not in used}
        # One such as "Well name" has its role too, but is carried under its own header.
        for role in ("well", "depth"):
            found = find_headers(role, self.carried)
            self.header[role] = self.header[role] or (found[0] if len(found) == 1 else None)
        self.header["objective"] = _find_objective_column(sheet, columns.get("objective"))
        if by := columns.get("group_by"):
            self.header["group"] = self.header.get(by.lower()) or sheet.require(by, "--group-by")
        self._check_cells(labelled)
        self._respell_numbers(labelled)

    def cell(self, row: SheetRow, role: str) -> str:
        text = row.cells.get(self.header.get(role) or "", "")
        return text if text and has_value(text) else ""

    def _read_units(self, row: SheetRow) -> dict[str, str]:
        """The cells of `row` that are units, where it is a row of units and names no file."""
        path, cells = self.cell(row, "path"), row.cells.items()
        if any(is_numeral(text) for _, text in cells) or (path and self._listing.has(path)):
            return {}
        units = {c: text for c, text in cells if is_unit(text) or is_bracketed(text)}
        # "M" under the label, beside a mistyped path, is a mudstone.
        is_mistyped = _LIKE_A_PATH.fullmatch(path) and not is_bracketed(path)
        return {} if is_mistyped or (path and list(units) == [self.header["label"]]) else units

    def _drop_remarks(self, rows: list[SheetRow]) -> list[SheetRow]:
        """Leave out totals, footnotes and subheadings. A mistyped path stays, and fails."""
        typed = self.header["path"] or ""
        kept, pathless, remarks = [], [], []
        filled = [sum(map(bool, row.cells.values())) for row in rows]
        are_described = 2 * filled.count(1) < len(rows)
        for row, count in zip(rows, filled, strict=True):
            path, is_alone = self.cell(row, "path"), are_described and count == 1
            if not path and row.cells[typed] != UNCALCULATED:
                pathless += [row] * any(map(has_value, row.cells.values()))
            elif (
                _REMARK.fullmatch(path)
                or is_bracketed(path)
                or (path and is_alone and not _LIKE_A_PATH.fullmatch(path[-300:]))
            ) and not self._listing.has(path):
                remarks.append(row)
            else:
                kept.append(row)
        if pathless:
            self.notes.append(f"{self.sheet.locate(*pathless)}: no path, so left out.")
        if remarks:
            words = join_names((f'"{row.cells[typed][:30]}"' for row in remarks), 3)
            self.notes.append(f"{self.sheet.locate(*remarks)}: a remark, so left out ({words}).")
        return kept

    def _check_cells(self, labelled: bool) -> None:
        """Refuse a formula with no value where one is needed, and rows lost inside quotes."""
        needed = {
            header
            for role, header in self.header.items()
            if role not in (*_CARRIED, "objective") and (labelled or role not in ("label", "fold"))
        }
        rows = self.sheet.rows
        for column in self.sheet.columns:
            if empty := [row for row in rows if row.cells[column] == UNCALCULATED]:
                problem = (
                    f'{self.sheet.locate(*empty)}: the formula under "{column}" was saved without '
                    "its value. Open the sheet in a spreadsheet program and save it."
                )
                if column in needed:
                    raise MicrofaciesError(problem)
                self.notes.append(problem)
                for row in empty:
                    row.cells[column] = ""
            for row in rows:
                if self._holds_a_row(row.cells[column]):
                    raise refuse_open_quote(self.sheet.locate(row))

    def _holds_a_row(self, text: str) -> bool:
        if "\n" not in text and "\r" not in text:
            return False
        lines = (re.split(f"[{SEPARATORS}]", line) for line in text.splitlines())
        at = self.sheet.columns.index(self.header["path"] or "")
        return any(len(parts) > max(at, 1) and self._listing.has(parts[at]) for parts in lines)

    def _respell_numbers(self, labelled: bool) -> None:
        rows, label = self.sheet.rows, self.header["label"]
        doubtful = find_point_groups(rows, label) if label and labelled else []
        # In the sheet from `review`, "1,5" is a class's name.
        is_named = label == "label" and "review_action" in self.carried
        columns = [*self.carried, *filter(None, [None if is_named else label])]
        with_commas = [column for column in columns if to_decimal_points(rows, column)]
        if doubtful and with_commas:
            raise MicrofaciesError(
                f'{self.sheet.locate(*doubtful)}: the point in "{doubtful[0].cells[label or ""]}" '
                f'may mark decimals or thousands, since "{with_commas[0]}" has decimal commas. '
                "Write all numbers in one way, with no mark for thousands."
            )
        for size in filter(None, (self.header["pixel_size_um"], self.header["bar_um"])):
            for row in rows:
                if is_unmeasured(row.cells[size].replace(",", ".")):
                    row.cells[size] = ""
        if label:
            self._drop_unmeasured(label)

    def _drop_unmeasured(self, column: str) -> None:
        """Among numbers "NA" and -999.25 are gaps. Among names, "NA" is one more."""
        typed = set(filter(has_value, (row.cells[column] for row in self.sheet.rows)))
        gaps = set(filter(is_unmeasured, typed))
        numbers = sum(map(is_numeral, typed - gaps))
        if numbers < 2 or 2 * numbers <= len(typed - gaps):
            gaps = {text for text in gaps if parse_number(text) is not None}
        if rows := [row for row in self.sheet.rows if row.cells[column] in gaps]:
            words = join_names(f'"{text}"' for text in sorted(gaps))
            self.notes.append(
                f'{self.sheet.locate(*rows)}: {words} is taken as no value for "{column}".'
            )
            for row in rows:
                row.cells[column] = ""


def find_headers(role: str, headers: Iterable[str]) -> list[str]:
    """The headers that may hold the "well", the "objective", the "depth" or its "unit".

    >>> find_headers("well", ["Well ID", "Well name", "Well sorted"])
    ['Well name']
    """
    main, extra = (set(words.split()) for words in _HEADERS[role])
    words = {
        header: {
            word for word in split_header(header) if word in main or not parse_depth_unit(word)
        }
        for header in headers
    }
    found = [header for header, has in words.items() if has & main and has <= main | extra]
    # "Well name" wins over "Well ID", and "Depth (m)" over "Log depth (m)".
    return [header for header in found if words[header] <= main | {"name"}] or found


def find_carried(role: str, names: Container[str], headers: Mapping[str, str]) -> str:
    """Which of the carried `names` holds the "well" or the "depth", given a catalog's `headers`."""
    return role if role in names else headers.get(role, role)


def _find_objective_column(sheet: Sheet, given: str | None) -> str | None:
    """The header over the objectives. "Objective" wins, as "Magnification" may be the total."""
    if given:
        return sheet.require(given, "--objective-column")
    found = find_headers("objective", sheet.columns)
    return min(
        found, key=lambda name: (name != "objective", "obj" not in name.lower()), default=None
    )


def _find_role_headers(sheet: Sheet, columns: Columns, labelled: bool) -> dict[str, str | None]:
    header = {role: sheet.find_column(role) for role in (*_HINT_COLUMNS, "bar_um")}
    for role, flag in _FLAGS.items():
        given = columns.get(role)
        needed = given or (role == "label" and labelled)
        header[role] = sheet.require(given or role, flag) if needed else sheet.find_column(role)
    # In our own specimens.csv that column holds paths. Believing it would part sibling fields.
    if header["specimen"] == header["path"] and not columns.get("specimen"):
        header["specimen"] = None
    return header
