"""Folders that divide a data set for machine learning, and so are neither classes nor specimens."""

import re
from collections.abc import Sequence

from microfacies.catalog.specimen import spelling_key

_TRAIN = r"train(ing)?|trn|trainval|treino|treinamento|entrenamiento"
_HELD_OUT = (
    r"val(id|idate|idation|ida[cç][aã]o|idaci[oó]n)?|dev|test(ing|e)?|eval(uation)?|hold[-_ ]?out"
    r"|prueba"
)
_FILLER = r"(sets?|data(set)?|split|images?|imgs?)?"
_SPLIT = re.compile(rf"(?<![^\W\d_])(?:(?P<train>{_TRAIN})|{_HELD_OUT})[-_ ]?{_FILLER}(?![^\W\d_])")
_FOLD = re.compile(r"(k?fold|split|cv)[-_ ]?\d+", re.IGNORECASE)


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
