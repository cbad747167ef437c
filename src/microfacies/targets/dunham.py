"""Dunham's (1962) textures: their order, their colours, and the labels that lie between two."""

import re
from collections.abc import Iterable
from itertools import cycle

from natsort import natsorted

from microfacies.catalog.specimen import spelling_key

#: From all mud to no mud. The first two are mud-supported, the others grain-supported.
TEXTURES = ("mudstone", "wackestone", "packstone", "grainstone")
#: With those of Embry and Klovan (1971). These do not grade into each other.
UNORDERED = ("floatstone", "rudstone", "boundstone", "crystalline")
#: Okabe and Ito's colours, then Paul Tol's. Both sets were chosen for colour-blind readers.
_FIXED = ("#0072B2", "#56B4E9", "#F0E442", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#555555")
_OTHERS = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442"),
    *("#332288", "#999933", "#882255", "#44AA99", "#DDCC77", "#117733", "#AA4499", "#661100"),
)
_KNOWN = TEXTURES + UNORDERED
_SHORT = {
    short: rank
    for rank, name in enumerate(TEXTURES)
    for short in (name, name[0], f"{name[0]}st", name.removesuffix("stone"))
}
_BETWEEN = re.compile(r"\s*(?:[-–—/_\\+&]+|\bto\b|\s)\s*")


def sort_classes(classes: Iterable[str]) -> tuple[str, ...]:
    """Sort Dunham textures in their textural order, then other classes by name."""

    def place(name: str) -> int:
        key = spelling_key(name)
        return _KNOWN.index(key) if key in _KNOWN else len(_KNOWN)

    return tuple(sorted(natsorted(sorted(set(classes)), key=str.casefold), key=place))


def rank(name: str) -> int | None:
    """0 for mudstone to 3 for grainstone; None for any other class."""
    key = spelling_key(name)
    return TEXTURES.index(key) if key in TEXTURES else None


def choose_colours(classes: Iterable[str]) -> dict[str, str]:
    """A colour for each class. A Dunham texture has the same one in every run."""
    fixed = dict(zip(_KNOWN, _FIXED, strict=True))
    own = {name: fixed.get(spelling_key(name)) for name in classes}
    spare = cycle(colour for colour in _OTHERS if colour not in own.values())
    return {name: colour or next(spare) for name, colour in own.items()}


def name_mixture(one: str, other: str) -> str | None:
    """The name of the rock between two neighbouring textures.

    >>> name_mixture("Packstone", "Wackestone"), name_mixture("Mudstone", "Grainstone")
    ('wackestone–packstone', None)
    """
    pair = _pair_textures(rank(one), rank(other))
    return pair and "–".join(pair)


def parse_between(label: str) -> tuple[str, str] | None:
    """The two textures that a transitional label lies between.

    >>> parse_between("W/P"), parse_between("Bioclastic-Grainstone"), parse_between("M_1")
    (('wackestone', 'packstone'), None, None)
    """
    words = _BETWEEN.split(spelling_key(label))
    return _pair_textures(*map(_SHORT.get, words)) if len(words) == 2 else None


def is_either(label: str, answer: str) -> bool:
    """Whether the class `answer` is one of the two that `label` lies between."""
    at = _SHORT.get(spelling_key(answer))
    return at is not None and TEXTURES[at] in (parse_between(label) or ())


def _pair_textures(one: int | None, other: int | None) -> tuple[str, str] | None:
    if one is None or other is None or abs(one - other) != 1:
        return None
    return TEXTURES[min(one, other)], TEXTURES[max(one, other)]
