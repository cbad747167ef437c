"""Which new specimens a model was trained on, and so must not be scored on."""

from collections.abc import Sequence
from typing import NamedTuple

from microfacies.catalog.files import strip_suffix
from microfacies.catalog.specimen import Kind, Specimen, spelling_key
from microfacies.catalog.stems import (
    find_specimen_folders,
    find_stems,
    list_prefixes,
    normalise_name,
)
from microfacies.embedding.extract import Extracted
from microfacies.embedding.groups import Identity, Likeness, find_likeness, group_specimens
from microfacies.embedding.overlaps import find_components

Keys = set[tuple[str, str]]


class Leaks(NamedTuple):
    #: The evidence against each specimen that was in training, by its place.
    reasons: dict[int, str]
    #: Whether for some of them it is only a name.
    is_by_name: bool
    #: Among the new specimens, found on the way.
    likeness: Likeness


def find_leaks(
    items: Sequence[Extracted], training: Sequence[Identity], kind: Kind, by_name: bool
) -> Leaks:
    """Find which of `items` are among `training`.

    The same rock counts under any name. With `by_name`, so does a new field of a training
    specimen, which only its name, together with its label, can show.
    """
    members = [Identity.of(item) for item in items]
    likeness = find_likeness([*training, *members], known=len(training))
    among_new = likeness.select(range(len(training), len(training) + len(members)))
    namesakes = _match_names(training, members, kind) if by_name else {}
    namesakes = {at: why for at, why in namesakes.items() if not _is_nameless(items[at].specimen)}
    shown = _match_pixels(likeness, training, len(members))
    found = namesakes | shown
    if 0 < len(found) < len(items):
        groups = group_specimens(items, kind, likeness=among_new).groups
        touched = {(groups[at], members[at].label): members[at].name for at in found}
        for at, member in enumerate(members):
            if mate := touched.get((groups[at], member.label)):
                found.setdefault(at, f"goes with {mate}, which was in training")
    return Leaks(found, bool(namesakes.keys() - shown.keys()), among_new)


def _is_nameless(specimen: Specimen) -> bool:
    """Whether it is an array from a list, whose name is only its place there."""
    return not specimen.named and any(not source.files for source in specimen.sources)


def _match_names(
    training: Sequence[Identity], new: Sequence[Identity], kind: Kind
) -> dict[int, str]:
    """The evidence against each of `new` that has a training specimen's name and label."""
    keys = _list_names([*training, *new], kind)
    known = list(zip(training, keys, strict=False))
    by_sure = {key: member.name for member, (sure, _) in known for key in sure}
    by_any = {key: member.name for member, (_, possible) in known for key in possible} | by_sure
    found = {}
    for at, (sure, possible) in enumerate(keys[len(training) :]):
        namesakes = [by_any.get(key) for key in sure] + [by_sure.get(key) for key in possible]
        if namesake := min(filter(None, namesakes), default=None):
            found[at] = f"is named like {namesake}, a training specimen"
    return found


def _match_pixels(likeness: Likeness, training: Sequence[Identity], count: int) -> dict[int, str]:
    """The evidence against each of the `count` specimens that follow `training` in `likeness`."""
    first = len(training)
    # A copy of an overlap, or the other light of one, would have shared its fold too.
    chains = find_components(first + count, likeness.copies + likeness.overlaps).tolist()
    trained = dict(zip(chains, range(first), strict=False))
    chained = [(trained[chain], at) for at, chain in enumerate(chains) if chain in trained]
    return {
        new - first: f"{how} {training[old].name}, a training specimen"
        for how, pairs in (
            ("is joined by pairs or overlaps to", chained),
            ("shows the same rock as", likeness.overlaps),
            ("shows", likeness.copies),
        )
        for old, new in pairs
        if old < first <= new
    }


def _list_names(members: Sequence[Identity], kind: Kind) -> list[tuple[Keys, Keys]]:
    """For each member, the names that are surely its specimen's, and those that may be.

    The two sets may be laid out differently, so a folder must be able to match a file's stem.
    """
    labels = [spelling_key(member.label) for member in members]
    paths = [member.paths[0] for member in members]
    stems, folders, keys = find_stems(paths, labels), find_specimen_folders(paths, labels), []
    for member, label, stem, folder in zip(members, labels, stems, folders, strict=True):
        own = [list_prefixes(path) for path in member.paths]
        sure = {p.text for each in own for p in each[:1] if p.worded and p.suffixed}
        possible = {p.text for each in own for p in each[:3] if p.suffixed}
        possible |= {normalise_name(part) for path in member.paths for part in path.split("/")[:-1]}
        if member.named or kind == "ct":
            sure.add(normalise_name(strip_suffix(member.name.rpartition("/")[2])))
        if not member.named:
            sure |= {stem or "", (folder or "").rpartition("/")[2]}
        sure -= {"", normalise_name(label)}
        keys.append(({(text, label) for text in sure}, {(text, label) for text in possible}))
    return keys
