"""The Dunham (1962) textures that grade into each other."""

from collections.abc import Iterable

from natsort import natsorted

#: From all mud to no mud.
TEXTURES = ("mudstone", "wackestone", "packstone", "grainstone")


def in_order(classes: Iterable[str]) -> tuple[str, ...]:
    """Dunham textures in their textural order, then other classes by name."""
    return tuple(sorted(natsorted(sorted(set(classes)), key=str.casefold), key=_rank))


def mixed_name(one: str, other: str) -> str | None:
    """The name of the rock between two neighbouring textures.

    >>> mixed_name("Packstone", "Wackestone"), mixed_name("Mudstone", "Grainstone")
    ('wackestone–packstone', None)
    """
    low, high = sorted((_rank(one), _rank(other)))
    return f"{TEXTURES[low]}–{TEXTURES[high]}" if high == low + 1 < len(TEXTURES) else None


def _rank(name: str) -> int:
    return TEXTURES.index(name.casefold()) if name.casefold() in TEXTURES else len(TEXTURES)
