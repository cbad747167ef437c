"""What a results folder remembers besides its rows and decisions, as JSON by key."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from microfacies.results.store import STORE_NAME, has_table, opened, writing

_TABLES = {"memory": "key TEXT PRIMARY KEY, value TEXT NOT NULL"}
_READ = "SELECT value FROM memory WHERE key = ?"


def recall(folder: Path, key: str) -> Any:
    """The value under `key`, or None."""
    if not (folder / STORE_NAME).is_file():
        return None
    with opened(folder) as db:
        found = has_table(db, "memory") and db.execute(_READ, (key,)).fetchone()
        return json.loads(found[0]) if found else None


def find_keys(folder: Path, text: str) -> list[str]:
    """The keys whose value holds `text`."""
    if not (folder / STORE_NAME).is_file():
        return []
    with opened(folder) as db:
        query = "SELECT key FROM memory WHERE instr(value, ?)"
        return [key for (key,) in db.execute(query, (text,))] if has_table(db, "memory") else []


def revise(folder: Path, key: str, change: Callable[[Any], Any]) -> None:
    """Replace a value by `change` of it, in one transaction, so that no tab's change is lost."""
    with writing(folder, _TABLES) as db:
        found = db.execute(_READ, (key,)).fetchone()
        value = change(json.loads(found[0]) if found else None)
        db.execute("INSERT OR REPLACE INTO memory VALUES (?, ?)", (key, json.dumps(value)))
