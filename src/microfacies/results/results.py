"""The rows of a run, which every export is made from."""

import sys
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from microfacies.catalog.specimen import Specimen
from microfacies.embedding.extract import Extracted, ViewRecord
from microfacies.errors import MicrofaciesError
from microfacies.fitting import display
from microfacies.fitting.fitted import Answer
from microfacies.fitting.novelty import name_example
from microfacies.record import NEAREST, RESERVED_COLUMNS, Row, Run
from microfacies.results.decisions import Decisions
from microfacies.results.rows import Rows, keep_firsts
from microfacies.targets.target import Target

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_TABLES = ("classes", "confusion", "reliability")


@dataclass
class Results:
    """What `evaluate`, `predict`, `inspect` and `load_results` return.

    Attributes
    ----------
    specimens, views : DataFrame
        The tables of `specimens.csv` and `views.csv`.
    metrics : DataFrame
        The main scores from `evaluate`, indexed by method and level ("views" or "specimens").
    run : dict
        What `run.json` holds: metrics, settings, notes, versions and the model's hash.

    Examples
    --------
    >>> import microfacies
    >>> results = microfacies.predict("rock.model", "new-sections")
    >>> results.specimens["predicted"].tolist(), results.run["failed"]
    (['Grainstone'], {})
    """

    record: Run = field(default_factory=Run)
    specimen_rows: Rows = field(default_factory=Rows)
    view_rows: Rows = field(default_factory=Rows)
    #: What the review of these specimens has come to.
    decisions: Decisions = field(default_factory=Decisions, compare=False)

    def __repr__(self) -> str:
        specimens, views = len(self.specimen_rows), len(self.view_rows)
        return f"<Results: {specimens} specimen rows, {views} view rows>"

    def _repr_html_(self) -> str:
        run, rows = self.record, self.select_rows()
        statuses = Counter(row["status"] for row in rows)
        answers = Counter(row["answer"] for row in rows if run.classes and row["answer"])
        lines = {
            "Results of": f"{run.command} on {run.data or 'arrays'}",
            **{name: display.word_score(own["specimens"]) for name, own in run.metrics.items()},
            "Scored by": run.scheme and run.scoring,
            "Specimens": display.word_counts(statuses),
            "Answers": None if run.metrics else display.word_counts(answers),
            "Notes": " ".join(self.decisions.notes + run.notes),
        }
        return display.format_html(lines)

    @cached_property
    def run(self) -> dict[str, Any]:
        return self.record.to_dict()

    @property
    def specimens(self) -> "pd.DataFrame":
        return _make_frame(self.specimen_rows)

    @property
    def views(self) -> "pd.DataFrame":
        return _make_frame(self.view_rows)

    @property
    def metrics(self) -> "pd.DataFrame":
        import pandas as pd

        main = {
            (method, level): {k: v for k, v in scores[level].items() if k not in _TABLES}
            for method, scores in self.record.metrics.items()
            for level in ("views", "specimens")
        }
        return pd.DataFrame.from_dict(main, orient="index")

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Plot the score of `evaluate`'s first method, or the answers of `predict`.

        A score is the confusion matrix, or predicted against measured. Answers are counted by class
        and by where they are from; a number's are drawn with their intervals.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, in a new figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        run = self.record
        if run.command == "inspect":
            raise MicrofaciesError("`inspect` gives no answers to plot. Give it an output folder.")
        rows = self.select_rows()
        if run.metrics:
            measured = (row for row in rows if isinstance(row.get("label"), float))
            pairs = [(r["label"], r["predicted"]) for r in measured if r["predicted"] is not None]
            return display.plot_score(run, next(iter(run.metrics)), pairs, ax)
        if run.classes:
            return display.plot_answers(rows, run, self.decisions.rename, ax)
        return display.plot_intervals(rows, run, ax)

    def select_rows(self) -> Rows:
        """One row a specimen: the first method's and, when nested, the first model's to test it."""
        if self.record.command != "evaluate":
            return self.specimen_rows
        return Rows(keep_firsts((row for row in self.specimen_rows if "method" in row), "specimen"))

    def add(self, answer: Answer, **where: str | None) -> None:
        """Add a specimen and its views. `where` adds columns."""
        specimen, target = answer.item.specimen, answer.target
        tail = _spell_label(specimen, target) | where
        row = {"specimen": specimen.name} | answer.columns | tail
        for column, example in zip(NEAREST, answer.nearest, strict=False):
            row[column] = key = sys.intern(name_example(example))
            self.record.examples.setdefault(key, example)
        if notes := answer.item.notes:
            row["file_notes"] = " ".join(notes)
        self.specimen_rows.append(row)
        self.record.marks[specimen.name] = answer.item.marks
        for view, estimate in zip(answer.item.views, answer.estimates, strict=True):
            own = target.view_columns(estimate)
            row = make_view_row(specimen.name, view) | (
                dict.fromkeys(own) if answer.is_withheld else own
            )
            self.view_rows.append(row | tail)

    def add_failed(self, item: Extracted, target: Target, **where: str | None) -> None:
        specimen = item.specimen
        empty = dict.fromkeys(target.specimen_columns(np.zeros(len(target.names) or 3), 1, None))
        row = {"specimen": specimen.name} | empty | {"status": "failed", "reason": item.problem}
        self.record.marks[specimen.name] = item.marks
        self.specimen_rows.append(row | _spell_label(specimen, target) | where)

    def add_unscored(self, item: Extracted) -> None:
        """Keep a specimen that `evaluate` left out, as it still has a label, a depth and views."""
        name = item.specimen.name
        self.record.marks[name] = item.marks
        self.record.unscored.append({"specimen": name, "label": item.specimen.label})
        self.record.unscored_views += [make_view_row(name, view) for view in item.views]

    def add_facts(self, facts: Mapping[str, Mapping[str, str]]) -> None:
        """Add the sheet's columns, given by specimen, once every row is there.

        One whose name any row has taken comes out as `sheet_<name>`.
        """
        taken = RESERVED_COLUMNS | set(self.specimen_rows.columns)
        columns = {
            name: f"sheet_{name}" if name.lower() in taken or name in taken else name
            for name in dict.fromkeys(name for own in facts.values() for name in own)
        }

        def extend(row: Row) -> Row:
            return row | {columns[n]: value or None for n, value in facts[row["specimen"]].items()}

        self.record.sheet_columns = list(columns.values())
        if columns:
            self.record.unscored = list(map(extend, self.record.unscored))
            self.specimen_rows = Rows(map(extend, self.specimen_rows))


def _spell_label(specimen: Specimen, target: Target) -> Row:
    spelled = specimen.label and target.parse_label(specimen.label)
    return {"label": specimen.label if spelled is None else spelled} if specimen.label else {}


def make_view_row(specimen: str, view: ViewRecord) -> Row:
    """The columns that say where a view lies."""
    box = dict(zip(("x", "y", "width", "height"), view.box, strict=True))
    return {"specimen": specimen, "path": view.path, "index": view.index} | box


def _make_frame(rows: Rows) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(list(rows))
