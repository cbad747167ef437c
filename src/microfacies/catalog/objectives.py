"""The power of the objective that a field was taken with, as a cell or a path states it.

A wrong objective refers good specimens, so a path that leaves any doubt states none.
"""

import re
from collections import defaultdict
from collections.abc import Iterable

from microfacies.catalog.specimen import spelling_key

#: The powers that are made. 1X is left out, since `x1` is nearly always a counter.
_POWERS = frozenset(
    {1.25, 1.5, 1.6, 2, 2.5, 3.2, 4, 5, 6.3, 10, 16, 20, 25, 32, 40, 50, 60, 63, 100}
)
_IN_CELL = re.compile(
    r"(?:[^\W\d]+[ .-]+)*?[x×]? ?(\d{1,4}(?:[.,]\d\d?)?) ?[x×]?(?: ?/ ?[01]?[.,]\d+)?(?: [^\W\d]+)*"
)
_NUMBER = r"2[_-]5|1[_-]25|6[_-]3|\d+(?:[.,p]\d+)?"
_IN_NAME = re.compile(
    rf"(?:(?<![^\W_])(?<!@)(?<!\d[.,])|(?<=obj)|(?<=mag))(?:({_NUMBER})[x×]|[x×]({_NUMBER}))"
    r"(?=[px]pl|[\W_]|$)(?! ?[x×] ?\d)",
    re.IGNORECASE,
)
_COORDINATE = re.compile(r"(?<![^\W_])(y[-=]?\d+|\d+y)(?![^\W_])", re.IGNORECASE)
#: A sample such as `4X-12`, or a core of ocean drilling such as `U1467B-10X-2W`.
_SAMPLE = re.compile(r"^\D*\d+X-\d|\d{3}[A-Z][-_ ]\d+X(?![^\W_])")
_BEFORE_A_NUMBER = re.compile(r"(?<![a-z])(sample|specimen|section|slide|plug|ts)[-_ ]$", re.I)
_DIGITS = re.compile(r"\d+")


def parse_objective(cell: str) -> float | None:
    """The power in a sheet's cell, or None where it cannot be understood.

    Any power is believed here, since a lab may count its eyepiece or its zoom in.

    >>> [parse_objective(cell) for cell in ("x10", "2,5×", "Plan 40x/0.65", "low")]
    [10.0, 2.5, 40.0, None]
    """
    found = _IN_CELL.fullmatch(spelling_key(cell)[:64])
    return (float(found[1].replace(",", ".")) or None) if found else None


def find_objectives(paths: Iterable[str]) -> dict[str, float]:
    """The power of each path that states one, in its file's name or else its nearest folder.

    The paths are read together, because `x10` among `x9` and `x11` is only a counter.

    >>> find_objectives(["TS14/10x/1.jpg", "TS14/10x/2_2.5X.jpg", "TS14/512x512.jpg"])
    {'TS14/10x/1.jpg': 10.0, 'TS14/10x/2_2.5X.jpg': 2.5}
    """
    parts = {path: path.split("/")[::-1] for path in paths}
    names = {name for each in parts.values() for name in each}
    found = {name: each for name in names if (each := list(_IN_NAME.finditer(name)))}
    odd: defaultdict[str, set[float]] = defaultdict(set)
    counted = set()
    for match in (match for each in found.values() for match in each):
        if _parse_power(match) not in _POWERS:
            odd[_name_series(match)].add(_parse_power(match))
        if before := re.fullmatch(r"(.*?)\d+[_-]", match.string[: match.start()]):
            counted.add((before[1], match[0].lower()))
    stated = {
        name: {_settle(match, counted) for match in each if len(odd[_name_series(match)]) < 2}
        & _POWERS
        for name, each in found.items()
        if not (_COORDINATE.search(name) or _SAMPLE.search(name))
    }
    nearest = {
        path: next(filter(None, map(stated.get, each)), set()) for path, each in parts.items()
    }
    return {path: float(min(powers)) for path, powers in nearest.items() if len(powers) == 1}


def _parse_power(match: re.Match[str]) -> float:
    return float(re.sub(r"\D", ".", match[1] or match[2]))


def _name_series(match: re.Match[str]) -> str:
    """What a name shares with the others of its series, up to the end of the match."""
    return _DIGITS.sub("0", match.string[: match.end()].lower())


def _settle(match: re.Match[str], counted: set[tuple[str, str]]) -> float:
    """The power, given that `2_5x` is number 2 at 5X after `sample_`, or where there is a `3_5x`.

    `counted` holds what stands before and after each counter that a power follows.
    """
    before, (_, *last) = match.string[: match.start()], re.split("[_-]", match[0].lower())
    if match[1] and last and (_BEFORE_A_NUMBER.search(before) or (before, last[0]) in counted):
        return float(last[0][:-1])
    return _parse_power(match)
