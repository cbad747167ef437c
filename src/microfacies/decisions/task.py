"""Whether a column of labels holds classes or a number."""

from collections.abc import Sequence
from typing import Literal

from microfacies.catalog.sheet import number_in
from microfacies.catalog.specimen import Specimen
from microfacies.decisions.classes import Classes
from microfacies.decisions.dunham import in_order, neighbours
from microfacies.decisions.number import Number
from microfacies.decisions.target import Target
from microfacies.errors import MicrofaciesError, listed

Task = Literal["classes", "number"]
#: A column of numbers with at most this many values may be a lab's facies codes.
_MOST_CODES = 12


def task_of(specimens: Sequence[Specimen], given: Task | None, log: bool) -> Task:
    """What the user said, or else what the labels plainly are. Class folders are classes."""
    if log and given == "classes":
        raise MicrofaciesError("--log-target is for a number. Leave out it or --task classes.")
    if given or log:
        return given or "number"
    labels = [s.label or "" for s in specimens if s.row is not None]
    values = [value for label in labels if (value := number_in(label.lstrip("<>≤≥~ "))) is not None]
    distinct = set(values)
    if 2 * len(values) <= len(labels):
        return "classes"
    if not all(value.is_integer() for value in distinct):
        is_codes = len(distinct) <= _MOST_CODES and len(values) >= 2 * len(distinct)
        return "classes" if is_codes else "number"
    if len(distinct) > _MOST_CODES:
        raise MicrofaciesError(
            f"The labels are {len(distinct)} different whole numbers, which may be facies codes or "
            "measurements. Say which with --task classes or --task number."
        )
    return "classes"


def target_of(specimens: Sequence[Specimen], task: Task, log: bool, sheet: str | None) -> Target:
    """A target for the labels of `specimens`. It may have fewer than the two classes needed."""
    labels = [specimen.label or "" for specimen in specimens]
    if task == "classes":
        pure = in_order(label for label in labels if neighbours(label) is None)
        # A lab whose scheme is "M/W" against "P/G" has nothing but such labels: its classes.
        return Classes(pure if len(pure) >= 2 else in_order(labels))
    check_numbers(specimens, number := Number(log), sheet)
    return number


def check_numbers(specimens: Sequence[Specimen], target: Number, sheet: str | None) -> None:
    """Refuse labels that the target cannot take. None is ever replaced by a guess."""
    bad = [s for s in specimens if s.label and target.spelled(s.label) is None]
    if not bad:
        return
    places = listed((f'{s.row or s.name} ("{s.label}")' for s in bad), 10)
    where = f"{sheet}, row{'s' * (len(bad) > 1)} {places}" if sheet else places
    if any("," in (s.label or "") for s in bad):
        remedy = "A comma may mark decimals or thousands here. Write them with a decimal point."
    else:
        remedy = "Put in the value to use, such as the detection limit, or empty the cell."
    need = "a number above zero, which a log needs" if target.log else "a number"
    raise MicrofaciesError(
        f"{where}: not {need}. {remedy}" + " For classes, give --task classes." * (not target.log)
    )
