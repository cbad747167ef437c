"""The files of a results folder."""

import csv
import json
import re
from collections.abc import Sequence
from pathlib import Path

from microfacies.record import Row
from microfacies.results.results import Results
from microfacies.results.rows import Rows
from microfacies.runtime.writing import remove_partials, write_atomically

SPECIMENS = "specimens.csv"
EXPORTS = (SPECIMENS, "views.csv", "run.json")
SKIPPED = "skipped.csv"
_FORMULA_STARTS = frozenset("=+-@\t\r")
_NUMBER = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?")


def write_exports(results: Results, folder: Path) -> None:
    for name in EXPORTS:
        remove_partials(folder / name)
    write_csv(results.specimen_rows, folder / SPECIMENS)
    write_csv(results.view_rows, folder / "views.csv")
    with write_atomically(folder / "run.json") as partial:
        text = json.dumps(results.record.to_dict(), indent=1, ensure_ascii=False)
        partial.write_text(text + "\n", encoding="utf-8", errors="replace")


def write_csv(rows: Sequence[Row], path: Path, first: Sequence[str] = ("specimen",)) -> None:
    with write_atomically(path) as partial:
        write_rows(rows, partial, first)


def write_rows(rows: Sequence[Row], path: Path, first: Sequence[str] = ("specimen",)) -> None:
    """UTF-8 with a decimal point. The header has `first` even where there are no rows."""
    columns = list(
        dict.fromkeys([*first, *(rows if isinstance(rows, Rows) else Rows(rows)).columns])
    )
    with path.open("w", newline="", encoding="utf-8", errors="replace") as file:
        writer = csv.writer(file)
        writer.writerow(map(_escape_formula, columns))
        writer.writerows(map(_escape_formula, map(row.get, columns)) for row in rows)


def _escape_formula(value: object) -> object:
    """Keep a spreadsheet from running a user's text as a formula."""
    if isinstance(value, str) and value[:1] in _FORMULA_STARTS and not _NUMBER.fullmatch(value):
        return f"'{value}"
    return value
