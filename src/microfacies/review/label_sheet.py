"""Decisions as a sheet that `train --labels` reads as it is."""

import codecs
import re
from bisect import bisect
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from microfacies.catalog.objectives import find_objectives
from microfacies.catalog.sheets.sheet import header_key
from microfacies.catalog.specimen import Source, spelling_key
from microfacies.outputs.tables import write_csv
from microfacies.record import Row
from microfacies.results.decisions import Decisions, Standing
from microfacies.review.cards import Card, Headings
from microfacies.targets.dunham import parse_between

SHEET_NAME = "labels.csv"
_OF_DECISION = {
    "review_action": "action",
    "review_predicted": "predicted",
    "review_by": "who",
    "review_time": "when",
}
#: `train` gives these a meaning, which a carried column of the same name did not have.
_RESERVED = ("path", "label", "specimen", "fold", "pixel_size_um", "bar_um")
_FORMULA = re.compile(r"(?![-+]?[\d.,]+$)[-+=@]")


def write_sheet(
    path: Path,
    cards: Sequence[Card],
    decisions: Decisions,
    describe_source: Callable[[str], Source | None],
    headings: Headings,
    with_folds: bool = True,
) -> None:
    """A row for each file of each specimen that has a label, a decision or a note.

    `path` is a scratch file, which the caller then puts in place.
    """
    headers = _choose_headers((name for card in cards for name in card.facts), headings)
    labelled = [card for card in cards if decisions.find_label(card.name, card.given)]
    folds = {card.fold for card in labelled}
    # `train` needs a fold for each label, and several folds. Until then they are only carried.
    fold_header = "fold" if with_folds and len(folds) > 1 and all(folds) else "sheet_fold"
    has_folds = any(card.fold for card in cards)
    is_named = _needs_names(cards)
    rows: list[Row] = []
    for card in cards:
        state = decisions.standing.get(card.name, Standing())
        if not (card.given or state.decision or state.note):
            continue
        shared: Row = {"specimen": card.name} if is_named else {}
        shared["label"] = None
        if has_folds:
            shared[fold_header] = card.fold
        shared |= {headers[name]: value for name, value in card.facts.items()}
        if "; " in card.facts.get("light", ""):  # Each file has its own.
            shared["light"] = None
        shared.setdefault("review_action", None)  # It tells `train` that the labels are classes.
        shared |= _describe_review(card, state, decisions)
        for file in (card.paths if is_named else card.paths[:1]) or [card.name]:
            typed = file if is_named else card.name
            row = {"path": f"./{typed}" if _FORMULA.match(typed) else typed}
            row |= shared | _describe_reading(describe_source(file) if card.paths else None)
            rows.append({str(_defuse(name)): _defuse(value) for name, value in row.items()})
    write_csv(rows, path, ("path", "specimen", "label") if is_named else ("path", "label"))
    if not (content := path.read_bytes()).isascii():
        path.write_bytes(codecs.BOM_UTF8 + content)  # Or a spreadsheet guesses another encoding.


def _describe_review(card: Card, state: Standing, decisions: Decisions) -> Row:
    """The label, and the columns that say how it came about."""
    label, decision = decisions.find_label(card.name, card.given), state.decision
    row: Row = {"label": label}
    if decision:
        row |= {name: getattr(decision, part) for name, part in _OF_DECISION.items()}
    if card.given and spelling_key(card.given) != spelling_key(label or ""):
        row["review_previous"] = card.given
    if label and parse_between(label):
        if spelling_key(label) in decisions.classes.own:
            row["review_class"] = "own"
        elif "review_class" in card.facts and label != card.given:
            row["review_class"] = None
    elif decision and decision.action == "mixed":  # `train` would take it for a class.
        row |= {"label": None, "review_mixture": label}
    if state.note:
        row |= {"review_note": state.note, "review_note_by": state.note_by}
    return row


def _needs_names(cards: Sequence[Card]) -> bool:
    """Whether there must be a `specimen` column.

    `train` believes that column, and stops looking for sibling fields by their names. So it is
    left out where some files stand alone, if each other specimen is a whole folder.
    """
    pooled = [card for card in cards if card.paths not in ([], [card.name])]
    if not any(card.paths == [card.name] for card in cards):
        return bool(pooled)
    paths = sorted(path for card in cards for path in card.paths)

    def is_whole_folder(card: Card) -> bool:
        # "0" is the character after "/".
        inside = paths[bisect(paths, f"{card.name}/") : bisect(paths, f"{card.name}0")]
        return inside == sorted(card.paths)

    return not all(map(is_whole_folder, pooled))


def _choose_headers(names: Iterable[str], headings: Headings) -> dict[str, str]:
    """A header for each carried column that no other column could be taken for."""
    taken, headers = set(_RESERVED), {}
    for name in sorted(dict.fromkeys(names), key=lambda name: name not in ("well", "depth")):
        # An earlier review's columns were set aside in the results, and go on under their names.
        header = headings.of(name).replace("sheet_review_", "review_")
        if header_key(header) in taken:
            header = name
        while header_key(header) in taken:
            header = f"sheet_{header}"
        taken.add(header_key(header))
        headers[name] = header
    return headers


def _describe_reading(source: Source | None) -> Row:
    if source is None:
        return {}
    hints = vars(source.hints)
    if shape := hints["raw_shape"]:
        hints = hints | {"raw_shape": "x".join(map(str, shape))}
    given = {"light": source.light, "pixel_size_um": source.pixel_size_um} | hints
    if source.objective and source.objective != find_objectives([source.name]).get(source.name):
        given["objective"] = f"{source.objective:g}X"
    return {name: value for name, value in given.items() if value is not None}


def _defuse(value: object) -> object:
    """Keep a spreadsheet from running text as a formula, in a way that `train` sees through.

    It would take the usual apostrophe as part of the name. It drops a zero-width space.
    """
    return f"\u200b{value}" if isinstance(value, str) and _FORMULA.match(value) else value
