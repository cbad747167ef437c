"""The lines of a CSV, TSV or xlsx file, with each cell as a spreadsheet shows it, within limits.

openpyxl's usual worksheets make an object for every place in a declared or merged range, however
empty. So the values come from its read-only ones, and what those omit from the worksheet's XML.
"""

import csv
import io
import re
import warnings
import zipfile
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from microfacies.errors import MicrofaciesError

#: Of the file, and of a workbook's cells once they are unzipped.
MAX_SHEET_BYTES = 200_000_000
MAX_ROWS = 500_000
#: Just past a spreadsheet's last row. Blank rows are not counted for ever.
_LAST_ROW = (1 << 20) + 2
MAX_COLUMNS = 1_000
MAX_CELLS = 10_000_000
#: Blank rows do not count.
HEADER_WITHIN_ROWS = 50
#: Stands for a formula that was saved without its value.
UNCALCULATED = "#UNCALCULATED!"
_INVISIBLE = re.compile("[\x00\x1a\u200b\u200e\u200f\u202a-\u202e\ufeff]")
#: The two ways to keep a spreadsheet from taking text for a formula or a number. Our own tables
#: use the apostrophe.
_PROTECTED = re.compile(r"""'([-+=@\t\r].*|\d+)|="([^"]*)\"""", re.DOTALL)
#: In a sheet of one column the first wins, and a file's name is least likely to hold a tab.
SEPARATORS = "\t;,|"
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_LONGEST_LINE = 1 << 20
#: Put after the last line. Only a quote that is still open keeps it from being a row.
_END = "\uffff"

#: Real cells shrink to a tenth or a twentieth. What shrinks far more is there to fill memory.
_MOST_SHRINKING = 200
_SMALL_PART = 4_000_000
#: Number formats that make a name: 000 for 007, "TS-"000 for TS-007, and 0.00 for 3012.50.
_PADDED = re.compile(r'(?P<prefix>"[A-Za-z][^"]*"|(?:\\.)*)(?P<whole>0+)(?:\.(?P<part>0+))?')
_XML = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
#: In a worksheet's XML: a formula, a merged range, a hidden row, or UTF-16, which would hide those.
_MARKUP = (rb"<f\b", rb":f\b", rb"mergeCell", rb"hidden\s*=\s*.[1t]", rb"\0")
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')


@dataclass(frozen=True, slots=True)
class SheetLine:
    """A row that is not blank, before the header is known."""

    #: As a spreadsheet shows it, from 1.
    number: int
    #: The cells that are not blank, by their column from 0.
    cells: dict[int, str]
    #: In a text sheet, the number of values, blank ones included.
    length: int | None = None
    hidden: bool = False


def clean_cell(text: str) -> str:
    """A cell's text, without what is there only by the way it was saved."""
    text = (text if text.isprintable() else _INVISIBLE.sub("", text)).strip()
    protected = _PROTECTED.fullmatch(text)
    return (protected[1] or protected[2]).strip() if protected else text


def limit_lines(lines: Iterable[SheetLine], path: Path) -> Iterator[SheetLine]:
    """Stop as soon as `lines` pass a limit."""
    cells = 0
    for count, line in enumerate(lines, start=1):
        cells += len(line.cells)
        check_size(path, count - HEADER_WITHIN_ROWS, 0, cells)
        yield line


def check_size(path: Path, rows: int, columns: int, cells: int) -> None:
    if rows > MAX_ROWS:
        raise refuse_size(path, f"{MAX_ROWS:,} rows")
    if columns > MAX_COLUMNS:
        raise refuse_size(path, f"{MAX_COLUMNS:,} columns")
    if cells > MAX_CELLS:
        raise refuse_size(path, f"{MAX_CELLS:,} cells")


def refuse_size(path: Path, limit: str) -> MicrofaciesError:
    return MicrofaciesError(
        f"{path.name} is over the limit of {limit} for a sheet. Copy the rows and columns that "
        "you need to a new one, or split it."
    )


def read_delimited(path: Path, text: str, separator: str) -> Iterator[SheetLine]:
    """The lines of `text`, which is read only as far as they are asked for."""

    def split_lines() -> Iterator[str]:
        for line in _LINE.finditer(text):
            if line.end() - line.start() > _LONGEST_LINE:
                raise refuse_size(path, f"{MAX_COLUMNS:,} columns, or 1 MB a row,")
            yield line[0]

    reader = csv.reader(chain(split_lines(), [_END]), delimiter=separator, skipinitialspace=True)
    number = 0
    try:
        for number, row in enumerate(reader, start=1):
            if number > _LAST_ROW:
                raise refuse_size(path, f"{MAX_ROWS:,} rows")
            if not any(row) or row == [_END]:
                continue
            # Ditto marks in the last column close each other, and take the row between them.
            is_ditto = row[-1].startswith(("\r", "\n")) and separator in row[-1]
            if is_ditto or row[-1].endswith(_END):
                raise refuse_open_quote(f"{path.name}, row {number}")
            if cells := {at: text for at, cell in enumerate(row) if (text := clean_cell(cell))}:
                yield SheetLine(number, cells, len(row))
    except csv.Error as error:
        raise MicrofaciesError(
            f"{path.name}, row {number + 1}: {error}. Look for a quote left open."
        ) from error


def refuse_open_quote(where: str) -> MicrofaciesError:
    return MicrofaciesError(
        f"{where}: a quote is left open, and swallows the rows below. Close it or delete it."
    )


def read_worksheets(
    path: Path, has_header: Callable[[list[SheetLine]], bool]
) -> dict[str, list[SheetLine]]:
    """Each visible worksheet by name. Of one with no header, just the first lines are read."""
    from openpyxl.reader.excel import ExcelReader

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            reader: Any = ExcelReader(file, read_only=True, data_only=True, keep_links=False)
            _check_unzipped(path, reader.archive.infolist())
            reader.read()
            parts = {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
            found = {}
            for sheet in (each for each in reader.wb.worksheets if each.sheet_state == "visible"):
                remaining = limit_lines(_read_worksheet(path, sheet), path)
                lines = list(islice(remaining, HEADER_WITHIN_ROWS))
                if has_header(lines):
                    xml = reader.archive.read(parts[sheet.title])
                    lines += remaining
                    if any(re.search(sign, xml) for sign in _MARKUP):
                        lines = _apply_markup(lines, xml)
                found[sheet.title] = lines
            return found
    except MicrofaciesError:
        raise
    except Exception as error:  # zipfile, the XML parser and openpyxl each have their own.
        cause = str(error).partition("\n")[0][:200] or type(error).__name__
        raise MicrofaciesError(
            f"{path.name} is not a workbook that can be opened ({cause}). Save it again as .xlsx."
        ) from error


def _check_unzipped(path: Path, members: Sequence[zipfile.ZipInfo]) -> None:
    parts = [member for member in members if not member.filename.startswith("xl/media/")]
    if sum(part.file_size for part in parts) > MAX_SHEET_BYTES:
        raise refuse_size(path, f"{MAX_SHEET_BYTES // 10**6} MB, once unzipped,")
    if any(p.file_size > max(_SMALL_PART, _MOST_SHRINKING * p.compress_size) for p in parts):
        raise refuse_size(path, f"unzipping to {_MOST_SHRINKING} times its size")


def _read_worksheet(path: Path, worksheet: Any) -> Iterator[SheetLine]:
    worksheet.reset_dimensions()  # Some writers declare too few rows, and others a million.
    rows = worksheet.iter_rows()
    # The blank rows above a stray cell may be a million, so they are passed over in C.
    for number, row in filter(itemgetter(1), enumerate(islice(rows, _LAST_ROW), start=1)):
        texts = ((at, _format_cell(cell)) for at, cell in enumerate(row) if cell.value is not None)
        if cells := {at: text for at, typed in texts if (text := clean_cell(typed))}:
            yield SheetLine(number, cells)
    if next(rows, None) is not None:
        raise refuse_size(path, f"{MAX_ROWS:,} rows")


def _apply_markup(lines: list[SheetLine], xml: bytes) -> list[SheetLine]:
    """`lines` with what only the XML tells: hidden rows, formulas with no value, merged cells."""
    from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

    by_number, merged, number = {line.number: line.cells for line in lines}, [], 0
    lines = []
    for _, element in ElementTree.iterparse(io.BytesIO(xml)):
        if element.tag == f"{_XML}mergeCell":
            merged.append(range_boundaries(element.attrib["ref"]))
        elif element.tag == f"{_XML}row":
            number = int(float(element.get("r", number + 1)))
            cells = by_number.get(number, {})
            for column, cell in enumerate(element, start=1):
                # A formula whose value is empty text has the type "str".
                is_formula = cell.find(f"{_XML}f") is not None and cell.get("t") != "str"
                if is_formula and not cell.findtext(f"{_XML}v"):
                    column = coordinate_to_tuple(name)[1] if (name := cell.get("r")) else column
                    cells = dict(sorted(({column - 1: UNCALCULATED} | cells).items()))
            if cells:
                lines.append(
                    SheetLine(number, cells, hidden=element.get("hidden") in ("1", "true"))
                )
            element.clear()
    _fill_merged(lines, merged)
    return lines


def _format_cell(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return _format_number(value, cell.number_format) if type(value) in (int, float) else str(value)


def _format_number(value: float, number_format: str) -> str:
    """A number with the zeros and the percent sign of its format, but never rounded by it.

    >>> [_format_number(*cell) for cell in [(7, "000"), (0.1234, "0%"), (0.1 + 0.2, "General")]]
    ['007', '12.34%', '0.3']
    """
    # A spreadsheet keeps 15 digits. The rest is the noise of its arithmetic.
    text = str(value) if isinstance(value, int) else f"{value:.15g}"
    if number_format == "General":
        return text
    if "%" in _LITERAL.sub("", number_format):
        return f"{Decimal(text).scaleb(2):f}%"
    padded = _PADDED.fullmatch(number_format.partition(";")[0])
    if not padded or value < 0 or "e" in text:
        return text
    whole, _, part = text.partition(".")
    prefix = re.sub(r'["\\]', "", padded["prefix"])
    part = part.ljust(len(padded["part"] or ""), "0")
    return f"{prefix}{whole.zfill(len(padded['whole']))}{'.' * bool(part)}{part}"


def _fill_merged(lines: list[SheetLine], ranges: Sequence[Any]) -> None:
    """Copy a cell that is merged downwards, such as a specimen's label, to each of its rows."""
    numbers = [line.number for line in lines]
    filled_to: dict[int, int] = {}
    for left, top, _, bottom in sorted(ranges):
        start, column = bisect(numbers, top), left - 1
        if top > filled_to.get(column, 0) and start and numbers[start - 1] == top:
            filled_to[column] = bottom
            if text := lines[start - 1].cells.get(column):
                for line in lines[start : bisect(numbers, bottom)]:
                    line.cells[column] = text
