"""Which specimens must stay in one fold."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import msgspec

from microfacies.arrays import Integers
from microfacies.catalog.specimen import Kind, spelling_key
from microfacies.catalog.stems import (
    count_majority_labels,
    find_specimen_folders,
    find_stems,
    has_enough_groups,
    pool_splits,
)
from microfacies.embedding.candidates import Pair
from microfacies.embedding.copies import find_copies, is_retaken
from microfacies.embedding.extract import Extracted
from microfacies.embedding.overlaps import find_components, find_overlaps
from microfacies.errors import join_names
from microfacies.runtime.workstore import WorkStore, digest
from microfacies.views.fingerprint import Relief, stack_sketches, thin_fingerprint

#: A scan's slices overlap so much that this many of them find any copy of it.
_PROBES_A_SOURCE = 8
_PURE = 0.9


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

    def thin(self) -> "Identity":
        """Keep too little of each view's fingerprint to make out the rock, as a model must."""
        return replace(self, fingerprints=tuple(map(thin_fingerprint, self.fingerprints)))

    @property
    def is_folder(self) -> bool:
        """Whether a folder names it, which is less sure than a sheet's `specimen` column."""
        return self.named and self.paths[0].startswith(f"{self.name}/")


class Likeness(NamedTuple):
    """Pairs of specimens, earlier first."""

    #: They have a picture in common.
    copies: list[Pair]
    #: They have rock in common: one field in two lights, fields that overlap, or a crop.
    overlaps: list[Pair]

    def select(self, places: Sequence[int]) -> "Likeness":
        """The pairs within the rising `places`, numbered by their order there."""
        new = {old: at for at, old in enumerate(places)}
        return Likeness(*([(new[a], new[b]) for a, b in p if a in new and b in new] for p in self))


@dataclass(frozen=True)
class Grouping:
    #: One number a specimen.
    groups: Integers
    #: The groups without the column that the user groups by.
    specimen_groups: Integers
    #: The rule in words. It goes wherever the score does.
    rule: str
    #: Whether, for want of names or folders, some files were taken as specimens by themselves.
    is_ungrouped: bool
    #: The pairs of specimens, earlier first, that show the same picture.
    duplicates: list[Pair]
    #: The pairs that show the same rock in different pictures.
    overlaps: list[Pair]


def group_specimens(
    items: Sequence[Extracted], kind: Kind, by: str | None = None, likeness: Likeness | None = None
) -> Grouping:
    """Join specimens that look like one, and those that share a value of the column `by`.

    Their `likeness` takes most of the time, so give it if it is known.
    """
    members = [Identity.of(item) for item in items]
    values = [item.specimen.group and spelling_key(item.specimen.group) for item in items]
    by_stem, by_folder = _pair_loose_files(members, values)
    by_stem += _pair_specimen_folders(members, values)
    by_names = by_stem + by_folder + _pair_by_key(enumerate(values))
    copies, overlaps = likeness or find_likeness(members)

    rules, unit = [], "scan" if kind == "ct" else "file"
    unnamed = sum(not member.named for member in members)
    if by:
        rules.append(f'each "{by}" held out whole')
    if unnamed < len(members):
        rules.append("specimens as named, each held out whole")
    if by_stem:
        example = join_names(members[at].name for at in by_stem[0])
        rules.append(f"names that share a stem kept in one fold (such as {example})")
    if by_folder:
        rules.append(f"{unit}s of one folder kept in one fold")
    if is_ungrouped := bool(unnamed) and not (by_stem or by_folder):
        rules.append(f"each {'other ' * (unnamed < len(members))}{unit} taken as its own specimen")
    named, copied, groups = (
        find_components(len(members), by_names + more) for more in ([], copies, copies + overlaps)
    )
    if joined := int(named.max() - copied.max()):
        rules.append(f"{joined} near-duplicate{'s' * (joined > 1)} kept with the original")
    if joined := int(copied.max() - groups.max()):
        rules.append(f"{joined} kept with another that shows the same rock (a pair or an overlap)")
    alone = find_components(len(members), by_stem + by_folder + copies + overlaps) if by else groups
    return Grouping(groups, alone, "; ".join(rules), is_ungrouped, copies, overlaps)


def _pair_loose_files(
    members: Sequence[Identity], scopes: Sequence[str | None]
) -> tuple[list[Pair], list[Pair]]:
    """The pairs, by stem and by folder, among files that the user put in no specimen."""
    loose = [at for at, member in enumerate(members) if not member.named]
    paths, labels = [members[at].paths[0] for at in loose], [members[at].label for at in loose]
    own_stems, own_folders = find_stems(paths, labels), find_specimen_folders(paths, labels)
    by_stem, by_folder = (
        _pair_by_key(zip(loose, keys, strict=True), scopes) for keys in (own_stems, own_folders)
    )
    if by_stem and by_folder:
        groups = find_components(len(members), by_stem + by_folder)[loose]
        if not has_enough_groups(groups.tolist(), labels):
            # They cut across each other, so only one can be the specimens: these keep to a class.
            stems, folders = (count_majority_labels(k, labels) for k in (own_stems, own_folders))
            return ([], by_folder) if folders > stems else (by_stem, [])
    return by_stem, by_folder


def _pair_specimen_folders(members: Sequence[Identity], scopes: Sequence[str | None]) -> list[Pair]:
    """The pairs in which a folder holds only a part of a specimen, as `10x/` or `TS14_xpl/` do."""
    guessed = [at for at, member in enumerate(members) if member.is_folder or not member.named]
    if not any(members[at].is_folder for at in guessed):
        return []
    labels = [members[at].label for at in guessed]
    names = [members[at].name + "/field" * members[at].named for at in guessed]
    pairs = _pair_by_key(zip(guessed, find_stems(names, labels, evident=True), strict=True), scopes)
    # A specimen's folder may be in both `train/` and `test/`.
    pooled = zip(guessed, pool_splits(names), strict=True)
    pairs += _pair_by_key(((at, name) for at, name in pooled if members[at].named), scopes)

    owners = [at for at in guessed for _ in members[at].paths]
    labels = [members[at].label for at in owners]
    found = find_stems([path for at in guessed for path in members[at].paths], labels, evident=True)
    # Every folder may have its own 1_ppl.jpg. Such stems mix the classes, and are no specimens.
    if count_majority_labels(found, labels) > _PURE * len(labels):
        pairs += _pair_by_key(zip(owners, found, strict=True), scopes)
    return pairs


def _pair_by_key(
    keyed: Iterable[tuple[int, Hashable]], scopes: Sequence[str | None] | None = None
) -> list[Pair]:
    """Pair each member with the first that has its key. A key of None joins nothing.

    With `scopes`, a key holds within one scope: each well may count its specimens from 1.
    """
    firsts: dict[Hashable, int] = {}
    pairs = (
        (firsts.setdefault((key, scopes and scopes[at]), at), at)
        for at, key in keyed
        if key is not None
    )
    return [(first, at) for first, at in pairs if first != at]


def recall_likeness(items: Sequence[Extracted], store: WorkStore) -> Likeness:
    """What `find_likeness` finds among `items`. A rerun takes it from the work store."""
    key = digest("likeness-1", [[(view.digest, view.box) for view in item.views] for item in items])
    if (stored := store.get(key)) is None:
        stored = msgspec.json.encode(find_likeness([Identity.of(item) for item in items]))
        store.put(key, stored)
    return msgspec.json.decode(stored, type=Likeness)


def find_likeness(members: Sequence[Identity], known: int = 0) -> Likeness:
    """Which specimens show the same rock, by their pixels alone.

    No overlaps are sought among the first `known`, such as those that a model was trained on.
    """
    views = [(at, each) for at, member in enumerate(members) for each in member.fingerprints]
    probes = [
        (at, each)
        for at, m in enumerate(members)
        for each in m.fingerprints[:: max(1, len(m.digests) // (_PROBES_A_SOURCE * len(m.paths)))]
    ]
    copies: set[Pair] = set()
    overlaps: set[Pair] = set()
    sketches = (stack_sketches([each for _, each in side]) for side in (probes, views))
    for this, that in find_copies(*sketches):
        (one, mine), (other, theirs) = probes[this], views[that]
        if one != other:
            found = overlaps if is_retaken(mine, theirs) else copies
            found.add((min(one, other), max(one, other)))
    # A view that is mostly flat has too faint a fingerprint to match even itself.
    copies.update(_pair_by_key((at, key) for at, m in enumerate(members) for key in m.digests))

    reliefs = [(at, relief) for at, each in views if (relief := Relief.of(each))]
    # Copies count as one, or they would take up each other's candidates.
    owners = find_components(len(members), list(copies))[[at for at, _ in reliefs]]
    known_views = sum(at < known for at, _ in reliefs)
    for this, that in find_overlaps([relief for _, relief in reliefs], owners, known_views):
        overlaps.add((reliefs[this][0], reliefs[that][0]))
    return Likeness(sorted(copies), sorted(overlaps - copies))
