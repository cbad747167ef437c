"""One row for each specimen, and how far to doubt it, for the report and the review page."""

from collections.abc import Iterable, Mapping
from typing import Any

from microfacies.catalog.sheets.columns import carried_as
from microfacies.results.results import Results, Row
from microfacies.results.rows import Rows, firsts
from microfacies.targets.dunham import is_either

Run = Mapping[str, Any]
_DOUBTFUL_FIRST = ("review", "unfamiliar", "failed", "accepted")


def first_rows(results: Results) -> Rows:
    """Those of the first method, and when nested, of the first model to test each specimen."""
    if results.run["command"] == "predict":
        return results.specimen_rows
    return Rows(firsts(results.specimen_rows, "specimen"))


def views_by_specimen(results: Results, rows: Iterable[Row]) -> dict[str, list[Row]]:
    """The views that gave each of `rows`."""
    fits = {row["specimen"]: _fit(row) for row in rows}
    views: dict[str, list[Row]] = {name: [] for name in fits}
    for view in results.view_rows if fits else ():
        if view["specimen"] in fits and fits[view["specimen"]] == _fit(view):
            views[view["specimen"]].append(view)
    return views


def _fit(row: Row) -> tuple[object, object]:
    return row.get("method"), row.get("validation_fold")


def get_fact(row: Row, role: str, run: Run) -> str:
    """What the sheet gave as the specimen's "well" or "depth", under whatever header."""
    return str(row.get(carried_as(role, row, run["headers"])) or "")


def has_answer(row: Row) -> bool:
    """The model's guess at unfamiliar rock is never shown, and at a wrong scale it makes none."""
    return row["status"] in ("accepted", "review") and row["predicted"] is not None


def measured(row: Row) -> float | None:
    """The label, where it is a number that the target can take."""
    label = row.get("label")
    return label if isinstance(label, float) else None


def agrees(row: Row, run: Run) -> bool | None:
    """Whether the label is the class given, or lies in the interval. None where one is missing."""
    label = row.get("label")
    if label is None or not has_answer(row):
        return None
    if run["classes"]:
        return label == row["predicted"] or (
            label not in run["classes"] and is_either(label, row["predicted"])
        )
    if measured(row) is None or row["lower"] is None:
        return None
    return bool(row["lower"] <= label <= row["upper"])


def doubt(row: Row, run: Run) -> tuple[int, bool, bool, float]:
    """Sorts by status; within one, mixed rock, answers against the label, then the least sure."""
    status = _DOUBTFUL_FIRST.index(row["status"])
    if not has_answer(row):
        return status, False, False, 0
    mixed, sure = (row.get("mixed"), row["confidence"]) if run["classes"] else (None, 0)
    return status, not mixed, agrees(row, run) is not False, sure
