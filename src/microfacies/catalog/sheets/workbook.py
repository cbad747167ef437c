"""The lines of an xlsx workbook, with each cell as the spreadsheet shows it.

openpyxl's usual worksheets make an object for every place in a declared or merged range, however
empty. So the values come from its read-only ones, and what those omit from the worksheet's XML.
"""

import re
import warnings
import zipfile
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import IO, Any
from xml.etree import ElementTree

from microfacies.catalog.sheets.lines import (
    HEADER_WITHIN_ROWS,
    MAX_SHEET_BYTES,
    UNCALCULATED,
    SheetLine,
    check_row_number,
    clean_cell,
    limit_lines,
    refuse_size,
)
from microfacies.errors import MicrofaciesError

#: Real cells shrink to a tenth or a twentieth. What shrinks far more is there to fill memory.
_MOST_SHRINKING = 200
_SMALL_PART = 4_000_000
#: Number formats that make a name: 000 for 007, "TS-"000 for TS-007, and 0.00 for 3012.50.
_PADDED = re.compile(r'(?P<prefix>"[A-Za-z][^"]*"|(?:\\.)*)(?P<whole>0+)(?:\.(?P<part>0+))?')
_XML = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')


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
                remaining = limit_lines(_read_lines(path, sheet), path)
                lines = list(islice(remaining, HEADER_WITHIN_ROWS))
                if has_header(lines):
                    with reader.archive.open(parts[sheet.title]) as xml:
                        lines = _apply_markup([*lines, *remaining], xml)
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


def _read_lines(path: Path, worksheet: Any) -> Iterator[SheetLine]:
    worksheet.reset_dimensions()  # Some writers declare too few rows, and others a million.
    for number, row in enumerate(worksheet.iter_rows(), start=1):
        check_row_number(path, number)
        if not row:
            continue
        texts = ((at, _format_cell(cell)) for at, cell in enumerate(row) if cell.value is not None)
        if cells := {at: text for at, typed in texts if (text := clean_cell(typed))}:
            yield SheetLine(number, cells)


def _apply_markup(lines: list[SheetLine], xml: IO[bytes]) -> list[SheetLine]:
    """`lines` with what only the XML tells: hidden rows, formulas with no value, merged cells."""
    from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

    by_number, merged, number = {line.number: line.cells for line in lines}, [], 0
    lines = []
    for _, element in ElementTree.iterparse(xml):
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
