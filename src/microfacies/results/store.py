"""The results store: one versioned SQLite file in each results folder."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from microfacies.errors import MicrofaciesError
from microfacies.results.results import Results, Row

STORE_NAME = "results.sqlite"
FORMAT_VERSION = 1
#: A row is JSON, because its columns follow the user's classes and sheet.
_TABLES = {
    "run": "key TEXT PRIMARY KEY, value TEXT NOT NULL",
    "specimens": "specimen TEXT NOT NULL, row TEXT NOT NULL",
    "views": "specimen TEXT NOT NULL, row TEXT NOT NULL",
}


def store_results(results: Results, folder: Path) -> None:
    """Replace the last run's rows in one transaction. Any other table in the file is kept."""
    content = {
        "run": ((key, json.dumps(value)) for key, value in results.run.items()),
        "specimens": ((_name(row), json.dumps(row)) for row in results.specimen_rows),
        "views": ((_name(row), json.dumps(row)) for row in results.view_rows),
    }
    with _opened(folder) as db, db:
        db.execute("BEGIN IMMEDIATE")
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        for table, columns in _TABLES.items():
            db.execute(f"CREATE TABLE IF NOT EXISTS {table} ({columns})")
            db.execute(f"DELETE FROM {table}")
            db.executemany(f"INSERT INTO {table} VALUES (?, ?)", content[table])


def _name(row: Row) -> str:
    """SQLite takes only UTF-8, which a file's name need not be. The JSON keeps the true name."""
    return str(row["specimen"]).encode(errors="replace").decode()


def load_results(folder: str | os.PathLike[str]) -> Results:
    """Open what `evaluate` or `predict` wrote to `folder`."""
    if not Path(folder, STORE_NAME).is_file():
        raise MicrofaciesError(f"{folder} has no {STORE_NAME}. Give the folder that -o named.")
    with _opened(Path(folder)) as db:
        run = db.execute("SELECT key, value FROM run ORDER BY rowid")
        specimens, views = (
            [json.loads(row) for (row,) in db.execute(f"SELECT row FROM {table} ORDER BY rowid")]
            for table in ("specimens", "views")
        )
        return Results({key: json.loads(value) for key, value in run}, specimens, views)


@contextmanager
def _opened(folder: Path) -> Iterator[sqlite3.Connection]:
    path = folder / STORE_NAME
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as db:
            if db.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
                raise MicrofaciesError(f"{path} is from a newer microfacies. Upgrade to use it.")
            yield db
    except (OSError, sqlite3.Error) as error:
        raise MicrofaciesError(f"Cannot use {path}: {error}. Choose another folder.") from error
