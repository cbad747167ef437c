"""What a review keeps in the results store besides its decisions."""

import hashlib
import json
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

from microfacies.results.store import STORE_NAME, has_table, opened, writing
from microfacies.runtime.atomic import replacing

_TABLES = {"review": "key TEXT PRIMARY KEY, value TEXT NOT NULL"}
_READ = "SELECT value FROM review WHERE key = ?"


def recall(folder: Path, key: str) -> Any:
    """The value under `key`, or None."""
    if not (folder / STORE_NAME).is_file():
        return None
    with opened(folder) as db:
        found = has_table(db, "review") and db.execute(_READ, (key,)).fetchone()
        return json.loads(found[0]) if found else None


def revise(folder: Path, key: str, change: Callable[[Any], Any]) -> None:
    """Replace a value by `change` of it, in one transaction, so that no tab's change is lost."""
    with writing(folder, _TABLES) as db:
        found = db.execute(_READ, (key,)).fetchone()
        value = change(json.loads(found[0]) if found else None)
        db.execute("INSERT OR REPLACE INTO review VALUES (?, ?)", (key, json.dumps(value)))


def write_own(folder: Path, name: str, write: Callable[[Path], object]) -> Path:
    """Write the file `name`, or `name-2` and so on where one is there that we did not write.

    A file that the user has edited since is theirs too.
    """
    first = folder / name
    for number in count(1):
        path = first.with_stem(f"{first.stem}-{number}") if number > 1 else first
        key, present = f"wrote {path.name}", _digest(path)
        if present is None or present in (recall(folder, key) or ()):
            break
    with replacing(path) as partial:
        write(partial)
        # Both versions count as ours, in case the command is killed before the file is replaced.
        revise(folder, key, lambda _: [present, _digest(partial)])
    return path


def _digest(path: Path) -> str | None:
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except FileNotFoundError:
        return None
    except OSError:
        return "unreadable"
