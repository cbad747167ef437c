"""What people's words in a cell mean: no value, no measurement, or a kind of light."""

import re

from microfacies.catalog.sheets.sheet import parse_number
from microfacies.catalog.specimen import spelling_key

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
