"""Whether a column of labels holds classes or a number."""

import math
import re
from collections.abc import Sequence
from typing import Literal

import numpy as np

from microfacies.catalog.sheets.sheet import is_numeral, name_rows, parse_number
from microfacies.catalog.specimen import Specimen
from microfacies.errors import MicrofaciesError, join_names
from microfacies.targets.classes import Classes
from microfacies.targets.dunham import parse_between, sort_classes
from microfacies.targets.number import Number
from microfacies.targets.target import Target

TargetKind = Literal["classes", "number"]
#: A column of numbers with at most this many values may be a lab's facies codes.
_MOST_CODES = 12
#: Values that fall off exponentially gain about 0.3, and permeabilities 1 or more.
_LOG_GAIN = 0.5


def choose_task(specimens: Sequence[Specimen], given: TargetKind | None, log: bool) -> TargetKind:
    """What the user said, or else what the labels plainly are. Class folders are classes."""
    if log and given == "classes":
        raise MicrofaciesError("--log-target is for a number. Leave out it or --task classes.")
    if given or log:
        return given or "number"
    # The sheet that `review` writes, unless --target passes over its `label` for another column.
    if any("review_action" in s.facts and "label" not in s.facts for s in specimens[:1]):
        return "classes"
    labels = [s.label or "" for s in specimens if s.row or not s.sources[0].files]
    numerals = list(filter(is_numeral, labels))
    if 2 * len(numerals) <= len(labels):
        return "classes"
    distinct = set(numerals)
    is_whole = all(map(_is_whole, distinct))
    is_repeated = len(distinct) <= _MOST_CODES and len(numerals) >= 2 * len(distinct)
    if is_whole and len(distinct) <= _MOST_CODES:
        return "classes"
    # Subfacies are numbered 2.1, 2.2, and porosities may be too.
    if is_whole or (is_repeated and all(re.fullmatch(r"\d\d?(\.\d)?", text) for text in distinct)):
        raise MicrofaciesError(
            f"The labels are {len(distinct)} different {'whole ' * is_whole}numbers "
            f"({join_names(dict.fromkeys(numerals), 4)}), which may be facies codes or "
            "measurements. Say which with --task classes or --task number."
        )
    return "number"


def _is_whole(text: str) -> bool:
    """No code is a percentage or a limit."""
    value = parse_number(text)
    return value is not None and value.is_integer() and not text.endswith("%")


def choose_log(specimens: Sequence[Specimen], name: str) -> tuple[bool, list[str]]:
    """Whether to fit the logarithm of a number, and a note where its values call for that.

    They do where they span over a decade, and are far likelier as log-normal than as normal.
    """
    pairs = [(s, value) for s in specimens if (value := parse_number(s.label or "")) is not None]
    values = np.array([value for _, value in pairs if value > 0])
    if len(values) < max(4, len(pairs) / 2) or any(value < 0 for _, value in pairs):
        return False, []
    low, high = np.quantile(values, [0.1, 0.9])
    logs = np.log(values)
    # The gain in log-likelihood for each value (Box and Cox 1964).
    if high < 10 * low or math.log(values.std() / logs.std()) - logs.mean() < _LOG_GAIN:
        return False, []
    span = f'"{name}" runs from {values.min():.3g} to {values.max():.3g}, with most values low'
    if zeros := [s.name for s, value in pairs if value == 0]:
        return False, [
            f"{span}, so its logarithm would fit better, but it is 0 for {join_names(zeros, 3)}. "
            "Put the detection limit in place of each zero."
        ]
    return True, [f"{span}, so its logarithm is fitted. --no-log-target fits it as it is."]


def make_target(
    specimens: Sequence[Specimen], task: TargetKind, log: bool, sheet: str | None
) -> Target:
    """A target for the labels of `specimens`. It may have fewer than the two classes needed."""
    labels = [specimen.label or "" for specimen in specimens]
    if task == "classes":
        # The sheet from `review` marks a class that the user made, whatever its name suggests.
        own = {s.label for s in specimens if s.facts.get("review_class")}
        pure = sort_classes(
            label for label in labels if label in own or parse_between(label) is None
        )
        # A lab whose scheme is "M/W" against "P/G" has nothing but such labels: its classes.
        return Classes(pure if len(pure) >= 2 else sort_classes(labels))
    check_numbers(specimens, number := Number(log), sheet)
    return number


def check_numbers(specimens: Sequence[Specimen], target: Number, sheet: str | None) -> None:
    """Refuse labels that the target cannot take. None is ever replaced by a guess."""
    bad = [s for s in specimens if s.label and target.parse_label(s.label) is None]
    if not bad:
        _check_one_scale(specimens, sheet)
        return
    places = join_names((f'{s.row or s.name} ("{s.label}")' for s in bad), 10)
    where = f"{sheet}, row{'s' * (len(bad) > 1)} {places}" if sheet else places
    if any("," in s.label and is_numeral(s.label) for s in bad if s.label):
        remedy = "A comma may mark decimals or thousands here. Write them with a decimal point."
    else:
        remedy = "Put in the value to use, such as the detection limit, or empty the cell."
    need = "a number above zero, which a log needs" if target.log else "a number"
    raise MicrofaciesError(
        f"{where}: not {need}. {remedy}" + " For classes, give --task classes." * (not target.log)
    )


def _check_one_scale(specimens: Sequence[Specimen], sheet: str | None) -> None:
    """Beside 12%, a bare 15 is a percentage too. A bare 0.15 may be either."""
    percent = [s for s in specimens if s.label and s.label.endswith("%")]
    bare = [s for s in specimens if s.label and not s.label.endswith("%") and parse_number(s.label)]
    if percent and bare and all(abs(parse_number(s.label or "") or 0) < 1 for s in bare):
        rows = [s.row or 0 for s in bare]
        where = name_rows(sheet, rows) if sheet else join_names(s.name for s in bare)
        raise MicrofaciesError(
            f'{where}: "{bare[0].label}" may be a fraction, among percentages such as '
            f'"{percent[0].label}". Write them all in one way.'
        )
