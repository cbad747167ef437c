"""Depths and their units, from text as people type it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from microfacies.catalog.sheets.sheet import NULLS, SheetRow, to_decimal_points
from microfacies.catalog.sheets.units import DATUM, DEPTH_UNIT, parse_depth_unit
from microfacies.catalog.specimen import spelling_key

_ONE = re.compile(
    rf"(?P<number>[-+]?\d[\d.,' ]*?(?:e\+?0?\d)?) ?(?P<unit>{DEPTH_UNIT})?\.? ?(?:{DATUM})?"
)
_FEET_AND_INCHES = re.compile(r"(\d+) ?(?:'|ft)[ -]?((?:1[01]|\d)(?:\.\d+)?) ?(?:\"|''|in)")
_BETWEEN = re.compile(r"; |(?<=[\da-z']) ?(?:-|\bto\b) ?")
_PLAIN = re.compile(r"[-+]?\d+(\.\d*)?(e\+?0?\d)?")
_THOUSANDS_GAP = re.compile(r"(?<=\d)[ '](?=\d{3}(?!\d))")
#: No well is 40,000 feet deep, let alone metres.
_POINT_OR_THOUSANDS = re.compile(r"([1-9]|[1-3]\d)\.\d{3}")
_COMMA_OR_THOUSANDS = re.compile(r"[-+]?\d{1,3},\d{3}")
_TYPOGRAPHY = str.maketrans("\u2212\u2013\u2014\u2019\u2032\u201d", "---''\"")
_DEEPEST = 10**7


@dataclass(frozen=True)
class Depth:
    """One cell. It has several values where it is a range, or joins several rows."""

    values: tuple[float, ...] = ()
    units: frozenset[str] = frozenset()
    problem: str | None = None


def read_depths(cells: Sequence[str]) -> list[Depth]:
    """Read a column. Its other cells may settle whether the comma of 1,234 is a decimal one."""
    parts = [_split_cell(cell) for cell in cells]
    typed = list(dict.fromkeys(number for cell in parts for number, _ in cell))
    respelt = dict(zip(typed, _respell(typed), strict=True))
    respelt |= {old: _respell([old])[0] for old, new in respelt.items() if "," in new}
    doubtful = _find_doubtful(set(respelt.values()))
    return [
        _make_depth(cell, [(respelt[number], unit) for number, unit in pieces], doubtful)
        for cell, pieces in zip(cells, parts, strict=True)
    ]


def _split_cell(cell: str) -> list[tuple[str, str | None]]:
    """Each number in `cell`, still as text, with its unit. None at all if it has other words."""
    text = spelling_key(cell).translate(_TYPOGRAPHY)
    if imperial := _FEET_AND_INCHES.fullmatch(text):
        return [(f"{int(imperial[1]) + float(imperial[2]) / 12:.5f}", "ft")]
    found = [_ONE.fullmatch(part) for part in _BETWEEN.split(text)]
    if not all(found):
        return []
    return [
        (_THOUSANDS_GAP.sub("", one["number"].strip()), parse_depth_unit(one["unit"] or ""))
        for one in filter(None, found)
    ]


def _respell(numbers: list[str]) -> list[str]:
    rows = [SheetRow(at, {"depth": number}) for at, number in enumerate(numbers)]
    to_decimal_points(rows, "depth")
    return [row.cells["depth"] for row in rows]


def _find_doubtful(numbers: set[str]) -> set[str]:
    """Any 3,012 that is left, and 3.012 among deep depths of which no other has three decimals."""
    commas, points = (
        set(filter(form.fullmatch, numbers)) for form in (_COMMA_OR_THOUSANDS, _POINT_OR_THOUSANDS)
    )
    sure = [n for n in numbers - points if _PLAIN.fullmatch(n) and float(n) not in NULLS]
    if any(re.search(r"\.\d{3}$", number) for number in sure):
        return commas
    return commas | points if max(map(float, sure), default=0) >= 300 else commas


def _make_depth(cell: str, parts: list[tuple[str, str | None]], doubtful: set[str]) -> Depth:
    if not cell.strip():
        return Depth(problem="no depth")
    if any(number in doubtful for number, _ in parts):
        return Depth(problem="a depth whose separator may mark decimals or thousands")
    values = tuple(float(number) for number, _ in parts if _PLAIN.fullmatch(number))
    if not values or len(values) < len(parts) or max(map(abs, values)) >= _DEEPEST:
        return Depth(problem="a depth that is not a number")
    if any(value in NULLS for value in values):
        return Depth(problem="no depth")
    return Depth(values, frozenset(unit for _, unit in parts if unit))
