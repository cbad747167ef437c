"""Find the table in a CSV, TSV or xlsx file: its header, and the rows under that."""

import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path

from microfacies.catalog.sheets.lines import (
    HEADER_WITHIN_ROWS,
    MAX_COLUMNS,
    MAX_SHEET_BYTES,
    SEPARATORS,
    SheetLine,
    check_size,
    limit_lines,
    read_delimited,
    read_worksheets,
    refuse_size,
)
from microfacies.catalog.sheets.sheet import (
    Sheet,
    SheetRow,
    header_key,
    is_numeral,
    name_rows,
    refuse_column,
)
from microfacies.catalog.sheets.units import is_unit
from microfacies.errors import MicrofaciesError, join_names
from microfacies.readers.text import decode_text

_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_NAME_IT = "Name the right one with --path-column."


def read_sheet(path: Path, path_column: str, remedy: str = _NAME_IT) -> Sheet:
    """Read the table whose header has `path_column`. Titles above it and blank rows are dropped.

    `remedy` is what the user is told where there is no such column.
    """
    try:
        lines = _read_from_header(path, path_column, remedy)
    except OSError as error:
        raise MicrofaciesError(f"Cannot read the sheet {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise MicrofaciesError(
            f'{path.name} is not text. Save it as "CSV UTF-8" or as .xlsx.'
        ) from error
    top, *body = lines
    key = _find_column(top, path_column) or 0
    names, repeats = dict(top.cells), [top]
    if body and _is_header_too(top, body[0], key):
        repeats.append(body[0])
        names, body[0] = _join_header_rows(top, body[0])
    names = _make_distinct(names)
    check_size(path, len(body), len(names), len(body) * len(names))
    body = _drop_repeated_headers(path, body, repeats, key)
    _check_lengths(path, top, body)

    def read_cell(line: SheetLine, at: int) -> str:
        typed = line.cells.get(at, "")
        # A Mac types "â" as two characters. A path is left as the file system may have it.
        return typed if at == key else unicodedata.normalize("NFC", typed)

    rows = [
        SheetRow(line.number, {name: read_cell(line, at) for at, name in names.items()})
        for line in body
    ]
    notes = []
    if hidden := [line.number for line in body if line.hidden]:
        notes.append(
            f"{name_rows(path.name, hidden)}: hidden, but read. Delete a row to leave it out."
        )
    # Columns before the first header are a margin, or the index that pandas and R write.
    first = min(names)
    if stray := [n.number for n in body if any(at > first and at not in names for at in n.cells)]:
        notes.append(f"{name_rows(path.name, stray)}: values under no header are left out.")
    return Sheet(path.name, list(names.values()), rows, tuple(notes))


def _read_from_header(path: Path, wanted: str, remedy: str) -> list[SheetLine]:
    """The header and the lines below it, from the one worksheet or separator that gives them."""
    if path.stat().st_size > MAX_SHEET_BYTES:
        raise refuse_size(path, f"{MAX_SHEET_BYTES // 10**6} MB")
    with path.open("rb") as file:
        start = file.read(4)
    if start == _OLD_OFFICE or path.suffix.lower() in (".ods", ".numbers"):
        raise MicrofaciesError(f"{path.name}: save this sheet as .xlsx or .csv, with no password.")
    if start == _ZIP:
        tables = read_worksheets(path, lambda lines: _find_header(lines, wanted) is not None)
    else:
        text = decode_text(path.read_bytes())
        tables = {each: _read_first(read_delimited(path, text, each)) for each in SEPARATORS}
    found = {
        name: lines[at:]
        for name, lines in tables.items()
        if (at := _find_header(lines, wanted)) is not None
    }
    if not found:
        starts = (line for lines in tables.values() for line in lines[:HEADER_WITHIN_ROWS])
        likeliest = max((list(line.cells.values()) for line in starts), key=len, default=[])
        raise refuse_column(path.name, wanted, likeliest, remedy)
    best = max(found, key=lambda name: len(found[name][0].cells))
    if start != _ZIP:
        lines = limit_lines(read_delimited(path, text, best), path)
        return [line for line in lines if line.number >= found[best][0].number]
    if any(lines != found[best] for lines in found.values()):
        raise MicrofaciesError(
            f'{path.name} has {len(found)} worksheets with a "{wanted}" column '
            f"({join_names(found)}). Put their rows on one worksheet, or hide the ones that are "
            "not to be read."
        )
    return found[best]


def _read_first(lines: Iterable[SheetLine]) -> list[SheetLine]:
    """The lines that may hold the header. A wrong separator may see faults where none are."""
    first: list[SheetLine] = []
    try:
        first.extend(islice(lines, HEADER_WITHIN_ROWS))
    except MicrofaciesError:
        if not first:
            raise
    return first


def _find_column(line: SheetLine, wanted: str) -> int | None:
    key = header_key(wanted)
    return next((at for at, text in line.cells.items() if header_key(text) == key), None)


def _find_header(lines: list[SheetLine], wanted: str) -> int | None:
    found = [
        at
        for at, line in enumerate(lines[:HEADER_WITHIN_ROWS])
        if _find_column(line, wanted) is not None
    ]

    def is_setting(line: SheetLine) -> bool:
        """A title may have a line such as "Path:, D:/scans"."""
        cells = list(line.cells.values())
        return len(cells) <= 2 and (cells[0].endswith(":") or not {*"/\\"}.isdisjoint(cells[-1]))

    return min(found, key=lambda at: is_setting(lines[at]), default=None)


def _is_header_too(top: SheetLine, below: SheetLine, key: int) -> bool:
    """Whether `below` is the header's second row, as with "top" and "base" under "Depth"."""
    if below.number > top.number + 1 or any(map(is_numeral, below.cells.values())):
        return False
    if key in below.cells:  # The path's header is merged over both rows.
        return below.cells[key] == top.cells[key]
    return any(at not in top.cells and at - 1 in below.cells for at in below.cells)


def _join_header_rows(top: SheetLine, below: SheetLine) -> tuple[dict[int, str], SheetLine]:
    """The names that two rows give, and what is left of the second, which is its units."""
    names, units, group = dict(top.cells), {}, ""
    for at, text in below.cells.items():
        group = top.cells.get(at) or (group if at - 1 in below.cells else "")
        is_shared = at not in top.cells or (at + 1 in below.cells and at + 1 not in top.cells)
        if is_unit(text) and not is_shared:
            units[at] = text
        elif text != group and is_shared:
            names[at] = f"{group} {text}".strip()
    return dict(sorted(names.items())), replace(below, cells=units)


def _make_distinct(names: dict[int, str]) -> dict[int, str]:
    """Add `_` to a repeated header, so that both columns are kept."""
    taken: dict[str, int] = {}
    for at, typed in islice(names.items(), MAX_COLUMNS + 1):
        name = " ".join(unicodedata.normalize("NFC", typed).split())
        while name in taken:
            name += "_"
        taken[name] = at
    return {at: name for name, at in taken.items()}


def _drop_repeated_headers(
    path: Path, body: list[SheetLine], headers: list[SheetLine], key: int
) -> list[SheetLine]:
    """Drop the headers that sheets pasted together repeat, and refuse one that differs."""
    words = {text.casefold() for text in headers[0].cells.values()}

    def list_keys(line: SheetLine) -> dict[int, str]:
        return {at: header_key(text) for at, text in line.cells.items()}

    kept, known, name = [], list(map(list_keys, headers)), headers[0].cells[key].casefold()
    for line in body:
        shared = words.intersection(map(str.casefold, line.cells.values()))
        if name not in shared or len(shared) < min(2, len(words)):
            kept += [line] * bool(line.cells)
        elif list_keys(line) not in known:
            raise MicrofaciesError(
                f"{path.name}, row {line.number}: a second header, unlike that in row "
                f"{headers[0].number}. Put all rows under one header."
            )
    return kept


def _check_lengths(path: Path, top: SheetLine, body: list[SheetLine]) -> None:
    """Refuse a text row in which a separator inside a value has pushed the later ones along."""
    if top.length is None:
        return
    is_regular = any(line.length == top.length for line in body)
    for line in body:
        if (line.length or 0) <= top.length:
            continue
        digits = {at for at, text in line.cells.items() if text.lstrip("<>-").isdigit()}
        is_split_number = is_regular and any(at + 1 in digits for at in digits)
        if is_split_number or max(line.cells) >= top.length:
            raise MicrofaciesError(
                f"{path.name}, row {line.number}: {line.length} values under {top.length} "
                "headers. Put quotes around any value that holds the separator."
            )
