"""Tell from their paths which files show one specimen, and which folders are only a split.

A stem runs through a specimen number and is followed by a field suffix: `sample_12_10X_1` and
`sample_12_2.5X_2` share `sample 12`, while `IMG_0001` and `mudstone(5)` have none. Where the
first number is a date or a well that leaves too few groups, the stem runs on to the next number.
When in doubt the rule joins files: that costs a little training data, where splitting would leak.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

from microfacies.catalog.files import strip_suffix
from microfacies.catalog.specimen import spelling_key

#: With this many groups, a prefix is taken as a stem even if its groups mix classes.
_ENOUGH_GROUPS = 6
_TOKEN = re.compile(
    r"""(?P<date>(?<!\d)(?:(?:19|20)?\d\d([-_.]?)(?:0[1-9]|1[0-2])\2[0-3]\d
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
_FIELD_WORDS = frozenset({"field", "fov", "view", "tile", "img", "image", "photo", "pic", "dsc"})
Token = tuple[str, str]

# Folders that divide a data set for machine learning, and so are neither classes nor specimens.
_TRAIN = r"train(ing)?|trn|trainval|treino|treinamento|entrenamiento"
_HELD_OUT = (
    r"val(id|idate|idation|ida[cç][aã]o|idaci[oó]n)?|dev|test(ing|e)?|eval(uation)?|hold[-_ ]?out"
    r"|prueba"
)
_FILLER = r"(sets?|data(set)?|split|images?|imgs?)?"
_SPLIT = re.compile(rf"(?<![^\W\d_])(?:(?P<train>{_TRAIN})|{_HELD_OUT})[-_ ]?{_FILLER}(?![^\W\d_])")
_FOLD = re.compile(r"(k?fold|split|cv)[-_ ]?\d+", re.IGNORECASE)


@dataclass(frozen=True)
class Prefix:
    """A start of a file's name that could name its specimen."""

    text: str
    #: Whether the name also tells which field of the specimen this is.
    suffixed: bool
    #: Whether the name itself suggests that the prefix ends in a specimen number.
    evident: bool = False
    #: Whether a word such as "sample" says so.
    worded: bool = False


def find_stems(
    paths: Sequence[str], labels: Sequence[str], evident: bool = False
) -> list[str | None]:
    """The stem that each relative path shares with another, or None.

    With `evident`, only where the name itself marks the specimen number.

    >>> find_stems(["a/sample_12_10X_1.jpg", "a/Sample-12 2.5X.jpg", "a/IMG_0001.jpg"], "aaa")
    ['sample 12', 'sample 12', None]
    """
    candidates = [
        _list_candidates(path, label, evident) for path, label in zip(paths, labels, strict=True)
    ]
    found: list[str | None] = [None] * len(paths)
    for rank in range(max(map(len, candidates), default=0)):
        groups: defaultdict[str, dict[int, Prefix]] = defaultdict(dict)
        for file, own in enumerate(candidates):
            if found[file] is None and rank < len(own):
                groups[own[rank].text][file] = own[rank]
        taken = set(found)
        shared = {
            text: files
            for text, files in groups.items()
            if text in taken or (len(files) > 1 and any(p.suffixed for p in files.values()))
        }
        trial = {file: text for text, files in shared.items() for file in files}
        many = has_enough_groups(
            [trial.get(file, stem or file) for file, stem in enumerate(found)], labels
        )
        for text, files in shared.items():
            is_batch = len(files) > len(paths) / 3 and len({labels[file] for file in files}) > 1
            if (many or any(p.evident for p in files.values())) and not is_batch:
                for file in files:
                    found[file] = text
    return found


def _list_candidates(path: str, label: str, evident: bool) -> list[Prefix]:
    candidates = []
    for prefix in list_prefixes(path):
        if prefix.evident or not evident:
            candidates.append(prefix)
        if prefix.worded:
            # Each class may count its specimens from 1.
            text = f"{prefix.text} of {label}"
            candidates.append(replace(prefix, text=text, suffixed=True, evident=False))
    return candidates


def find_specimen_folders(paths: Sequence[str], labels: Sequence[str]) -> list[str | None]:
    """The folder of each path, at the first depth with enough folders for them to be specimens."""
    parts = [
        list(filter(None, map(normalise_name, path.split("/")[:-1]))) for path in pool_splits(paths)
    ]
    for depth in range(1, max(map(len, parts), default=0) + 1):
        parents = ["/".join(each[:depth]) if len(each) >= depth else None for each in parts]
        if has_enough_groups([parent or file for file, parent in enumerate(parents)], labels):
            return parents
    return [None] * len(paths)


def has_enough_groups(groups: Sequence[Hashable], labels: Sequence[str]) -> bool:
    """Whether these groups could be specimens, and leave two classes something to hold out."""
    pairs = set(zip(groups, labels, strict=True))
    per_class = Counter(label for _, label in pairs)
    splittable = sum(count > 1 for count in per_class.values())
    count = len(set(groups))
    return splittable >= min(2, len(per_class)) and (count >= _ENOUGH_GROUPS or len(pairs) == count)


def count_majority_labels(groups: Sequence[Hashable], labels: Sequence[str]) -> int:
    """How many files have the commonest label of their group. None is a group of one."""
    counts = Counter(zip(groups, labels, strict=True))
    most = {group: count for (group, _), count in reversed(counts.most_common())}
    return sum(count for group, count in most.items() if group is not None) + groups.count(None)


def normalise_name(name: str) -> str:
    """`name` in one spelling, without magnification or light: "TS-03_10x" gives "ts 3"."""
    return _join_tokens(_tokenise(name))


def list_prefixes(path: str) -> list[Prefix]:
    """The candidates for a relative path's stem, likeliest first."""
    *folders, name = strip_suffix(path).split("/")
    if folders and not any(kind == "number" for kind, _ in _tokenise(name)):
        name = f"{folders[-1]} {name}"  # As in P3_40um/recon.
    tokens = _tokenise(name)
    has_optics = any(kind == "optics" for kind, _ in _tokenise(path))
    ends = [at for at, (kind, _) in enumerate(tokens) if kind in ("number", "date")]
    named = [at for at in ends if at and _is_specimen_word(tokens[at - 1])]
    worded = next((at for at in named if tokens[at - 1][1] in _SPECIMEN_WORDS), None)

    def make_prefix(start: int, end: int) -> Prefix:
        after = tokens[end + 1][0] if end + 1 < len(tokens) else None
        is_well = bool(end) and tokens[end - 1][1] in ("well", "w")
        evident = tokens[end][0] == "number" and after == "optics" and not is_well
        text = _join_tokens(tokens[start : end + 1])
        return Prefix(text, bool(after) or has_optics, evident or end == worded, end == worded)

    # A specimen may be photographed on two days, or as "overview" and "detail".
    start = 0
    if worded is not None and worded == ends[0]:
        start = worded - 1
    elif named and tokens[ends[0]][0] == "date" and named[0] > ends[0]:
        start = ends[0] + 1
    first = worded or start
    from_start = [make_prefix(start, end) for end in ends if end >= first]
    # Last come those that skip a camera's counter or a time, as in 009_A13_ppl.
    return from_start + [make_prefix(end - 1, end) for end in named if end - 1 > start]


def _is_specimen_word(token: Token) -> bool:
    return token[0] == "word" and token[1] not in _FIELD_WORDS


def _tokenise(name: str) -> list[Token]:
    return [(str(match.lastgroup), match[0]) for match in _TOKEN.finditer(spelling_key(name))]


def _join_tokens(tokens: list[Token]) -> str:
    return " ".join(
        text.lstrip("0") or "0" if kind == "number" else text
        for kind, text in tokens
        if kind != "optics"
    )


def pool_splits(names: Sequence[str]) -> list[str]:
    """Each path as it would be with no split.

    >>> pool_splits(["Train/Packstone/1.jpg", "test_set/Packstone/2.jpg"])
    ['Packstone/1.jpg', 'Packstone/2.jpg']
    """
    inner, _ = find_splits(names)
    return [inner[name] if "/" in inner.get(name, "") else name for name in names]


def find_splits(names: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """Each path as it would be with no split, and the split's folders; nothing where there is none.

    The split lies above the classes, or just inside each. A path that is beside a split which
    lies above the classes has no class, so only its last part is given.
    """
    paths = [name.split("/") for name in names]
    tops = {parts[0] for parts in paths if parts[1:]}
    for level in (0, 1):
        folders = {parts[level] for parts in paths if parts[level + 1 :]}
        found = {f: match for f in folders if (match := _SPLIT.search(spelling_key(f)))}
        has_both = len({bool(match["train"]) for match in found.values()}) == 2
        # Classes may be called "test" or "foram test", and specimens "Test 1" and "Test 2".
        plain = [f for f, match in found.items() if match[0] == match.string]
        if has_both or (level == 0 and len(plain) == len(folders) > 0):
            break
    else:
        return {}, []
    holds_classes = level == 0 or len(tops) == 1 or all(map(_FOLD.fullmatch, tops))
    inner = {}
    for name, parts in zip(names, paths, strict=True):
        if parts[level + 1 :] and parts[level] in found:
            inner[name] = "/".join([*parts[: 0 if holds_classes else 1], *parts[level + 1 :]])
        else:
            inner[name] = parts[-1] if holds_classes else name
    return inner, sorted(found)
