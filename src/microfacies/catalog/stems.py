"""Tell from their names which files show one specimen.

A stem runs through a specimen number and is followed by a field suffix: `sample_12_10X_1` and
`sample_12_2.5X_2` share `sample 12`, while `IMG_0001` and `mudstone(5)` have none. Where the
first number is a date or a well that leaves too few groups, the stem runs on to the next number.
When in doubt the rule joins files: that costs a little training data, where splitting would leak.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from microfacies.catalog.files import without_suffix
from microfacies.catalog.specimen import spelling_key

#: With this many groups, a prefix is taken as a stem even if its groups mix classes.
_ENOUGH_GROUPS = 6
_TOKEN = re.compile(
    r"""(?P<date>(?<!\d)(?:(?:19|20)\d\d([-_.]?)(?:0[1-9]|1[0-2])\2[0-3]\d
                          |[0-3]\d([-_.])[0-3]\d\3(?:19|20)\d\d)(?!\d))
      | (?P<optics>(?:(?:[0-6][.,]\d\d?|\d{1,3})x|(?<![^\W_])x(?:2[.,]5|[45]|[1-6]00?)
                   |(?<![^\W\d_])(?:ppl?|xpl?|cpl|xn))(?![^\W_]))
      | (?P<number>\d+)
      | (?P<word>[^\W\d_]+)""",
    re.VERBOSE,
)
_SPECIMEN_WORDS = frozenset(
    {"sample", "specimen", "plug", "section", "slide", "ts", "amostra", "lamina", "muestra"}
)


@dataclass(frozen=True)
class _Prefix:
    text: str
    #: Whether anything follows it in the name.
    suffixed: bool
    #: Whether the name itself shows that the prefix ends in a specimen number.
    evident: bool


def stems(names: Sequence[str], labels: Sequence[str | None]) -> list[str | None]:
    """The stem of each relative path, or None.

    >>> stems(["a/sample_12_10X_1.jpg", "a/Sample-12 2.5X.jpg", "a/IMG_0001.jpg"], "aaa")
    ['sample 12', 'sample 12', None]
    """
    prefixes = [_prefixes(without_suffix(name.rpartition("/")[2])) for name in names]
    found: list[str | None] = [None] * len(names)
    pending, level = list(range(len(names))), 0
    while pending:
        pending = [file for file in pending if len(prefixes[file]) > level]
        groups: defaultdict[str, list[int]] = defaultdict(list)
        for file in pending:
            groups[prefixes[file][level].text].append(file)
        stemmed = {
            text: files
            for text, files in groups.items()
            if any(prefixes[file][level].suffixed for file in files)
        }
        trial = {file: text for text, files in stemmed.items() for file in files}
        enough = _enough([trial.get(f, stem or f) for f, stem in enumerate(found)], labels)
        for text, files in stemmed.items():
            is_batch = len(files) > len(names) / 3 and len({labels[file] for file in files}) > 1
            if (enough and not is_batch) or any(prefixes[file][level].evident for file in files):
                for file in files:
                    found[file] = text
        pending, level = [file for file in pending if found[file] is None], level + 1
    return found


def folders(names: Sequence[str], labels: Sequence[str | None]) -> list[str | None]:
    """The folder of each relative path, where the folders are many enough to be specimens."""
    parents = [name.rpartition("/")[0] or None for name in names]
    groups = [parent or file for file, parent in enumerate(parents)]
    return parents if _enough(groups, labels) else [None] * len(names)


def _enough(groups: Sequence[object], labels: Sequence[str | None]) -> bool:
    """Whether these groups could be specimens, and leave most classes something to hold out."""
    by_class: Mapping[str | None, set[object]] = defaultdict(set)
    for group, label in zip(groups, labels, strict=True):
        by_class[label].add(group)
    splittable = sum(len(members) > 1 for members in by_class.values())
    count = len(set(groups))
    one_class_each = sum(map(len, by_class.values())) == count
    return 2 * splittable > len(by_class) and (count >= _ENOUGH_GROUPS or one_class_each)


def _prefixes(name: str) -> list[_Prefix]:
    """Each start of `name` that ends in a number, shortest first."""
    tokens = [(str(match.lastgroup), match[0]) for match in _TOKEN.finditer(spelling_key(name))]
    # One specimen may be photographed on two days, so a date gives way to a later stem.
    undated = [token for token in tokens if token[0] != "date"]
    if any(kind == "number" for kind, _ in undated[:-1]):
        tokens = undated
    words: list[str] = []
    prefixes = []
    for at, (kind, text) in enumerate(tokens):
        if kind == "optics":
            continue
        words.append(str(int(text)) if kind == "number" else text)
        if kind == "word":
            continue
        after_kind, after = tokens[at + 1] if at + 1 < len(tokens) else ("", "")
        if kind == "number" and at and tokens[at - 1][1] in _SPECIMEN_WORDS:
            return [_Prefix(" ".join(words), bool(after), evident=True)]
        is_well = bool(at) and tokens[at - 1][1] in ("well", "w")
        evident = kind == "number" and not is_well and after_kind == "optics"
        prefixes.append(_Prefix(" ".join(words), bool(after), evident))
    return prefixes
