"""A specimen's answer: the review's word, else the sheet's, else the model's.

The tables, the report and every log read it from here.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from microfacies.catalog.sheets.sheet import parse_number
from microfacies.catalog.specimen import spelling_key
from microfacies.record import ANSWER_COLUMNS, Row
from microfacies.results.changes import AnyChange
from microfacies.results.decisions import Decisions, Standing
from microfacies.results.results import Results
from microfacies.results.rows import Rows, keep_firsts
from microfacies.targets import dunham

#: Each wins over those before it.
SOURCES = ("model", "sheet", "review")
_NO_ANSWER = {"review": "referred", "unfamiliar": "unfamiliar", "failed": "failed"}


@dataclass(frozen=True)
class Verdict:
    """What is delivered for a specimen, or for all those at one depth."""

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


class Answers:
    """Decides the answers of one run, with one spelling for each class."""

    def __init__(self, results: Results) -> None:
        run, self._decisions = results.record, results.decisions
        #: The name of what is predicted, where that is a number.
        self.quantity = run.target.name if run.target.task == "number" else None
        self._columns = defaultdict(list)
        for name in run.classes:
            if name not in self._decisions.withdrawn:
                self._columns[self._decisions.rename(name)].append(f"p_{name}")
        #: The model's classes as they are called now.
        self.classes = tuple(self._columns)
        self._spelled = {spelling_key(name): name for name in self.classes}

    @property
    def added(self) -> tuple[str, ...]:
        """The classes met so far that only the sheet or the review gave."""
        return dunham.sort_classes(set(self._spelled.values()) - set(self.classes))

    def decide(self, row: Row, with_figures: bool = True) -> Verdict:
        """The answer for the specimen in a row of `specimens.csv`."""
        name, status, label = row["specimen"], row.get("status"), row.get("label")
        is_reviewed = self._decisions.standing.get(name, Standing()).decision is not None
        predicted, reason = self._read_prediction(row), _NO_ANSWER.get(str(status), "not labelled")
        answer: str | float | None
        if self.quantity:
            answer = _read_number(label)
            if answer is None and str(label).startswith(("<", ">", "≤", "≥")):
                return Verdict((name,), reason="measured only as a limit")
        else:
            found = self._decisions.find_label(name, None if label is None else str(label))
            answer = self._spell(found) if found else None
        source = "review" if is_reviewed else "sheet"
        if answer is None and is_reviewed:
            return Verdict((name,), reviewed=True, reason="unrecognisable")
        if answer is None and status == "accepted":
            answer, source, reason = predicted, "model", "the model's class is no longer in use"
        if answer is None:
            return Verdict((name,), reason=reason)
        # Figures for unfamiliar rock mean nothing.
        if not with_figures or status not in ("accepted", "review"):
            return Verdict((name,), answer, source, is_reviewed)
        figures, confidence = dict(self._read_figures(row)), None
        if not self.quantity and answer == predicted:
            is_merged = len(self._columns[str(answer)]) > 1
            confidence = figures[f"p_{answer}"] if is_merged else row.get("confidence")
        return Verdict((name,), answer, source, is_reviewed, None, confidence, figures)

    def _read_prediction(self, row: Row) -> str | float | None:
        predicted = row.get("predicted")
        if self.quantity:
            return _read_number(predicted)
        if not predicted or predicted in self._decisions.withdrawn:
            return None
        return self._spell(self._decisions.rename(predicted))

    def _read_figures(self, row: Row) -> Iterator[tuple[str, float]]:
        """Classes that were merged have the sum of their probabilities."""
        for name in ("predicted", "lower", "upper") if self.quantity else ():
            if (value := _read_number(row.get(name))) is not None:
                yield name, value
        for name, columns in self._columns.items():
            if row.get(columns[0]) is not None:
                yield f"p_{name}", round(sum(row[column] for column in columns), 6)

    def _spell(self, label: str) -> str:
        """W/P and "packstone to wackestone" are one class, which is neither of its neighbours."""
        key = spelling_key(label)
        if key in self._spelled:
            return self._spelled[key]
        if key in self._decisions.classes.own:
            label = self._decisions.classes.own[key]
        elif (between := dunham.parse_between(label)) and self._is_dunham(label):
            label = "–".join(between)
        return self._spelled.setdefault(spelling_key(label), label)

    def _is_dunham(self, label: str) -> bool:
        return "stone" in spelling_key(label) or any(
            dunham.rank(name) is not None or dunham.is_either(label, name) for name in self.classes
        )


def apply_review(results: Results, history: Sequence[AnyChange] = ()) -> Results:
    """`results` with the decisions in `history`, and with the answer's columns in its rows."""
    run, columns = results.record, {}
    rows = list_specimens(results)
    # A decision is a class, so it says nothing of a number.
    if history and run.classes:
        marks = dict.fromkeys((row["specimen"] for row in rows), "") | run.marks
        results = replace(results, decisions=(decisions := Decisions(history, marks)))
        if save := decisions.find_save(run.model_sha256):
            decisions.is_outdated = decisions.has_changed_since(save.upto)
            labels = {each.specimen: each.label for each in decisions.unmatched}
            labels |= {
                r["specimen"]: decisions.find_label(r["specimen"], r.get("label")) for r in rows
            }
            used = {spelling_key(label) for label in labels.values() if label}
            unused = (c for c in run.classes if spelling_key(decisions.rename(c)) not in used)
            decisions.withdrawn = frozenset(unused if decisions.is_outdated else ())
    answers = Answers(results)
    for row in rows:
        found = answers.decide(row, with_figures=False)
        state = results.decisions.standing.get(row["specimen"], Standing())
        source = (
            "review" if found.reviewed else "label" if found.source == "sheet" else found.source
        )
        who = state.decision.who if state.decision else state.note_by
        columns[row["specimen"]] = found.answer, source, who or None, state.note or None

    def add_answer(row: Row) -> Row:
        answer = dict(zip(ANSWER_COLUMNS, columns[row["specimen"]], strict=True))
        return {"specimen": None} | answer | row | answer

    standing = results.decisions.standing
    reviewed = (row | {"status": "unscored"} for row in run.unscored if row["specimen"] in standing)
    every = chain(results.specimen_rows, reviewed)
    return replace(results, specimen_rows=Rows(map(add_answer, every)))


def list_specimens(results: Results) -> Rows:
    """One row for each specimen, those that `evaluate` did not score included."""
    if "method" not in results.specimen_rows.columns:  # Only `evaluate` repeats or omits any.
        return results.specimen_rows
    return Rows(keep_firsts(chain(results.specimen_rows, results.record.unscored), "specimen"))


def _read_number(value: object) -> float | None:
    if isinstance(value, int | float):
        return float(value) if math.isfinite(value) else None
    return parse_number(value) if isinstance(value, str) else None
