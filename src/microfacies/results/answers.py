"""What a log says of a specimen: the review's word, else the sheet's, else the model's."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

from microfacies.catalog.sheets.sheet import number_in
from microfacies.catalog.specimen import spelling_key
from microfacies.results.decisions import Decision
from microfacies.results.results import Row
from microfacies.targets import dunham

#: Each wins over those before it.
SOURCES = ("model", "sheet", "review")
DISAGREE = "specimens at one depth disagree"
_NO_ANSWER = {"review": "referred", "unfamiliar": "unfamiliar", "failed": "failed"}


@dataclass(frozen=True)
class Verdict:
    specimens: tuple[str, ...]
    #: A class or a number. Where there is none, `reason` says why.
    answer: str | float | None = None
    source: str | None = None
    reviewed: bool = False
    reason: str | None = None
    #: Only where the model itself gave the class in `answer`.
    confidence: float | None = None
    #: The model's own figures, whoever gave the answer: `p_<class>`, or `predicted` and its bounds.
    figures: Mapping[str, float] = field(default_factory=dict)


class ClassNames:
    """One spelling for each class: the model's, or else the first that was met."""

    def __init__(self, classes: Sequence[str]) -> None:
        self.model = tuple(classes)
        self._spelled = {spelling_key(name): name for name in classes}

    @property
    def added(self) -> tuple[str, ...]:
        """Those that only the sheet or the review gave."""
        return dunham.in_order(set(self._spelled.values()) - set(self.model))

    def spelled(self, label: str) -> str:
        """W/P and "packstone to wackestone" are one class, which is neither of its neighbours."""
        between = dunham.neighbours(label)
        if between and spelling_key(label) not in self._spelled and self._is_dunham(label):
            label = "–".join(between)
        return self._spelled.setdefault(spelling_key(label), label)

    def _is_dunham(self, label: str) -> bool:
        return "stone" in spelling_key(label) or any(
            dunham.rank(name) is not None or dunham.is_either(label, name) for name in self.model
        )


def verdict(row: Row, decision: Decision | None, names: ClassNames | None) -> Verdict:
    """`names` is None where the target is a number."""

    def read(value: object) -> str | float | None:
        if names is None:
            return _number(value)
        return None if value in (None, "") else names.spelled(str(value))

    specimens, status = (row["specimen"],), row.get("status")
    predicted = read(row.get("predicted"))
    if decision is not None:
        answer, source = read(decision.label), "review"
    elif (answer := read(row.get("label"))) is not None:
        source = "sheet"
    elif str(row.get("label")).startswith(("<", ">", "≤", "≥")):
        return Verdict(specimens, reason="measured only as a limit")
    else:
        answer, source = predicted if status == "accepted" else None, "model"
    if answer is None:
        reason = "unrecognisable" if decision else _NO_ANSWER.get(str(status), "not labelled")
        return Verdict(specimens, reviewed=decision is not None, reason=reason)

    found = Verdict(specimens, answer, source, decision is not None)
    if status not in ("accepted", "review"):  # Figures for unfamiliar rock mean nothing.
        return found
    columns = [f"p_{name}" for name in names.model] if names else ["predicted", "lower", "upper"]
    figures = {name: value for name in columns if (value := _number(row.get(name))) is not None}
    confidence = _number(row.get("confidence")) if names and answer == predicted else None
    return replace(found, confidence=confidence, figures=figures)


def merged(verdicts: Sequence[Verdict]) -> Verdict:
    """One verdict for the specimens at one depth. One with no answer contradicts nobody."""
    if len(verdicts) == 1:
        return verdicts[0]
    specimens = tuple(name for one in verdicts for name in one.specimens)
    voices = [one for one in verdicts if one.answer is not None]
    if not voices or not _agree(voices):
        reason = DISAGREE if voices else "; ".join(dict.fromkeys(v.reason or "" for v in verdicts))
        return Verdict(specimens, reviewed=all(one.reviewed for one in verdicts), reason=reason)
    source = max((one.source for one in voices), key=SOURCES.index)
    answers = [one.answer for one in voices if one.source == source]
    numbers = [answer for answer in answers if isinstance(answer, float)]
    names = dict.fromkeys(name for one in voices for name in one.figures)
    return Verdict(
        specimens,
        _mean(numbers) if numbers else answers[0],
        source,
        reviewed=source == "review",
        confidence=_mean(one.confidence for one in voices),
        figures={name: _mean(one.figures.get(name) for one in voices) or 0.0 for name in names},
    )


def _agree(voices: Sequence[Verdict]) -> bool:
    """Classes and measurements must be equal. A predicted number allows any in its interval."""
    answers = {one.answer for one in voices}
    numbers = [answer for answer in answers if isinstance(answer, float)]
    if len(answers) == 1 or not numbers:
        return len(answers) == 1
    intervals = [one.figures for one in voices if one.source == "model"]
    return len({one.answer for one in voices if one.source != "model"}) <= 1 and all(
        each.get("lower", math.inf) <= min(numbers) and max(numbers) <= each.get("upper", -math.inf)
        for each in intervals
    )


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(f"{fmean(known):.12g}") if known else None


def _number(value: object) -> float | None:
    if isinstance(value, int | float):
        return float(value) if math.isfinite(value) else None
    return number_in(value) if isinstance(value, str) else None
