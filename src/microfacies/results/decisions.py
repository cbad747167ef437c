"""What the geologist decided: a history that only grows, beside the predictions.

Each entry holds a specimen's whole state, so the last one stands. Undo adds an entry too.
"""

import json
import sqlite3
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from microfacies.errors import MicrofaciesError
from microfacies.results.store import STORE_NAME, has_table, opened, writing

Action = Literal["accepted", "corrected", "labelled", "unrecognisable"]
#: `specimen` is JSON as well, because a file's name need not be UTF-8.
_TABLES = {"decisions": "revision INTEGER PRIMARY KEY, specimen TEXT NOT NULL, entry TEXT NOT NULL"}


@dataclass(frozen=True)
class Decision:
    specimen: str
    #: None where the texture is not recognisable.
    label: str | None
    action: Action
    note: str
    who: str
    #: ISO 8601, in UTC.
    when: str
    #: What the model said at the time.
    predicted: str | None


@dataclass(frozen=True)
class Entry:
    """A specimen's state after one change. Revision 0 is the state before any."""

    specimen: str
    revision: int = 0
    decision: Decision | None = None
    #: A specimen may have a note and no decision.
    note: str = ""
    who: str = ""
    when: str = ""
    #: The revision that this one takes back.
    undoes: int | None = None


class ConflictError(MicrofaciesError):
    """The specimen has changed since the caller last saw it."""

    def __init__(self, standing: Entry) -> None:
        super().__init__(
            f"{standing.specimen} was changed meanwhile by {standing.who or 'someone else'}, in "
            "another tab or window. To replace that, dismiss this message and try again."
        )


def decisions_in(folder: Path) -> dict[str, Decision]:
    """The standing decision for each specimen that has one."""
    last = {entry.specimen: entry.decision for entry in history(folder)}
    return {specimen: decision for specimen, decision in last.items() if decision}


def decisions_on(run: Mapping[str, Any], folder: Path | None) -> dict[str, Decision]:
    """Those that bear on `run`. A decision is a class, so it says nothing of a number."""
    is_number = (run.get("target") or {}).get("task") == "number"
    return decisions_in(folder) if folder and not is_number else {}


def history(folder: Path, after: int = 0) -> list[Entry]:
    """The entries that follow the revision `after`, oldest first."""
    if not (folder / STORE_NAME).is_file():
        return []
    with opened(folder) as db:
        if not has_table(db, "decisions"):
            return []
        rows = db.execute("SELECT * FROM decisions WHERE revision > ? ORDER BY revision", (after,))
        return [_entry(*row) for row in rows]


def decide(
    folder: Path, specimen: str, seen: int, who: str, label: str | None, predicted: str | None
) -> Entry:
    """Give `specimen` a label, or None for "not recognisable". `seen` is its revision so far."""
    action: Action = "unrecognisable"
    if label is not None:
        action = "accepted" if label == predicted else "corrected" if predicted else "labelled"
    with writing(folder, _TABLES) as db:
        before = _standing(db, specimen, seen)
        decision = Decision(specimen, label, action, before.note, who, _now(), predicted)
        return _append(db, replace(before, decision=decision, undoes=None), who)


def annotate(folder: Path, specimen: str, seen: int, who: str, note: str) -> Entry:
    """Replace the note, and keep the decision."""
    with writing(folder, _TABLES) as db:
        before = _standing(db, specimen, seen)
        decision = before.decision and replace(before.decision, note=note)
        return _append(db, replace(before, decision=decision, note=note, undoes=None), who)


def undo(folder: Path, specimen: str, seen: int, who: str) -> Entry:
    """Take back the specimen's last change that has not been taken back yet."""
    with writing(folder, _TABLES) as db:
        _standing(db, specimen, seen)
        entries = _of_specimen(db, specimen)
        undone = {entry.undoes for entry in entries}
        live = [entry for entry in entries if not entry.undoes and entry.revision not in undone]
        if not live:
            raise MicrofaciesError(f"{specimen} has no change to undo.")
        *_, earlier, last = [Entry(specimen), *live]
        return _append(db, replace(earlier, undoes=last.revision), who)


def _standing(db: sqlite3.Connection, specimen: str, seen: int) -> Entry:
    db.execute("CREATE INDEX IF NOT EXISTS decisions_by_specimen ON decisions (specimen)")
    standing = [Entry(specimen), *_of_specimen(db, specimen)][-1]
    if standing.revision != seen:
        raise ConflictError(standing)
    return standing


def _of_specimen(db: sqlite3.Connection, specimen: str) -> list[Entry]:
    query = "SELECT * FROM decisions WHERE specimen = ? ORDER BY revision"
    return [_entry(*row) for row in db.execute(query, (json.dumps(specimen),))]


def _append(db: sqlite3.Connection, entry: Entry, who: str) -> Entry:
    entry = replace(entry, who=who, when=_now())
    content = {k: v for k, v in asdict(entry).items() if k not in ("specimen", "revision")}
    values = json.dumps(entry.specimen), json.dumps(content)
    added = db.execute("INSERT INTO decisions (specimen, entry) VALUES (?, ?)", values)
    return replace(entry, revision=added.lastrowid or 0)


def _entry(revision: int, specimen: str, text: str) -> Entry:
    content = json.loads(text)
    decision = content["decision"] and Decision(**content["decision"])
    return Entry(json.loads(specimen), revision, **content | {"decision": decision})


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
