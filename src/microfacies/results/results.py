"""The rows of a run, which every export is made from."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from microfacies.catalog.specimen import Specimen
from microfacies.embedding.extract import Extracted, ViewRecord
from microfacies.fitting.fitted import SYNTHETIC_NOTICE, Answer
from microfacies.fitting.novelty import ExampleView, name_example
from microfacies.results.columns import add_facts
from microfacies.results.decisions import Decisions
from microfacies.results.rows import Row as Row
from microfacies.results.rows import Rows
from microfacies.targets.target import Target

if TYPE_CHECKING:
    import pandas as pd

_TABLES = ("classes", "confusion", "reliability")


@dataclass
class Results:
    """What `evaluate` and `predict` return."""

    #: What `run.json` holds: metrics, settings, notes, versions and the model's hash.
    run: dict[str, Any] = field(default_factory=dict)
    specimen_rows: Rows = field(default_factory=Rows)
    view_rows: Rows = field(default_factory=Rows)
    #: What the review of these specimens has come to.
    decisions: Decisions = field(default_factory=Decisions, compare=False)

    def __repr__(self) -> str:
        return (
            f"<Results: {len(self.specimen_rows)} specimen rows, {len(self.view_rows)} view rows>"
        )

    @property
    def specimens(self) -> "pd.DataFrame":
        """The table of `specimens.csv`."""
        return _frame(self.specimen_rows)

    @property
    def views(self) -> "pd.DataFrame":
        """The table of `views.csv`."""
        return _frame(self.view_rows)

    @property
    def metrics(self) -> "pd.DataFrame":
        """The main figures, indexed by method and level ("views" or "specimens")."""
        import pandas as pd

        main = {
            (method, level): {k: v for k, v in scores[level].items() if k not in _TABLES}
            for method, scores in self.run.get("metrics", {}).items()
            for level in ("views", "specimens")
        }
        return pd.DataFrame.from_dict(main, orient="index")

    def add(self, answer: Answer, **where: str | None) -> None:
        """Add a specimen and its views. `where` adds columns."""
        specimen, target = answer.item.specimen, answer.target
        tail = _label(specimen, target) | where
        nearest = {f"nearest_{at + 1}": self._key(each) for at, each in enumerate(answer.nearest)}
        row = {"specimen": specimen.name} | answer.columns | tail | nearest
        if notes := answer.item.notes:
            row["file_notes"] = " ".join(notes)
        self.specimen_rows.append(add_facts(row, specimen.facts))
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
        row |= _label(specimen, target) | where
        self.specimen_rows.append(add_facts(row, specimen.facts))

    def add_unscored(self, item: Extracted) -> None:
        """Keep a specimen that `evaluate` left out, as it still has a label, a depth and views."""
        specimen = item.specimen
        row = add_facts({"specimen": specimen.name, "label": specimen.label}, specimen.facts)
        self.run.setdefault("unscored", []).append(row)
        views = (make_view_row(specimen.name, view) for view in item.views)
        self.run.setdefault("unscored_views", []).extend(views)

    def _key(self, example: ExampleView) -> str:
        key = sys.intern(name_example(example))
        self.run.setdefault("examples", {}).setdefault(key, example)
        return key


def _label(specimen: Specimen, target: Target) -> Row:
    spelled = specimen.label and target.parse_label(specimen.label)
    return {"label": specimen.label if spelled is None else spelled} if specimen.label else {}


def describe_model(run: Mapping[str, Any]) -> list[str]:
    """What must be said wherever the run's answers go: that its model is of synthetic rock."""
    return [SYNTHETIC_NOTICE] * (SYNTHETIC_NOTICE in run.get("notes", ()))


def make_view_row(specimen: str, view: ViewRecord) -> Row:
    """The columns that say where a view lies."""
    box = dict(zip(("x", "y", "width", "height"), view.box, strict=True))
    return {"specimen": specimen, "path": view.path, "index": view.index} | box


def _frame(rows: Rows) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(list(rows))
