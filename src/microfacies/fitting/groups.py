"""Which specimens must stay in one fold, and which ones a model has seen."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from microfacies.catalog.specimen import Kind, spelling_key
from microfacies.catalog.stems import folders, stems
from microfacies.errors import listed
from microfacies.fitting.extract import Extracted
from microfacies.methods.method import Integers
from microfacies.views.fingerprint import matches, stacked

Pair = tuple[int, int]


@dataclass(frozen=True)
class Identity:
    """All that tells one specimen from another. A model keeps these for its training set."""

    name: str
    label: str
    named: bool
    paths: tuple[str, ...]
    digests: tuple[str, ...]
    fingerprints: tuple[bytes, ...]

    @classmethod
    def of(cls, item: Extracted) -> "Identity":
        return cls(
            item.specimen.name,
            item.specimen.label or "",
            item.specimen.named,
            tuple(dict.fromkeys(view.path for view in item.views)),
            tuple(view.digest for view in item.views),
            tuple(bytes.fromhex(view.fingerprint) for view in item.views),
        )


@dataclass(frozen=True)
class Grouping:
    #: One number a specimen.
    groups: Integers
    #: The rule in words. It goes wherever the score does.
    rule: str


def group(
    items: Sequence[Extracted], kind: Kind = "thin-section", by: str | None = None
) -> Grouping:
    """Join specimens that look like one, and those that share a value of the column `by`."""
    members = [Identity.of(item) for item in items]
    unnamed = [at for at, member in enumerate(members) if not member.named]
    paths, labels = [members[at].paths[0] for at in unnamed], [members[at].label for at in unnamed]
    own_stems = stems(paths, labels)
    by_stem = list(_sharing(zip(unnamed, own_stems, strict=True)))
    by_folder = list(_sharing(zip(unnamed, folders(paths, labels), strict=True)))
    by_pixels = duplicates(items)
    values = (item.specimen.group and spelling_key(item.specimen.group) for item in items)
    by_column = list(_sharing(enumerate(values)))

    rules, unit = [], "scan" if kind == "ct" else "file"
    if by:
        rules.append(f'each "{by}" held out whole')
    if len(unnamed) < len(members):
        rules.append("specimens as named, each held out whole")
    if by_stem:
        example = listed(members[at].name.rpartition("/")[2] for at in by_stem[0])
        rules.append(f"{unit}s whose names share a stem kept in one fold (such as {example})")
    if by_folder:
        rules.append(f"{unit}s of one folder kept in one fold")
    if unnamed and not (by_stem or by_folder):
        other = "other " if len(unnamed) < len(members) else ""
        rules.append(f"each {other}{unit} taken as its own specimen")
    named_groups = _components(len(members), by_stem + by_folder + by_column)
    groups = _components(len(members), by_stem + by_folder + by_column + by_pixels)
    if joined := int(named_groups.max() - groups.max()):
        rules.append(f"{joined} near-duplicate{'s' * (joined > 1)} kept with the original")
    return Grouping(groups, "; ".join(rules))


def duplicates(items: Sequence[Extracted]) -> list[Pair]:
    """The pairs of specimens, earlier first, that show the same picture."""
    members = [Identity.of(item) for item in items]
    return sorted(
        {(min(pair), max(pair)) for pair in _alike(members, members) if len(set(pair)) > 1}
    )


def seen(items: Sequence[Extracted], training: Sequence[Identity], by_name: bool) -> dict[int, str]:
    """The places in `items` of specimens that are among `training`, each with the evidence.

    The same pixels count under any name. With `by_name`, so does a new field of a training
    specimen, which only its specimen name or its stem, together with its label, can show.
    """
    members = [Identity.of(item) for item in items]
    found = {}
    if by_name:
        everyone = [*training, *members]
        keys = [(at, _name_key(member)) for at, member in enumerate(everyone) if member.named]
        if not all(member.named for member in everyone):
            labels = [spelling_key(member.label) for member in everyone]
            joint = stems([member.paths[0] for member in everyone], labels)
            keys += [(at, ("stem", stem, labels[at])) for at, stem in enumerate(joint) if stem]
        known = {key: everyone[at].name for at, key in keys if at < len(training)}
        for at, key in keys:
            if at >= len(training) and key in known:
                found[at - len(training)] = f"is named like {known[key]}, a training specimen"
    for new, old in _alike(members, training):
        found[new] = f"shows {training[old].name}, a training specimen"
    groups = group(items).groups
    touched = {groups[at]: members[at].name for at in found}
    for at, number in enumerate(groups):
        if number in touched:
            found.setdefault(at, f"goes with {touched[number]}, which was in training")
    return found


def _name_key(member: Identity) -> tuple[str, str, str]:
    return "name", spelling_key(member.name.rpartition("/")[2]), spelling_key(member.label)


def _sharing(keyed: Iterable[tuple[int, Hashable]]) -> Iterator[Pair]:
    """Pair each member with the first that has its key. A key of None joins nothing."""
    firsts: dict[Hashable, int] = {}
    for at, key in keyed:
        if key is not None and firsts.setdefault(key, at) != at:
            yield firsts[key], at


def _alike(these: Sequence[Identity], those: Sequence[Identity]) -> list[Pair]:
    """The pairs of specimens that have a view in common."""
    owners = [[at for at, m in enumerate(side) for _ in m.digests] for side in (these, those)]
    prints = [stacked([f for m in side for f in m.fingerprints]) for side in (these, those)]
    pairs = {(owners[0][this], owners[1][that]) for this, that in matches(*prints)}
    # A view that is mostly flat has too faint a fingerprint to match even itself.
    exact = {key: at for at, member in enumerate(those) for key in member.digests}
    for at, member in enumerate(these):
        pairs.update((at, exact[key]) for key in member.digests if key in exact)
    return sorted(pairs)


def _components(count: int, pairs: Sequence[Pair]) -> Integers:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    ends = np.array(pairs, int).reshape(-1, 2).T
    graph = coo_array((np.ones(len(pairs)), tuple(ends)), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1])
