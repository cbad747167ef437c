"""What the readers of text sheets and of workbooks give, and the limits on both."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from microfacies.errors import MicrofaciesError

#: Of the file, and of a workbook's cells once they are unzipped.
MAX_SHEET_BYTES = 200_000_000
MAX_ROWS = 500_000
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


def check_row_number(path: Path, number: int) -> None:
    """Refuse a row past a spreadsheet's last, so that blank rows are not counted for ever."""
    if number > (1 << 20) + 2:
        raise refuse_size(path, f"{MAX_ROWS:,} rows")


def refuse_size(path: Path, limit: str) -> MicrofaciesError:
    return MicrofaciesError(
        f"{path.name} is over the limit of {limit} for a sheet. Copy the rows and columns that "
        "you need to a new one, or split it."
    )
