"""Tell from their paths which files show one specimen.

A stem runs through a specimen number and is followed by a field suffix: `sample_12_10X_1` and
`sample_12_2.5X_2` share `sample 12`, while `IMG_0001` and `mudstone(5)` have none. Where the
first number is a date or a well that leaves too few groups, the stem runs on to the next number.
When in doubt the rule joins files: that costs a little training data, where splitting would leak.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

from microfacies.catalog.prefixes import Prefix, list_prefixes, normalise_name
from microfacies.catalog.splits import pool_splits

#: With this many groups, a prefix is taken as a stem even if its groups mix classes.
_ENOUGH_GROUPS = 6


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
