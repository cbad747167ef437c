"""Read a CSV, TSV or xlsx sheet into rows of text, as people really save them."""

import csv
import io
import math
import re
import unicodedata
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from microfacies.catalog.specimen import spelling_key
from microfacies.errors import MicrofaciesError, listed

MAX_SHEET_BYTES = 200_000_000
_HEADER_WITHIN_ROWS = 50
Cells = list[list[str]]
#: 1.234,5 and 1,234.5, each with the table that makes it 1234.5.
_NUMBER_FORMS = (
    (
        re.compile(r"[-+<>]?(\d+|\d{1,3}([. ]\d{3})+),\d+([eE][-+]?\d+)?"),
        str.maketrans(",", ".", ". "),
    ),
    (re.compile(r"[-+<>]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?"), str.maketrans("", "", ",")),
)


@dataclass(frozen=True)
class Row:
    #: As a spreadsheet shows it, from 1.
    number: int
    cells: dict[str, str]


@dataclass(frozen=True)
class Sheet:
    name: str
    columns: list[str]
    rows: list[Row]

    def column(self, wanted: str) -> str | None:
        """The header that means `wanted`, whatever its letter case and spacing."""
        found = [name for name in self.columns if header_key(name) == header_key(wanted)]
        if len(found) > 1:
            raise MicrofaciesError(
                f'{self.name} has {len(found)} columns named "{wanted}". Rename all but one.'
            )
        return found[0] if found else None

    def require(self, wanted: str, flag: str) -> str:
        """The same, for a column that must be there."""
        column = self.column(wanted)
        if column is None:
            raise MicrofaciesError(_no_column(self.name, wanted, self.columns, flag))
        return column

    def at(self, *rows: Row) -> str:
        """Where `rows` are, for a message."""
        numbers = listed(row.number for row in rows)
        return f"{self.name}, {'row' if len(rows) == 1 else 'rows'} {numbers}"


def header_key(name: str) -> str:
    """One spelling for "Pixel size (µm)" and "pixel_size_um"."""
    return re.sub(r"[\W_]+", "_", spelling_key(name).replace("μ", "u")).strip("_")


def read_sheet(path: Path, path_column: str) -> Sheet:
    """Read the table whose header has `path_column`. Titles above it and blank rows are dropped."""
    wanted = header_key(path_column)
    found: list[tuple[Cells, int]] = []
    likeliest: list[str] = []
    for cells in _readings(path):
        for at, row in enumerate(cells[:_HEADER_WITHIN_ROWS]):
            likeliest = max(likeliest, list(filter(None, row)), key=len)
            if wanted in map(header_key, row):
                found.append((cells, at))
                break
    if not found:
        raise MicrofaciesError(_no_column(path.name, path_column, likeliest, "--path-column"))
    cells, at = max(found, key=lambda table: len(table[0][table[1]]))
    header = cells[at]
    if _is_workbook(path) and any(other != cells for other, _ in found):
        raise MicrofaciesError(
            f'{path.name} has {len(found)} worksheets with a "{path_column}" column. Put their '
            "rows on one worksheet, or hide the ones that are not to be read."
        )
    rows = []
    for number, row in enumerate(cells[at + 1 :], start=at + 2):
        if not _is_workbook(path) and any(row[len(header) :]):
            raise MicrofaciesError(
                f"{path.name}, row {number}: {len(row)} values under {len(header)} headers. "
                "Put quotes around any value that holds the separator."
            )
        if not _is_workbook(path) and len(row) < len(header) and any("\n" in cell for cell in row):
            raise MicrofaciesError(f"{path.name}, row {number}: a quote is left open. Close it.")
        if any(row) and row != header:
            padded = zip(header, row + [""] * len(header), strict=False)
            rows.append(Row(number, {name: cell for name, cell in padded if name}))
    return Sheet(path.name, list(filter(None, header)), rows)


def to_decimal_points(rows: list[Row], column: str) -> None:
    """Respell a column of numbers that has commas, if it can be read in one way only.

    A column of nothing but 1,234 and the like can be read in two, and stays as it was typed.
    """
    cells = {row.number: unicodedata.normalize("NFKC", row.cells[column]) for row in rows}
    with_comma = [cell for cell in cells.values() if "," in cell]
    fitting = [form for form in _NUMBER_FORMS if all(map(form[0].fullmatch, with_comma))]
    if len(fitting) == 1:
        pattern, respelling = fitting[0]
        for row in rows:
            if pattern.fullmatch(cells[row.number]):
                row.cells[column] = cells[row.number].translate(respelling)


def number_in(text: str) -> float | None:
    """The number that a cell holds, once its column has been through `to_decimal_points`."""
    spelled = unicodedata.normalize("NFKC", text).replace("−", "-").strip()
    found = re.fullmatch(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?) ?%?", spelled)
    return float(found[1]) if found and math.isfinite(float(found[1])) else None


def _no_column(sheet: str, wanted: str, columns: list[str], flag: str) -> str:
    has = f"Its columns are {listed(columns, 20)}." if columns else "It is empty."
    return f'{sheet} has no column "{wanted}". {has} Name the right one with {flag}.'


def _is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm")


def _readings(path: Path) -> Iterator[Cells]:
    """Each table that the file may hold: one a worksheet, or one a separator."""
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise MicrofaciesError(f"{path.name}: save this sheet as .xlsx or .csv.")
    try:
        if path.stat().st_size > MAX_SHEET_BYTES:
            raise MicrofaciesError(
                f"{path.name} is over {MAX_SHEET_BYTES // 10**6} MB, too large for a label sheet."
            )
        yield from _worksheets(path) if _is_workbook(path) else _delimited(path)
    except OSError as error:
        raise MicrofaciesError(f"Cannot read the sheet {path}: {error.strerror}.") from error


def _delimited(path: Path) -> Iterator[Cells]:
    from charset_normalizer import from_path

    text = from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if text is None:
        raise MicrofaciesError(f'{path.name} is not text. Save it as "CSV UTF-8" or as .xlsx.')
    for separator in ",;\t|":
        lines = io.StringIO(str(text), newline="")
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        try:
            yield [[_text(cell) for cell in row] for row in reader]
        except csv.Error as error:
            raise MicrofaciesError(
                f"{path.name}, line {reader.line_num}: {error}. Look for a quote left open."
            ) from error


def _worksheets(path: Path) -> Iterator[Cells]:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):
            workbook = openpyxl.load_workbook(path, data_only=True)
    except Exception as error:  # zipfile, the XML parser and openpyxl each have their own.
        raise MicrofaciesError(
            f"{path.name} is not a workbook that can be opened ({error}). Save it again as .xlsx."
        ) from error
    for worksheet in workbook.worksheets:
        if worksheet.sheet_state != "visible":
            continue
        cells = [[_text(value) for value in row] for row in worksheet.iter_rows(values_only=True)]
        # A label merged down over a specimen's rows holds for each of them.
        for merged in worksheet.merged_cells.ranges:
            left, top, _, bottom = merged.bounds
            for row in cells[top:bottom]:
                row[left - 1] = cells[top - 1][left - 1]
        yield cells


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    elif isinstance(value, datetime):
        value = value.isoformat(" ").removesuffix(" 00:00:00")
    return "" if value is None else re.sub("[\u200b\ufeff]", "", str(value)).strip()
