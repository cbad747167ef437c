"""A sheet as rows of text, and what its cells mean: a number, no value, or a kind of light."""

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
#: What people and programs put in a cell that has no value. "NA" and "None" may be classes.
_NO_VALUE = re.compile(
    r"""[-–—?."'〃]*|NaN|nan|NULL|<NA>|(?i:n/a|\#(N/?[ADV]|[A-Z/0]{3,12}[!?]))"""
)
#: Among numbers, these too mean that nothing was measured.
_NO_NUMBER = re.compile(
    r"n[./ ]*[admrv]\.?|nan|null|none|nil|missing|unknown|no data"
    r"|not (measured|determined|analy[sz]ed|available)"
)
#: As in LAS files and the tables that are made from them.
NULLS = frozenset({-999.0, -999.25, -999.99, -9999.0, -9999.25, -9999.99, -99999.0})
_LIGHTS = {
    "plane": re.compile(
        r"p ?p? ?l?|l ?p[on]?a?|pln|n? ?(//|\|\|)|(plane?|plain|parallel)( ?(pol|nicol|light).*)?"
    ),
    "crossed": re.compile(
        r"[xc] ?p ?l?|[xc]n|nx|xpol|n? ?[+×]|(cross(ed)?|x)( ?(pol|nicol|light).*)?"
    ),
}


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

    def find_column(self, wanted: str) -> str | None:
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
        column = self.find_column(wanted)
        if column is None:
            raise refuse_column(self.name, wanted, self.columns, f"Name the right one with {flag}.")
        return column

    def locate(self, *rows: SheetRow) -> str:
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


def has_value(text: str) -> bool:
    return not _NO_VALUE.fullmatch(text)


def is_name(text: str) -> bool:
    """Whether a cell can name a class or a well.

    >>> is_name("NA"), is_name("NULL"), is_name("()"), is_name("-999")
    (True, False, False, False)
    """
    return has_value(text) and any(map(str.isalnum, text)) and parse_number(text) not in NULLS


def is_unmeasured(text: str) -> bool:
    """Whether a cell among numbers stands for a missing one."""
    return bool(_NO_NUMBER.fullmatch(spelling_key(text))) or parse_number(text) in NULLS


def parse_light(text: str) -> str | None:
    """One name for all the ways to write plane-polarised light, and one for crossed polars.

    >>> parse_light("P.P.L."), parse_light("crossed nicols"), parse_light("UV")
    ('plane', 'crossed', 'uv')
    """
    key = re.sub(r"[-_.\s]+", " ", spelling_key(text)).strip()
    return next((name for name, form in _LIGHTS.items() if form.fullmatch(key)), key or None)
