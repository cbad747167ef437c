"""The lines of an xlsx workbook, with each cell as the spreadsheet shows it.

openpyxl's worksheets make an object for every place in a declared or merged range, however empty,
and its read-only ones know no merged cells or hidden rows. So its parser is driven directly.
"""

import re
import warnings
import zipfile
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from decimal import Decimal
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from microfacies.catalog.sheets.lines import (
    HEADER_WITHIN_ROWS,
    MAX_SHEET_BYTES,
    UNCALCULATED,
    Line,
    cleaned,
    limited,
    too_large,
)
from microfacies.errors import MicrofaciesError

#: Real cells shrink to a tenth or a twentieth. What shrinks far more is there to fill memory.
_MOST_SHRINKING = 200
_SMALL_PART = 4_000_000
#: Number formats that make a name: 000 for 007, "TS-"000 for TS-007, and 0.00 for 3012.50.
_PADDED = re.compile(r'(?P<prefix>"[A-Za-z][^"]*"|(?:\\.)*)(?P<whole>0+)(?:\.(?P<part>0+))?')
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')


def worksheets(path: Path, has_header: Callable[[list[Line]], bool]) -> dict[str, list[Line]]:
    """Each visible worksheet by name. Of one with no header, just the first lines are read."""
    import openpyxl

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            with zipfile.ZipFile(file) as archive:
                _check_unzipped(path, archive.infolist())
            workbook = openpyxl.load_workbook(file, read_only=True, keep_links=False)
            visible = (each for each in workbook.worksheets if each.sheet_state == "visible")
            return {each.title: _read(path, each, has_header) for each in visible}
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
        raise too_large(path, f"{MAX_SHEET_BYTES // 10**6} MB, once unzipped,")
    if any(p.file_size > max(_SMALL_PART, _MOST_SHRINKING * p.compress_size) for p in parts):
        raise too_large(path, f"unzipping to {_MOST_SHRINKING} times its size")


def _read(path: Path, worksheet: Any, has_header: Callable[[list[Line]], bool]) -> list[Line]:
    with worksheet._get_source() as source:
        parser = _parser(worksheet, source)
        remaining = limited(_lines(worksheet, parser), path)
        lines = list(islice(remaining, HEADER_WITHIN_ROWS))
        if has_header(lines):
            lines += remaining
            _fill_merged(lines, parser.merged_cells.mergeCell if parser.merged_cells else ())
        return lines


def _parser(worksheet: Any, source: Any) -> Any:
    from openpyxl.worksheet import _reader

    class Parser(_reader.WorkSheetParser):
        def parse_cell(self, element: Any) -> Any:
            cell = super().parse_cell(element)
            # A formula whose value is empty text has the type "str".
            is_empty = cell["value"] is None and element.get("t") != "str"
            if is_empty and element.find(_reader.FORMULA_TAG) is not None:
                cell["value"] = UNCALCULATED
            return cell

    workbook = worksheet.parent
    dates = (workbook.epoch, workbook._date_formats, workbook._timedelta_formats)
    return Parser(source, worksheet._shared_strings, True, *dates)


def _lines(worksheet: Any, parser: Any) -> Iterator[Line]:
    from openpyxl.cell.read_only import ReadOnlyCell

    @cache
    def number_format(style: int) -> str:
        return str(ReadOnlyCell(worksheet, 1, 1, None, style_id=style).number_format)

    for number, row in parser.parse():
        cells = {}
        for cell in row:
            value = cell["value"]
            if type(value) in (int, float):
                value = _shown(value, number_format(cell["style_id"] or 0))
            elif isinstance(value, datetime):
                value = value.isoformat(" ").removesuffix(" 00:00:00")
            if value is not None and (text := cleaned(str(value))):
                cells[cell["column"] - 1] = text
        is_hidden = parser.row_dimensions.pop(str(number), {}).get("hidden") in ("1", "true")
        if cells:
            yield Line(number, cells, hidden=is_hidden)


def _shown(value: float, number_format: str) -> str:
    """A number with the zeros and the percent sign of its format, but never rounded by it.

    >>> _shown(7, "000"), _shown(0.1234, "0%"), _shown(0.1 + 0.2, "General")
    ('007', '12.34%', '0.3')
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
    prefix, part = (
        re.sub(r'["\\]', "", padded["prefix"]),
        part.ljust(len(padded["part"] or ""), "0"),
    )
    return f"{prefix}{whole.zfill(len(padded['whole']))}{'.' * bool(part)}{part}"


def _fill_merged(lines: list[Line], ranges: Sequence[Any]) -> None:
    """A label merged down over a specimen's rows holds for each of them."""
    numbers = [line.number for line in lines]
    filled_to: dict[int, int] = {}
    for left, top, _, bottom in sorted(merged.bounds for merged in ranges):
        start, column = bisect(numbers, top), left - 1
        if top > filled_to.get(column, 0) and start and numbers[start - 1] == top:
            filled_to[column] = bottom
            if text := lines[start - 1].cells.get(column):
                for line in lines[start : bisect(numbers, bottom)]:
                    line.cells[column] = text
