"""The columns of `specimens.csv` that are not the sheet's."""

from collections.abc import Mapping, Sequence

from microfacies.results.rows import Row

NEAREST = ("nearest_1", "nearest_2", "nearest_3")
ANSWER_COLUMNS = ("answer", "answer_source", "review_by", "review_note")
_ALWAYS = frozenset(
    {"label", "method", "fold", "validation_fold", "beds", "file_notes", *NEAREST, *ANSWER_COLUMNS}
)


def add_facts(row: Row, facts: Mapping[str, str]) -> Row:
    """Add a sheet's columns. One whose name is taken comes out as `sheet_<name>`."""
    taken = row.keys() | _ALWAYS
    return row | {
        f"sheet_{name}" if name.lower() in taken or name in taken else name: value or None
        for name, value in facts.items()
    }


def list_own_columns(classes: Sequence[str]) -> set[str]:
    """The columns of `specimens.csv` that are not the sheet's. A number has no `classes`."""
    shares = (f"{part}_{name}" for part in ("p", "share") for name in classes)
    answer = ("confidence", "second", "mixed", *shares) if classes else ("lower", "upper")
    return {"specimen", "predicted", "status", "reason", *answer, *_ALWAYS}
