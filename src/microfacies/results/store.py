"""Store a run's record and rows in a results folder, and load them with its review."""

import json
import os
from pathlib import Path

from microfacies.errors import MicrofaciesError
from microfacies.record import Row, Run
from microfacies.results.answers import apply_review
from microfacies.results.database import STORE_NAME, begin_writing, connect, has_table, select
from microfacies.results.history import read_history
from microfacies.results.results import Results
from microfacies.results.rows import Rows
from microfacies.results.upgrade import upgrade_record, upgrade_rows

#: A row is JSON, because its columns follow the user's classes and sheet.
_TABLES = {
    "run": "key TEXT PRIMARY KEY, value TEXT NOT NULL",
    "specimens": "specimen TEXT NOT NULL, row TEXT NOT NULL",
    "views": "specimen TEXT NOT NULL, row TEXT NOT NULL",
}
_READ_RUN = "SELECT key, value FROM run ORDER BY rowid"


def store_results(results: Results, folder: Path) -> None:
    """Replace the last run's rows in one transaction. Any other table in the file is kept."""
    content = {
        "run": ((key, json.dumps(value)) for key, value in results.record.to_dict().items()),
        "specimens": ((_spell_name(row), json.dumps(row)) for row in results.specimen_rows),
        "views": ((_spell_name(row), json.dumps(row)) for row in results.view_rows),
    }
    with begin_writing(folder, _TABLES) as db:
        for table in _TABLES:
            db.execute(f"DELETE FROM {table}")
            db.executemany(f"INSERT INTO {table} VALUES (?, ?)", content[table])


def _spell_name(row: Row) -> str:
    """SQLite takes only UTF-8, which a file's name need not be. The JSON keeps the true name."""
    return str(row["specimen"]).encode(errors="replace").decode()


def load_results(folder: str | os.PathLike[str]) -> Results:
    """Open what `evaluate` or `predict` wrote, with the review's decisions as they stand now.

    Parameters
    ----------
    folder : path
        The folder that was given as `output`.

    Returns
    -------
    Results

    Examples
    --------
    >>> load_results("results").specimens[["specimen", "answer", "answer_source"]]
        specimen      answer answer_source
    0  TS-31.jpg  Grainstone         model
    """
    return apply_review(upgrade_rows(read_results(Path(folder))), read_history(Path(folder)))


def read_results(folder: Path) -> Results:
    """The last run as it was stored, without the review."""
    if not (folder / STORE_NAME).is_file():
        raise MicrofaciesError(f"{folder} has no {STORE_NAME}. Give the folder that -o named.")
    with connect(folder) as db:
        if not has_table(db, "run"):
            raise MicrofaciesError(
                f"{folder} has no predictions yet. Press Save model on its review page, or run "
                "`microfacies predict` into it."
            )
        db.execute("BEGIN")  # The three tables of one run, even while `predict` writes another.
        run = {key: json.loads(value) for key, value in db.execute(_READ_RUN)}
        specimens, views = (
            Rows(json.loads(row) for (row,) in db.execute(f"SELECT row FROM {t} ORDER BY rowid"))
            for t in ("specimens", "views")
        )
    return Results(upgrade_record(run), specimens, views)


def read_run(folder: Path) -> Run | None:
    """The last run's record without its rows, if there is one."""
    stored = {key: json.loads(value) for key, value in select(folder, "run", _READ_RUN)}
    return upgrade_record(stored) if stored else None
