"""The lines of a CSV or TSV sheet."""

import csv
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from microfacies.catalog.sheets.lines import (
    MAX_COLUMNS,
    SheetLine,
    check_row_number,
    clean_cell,
    refuse_size,
)
from microfacies.errors import MicrofaciesError

#: In a sheet of one column the first wins, and a file's name is least likely to hold a tab.
SEPARATORS = "\t;,|"
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_LONGEST_LINE = 1 << 20
#: Put after the last line. Only a quote that is still open keeps it from being a row.
_END = "\uffff"


def read_delimited(path: Path, text: str, separator: str) -> Iterator[SheetLine]:
    """The lines of `text`, which is read only as far as they are asked for."""

    def typed() -> Iterator[str]:
        for line in _LINE.finditer(text):
            if line.end() - line.start() > _LONGEST_LINE:
                raise refuse_size(path, f"{MAX_COLUMNS:,} columns, or 1 MB a row,")
            yield line[0]

    reader = csv.reader(chain(typed(), [_END]), delimiter=separator, skipinitialspace=True)
    number = 0
    try:
        for number, row in enumerate(reader, start=1):
            check_row_number(path, number)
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
