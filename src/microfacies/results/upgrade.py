"""Read what results formats 1 and 2 stored as today's. The file itself is left as it is."""

import json
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from microfacies.results import memory
from microfacies.results.changes import (
    AddClasses,
    Annotate,
    AnyChange,
    Decide,
    Save,
    Subject,
    Undo,
)
from microfacies.results.columns import ANSWER_COLUMNS
from microfacies.results.rows import Row


def upgrade_row(row: Row) -> Row:
    """Before format 3, a column with one of the answer's names was the sheet's."""
    return {f"sheet_{name}" if name in ANSWER_COLUMNS else name: v for name, v in row.items()}


def upgrade_history(folder: Path, rows: Sequence[tuple[int, str, str]]) -> list[AnyChange]:
    """Format 2 stored a specimen's whole state with each change, and the rest beside them."""
    changes: list[AnyChange] = []
    notes: defaultdict[str, str] = defaultdict(str)
    for revision, specimen, text in rows:
        name, entry = json.loads(specimen), json.loads(text)
        signed: dict[str, Any] = {"revision": revision, "who": entry["who"], "when": entry["when"]}
        if entry["undoes"]:
            changes.append(Undo(entry["undoes"], **signed))
        elif (decision := entry["decision"]) and entry["note"] == notes[name]:
            subject = Subject(name, predicted=decision["predicted"])
            signed |= {"who": decision["who"], "when": decision["when"]}
            changes.append(Decide((subject,), decision["label"], **signed))
        else:
            changes.append(Annotate((Subject(name),), entry["note"], **signed))
        notes[name] = entry["note"]
    if runs := memory.recall(folder, "own runs"):
        saved = max((file.stat().st_mtime for file in folder.glob("review*.model")), default=0)
        before = (
            c.revision for c in changes if datetime.fromisoformat(c.when).timestamp() <= saved
        )
        upto = max(before, default=0)
        changes += [Save(sha256, data, upto) for sha256, data in runs]
    if named := memory.recall(folder, "classes"):
        changes.insert(0, AddClasses(tuple(named)))
    return changes
