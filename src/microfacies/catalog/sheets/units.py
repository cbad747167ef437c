"""Units, in a row under the header or in the header itself, for depths and for pixel sizes."""

import re

from microfacies.catalog.sheets.sheet import header_key, is_numeral, number_in
from microfacies.catalog.specimen import spelling_key

METRES_IN = {"m": 1.0, "ft": 0.3048, "cm": 0.01, "mm": 0.001}
_SPELLINGS = {
    "m": "m|met(?:er|re|ro)s?",
    "ft": "ft|f|feet|foot|'",
    "cm": "cm|centimet(?:er|re)s?",
    "mm": "mm|millimet(?:er|re)s?",
}
#: What a depth is measured from or along, as in mMD, ftKB and mbsf.
DATUM = "md|tvd(?:ss)?|r?kb|b?rt|bsf|bgl|cd"
DEPTH_UNIT = "|".join(_SPELLINGS.values())
_UNIT = re.compile(
    # A bare F or ' is feet only where a depth's unit is expected.
    rf"(?!['f]$)({DEPTH_UNIT}) ?({DATUM})?|[nuμmc]m( ?/ ?(px|pix(el)?|voxel))?"
    r"|microns?|(vol|wt)?\.? ?%|percent|p\.?u\.?|md|(milli)?darcy|v/v|dec|frac(tion)?|ppm"
    r"|g/(cc|cm3|ml)|kg/m3|k?m/s|[kmg]pa|psi|g?api|ohm[-. ]?m"
)
_UM_PER_UNIT = {"nm": 1e-3, "um": 1.0, "micron": 1.0, "microns": 1.0} | {
    unit: 1e6 * METRES_IN[unit] for unit in ("mm", "cm")
}
_SIZE = re.compile(r"(?P<number>.*?\d\.?) ?(?P<unit>[^\W\d_]+)?( ?/ ?(px|pix(el)?|voxel))?")
_SIZE_HEADER = re.compile(rf"(pixel|voxel)_?size(_in)?(_(?P<unit>{'|'.join(_UM_PER_UNIT)}))?")


def is_unit(text: str) -> bool:
    """
    >>> is_unit("mD"), is_unit("[g/cm³]"), is_unit("Mudstone")
    (True, True, False)
    """
    return bool(_UNIT.fullmatch(spelling_key(text).strip("()[] ")))


def unit_named(word: str) -> str | None:
    """The key of `METRES_IN` that `word` spells.

    >>> unit_named("Feet"), unit_named("mbsf"), unit_named("md")
    ('ft', 'm', None)
    """
    for unit, spellings in _SPELLINGS.items():
        if re.fullmatch(f"(?:{spellings})(?:{DATUM})?", spelling_key(word)):
            return unit
    return None


def words_of(header: str) -> list[str]:
    """
    >>> words_of("CoreDepth [ft]")
    ['core', 'depth', 'ft']
    """
    return header_key(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header)).split("_")


def units_in(text: str) -> set[str]:
    """The units that a header, or a cell under it, names."""
    return {unit for word in words_of(text) if (unit := unit_named(word))}


def is_bracketed(text: str) -> bool:
    return text[:1] + text[-1:] in ("()", "[]")


def size_column(columns: list[str], units: dict[str, str]) -> str | None:
    """The one column such as "Voxel size (mm)" that gives a pixel size, and says in what unit."""
    sizes = [name for name in columns if _SIZE_HEADER.fullmatch(header_key(name))]
    known = [name for name in sizes if _length_in(name) or _length_in(units.get(name, ""))]
    return known[0] if len(known) == 1 else None


def micrometres(text: str, header: str, unit_row: str, what: str = "pixel size") -> float:
    """A pixel size, in the unit that its cell names, or else the units row or the header."""
    found = _SIZE.fullmatch(spelling_key(text)[:64])
    in_header, in_row = _length_in(header), _length_in(unit_row)
    if in_header and in_row and in_header != in_row:
        raise ValueError(f'"{header}" has "{unit_row}" under it. Give the {what} one unit.')
    named = (found and found["unit"]) or (unit_row if is_unit(unit_row) else "")
    factor = _length_in(named) if named else in_row or in_header or 1.0
    number = found["number"] if found and is_numeral(found["number"]) else ""
    # No pixel is over a thousand micrometres, but 1,250 nm may well be 1.25 µm.
    if factor and factor < 1 and re.fullmatch(r"[1-9]\d{0,2},\d{3}", number):
        raise ValueError(f'the comma in "{text}" may mark decimals or thousands. Take it out.')
    size = number_in(number.replace(",", "."))
    if not (factor and size and size > 0):
        typed = f"{text} {unit_row}" if not factor and named == unit_row else text
        raise ValueError(f'"{typed}" is not a {what}. Give micrometres, as a number above zero.')
    return float(f"{size * factor:.12g}")


def bar_micrometres(text: str, header: str, unit_row: str) -> float:
    """A scale bar's length, read as a pixel size is. Unlike that, it may be thousands.

    >>> bar_micrometres("0,5 mm", "bar_um", ""), bar_micrometres("200", "bar_um", "")
    (500.0, 200.0)
    """
    um = micrometres(text, header, unit_row, "bar length")
    if um < 100 and re.match(r"[1-9]\d?[.,]\d{3}(?![\d.,eE])", text):
        raise ValueError(f'the mark in "{text}" may be for decimals or thousands. Take it out.')
    return um


def _length_in(text: str) -> float | None:
    """The micrometres in the unit that `text` names."""
    words = header_key(text).split("_")
    return next((_UM_PER_UNIT[word] for word in words if word in _UM_PER_UNIT), None)
