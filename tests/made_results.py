"""Results made by hand, for the tests of what reads them."""

from microfacies.record import Run
from microfacies.results.results import Results
from microfacies.results.rows import Rows

_OWN = {"specimen", "predicted", "confidence", "status", "reason", "lower", "upper", "label"}
_OWN |= {"method", "fold", "validation_fold", "second", "mixed"}


def make_results(rows, **fields):
    """`fields` are as in run.json. Columns of `rows` that no model gives are the sheet's."""
    columns = dict.fromkeys(name for row in (*rows, *fields.get("unscored", ())) for name in row)
    sheet = [name for name in columns if name not in _OWN and not name.startswith("p_")]
    stored = Run(command="predict", sheet_columns=sheet).to_dict() | fields
    return Results(Run.from_dict(stored), Rows(rows))
