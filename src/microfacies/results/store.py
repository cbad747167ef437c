"""The results store: one versioned SQLite file in each results folder."""

import json
import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from microfacies.errors import MicrofaciesError
from microfacies.results.results import Results, Row
from microfacies.results.rows import Rows

STORE_NAME = "results.sqlite"
#: Format 2 may also hold the tables of `decisions.py`, `memory.py` and `codes.py`.
FORMAT_VERSION = 2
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
    with writing(folder, _TABLES) as db:
        for table in _TABLES:
            db.execute(f"DELETE FROM {table}")
            db.executemany(f"INSERT INTO {table} VALUES (?, ?)", content[table])


def _name(row: Row) -> str:
    """SQLite takes only UTF-8, which a file's name need not be. The JSON keeps the true name."""
    return str(row["specimen"]).encode(errors="replace").decode()


def load_results(folder: str | os.PathLike[str]) -> Results:
    """Open what `evaluate` or `predict` wrote to `folder`."""
    if not Path(folder, STORE_NAME).is_file():
        raise MicrofaciesError(f"{folder} has no {STORE_NAME}. Give the folder that -o named.")
    with opened(Path(folder)) as db:
        if not has_table(db, "run"):
            raise MicrofaciesError(
                f"{folder} has no predictions yet. Press Save model on its review page, or run "
                "`microfacies predict` into it."
            )
        db.execute("BEGIN")  # The three tables of one run, even while `predict` writes another.
        run = db.execute("SELECT key, value FROM run ORDER BY rowid")
        specimens, views = (
            Rows(json.loads(row) for (row,) in db.execute(f"SELECT row FROM {t} ORDER BY rowid"))
            for t in ("specimens", "views")
        )
        return Results({key: json.loads(value) for key, value in run}, specimens, views)


def stored_run(folder: Path) -> dict[str, Any]:
    """The last run's record without its rows; empty where there is none."""
    if not (folder / STORE_NAME).is_file():
        return {}
    with opened(folder) as db:
        rows = db.execute("SELECT key, value FROM run") if has_table(db, "run") else ()
        return {key: json.loads(value) for key, value in rows}


def has_table(db: sqlite3.Connection, name: str) -> bool:
    return bool(db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (name,)).fetchone())


@contextmanager
def writing(folder: Path, tables: Mapping[str, str]) -> Iterator[sqlite3.Connection]:
    """One transaction, in which `tables` exist. It is on the disk once the block has ended."""
    with opened(folder) as db, db:
        db.execute("PRAGMA synchronous = EXTRA")
        db.execute("BEGIN IMMEDIATE")
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        for table, columns in tables.items():
            db.execute(f"CREATE TABLE IF NOT EXISTS {table} ({columns})")
        yield db


@contextmanager
def opened(folder: Path) -> Iterator[sqlite3.Connection]:
    """The store's connection. Reading through it leaves a file of any format as it was."""
    path = folder / STORE_NAME
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as db:
            if db.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
                raise MicrofaciesError(f"{path} is from a newer microfacies. Upgrade to use it.")
            yield db
    except (OSError, sqlite3.Error) as error:
        is_full = getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR"))
        remedy = "Free some space on its disk" if is_full else "Choose another folder"
        raise MicrofaciesError(f"Cannot use {path}: {error}. {remedy}.") from error
