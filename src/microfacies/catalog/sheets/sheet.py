"""A sheet as rows of text, and the numbers that its cells hold."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from microfacies.catalog.specimen import spelling_key
from microfacies.errors import MicrofaciesError, join_names

#: What marks a value as a limit or an estimate, as in "<0.01".
BOUNDS = "<>≤≥=~ "
#: Whatever may be a number, however its digits are grouped.
_NUMERAL = re.compile(rf"[{BOUNDS}]*[-+−]?(?P<digits>[.,]?\d[\d.,' ]*?)([eE][-+]?\d+)? ?%?")
_DECIMAL_COMMA = re.compile(r"(\d*|[1-9]\d{0,2}([.' ]\d{3})+),\d+")
_THOUSANDS_COMMA = re.compile(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_THOUSANDS_POINT = re.compile(r"[1-9]\d{0,2}(\.\d{3})+")
_NUMBER = re.compile(
    r"([-+]?(?:(?:\d+|[1-9]\d{0,2}(?:[' ]\d{3})+)(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?) ?%?"
)
_LONGEST_NUMBER = 64


@dataclass(frozen=True)
class SheetRow:
    #: As a spreadsheet shows it, from 1.
    number: int
    cells: dict[str, str]


@dataclass(frozen=True)
class Sheet:
    """A table's headers, and its rows as text by header."""

    name: str
    columns: list[str]
    rows: list[SheetRow]
    #: What the user should know of how it was read.
    notes: tuple[str, ...] = ()

    def column(self, wanted: str) -> str | None:
        """The header that means `wanted`, whatever its letter case and spacing."""
        found = [name for name in self.columns if header_key(name) == header_key(wanted)]
        # "Porosity" and "Porosity %" have one key, and the user may name either.
        if len(found) > 1 and len({spelling_key(name.rstrip("_")) for name in found}) == len(found):
            found = [name for name in found if spelling_key(name) == spelling_key(wanted)] or found
        if len(found) > 1:
            raise MicrofaciesError(
                f'{self.name} has {len(found)} columns named "{wanted}". Rename all but one.'
            )
        return found[0] if found else None

    def require(self, wanted: str, flag: str) -> str:
        """The header that means `wanted`, or an error that says to name it with `flag`."""
        column = self.column(wanted)
        if column is None:
            raise refuse_column(self.name, wanted, self.columns, f"Name the right one with {flag}.")
        return column

    def at(self, *rows: SheetRow) -> str:
        """Where `rows` are, for a message."""
        return name_rows(self.name, [row.number for row in rows])


def name_rows(sheet: str, rows: Sequence[int]) -> str:
    return f"{sheet}, {'row' if len(rows) == 1 else 'rows'} {join_names(rows)}"


def refuse_column(sheet: str, wanted: str, columns: list[str], remedy: str) -> MicrofaciesError:
    if not columns:
        return MicrofaciesError(f'{sheet} has no column "{wanted}". It is empty: save it again.')
    return MicrofaciesError(
        f'{sheet} has no column "{wanted}". Its columns are '
        f"{join_names((name[:60] for name in columns), 20)}. {remedy}"
    )


def header_key(name: str) -> str:
    """One spelling for "Pixel size (µm)" and "pixel_size_um"."""
    return re.sub(r"[\W_]+", "_", spelling_key(name).replace("μ", "u")).strip("_")


def to_decimal_points(rows: list[SheetRow], column: str) -> bool:
    """Respell a column of numbers that has commas, if it can be read in one way only.

    A column of nothing but 1,234 and the like can be read in two, and so can 1.234 beside 5,6.
    These stay as they were typed. The answer is whether the column had decimal commas.
    """
    with_comma = [row.cells[column] for row in rows if "," in row.cells[column]]
    commas = [found["digits"] for text in with_comma if (found := _match_numeral(text))]
    if 2 * len(commas) <= len(with_comma):
        return False
    is_decimal, is_thousands = (
        all(map(form.fullmatch, commas)) for form in (_DECIMAL_COMMA, _THOUSANDS_COMMA)
    )
    if is_decimal == is_thousands:
        return False
    if (
        is_decimal
        and not any("." in digits for digits in commas)
        and find_point_groups(rows, column)
    ):
        return True
    respelling = str.maketrans(",", ".", ".' ") if is_decimal else str.maketrans("", "", ",")
    for row in rows:
        found = _match_numeral(row.cells[column])
        if found and ("," in found["digits"] or _THOUSANDS_POINT.fullmatch(found["digits"])):
            digits = found["digits"]
            row.cells[column] = found.string.replace(digits, digits.translate(respelling), 1)
    return is_decimal


def find_point_groups(rows: list[SheetRow], column: str) -> list[SheetRow]:
    """The rows with a number like 1.500, if no other shows that a point marks decimals."""
    numerals = (
        (row, _match_numeral(row.cells[column])) for row in rows if "." in row.cells[column]
    )
    pointed = [(row, found["digits"]) for row, found in numerals if found]
    is_unsettled = all(_THOUSANDS_POINT.fullmatch(digits) for _, digits in pointed)
    return [row for row, _ in pointed] if is_unsettled else []


def is_numeral(text: str) -> bool:
    """Whether a cell is meant as a number, though it be "<0.01" or "1,234"."""
    return _match_numeral(text) is not None


def parse_number(text: str) -> float | None:
    """The number that a cell holds, once its column has been through `to_decimal_points`.

    >>> parse_number("12.5 %"), parse_number("1 500"), parse_number("<0.01"), parse_number("1,234")
    (12.5, 1500.0, None, None)
    """
    found = _NUMBER.fullmatch(_normalise_digits(text).replace("−", "-"))
    value = float(re.sub("[' ]", "", found[1])) if found else math.nan
    return value if math.isfinite(value) else None


def _match_numeral(text: str) -> re.Match[str] | None:
    return _NUMERAL.fullmatch(_normalise_digits(text))


def _normalise_digits(text: str) -> str:
    """With full-width digits and no-break spaces as the usual ones. "10²" is not 102."""
    if len(text) > _LONGEST_NUMBER or not (text.isascii() or set(text).isdisjoint("⁰¹²³⁴⁵⁶⁷⁸⁹")):
        return ""
    return unicodedata.normalize("NFKC", text).strip()
