"""What the page is told, as plain data."""

import re
from dataclasses import asdict
from typing import Any

from natsort import natsorted

from microfacies.catalog.sheets.columns import carried_as
from microfacies.results.results import Row
from microfacies.review.cards import Card
from microfacies.review.session import Session
from microfacies.runtime.workstore import digest
from microfacies.synthetic.plugs import LITHOLOGIES
from microfacies.targets.dunham import TEXTURES, UNORDERED

PRESETS = {
    "Dunham": [name.title() for name in TEXTURES],
    "Dunham, extended": [name.title() for name in TEXTURES + UNORDERED],
    "Pre-salt lithologies": list(LITHOLOGIES),
}


def collection(session: Session) -> dict[str, Any]:
    """What stays the same for as long as the command runs."""
    specimens = [
        {
            "number": number,
            "name": card.name,
            "given": card.given,
            "well": session.headings.well(card),
            "views": len(card.views),
            "unit": _unit(session, card),
        }
        for number, card in enumerate(session.cards)
    ]
    return {
        "run": session.run,
        "key": digest(ascii([session.folder.resolve(), *session.numbers])),
        "mode": session.mode,
        "title": session.folder.resolve().name,
        "reviewer": session.reviewer,
        "hasEvidence": session.has_evidence,
        "presets": PRESETS,
        "wells": natsorted(
            {well for card in session.cards if (well := session.headings.well(card))}
        ),
        "specimens": specimens,
    }


def news(session: Session, after: int, advice_seen: int | None = None) -> dict[str, Any]:
    """What has changed since the revision `after`. New advice is sent only on request."""
    entries, classes = session.entries(), session.classes()
    # Asked before the rest, so that a page that is told "idle" has been told the outcome too.
    busy, saving = session.busy, session.saving
    advice, colour = session.advice, session.colours(classes)
    is_new = advice_seen is not None and advice_seen < advice.version
    return {
        "run": session.run,
        "revision": entries[-1].revision if entries else 0,
        "entries": [
            asdict(entry) | {"number": session.numbers[entry.specimen]}
            for entry in entries
            if entry.revision > after
        ],
        "classes": [{"name": n, "colour": colour[n], "used": used} for n, used in classes.items()],
        "advice": vars(advice) if is_new else None,
        "busy": busy,
        "saving": saving,
        "saved": session.saved,
        "sheet": session.sheet and str(session.sheet),
        "problems": list(session.problems.values()),
    }


def details(session: Session, number: int) -> dict[str, Any]:
    card = session.cards[number]
    place = [carried_as(role, card.facts, session.headings.headers) for role in ("well", "depth")]
    facts = sorted(card.facts.items(), key=lambda fact: fact[0] not in place)
    count, unit = len(card.views), _unit(session, card)
    return {
        "facts": [f"{count} {unit}{'s' * (count != 1)}"]
        + [f"{_header(session, name)} {_short(value)}" for name, value in facts if value],
        "views": [_caption(view, unit) for view in card.views],
        "examples": session.examples(number),
    }


def _header(session: Session, name: str) -> str:
    header = session.headings.of(name)
    return header.title() if header in ("well", "depth") else header


def _short(text: str) -> str:
    """A spreadsheet's 0.178556331022694 as 0.17856."""
    return f"{float(text):.5g}" if re.fullmatch(r"-?\d{1,3}\.\d{7,}", text) else text


def _unit(session: Session, card: Card) -> str:
    if session.kind == "ct":
        return "slice"
    # A file's several fields all start near its corner, and a scan's tiles do not.
    is_spread = any(4 * v["x"] >= v["width"] or 4 * v["y"] >= v["height"] for v in card.views)
    return "tile" if is_spread and len(card.paths) < len(card.views) else "field"


def _caption(view: Row, unit: str) -> str:
    place = {
        "field": f", field {view['index']}" if view["index"] else "",
        "slice": f", slice {view['index']} of the scan",
        "tile": f", at x {view['x']}, y {view['y']}",
    }[unit]
    caption = f"{view['path'].rpartition('/')[2]}{place}"
    if answer := view.get("predicted"):
        caption += f" · {answer} {view[f'p_{answer}']:.0%}"
    return caption
