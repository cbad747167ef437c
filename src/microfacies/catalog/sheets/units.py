"""Units, in a row under the header or in the header itself, for depths and for pixel sizes."""

import re

from microfacies.catalog.sheets.sheet import header_key, is_numeral, parse_number
from microfacies.catalog.specimen import spelling_key
from microfacies.readers.units import LENGTHS, MICROMETRES_IN, parse_unit

#: The units that a depth may have, and those that a pixel size or a scale bar may have.
METRES_IN = {unit: MICROMETRES_IN[unit] / 1e6 for unit in ("m", "ft", "cm", "mm")}
_SIZE_UNITS = ("nm", "um", "mm", "cm")
#: What a depth is measured from or along, as in mMD, ftKB and mbsf.
DATUM = "md|tvd(?:ss)?|r?kb|b?rt|bsf|bgl|cd"
DEPTH_UNIT = "|".join(LENGTHS[unit][1] for unit in METRES_IN)
_SIZE_UNIT = "|".join(LENGTHS[unit][1] for unit in _SIZE_UNITS)
_UNIT = re.compile(
    # A bare F or ' is feet only where a depth's unit is expected.
    rf"(?!['f]$)({DEPTH_UNIT}) ?({DATUM})?|({_SIZE_UNIT})( ?/ ?(px|pix(el)?|voxel))?"
    r"|(vol|wt)?\.? ?%|percent|p\.?u\.?|md|(milli)?darcy|v/v|dec|frac(tion)?|ppm"
    r"|g/(cc|cm3|ml)|kg/m3|k?m/s|[kmg]pa|psi|g?api|ohm[-. ]?m"
)
_SIZE = re.compile(r"(?P<number>.*?\d\.?) ?(?P<unit>[^\W\d_]+)?( ?/ ?(px|pix(el)?|voxel))?")
_SIZE_HEADER = re.compile(rf"(pixel|voxel)_?size(_in)?(_({_SIZE_UNIT}))?")


def is_unit(text: str) -> bool:
    """Whether a cell holds only a unit, of length or of what is measured on core.

    >>> is_unit("mD"), is_unit("[g/cm³]"), is_unit("Mudstone")
    (True, True, False)
    """
    return bool(_UNIT.fullmatch(spelling_key(text).strip("()[] ")))


def parse_depth_unit(word: str) -> str | None:
    """The unit of depth that `word` spells, with or without a datum.

    >>> parse_depth_unit("Feet"), parse_depth_unit("mbsf"), parse_depth_unit("md")
    ('ft', 'm', None)
    """
    found = re.fullmatch(f"({DEPTH_UNIT})(?:{DATUM})?", spelling_key(word))
    return parse_unit(found[1]) if found else None


def split_header(header: str) -> list[str]:
    """A header's words in lower case.

    >>> split_header("CoreDepth [ft]")
    ['core', 'depth', 'ft']
    """
    return header_key(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header)).split("_")


def find_depth_units(text: str) -> set[str]:
    """The units of depth that a header, or a cell under it, names."""
    return {unit for word in split_header(text) if (unit := parse_depth_unit(word))}


def is_bracketed(text: str) -> bool:
    return text[:1] + text[-1:] in ("()", "[]")


def find_size_column(columns: list[str], units: dict[str, str]) -> str | None:
    """The one column such as "Voxel size (mm)" that gives a pixel size, and says in what unit."""
    sizes = [name for name in columns if _SIZE_HEADER.fullmatch(header_key(name))]
    known = [name for name in sizes if _find_factor(name) or _find_factor(units.get(name, ""))]
    return known[0] if len(known) == 1 else None


def parse_size(text: str, header: str, unit_row: str, what: str = "pixel size") -> float:
    """A pixel size, in the unit that its cell names, or else the units row or the header."""
    found = _SIZE.fullmatch(spelling_key(text)[:64])
    in_header, in_row = _find_factor(header), _find_factor(unit_row)
    if in_header and in_row and in_header != in_row:
        raise ValueError(f'"{header}" has "{unit_row}" under it. Give the {what} one unit.')
    named = (found and found["unit"]) or (unit_row if is_unit(unit_row) else "")
    factor = _find_factor(named) if named else in_row or in_header or 1.0
    number = found["number"] if found and is_numeral(found["number"]) else ""
    # No pixel is over a thousand micrometres, but 1,250 nm may well be 1.25 µm.
    if factor and factor < 1 and re.fullmatch(r"[1-9]\d{0,2},\d{3}", number):
        raise ValueError(f'the comma in "{text}" may mark decimals or thousands. Take it out.')
    size = parse_number(number.replace(",", "."))
    if not (factor and size and size > 0):
        typed = f"{text} {unit_row}" if not factor and named == unit_row else text
        raise ValueError(f'"{typed}" is not a {what}. Give micrometres, as a number above zero.')
    return float(f"{size * factor:.12g}")


def parse_bar_length(text: str, header: str, unit_row: str) -> float:
    """A scale bar's length, read as a pixel size is. Unlike that, it may be thousands.

    >>> parse_bar_length("0,5 mm", "bar_um", ""), parse_bar_length("200", "bar_um", "")
    (500.0, 200.0)
    """
    um = parse_size(text, header, unit_row, "bar length")
    if um < 100 and re.match(r"[1-9]\d?[.,]\d{3}(?![\d.,eE])", text):
        raise ValueError(f'the mark in "{text}" may be for decimals or thousands. Take it out.')
    return um


def _find_factor(text: str) -> float | None:
    """The micrometres in the unit that `text` names."""
    units = map(parse_unit, header_key(text).split("_"))
    return next((MICROMETRES_IN[unit] for unit in units if unit in _SIZE_UNITS), None)
