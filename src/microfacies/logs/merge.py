"""One answer for the specimens at one depth."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean

from microfacies.results.answers import SOURCES, Verdict

DISAGREE = "specimens at one depth disagree"


def merge_verdicts(verdicts: Sequence[Verdict]) -> Verdict:
    """A decision wins over what nobody has reviewed. One with no answer contradicts nobody."""
    if len(verdicts) == 1:
        return verdicts[0]
    specimens = tuple(name for one in verdicts for name in one.specimens)
    voices = [one for one in verdicts if one.answer is not None]
    if decided := [one.answer for one in voices if one.reviewed]:
        voices = [one for one in voices if one.reviewed or one.answer in decided]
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
