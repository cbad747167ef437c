"""Deal specimens into stratified folds that keep every group whole."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from natsort import natsorted
from numpy.typing import NDArray

from microfacies.arrays import Integers
from microfacies.catalog.specimen import Specimen, spelling_key
from microfacies.errors import MicrofaciesError, join_names
from microfacies.options import DEFAULTS
from microfacies.targets.target import Target

DEFAULT_FOLDS: int = DEFAULTS["folds"]
#: For a number, all specimens count as one class.
_NUMBERS = ""


class TooFewError(MicrofaciesError):
    """Nothing can be scored, though a model could still be fitted."""


@dataclass(frozen=True)
class Split:
    """Places in the list of specimens. No group is in two of the three sets."""

    training: Integers
    validation: Integers
    test: Integers
    fold: str | None = None
    validation_fold: str | None = None


@dataclass(frozen=True)
class Folds:
    """Which fold each specimen is tested in."""

    names: list[str]
    #: Each specimen's place in `names`, or -1 for one that is only ever trained on.
    of: Integers
    groups: Integers
    notes: list[str]
    #: The specimens that are tested but never learnt from.
    unfitted: NDArray[np.bool_]

    def make_splits(self, nested: bool, validated: bool) -> list[Split]:
        """One split a fold, or k×(k−1) where `nested`. `validated` sets the next fold aside."""
        count = len(self.names)
        if nested:
            return [self._split(t, v) for t in range(count) for v in range(count) if v != t]
        return [self._split(t, (t + 1) % count if validated else None) for t in range(count)]

    def _split(self, fold: int, validation_fold: int | None) -> Split:
        # A sheet's own folds may cut through a group. The rest of it is then not trained on.
        test = self.of == fold
        taken = np.isin(self.groups, self.groups[test])
        validation = (self.of == validation_fold) & ~taken & ~self.unfitted
        taken |= np.isin(self.groups, self.groups[validation]) | self.unfitted
        if taken.all() or (validation_fold is not None and not validation.any()):
            raise TooFewError(
                f"Fold {self.names[fold]} leaves nothing to learn from, because the other folds "
                "hold the same specimens. Give --folds to deal new folds."
            )
        return Split(
            np.flatnonzero(~taken),
            np.flatnonzero(validation),
            np.flatnonzero(test),
            self.names[fold],
            None if validation_fold is None else self.names[validation_fold],
        )


def make_folds(
    specimens: Sequence[Specimen],
    target: Target,
    groups: Integers,
    wanted: int | None,
    least: int,
    seed: int,
) -> Folds:
    """Make `wanted` folds, or take the sheet's own. A class needs `least` groups to be scored.

    A specimen with a transitional label joins its group's fold, or its own, or the next in turn.
    """
    strata = target.stratify([each.label or "" for each in specimens], wanted or DEFAULT_FOLDS)
    unfitted = np.array([stratum is None for stratum in strata])
    places = np.flatnonzero(~unfitted).tolist()
    fitted, bands = [specimens[at] for at in places], np.array([strata[at] for at in places])
    labels = bands if target.names else np.full(len(bands), _NUMBERS)
    names, own, notes = _assign_folds(fitted, labels, bands, groups[places], wanted, least, seed)
    of = np.full(len(specimens), -1)
    of[places] = own
    by_group = dict(zip(groups[of >= 0].tolist(), of[of >= 0].tolist(), strict=True))
    for turn, at in enumerate(np.flatnonzero(unfitted).tolist()):
        given = spelling_key(specimens[at].fold or "")
        fold = names.index(given) if given in names else turn % len(names)
        of[at] = by_group.setdefault(int(groups[at]), fold)
    return Folds(names, of, groups, notes, unfitted)


def _assign_folds(
    specimens: Sequence[Specimen],
    labels: NDArray[np.str_],
    strata: NDArray[np.str_],
    groups: Integers,
    wanted: int | None,
    least: int,
    seed: int,
) -> tuple[list[str], Integers, list[str]]:
    """Give the folds' names, each specimen's fold or -1, and notes for the user."""
    if wanted is not None and wanted < least:
        why = "to train and to test" if least == 2 else "to train, to validate and to test"
        raise MicrofaciesError(f"--folds is {wanted}, but it takes {least} {why}.")
    has_folds = any(specimen.fold for specimen in specimens)
    grouped_by = any(specimen.group for specimen in specimens)
    given = has_folds and wanted is None and not grouped_by
    units = [s.fold and spelling_key(s.fold) for s in specimens] if given else groups.tolist()

    by_class: defaultdict[str, set[object]] = defaultdict(set)
    for label, unit in zip(labels.tolist(), units, strict=True):
        by_class[label] |= {unit} - {None}
    scored = {label: len(held) for label, held in by_class.items() if len(held) >= least}
    notes = []
    if small := [f'"{name}" ({len(by_class[name])})' for name in by_class if name not in scored]:
        kind = "folds of the sheet" if given else "groups" if grouped_by else "separate specimens"
        message = f"Too small to score, with fewer than {least} {kind}: {join_names(small, 10)}."
        remedy = "Add specimens, or merge each with a similar class."
        if len(set(groups)) < len(groups) and not (given or grouped_by):
            remedy += (
                " Files that look like one specimen count as one: `inspect` shows the groups, and "
                "a sheet's specimen column, or --specimens files, changes them."
            )
        if len(by_class) == 1:
            raise TooFewError(f"Scoring takes at least {least} {kind}. Add specimens.")
        if len(scored) < 2:
            raise TooFewError(f"{message} That leaves no two classes to tell apart. {remedy}")
        notes.append(f"{message} They are learnt from, but left out of the score. {remedy}")

    eligible = np.isin(labels, list(scored)) & np.array([unit is not None for unit in units])
    of = np.full(len(specimens), -1)
    if given:
        names = natsorted({str(units[at]) for at in np.flatnonzero(eligible)})
        of[eligible] = [names.index(str(units[at])) for at in np.flatnonzero(eligible)]
        notes += _check_given_folds(specimens, of, groups)
        return names, of, notes

    # A class with fewer groups than there are folds is spread over as many as it can fill.
    count = min(wanted or DEFAULT_FOLDS, max(scored.values()))
    if count < (wanted or DEFAULT_FOLDS):
        holder = "there are only" if _NUMBERS in scored else "no class has over"
        notes.append(f"{count} folds, because {holder} {count} to hold out.")
    if has_folds:
        notes.append("The sheet's fold column gives way to --folds and --group-by.")
    of[eligible] = _stratify(strata[eligible], groups[eligible], count, seed)
    return [str(fold + 1) for fold in range(of.max() + 1)], of, notes


def _stratify(labels: np.ndarray, groups: Integers, count: int, seed: int) -> Integers:
    from sklearn.model_selection import StratifiedGroupKFold

    of = np.empty(len(labels), int)
    splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
    with warnings.catch_warnings(action="ignore"):
        for fold, (_, test) in enumerate(splitter.split(labels, labels, groups)):
            of[test] = fold
    return np.unique(of, return_inverse=True)[1]


def _check_given_folds(specimens: Sequence[Specimen], of: Integers, groups: Integers) -> list[str]:
    notes = []
    if blank := [specimen.name for specimen in specimens if not specimen.fold]:
        notes.append(f"No fold in the sheet, so learnt from but not scored: {join_names(blank)}.")
    placed = np.unique(np.column_stack([groups, of])[of >= 0], axis=0)
    numbers, folds = np.unique(placed[:, 0], return_counts=True)
    cut_groups = set(numbers[folds > 1])
    if cut := [s.name for s, g in zip(specimens, groups, strict=True) if g in cut_groups]:
        notes.append(
            f"The sheet puts files that look like one specimen in different folds: "
            f"{join_names(cut)}. None is trained on while another is scored."
        )
    return notes
