"""Find the class names that are probably slips of the hand for another."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations

from microfacies.catalog.sheets.sheet import is_numeral, name_rows
from microfacies.catalog.specimen import Specimen

#: Codes such as `MCSt` and `MCcSt` differ by one letter on purpose, so a word must be this long.
_SHORTEST_WORD = 7
#: Every pair is compared, and more labels than this are no classes.
_MOST_CLASSES = 200
#: A mark counts between two digits, as in 2.1, and a sign counts at the end, as in A-.
_IDLE_MARKS = re.compile(
    r"[\s.,;:_?!]+$|^[\s.,;:_]+(?!\d)|(?<=[^\W\d])[-–\s.,;:_]+(?=\w)|(?<=\d)[-–\s.,;:_]+(?=[^\W\d])"
)
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\s_-]")


def describe_typos(specimens: Sequence[Specimen], sheet: str | None) -> list[str]:
    """A note for each class that looks like a slip for a commoner one."""
    members: defaultdict[str, list[Specimen]] = defaultdict(list)
    for specimen in specimens:
        if specimen.label:
            members[specimen.label].append(specimen)
    labels = [label for label in members if not is_numeral(label)]
    if len(labels) > _MOST_CLASSES:
        return []
    labels.sort(key=lambda label: (-len(members[label]), sum(not c.isalnum() for c in label)))
    notes: dict[str, str] = {}
    for usual, odd in combinations(labels, 2):
        if odd not in notes and is_slip(usual, odd):
            rows = [specimen.row for specimen in members[odd] if specimen.row]
            where = f"{name_rows(sheet, rows)}: " if sheet and rows else ""
            notes[odd] = (
                f'{where}"{odd}" ({len(members[odd])}) is probably a typo for "{usual}" '
                f"({len(members[usual])}), but is taken as a class of its own. If they are one "
                "class, spell them alike."
            )
    return list(notes.values())


def is_slip(one: str, other: str) -> bool:
    """Whether two labels differ only in spaces, stops or accents, or by a slip in a long word.

    >>> is_slip("Packstone", "Pack stone"), is_slip("Wackestone", "Wackstone")
    (True, True)
    >>> is_slip("Mudstone", "Rudstone"), is_slip("F1", "F2")
    (False, False)
    """
    one, other = map(_strip_accents, (one, other))
    if _IDLE_MARKS.sub("", one).casefold() == _IDLE_MARKS.sub("", other).casefold():
        return True
    words = [[word.lower() for word in _WORDS.findall(label)] for label in (one, other)]
    differing = [(a, b) for a, b in zip(*words, strict=False) if a != b]
    return len(words[0]) == len(words[1]) and len(differing) == 1 and _is_misspelt(*differing[0])


def _strip_accents(text: str) -> str:
    """Take the accents off Latin letters. In other scripts a mark makes another letter."""
    return re.sub("(?<=[A-Za-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFKD", text))


def _is_misspelt(one: str, other: str) -> bool:
    """Whether one letter is dropped, changed or swapped with the next.

    Real names differ in their first letter (mudstone, rudstone), in a last one that counts them
    (faciesa, faciesb), and as micro from macro.
    """
    short, long = sorted((one, other), key=len)
    at = next((at for at, letter in enumerate(short) if letter != long[at]), len(short))
    is_scale = one.replace("macro", "micro") == other.replace("macro", "micro")
    if len(long) < _SHORTEST_WORD or is_scale:
        return False
    if short[at:] == long[at : at + 2][::-1] + long[at + 2 :]:
        return True
    if at == len(long) - 1:
        return (len(short) < len(long) and long[-1] in "se") or long[:-1].endswith("ston")
    return at > 0 and long[at + 1 :] in (short[at:], short[at + 1 :])
