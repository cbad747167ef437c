"""The one versioned SQLite file in each results folder."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from microfacies.errors import MicrofaciesError
from microfacies.record import RESULTS_FORMAT

STORE_NAME = "results.sqlite"


def select(folder: Path, table: str, query: str, *values: object) -> list[Any]:
    """The rows that `query` finds in `table`; none where the file or the table is not there."""
    if not (folder / STORE_NAME).is_file():
        return []
    with connect(folder) as db:
        return db.execute(query, values).fetchall() if has_table(db, table) else []


def has_table(db: sqlite3.Connection, name: str) -> bool:
    return bool(db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (name,)).fetchone())


@contextmanager
def begin_writing(folder: Path, tables: Mapping[str, str]) -> Iterator[sqlite3.Connection]:
    """One transaction, in which `tables` exist. It is on the disk once the block has ended."""
    with connect(folder) as db, db:
        db.execute("PRAGMA synchronous = EXTRA")
        db.execute("BEGIN IMMEDIATE")
        db.execute(f"PRAGMA user_version = {RESULTS_FORMAT}")
        for table, columns in tables.items():
            db.execute(f"CREATE TABLE IF NOT EXISTS {table} ({columns})")
        yield db


@contextmanager
def connect(folder: Path) -> Iterator[sqlite3.Connection]:
    """Open the folder's database. Reading leaves a file of any format as it was."""
    path = folder / STORE_NAME
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as db:
            if db.execute("PRAGMA user_version").fetchone()[0] > RESULTS_FORMAT:
                raise MicrofaciesError(f"{path} is from a newer microfacies. Upgrade to use it.")
            yield db
    except (OSError, sqlite3.Error) as error:
        is_full = getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR"))
        remedy = "Free some space on its disk" if is_full else "Choose another folder"
        raise MicrofaciesError(f"Cannot use {path}: {error}. {remedy}.") from error
