"""What a results folder remembers besides its rows and decisions, as JSON by key."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from microfacies.results.database import begin_writing, select

_TABLES = {"memory": "key TEXT PRIMARY KEY, value TEXT NOT NULL"}
_READ = "SELECT value FROM memory WHERE key = ?"


def recall(folder: Path, key: str) -> Any:
    """The value under `key`, or None."""
    return next((json.loads(value) for (value,) in select(folder, "memory", _READ, key)), None)


def find_keys(folder: Path, text: str) -> list[str]:
    """The keys whose value holds `text`."""
    query = "SELECT key FROM memory WHERE instr(value, ?)"
    return [key for (key,) in select(folder, "memory", query, text)]


def revise(folder: Path, key: str, change: Callable[[Any], Any]) -> None:
    """Replace a value by `change` of it, in one transaction, so that no tab's change is lost."""
    with begin_writing(folder, _TABLES) as db:
        found = db.execute(_READ, (key,)).fetchone()
        value = change(json.loads(found[0]) if found else None)
        db.execute("INSERT OR REPLACE INTO memory VALUES (?, ?)", (key, json.dumps(value)))
