"""The log by depth, which the LAS file, the tables and the plot are all made from."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from msgspec import structs

from microfacies.catalog.specimen import spelling_key
from microfacies.errors import MicrofaciesError, join_names
from microfacies.logs.codes import assign_codes, keep_codes, read_codes
from microfacies.logs.intervals import DECIMALS, Interval, make_intervals
from microfacies.logs.wells import Placed, Unplaced, describe_unplaced, place_specimens
from microfacies.options import ExportOptions
from microfacies.record import Row, Run
from microfacies.results.answers import SOURCES, Answers, Verdict, list_specimens
from microfacies.results.decisions import Decisions
from microfacies.results.results import Results

DISAGREE = "specimens at one depth disagree"
_REMEDY = (
    "Give each specimen one well and one depth, such as 3012.5, in the sheet, and run {} again. "
    "Review decisions are kept."
)


@dataclass(frozen=True)
class WellLog:
    #: None where nobody has said, which only the report's plot allows.
    name: str | None
    unit: str | None
    thickness: float
    intervals: list[tuple[Interval, Verdict]]


@dataclass(frozen=True)
class Log:
    run: Run
    wells: list[WellLog]
    #: Each class's code: the model's classes, then any others. Empty for a number.
    legend: dict[str, int]
    #: The name of what is predicted, where that is a number.
    quantity: str | None
    #: Specimens with no usable well or depth.
    unplaced: list[Unplaced]
    decisions: Decisions

    @property
    def figures(self) -> list[str]:
        """The keys of `Verdict.figures`."""
        if self.quantity:
            return ["predicted", "lower", "upper"]
        return [f"p_{name}" for name in self.run.classes]

    @property
    def rows(self) -> list[Row]:
        """One for each depth."""
        return [
            self._make_row(well, *interval) for well in self.wells for interval in well.intervals
        ]

    @property
    def notes(self) -> list[str]:
        """What the user should know of the model, and of specimens that are not in the log."""
        notes = self.run.find_notes("synthetic")
        notes += [
            f"Left out of the log: {line}" for line in describe_unplaced(self.unplaced, self.run)
        ]
        if self.unplaced:
            notes.append(_REMEDY.format(self.run.command))
        notes += self.decisions.notes
        if disputed := [row for row in self.rows if row["reason"] == DISAGREE]:
            places = (
                f"{r['well']} at {round(r['depth'], 3)} {r['depth_unit']} ({r['specimens']})"
                for r in disputed
            )
            notes.append(f"Null, because {DISAGREE}: {join_names(places, 20)}.")
        return notes

    def _make_row(self, well: WellLog, cover: Interval, found: Verdict) -> Row:
        where = {"top": cover.top, "base": cover.base, "depth": cover.depth}
        answer: Row = {"value": found.answer}
        if not self.quantity:
            code = self.legend[found.answer] if isinstance(found.answer, str) else None
            answer = {"code": code, "facies": found.answer, "confidence": found.confidence}
        return {
            "well": well.name,
            **where,
            "depth_unit": well.unit,
            **answer,
            "source": found.source,
            "reviewed": int(found.reviewed),
            "specimens": "; ".join(found.specimens),
            "reason": found.reason,
            **{name: found.figures.get(name) for name in self.figures},
        }


def build_log(results: Results, folder: Path | None, options: ExportOptions, deliver: bool) -> Log:
    """`folder` holds the codes in use.

    A log to `deliver` must know its wells and units, and its codes are kept in `folder`.
    """
    run = results.record
    rows = {row["specimen"]: row for row in list_specimens(results)}
    placed, unplaced = place_specimens(list(rows.values()), run, options, strict=deliver)
    if not placed:
        problems = " ".join(describe_unplaced(unplaced, run))
        raise MicrofaciesError(
            f"No specimen can be put in a log. {problems} {_REMEDY.format(run.command)}"
        )

    answers = Answers(results)
    # In the table's order, which settles how each class is spelt.
    verdicts = {name: answers.decide(row) for name, row in rows.items()}
    wells = [_build_well_log(one, verdicts) for one in placed]
    legend = {}
    if not answers.quantity:
        if deliver and folder:
            codes = keep_codes(folder, answers.classes, answers.added)
        else:
            codes = assign_codes(answers.classes, answers.added, read_codes(folder))
        legend = {name: codes[spelling_key(name)] for name in (*answers.classes, *answers.added)}
    run = structs.replace(run, classes=list(answers.classes))
    return Log(run, wells, legend, answers.quantity, unplaced, results.decisions)


def _build_well_log(placed: Placed, verdicts: Mapping[str, Verdict]) -> WellLog:
    at_depth = defaultdict(list)
    for depth, row in placed.rows:
        at_depth[round(depth, DECIMALS)].append(verdicts[row["specimen"]])
    spans = make_intervals(sorted(at_depth), placed.thickness)
    intervals = [(span, _merge_verdicts(at_depth[span.depth])) for span in spans]
    return WellLog(placed.well, placed.unit, placed.thickness, intervals)


def _merge_verdicts(verdicts: Sequence[Verdict]) -> Verdict:
    """A decision wins over what nobody has reviewed. One with no answer contradicts nobody."""
    if len(verdicts) == 1:
        return verdicts[0]
    specimens = tuple(name for one in verdicts for name in one.specimens)
    voices = [one for one in verdicts if one.answer is not None]
    if decided := [one.answer for one in voices if one.reviewed]:
        voices = [one for one in voices if one.reviewed or one.answer in decided]
    if not voices or not _are_agreed(voices):
        reason = DISAGREE if voices else "; ".join(dict.fromkeys(v.reason or "" for v in verdicts))
        return Verdict(specimens, reviewed=all(one.reviewed for one in verdicts), reason=reason)
    source = max((one.source for one in voices), key=SOURCES.index)
    answers = [one.answer for one in voices if one.source == source]
    numbers = [answer for answer in answers if isinstance(answer, float)]
    names = dict.fromkeys(name for one in voices for name in one.figures)
    return Verdict(
        specimens,
        _average(numbers) if numbers else answers[0],
        source,
        reviewed=source == "review",
        confidence=_average(one.confidence for one in voices),
        figures={name: _average(one.figures.get(name) for one in voices) or 0.0 for name in names},
    )


def _are_agreed(voices: Sequence[Verdict]) -> bool:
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


def _average(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(f"{fmean(known):.12g}") if known else None
