"""The rows of a run, which every export is made from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from microfacies.decisions.target import Classes
from microfacies.fitting.extract import Extracted, ViewRecord
from microfacies.methods.method import Floats

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]
_OWN_COLUMNS = frozenset({"label", "method", "fold", "validation_fold"})


@dataclass
class Results:
    """What `evaluate` and `predict` return."""

    #: What `run.json` holds: metrics, settings, notes, versions and the model's hash.
    run: dict[str, Any] = field(default_factory=dict)
    specimen_rows: list[Row] = field(default_factory=list)
    view_rows: list[Row] = field(default_factory=list)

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
            (method, level): {
                k: v for k, v in scores[level].items() if k not in ("classes", "confusion")
            }
            for method, scores in self.run.get("metrics", {}).items()
            for level in ("views", "specimens")
        }
        return pd.DataFrame.from_dict(main, orient="index")

    def add(
        self,
        target: Classes,
        item: Extracted,
        estimates: Floats | None = None,
        doubt: str | None = None,
        **where: str | None,
    ) -> None:
        """Add a specimen with its views' `estimates`, or one that failed. `where` adds columns."""
        specimen = item.specimen
        label = (
            {"label": target.spelled(specimen.label) or specimen.label} if specimen.label else {}
        )
        pooled = None if estimates is None else target.pooled(estimates)
        row = {"specimen": specimen.name} | target.specimen_columns(pooled, item.problem or doubt)
        self.specimen_rows.append(with_facts(row | label | where, specimen.facts))
        for view, estimate in zip(item.views, () if estimates is None else estimates, strict=False):
            row = view_row(specimen.name, view) | target.view_columns(estimate)
            self.view_rows.append(row | label | where)


def with_facts(row: Row, facts: Mapping[str, str]) -> Row:
    """Add a sheet's columns. One whose name is taken comes out as `sheet_<name>`."""
    taken = row.keys() | _OWN_COLUMNS
    return row | {
        f"sheet_{name}" if name.lower() in taken or name in taken else name: value or None
        for name, value in facts.items()
    }


def view_row(specimen: str, view: ViewRecord) -> Row:
    """The columns that say where a view lies."""
    box = dict(zip(("x", "y", "width", "height"), view.box, strict=True))
    return {"specimen": specimen, "path": view.path, "index": view.index} | box


def _frame(rows: list[Row]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(rows)
