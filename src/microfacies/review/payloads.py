"""What the page is told, as plain data."""

from math import inf
from typing import Any

from natsort import natsorted

from microfacies.catalog.sheets.columns import find_carried
from microfacies.catalog.specimen import spelling_key
from microfacies.errors import join_names, round_decimals
from microfacies.logs.depths import read_depths
from microfacies.record import Row
from microfacies.results.changes import Rename
from microfacies.results.decisions import Decisions, Standing
from microfacies.review.cards import Card
from microfacies.review.session import Session
from microfacies.runtime.workstore import digest
from microfacies.synthetic.plugs import LITHOLOGIES
from microfacies.targets.dunham import TEXTURES, UNORDERED

PRESETS = {
    "Dunham": [name.title() for name in TEXTURES + UNORDERED],
    "Dunham, four textures": [name.title() for name in TEXTURES],
    "Pre-salt lithologies": list(LITHOLOGIES),
}
_DIGITS = "1234567890"


def describe_collection(session: Session) -> dict[str, Any]:
    """What stays the same for as long as the command runs."""
    headings = session.headings
    depths = read_depths([headings.find(card, "depth") or "" for card in session.cards])
    specimens: list[dict[str, Any]] = [
        {
            "number": number,
            "name": card.name,
            "well": headings.find(card, "well"),
            "depth": min(depth.values, default=None),
            "time": _read_time(session, card),
            "views": len(card.views),
            "unit": _name_unit(session, card),
        }
        for number, (card, depth) in enumerate(zip(session.cards, depths, strict=True))
    ]
    return {
        "run": session.run,
        "key": digest(ascii([session.folder.resolve(), *session.numbers])),
        "mode": session.mode,
        "command": session.command,
        "kind": session.recipe.kind,
        "title": session.folder.resolve().name,
        "reviewer": session.reviewer,
        "hasEvidence": session.has_evidence,
        "presets": PRESETS,
        "wells": natsorted({each["well"] for each in specimens if each["well"]}),
        "specimens": specimens,
    }


def describe_news(session: Session, after: int, advice_seen: float = inf) -> dict[str, Any]:
    """What has changed since the revision `after`. New advice is sent only on request."""
    decisions, classes = session.refresh(), session.list_classes()
    # Asked before the rest, so that a page that is told "idle" has been told the outcome too.
    busy, saving = session.busy, session.saving
    advice, colour = session.advice, session.colour_classes(classes)
    used = set(map(spelling_key, session.find_used()))
    changed = (name for name, state in decisions.standing.items() if state.revision > after)
    numbers = map(session.numbers.__getitem__, changed)
    return {
        "run": session.run,
        "revision": decisions.revision,
        "states": [
            _describe_state(session.cards[number], decisions) | {"number": number}
            for number in (session.numbers.values() if decisions.renamed_at > after else numbers)
        ],
        "classes": [
            {
                "name": name,
                "colour": colour[name],
                "used": spelling_key(name) in used,
                "key": _DIGITS[at : at + 1] or None,
            }
            for name, at in classes.items()
        ],
        "advice": advice if advice_seen < advice.version else None,
        "undoers": list({change.who for change in decisions.live}),
        "unmatched": [each._asdict() for each in decisions.unmatched],
        "outdated": session.is_outdated,
        "busy": busy,
        "saving": saving,
        "saved": session.saved,
        "sheet": session.sheet and str(session.sheet),
        "problems": list(session.problems.values()),
    }


def describe_undo(session: Session, revision: int) -> dict[str, Any]:
    """What the undo at `revision` took back, in words, and the specimens that it touched."""
    decisions = session.refresh()
    by_revision: dict[int, Any] = {change.revision: change for change in decisions.history}
    undone = by_revision[by_revision[revision].undoes]
    names = natsorted(decisions.find_specimens(undone))
    text = f"{undone.old} to {undone.new}" if isinstance(undone, Rename) else join_names(names, 2)
    return {"text": text, "numbers": [session.numbers[name] for name in names]}


def _describe_state(card: Card, decisions: Decisions) -> dict[str, Any]:
    state = decisions.standing.get(card.name, Standing())
    return {
        "revision": state.revision,
        "decision": state.decision,
        "note": state.note,
        "noteBy": state.note_by,
        "given": card.given and decisions.rename(card.given),
        "label": decisions.find_label(card.name, card.given),
    }


def _read_time(session: Session, card: Card) -> float | None:
    """When its first file was last written."""
    try:
        return session.describe_source(card.paths[0]).files[0].stat().st_mtime
    except (IndexError, OSError):
        return None


def describe_card(session: Session, card: Card) -> dict[str, Any]:
    """The facts under a specimen's name, and the caption of each of its views."""
    place = [find_carried(role, card.facts, session.headings.headers) for role in ("well", "depth")]
    facts = sorted(card.facts.items(), key=lambda fact: fact[0] not in place)
    count, unit = len(card.views), _name_unit(session, card)
    return {
        "facts": [f"{count} {unit}{'s' * (count != 1)}"]
        + [
            f"{_spell_header(session, name)} {round_decimals(value)}"
            for name, value in facts
            if value
        ],
        "views": [_write_caption(view, unit, session.decisions) for view in card.views],
    }


def _spell_header(session: Session, name: str) -> str:
    header = session.headings.of(name)
    return header.title() if header in ("well", "depth") else header


def _name_unit(session: Session, card: Card) -> str:
    if session.recipe.kind == "ct":
        return "slice"
    # A file's several fields all start near its corner, and a scan's tiles do not.
    is_spread = any(4 * v["x"] >= v["width"] or 4 * v["y"] >= v["height"] for v in card.views)
    return "tile" if is_spread and len(card.paths) < len(card.views) else "field"


def _write_caption(view: Row, unit: str, decisions: Decisions) -> str:
    place = {
        "field": f", field {view['index']}" if view["index"] else "",
        "slice": f", slice {view['index']} of the scan",
        "tile": f", at x {view['x']}, y {view['y']}",
    }[unit]
    caption = f"{view['path'].rpartition('/')[2]}{place}"
    if answer := view.get("predicted"):
        caption += f" · {decisions.rename(answer)} {view[f'p_{answer}']:.0%}"
    return caption
