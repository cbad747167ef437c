"""The lines of a CSV or TSV sheet."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from microfacies.catalog.sheets.lines import MAX_COLUMNS, MAX_ROWS, Line, cleaned, too_large
from microfacies.errors import MicrofaciesError

#: In a sheet of one column the first wins, and a file's name is least likely to hold a tab.
SEPARATORS = "\t;,|"
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_LONGEST_LINE = 1 << 20
#: Blank ones too, of which a spreadsheet may write this many.
_MOST_LINES = (1 << 20) + 2
#: Put after the last line. Only a quote that is still open keeps it from being a row.
_END = "\uffff"


def text_of(path: Path) -> str:
    content = path.read_bytes()
    # Valid UTF-8 is no accident, but a detector may find "−" less likely than its bytes in cp1252.
    with suppress(UnicodeDecodeError):
        return content.decode("utf-8-sig")
    from charset_normalizer import from_bytes

    text = from_bytes(content, cp_isolation=["utf_16", "cp1252"], threshold=1.0).best()
    if text is None:
        raise MicrofaciesError(f'{path.name} is not text. Save it as "CSV UTF-8" or as .xlsx.')
    return str(text)


def delimited_lines(path: Path, text: str, separator: str) -> Iterator[Line]:
    """The lines of `text`, which is read only as far as they are asked for."""

    def typed() -> Iterator[str]:
        for line in _LINE.finditer(text):
            if line.end() - line.start() > _LONGEST_LINE:
                raise too_large(path, f"{MAX_COLUMNS:,} columns, or 1 MB a row,")
            yield line[0]

    reader = csv.reader(chain(typed(), [_END]), delimiter=separator, skipinitialspace=True)
    number = 0
    try:
        for number, row in enumerate(reader, start=1):
            if number > _MOST_LINES:
                raise too_large(path, f"{MAX_ROWS:,} rows")
            if not any(row) or row == [_END]:
                continue
            # Ditto marks in the last column close each other, and take the row between them.
            is_ditto = row[-1].startswith(("\r", "\n")) and separator in row[-1]
            if is_ditto or row[-1].endswith(_END):
                raise open_quote(f"{path.name}, row {number}")
            if cells := {at: text for at, cell in enumerate(row) if (text := cleaned(cell))}:
                yield Line(number, cells, len(row))
    except csv.Error as error:
        raise MicrofaciesError(
            f"{path.name}, row {number + 1}: {error}. Look for a quote left open."
        ) from error


def open_quote(where: str) -> MicrofaciesError:
    return MicrofaciesError(
        f"{where}: a quote is left open, and swallows the rows below. Close it or delete it."
    )
