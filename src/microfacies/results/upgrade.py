"""Read what results formats 1 and 2 stored as today's. The file itself is left as it is."""

import json
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Any

from microfacies.fitting.manifest import upgrade_run
from microfacies.record import ANSWER_COLUMNS, RESERVED_COLUMNS, Row, Run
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
from microfacies.results.results import Results
from microfacies.results.rows import Rows

_HINTS = ("raw_shape", "raw_dtype", "raw_offset", "variable")


def upgrade_record(stored: dict[str, Any]) -> Run:
    """Type the stored record of a run. What its format lacked is filled in, or left empty."""
    if stored["format_version"] == 1:  # Its views were neither masked nor tiled.
        settings = stored["settings"]
        stored["recipe"] = {"kind": stored["kind"], "axis": settings.get("axis", "z")}
        stored["recipe"] |= {"masks_overlays": False, "tile_pixels": None}
        named = ((role, settings.get(f"{role}_column")) for role in ("well", "depth"))
        stored["headers"] = {role: header for role, header in named if header}
    if stored["format_version"] <= 2:
        stored.setdefault("unscored", [{"specimen": name} for name in stored["left_out"]])
        for name, (size, *rest) in stored.setdefault("readings", {}).items():
            said = dict(zip(("light", "objective"), rest[len(_HINTS) :], strict=False))
            hints = dict(zip(_HINTS, rest, strict=False))
            stored["readings"][name] = {"pixel_size_um": size, "hints": hints, **said}
    return upgrade_run(stored)


def upgrade_rows(results: Results) -> Results:
    """Before format 3, no record listed the sheet's columns, and the answer's names were free."""
    run = results.record
    if run.format_version >= 3:
        return results

    def rename(row: Row) -> Row:
        return {f"sheet_{name}" if name in ANSWER_COLUMNS else name: v for name, v in row.items()}

    rows, run.unscored = Rows(map(rename, results.specimen_rows)), list(map(rename, run.unscored))
    shares = (f"{part}_{name}" for part in ("p", "share") for name in run.classes)
    answer = ("confidence", "second", "mixed", *shares) if run.classes else ("lower", "upper")
    ours = {"specimen", "predicted", "status", "reason", *answer, *RESERVED_COLUMNS}
    run.sheet_columns = [n for n in dict.fromkeys(chain(*rows, *run.unscored)) if n not in ours]
    return Results(run, rows, results.view_rows)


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
