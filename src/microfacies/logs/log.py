"""The log by depth, which the LAS file, the tables and the plot are all made from."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from microfacies.catalog.specimen import spelling_key
from microfacies.errors import MicrofaciesError, join_names
from microfacies.logs.codes import assign_codes, keep_codes, read_codes
from microfacies.logs.intervals import DECIMALS, Interval, make_intervals
from microfacies.logs.merge import DISAGREE, merge_verdicts
from microfacies.logs.wells import Given, Placed, Unplaced, describe_unplaced, place_specimens
from microfacies.results.answers import Answers, Verdict, list_specimens
from microfacies.results.decisions import Decisions
from microfacies.results.results import Results, Row, describe_model

_UNRECORDED = "these results keep no depth for what was not scored; run evaluate again"


@dataclass(frozen=True)
class WellLog:
    #: None where nobody has said, which only the report's plot allows.
    name: str | None
    unit: str | None
    thickness: float
    intervals: list[tuple[Interval, Verdict]]


@dataclass(frozen=True)
class Log:
    run: Mapping[str, Any]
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
        return [f"p_{name}" for name in self.run.get("classes") or ()]

    @property
    def rows(self) -> list[Row]:
        """One for each depth."""
        return [self._row(well, *interval) for well in self.wells for interval in well.intervals]

    @property
    def notes(self) -> list[str]:
        """What the user should know of the model, and of specimens that are not in the log."""
        notes = describe_model(self.run)
        notes += [
            f"Left out of the log: {line}" for line in describe_unplaced(self.unplaced, self.run)
        ]
        if any(one.problem != _UNRECORDED for one in self.unplaced):
            notes.append(_remedy(self.run))
        notes += self.decisions.notes
        if disputed := [row for row in self.rows if row["reason"] == DISAGREE]:
            places = (
                f"{r['well']} at {round(r['depth'], 3)} {r['depth_unit']} ({r['specimens']})"
                for r in disputed
            )
            notes.append(f"Null, because {DISAGREE}: {join_names(places, 20)}.")
        return notes

    def _row(self, well: WellLog, cover: Interval, found: Verdict) -> Row:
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


def build_log(results: Results, folder: Path | None, given: Given, deliver: bool) -> Log:
    """`folder` holds the codes in use.

    A log to `deliver` must know its wells and units, and its codes are kept in `folder`.
    """
    run = results.run
    rows = {row["specimen"]: row for row in list_specimens(results)}
    placed, unplaced = place_specimens(list(rows.values()), run, given, strict=deliver)
    if not placed:
        problems = " ".join(describe_unplaced(unplaced, run))
        raise MicrofaciesError(f"No specimen can be put in a log. {problems} {_remedy(run)}")
    left_out = [name for name in run.get("left_out") or () if name not in rows]
    unplaced += [Unplaced(name, _UNRECORDED) for name in left_out]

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
    run = run | {"classes": list(answers.classes)}
    return Log(run, wells, legend, answers.quantity, unplaced, results.decisions)


def _build_well_log(placed: Placed, verdicts: Mapping[str, Verdict]) -> WellLog:
    at_depth = defaultdict(list)
    for depth, row in placed.rows:
        at_depth[round(depth, DECIMALS)].append(verdicts[row["specimen"]])
    spans = make_intervals(sorted(at_depth), placed.thickness)
    intervals = [(span, merge_verdicts(at_depth[span.depth])) for span in spans]
    return WellLog(placed.well, placed.unit, placed.thickness, intervals)


def _remedy(run: Mapping[str, Any]) -> str:
    return (
        "Give each specimen one well and one depth, such as 3012.5, in the sheet, and run "
        f"{run.get('command') or 'predict'} again. Review decisions are kept."
    )
