"""One row for each specimen, and how far to doubt it, for the report and the review page."""

from collections.abc import Iterable

from microfacies.catalog.sheets.columns import find_carried
from microfacies.record import Row, Run
from microfacies.results.results import Results
from microfacies.targets.dunham import is_either

_DOUBTFUL_FIRST = ("review", "unfamiliar", "failed", "accepted")


def group_views(results: Results, rows: Iterable[Row]) -> dict[str, list[Row]]:
    """By specimen, the views that gave each of `rows`."""
    fits = {row["specimen"]: _identify_fit(row) for row in rows}
    views: dict[str, list[Row]] = {name: [] for name in fits}
    for view in results.view_rows if fits else ():
        if view["specimen"] in fits and fits[view["specimen"]] == _identify_fit(view):
            views[view["specimen"]].append(view)
    return views


def _identify_fit(row: Row) -> tuple[object, object]:
    return row.get("method"), row.get("validation_fold")


def get_fact(row: Row, role: str, run: Run) -> str:
    """What the sheet gave as the specimen's "well" or "depth", under whatever header."""
    return str(row.get(find_carried(role, row, run.headers)) or "")


def has_answer(row: Row) -> bool:
    """Whether the model has an answer to show, as it has not for unfamiliar or unsuited rock."""
    return row["status"] in ("accepted", "review") and row["predicted"] is not None


def get_measurement(row: Row) -> float | None:
    """The label, where it is a number that the target can take."""
    label = row.get("label")
    return label if isinstance(label, float) else None


def compare_with_label(row: Row, run: Run) -> bool | None:
    """Whether the label is the class given, or lies in the interval. None where one is missing."""
    label = row.get("label")
    if label is None or not has_answer(row):
        return None
    if run.classes:
        return label == row["predicted"] or (
            label not in run.classes and is_either(label, row["predicted"])
        )
    if get_measurement(row) is None or row["lower"] is None:
        return None
    return bool(row["lower"] <= label <= row["upper"])


def rank_doubt(row: Row, run: Run) -> tuple[int, bool, bool, float]:
    """A sort key: by status, then mixed rock, answers against the label, and the least sure."""
    status = _DOUBTFUL_FIRST.index(row["status"])
    if not has_answer(row):
        return status, False, False, 0
    mixed, sure = (row.get("mixed"), row["confidence"]) if run.classes else (None, 0)
    return status, not mixed, compare_with_label(row, run) is not False, sure
