"""Units of length, for pixel sizes and for depths."""

import re

#: For each unit, the micrometres in it and a pattern for its spellings in lower case.
LENGTHS = {
    "nm": (1e-3, "nm|nanomet(?:er|re)s?"),
    # With the micro sign, Greek mu, or ImageJ's escape for the first.
    "um": (1.0, r"(?:u|\u00b5|\u03bc|\\u00b5)m|microns?|micromet(?:er|re)s?"),
    "mm": (1e3, "mm|millimet(?:er|re)s?"),
    "cm": (1e4, "cm|centimet(?:er|re)s?"),
    "inch": (25400.0, "inch(?:es)?"),
    "ft": (304800.0, "ft|f|feet|foot|'"),
    "m": (1e6, "m|met(?:er|re|ro)s?"),
}
MICROMETRES_IN = {unit: um for unit, (um, _) in LENGTHS.items()}


def parse_unit(word: str) -> str | None:
    """The key of `LENGTHS` that `word` spells, if any.

    >>> parse_unit("Microns"), parse_unit("µm"), parse_unit("feet"), parse_unit("pixel")
    ('um', 'um', 'ft', None)
    """
    word = word.strip().lower()
    return next((unit for unit, (_, form) in LENGTHS.items() if re.fullmatch(form, word)), None)
