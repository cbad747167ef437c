"""Checks on a training set: disputed labels, copies under two labels, and give-aways."""

import math
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import median
from typing import Any

from microfacies.catalog.specimen import spelling_key
from microfacies.embedding.candidates import Pair
from microfacies.embedding.extract import Extracted
from microfacies.errors import join_names, round_decimals
from microfacies.fitting.fitted import Answer
from microfacies.fitting.magnification import name_objectives
from microfacies.fitting.study import Study

_MOST_DISPUTES = 50
Checks = dict[str, list[dict[str, Any]]]


def check_training_set(
    study: Study, answers: Sequence[Answer], duplicates: Sequence[Pair]
) -> Checks:
    """Run every check on a training set, whose out-of-fold `answers` are given."""
    pairs = ((study.items[a].specimen, study.items[b].specimen) for a, b in duplicates)
    return {
        "disputed": _find_disputes(answers),
        "duplicates": [
            {"specimens": [one.name, other.name], "labels": [one.label, other.label]}
            for one, other in pairs
            if one.label != other.label
        ],
        "shortcuts": _find_shortcuts(study) if study.target.names else [],
    }


def word_findings(checks: Checks) -> list[str]:
    """A note for each kind of finding."""
    notes = []
    if firm := [each for each in checks["disputed"] if each["firm"]]:
        pairs = ((d["specimen"], *map(round_decimals, (d["label"], d["predicted"]))) for d in firm)
        cases = (f"{name} ({label}, but looks like {other})" for name, label, other in pairs)
        notes.append(
            f"Check these labels, which the model firmly disputes: {join_names(cases, 5)}."
        )
    if copies := checks["duplicates"]:
        cases = (" and ".join(map("{} ({})".format, c["specimens"], c["labels"])) for c in copies)
        notes.append(f"One picture is filed under two labels: {join_names(cases, 3)}. Keep one.")
    notes += [
        f"The {each['fact']} alone predicts the class of {each['accuracy']:.0%} of the specimens, "
        f"against {each['baseline']:.0%} by chance. The model may learn that and not the rock. "
        + ("Score it with --group-by well." if each["fact"] == "well" else "Image all alike.")
        for each in checks["shortcuts"]
    ]
    return notes


def check_class_folders(study: Study) -> list[str]:
    """A note where the class folders are more likely a folder for each specimen."""
    names, items = study.target.names, study.items
    patterns = {re.sub(r"\d+", "#", name) for name in names}
    are_files = all(item.specimen.row is None and not item.specimen.named for item in items)
    if not (are_files and len(patterns) == 1 and 6 <= len(names) >= len(items) / 8):
        return []
    return [
        f"The class folders ({join_names(names, 3)}) look like specimens. If they are, this score "
        "means nothing: put them in class folders, or label them with `microfacies review`."
    ]


def _find_disputes(answers: Sequence[Answer]) -> list[dict[str, Any]]:
    """The specimens whose answer contradicts their label, most disputed first."""
    found: dict[str, dict[str, Any]] = {}
    for answer in answers:
        if answer.is_transitional:
            continue
        strength, firm = answer.target.dispute(answer.label, answer.pooled)
        name = answer.item.specimen.name
        if strength > 0 and name not in found:
            found[name] = {
                "specimen": name,
                "label": answer.label,
                "predicted": answer.columns["predicted"],
                "strength": round(strength, 4),
                "firm": firm and answer.columns["status"] != "unfamiliar",
            }
    return sorted(found.values(), key=lambda each: -each["strength"])[:_MOST_DISPUTES]


def _list_facts(item: Extracted) -> dict[str, Any]:
    """Give what might betray a specimen's class without its rock. What is unknown is None."""
    sizes = [view.pixel_size_um for view in item.views if view.pixel_size_um]
    objectives = filter(None, (source.objective for source in item.specimen.sources))
    return {
        "pixel size": median(sizes or [0]),
        "image size": median(view.box[2] * view.box[3] for view in item.views),
        "objective": name_objectives(objectives) or None,
        "well": spelling_key(item.specimen.well or "") or None,
    }


def _find_shortcuts(study: Study) -> list[dict[str, Any]]:
    """The facts that close over half the gap from chance to perfect, by more than luck would."""
    found = []
    # One specimen of each group, or its fields and copies would vouch for each other.
    firsts = dict(zip(study.specimen_groups.tolist(), study.items, strict=True)).values()
    known = [(_list_facts(item), item.specimen.label or "") for item in firsts]
    known = [(facts, label) for facts, label in known if study.target.parse_label(label)]
    for fact in known[0][0] if known else ():
        pairs = [(facts[fact], label) for facts, label in known if facts[fact] is not None]
        if len({value for value, _ in pairs}) < 2:
            continue
        baseline = max(Counter(label for _, label in pairs).values()) / len(pairs)
        accuracy = _score_left_out(pairs)
        luck = 2.33 * math.sqrt(baseline * (1 - baseline) / len(pairs))
        if accuracy - baseline > max(luck, (1 - baseline) / 2):
            found.append({"fact": fact, "accuracy": accuracy, "baseline": baseline})
    return found


def _score_left_out(pairs: Sequence[tuple[Any, str]]) -> float:
    """Give each the commonest label among the others of its value, or of the nearest number."""
    by_value: defaultdict[Any, Counter[str]] = defaultdict(Counter)
    for value, label in pairs:
        by_value[value][label] += 1
    values, right = sorted(by_value), 0
    for value, label in pairs:
        others = by_value[value] - Counter([label])
        if not others and not isinstance(value, str):
            at = bisect_left(values, value)
            beside = values[max(at - 1, 0) : at] + values[at + 1 : at + 2]
            others = by_value[min(beside, key=lambda each: abs(each - value))]
        right += bool(others) and others.most_common(1)[0][0] == label
    return right / len(pairs)
