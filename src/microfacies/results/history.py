"""The stored history of a review. It only grows: undo is a change too."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath

import msgspec

from microfacies.results.cards import Card
from microfacies.results.changes import AnyChange, Identify, Subject
from microfacies.results.database import begin_writing, select
from microfacies.results.matching import Matcher
from microfacies.results.upgrade import upgrade_history

#: Format 3 leaves `specimen` empty, as one change may concern many specimens or none.
_TABLES = {"decisions": "revision INTEGER PRIMARY KEY, specimen TEXT NOT NULL, entry TEXT NOT NULL"}


def read_history(folder: Path, after: int | None = None) -> list[AnyChange]:
    """The changes, oldest first: all of them, or those that follow the revision `after`."""
    query = "SELECT * FROM decisions WHERE revision > ? ORDER BY revision"
    rows = select(folder, "decisions", query, after or 0)
    earlier = upgrade_history(folder, [row for row in rows if row[1]]) if after is None else []
    # The standard library's JSON can spell a file name that is not UTF-8.
    entries = [json.loads(text) | {"revision": at} for at, specimen, text in rows if not specimen]
    return [*earlier, *msgspec.convert(entries, list[AnyChange])]


def append_change(folder: Path, make: Callable[[], AnyChange]) -> int:
    """Store the change that `make` gives, and return its revision.

    Nobody else can store one while `make` runs, so what it reads of the history stays true.
    """
    with begin_writing(folder, _TABLES) as db:
        change = msgspec.to_builtins(make())
        change["when"] = datetime.now(UTC).isoformat(timespec="seconds")
        added = db.execute("INSERT INTO decisions VALUES (NULL, '', ?)", (json.dumps(change),))
        return added.lastrowid or 0


def identify_subjects(folder: Path, cards: Iterable[Card]) -> None:
    """Tie the changes that know a specimen only by name to its files, before those can move.

    That name may now be a card's, that of one of its files, or that of a folder over them.
    """
    unmarked: set[str] = set()
    for change in read_history(folder):
        if isinstance(change, Identify):
            unmarked -= {subject.specimen for subject in change.subjects}
        else:
            unmarked |= {s.specimen for s in getattr(change, "subjects", ()) if not s.marks}
    marks: dict[str, str] = {}
    inside = defaultdict(list)
    for card in cards if unmarked else ():
        marks[card.name] = card.marks
        for path, mark in zip(map(PurePosixPath, card.paths), card.marks.split(), strict=False):
            for name in unmarked.intersection(map(str, (path, *path.parents))):
                inside[name].append(mark)
    matcher = Matcher(marks)
    found = {name: Subject(name, " ".join(own)) for name, own in inside.items()}
    for name in filter(marks.get, unmarked):
        found[name] = Subject(name, marks[name], copies=matcher.find_copies(name))
    if found:
        append_change(folder, lambda: Identify(tuple(found.values())))
