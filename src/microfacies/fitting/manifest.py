"""The manifest of a model file, as types. Only this module knows the older formats."""

import datetime
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypedDict

import msgspec

from microfacies.fitting.magnification import Magnification
from microfacies.fitting.novelty import ExampleView, TrainingRanges
from microfacies.record import Run
from microfacies.runtime.workstore import pack
from microfacies.views.fingerprint import join_reliefs
from microfacies.views.view import Recipe

FORMAT_VERSION = 3
_FORMAT_1 = (
    "This model is from version 0.1, so it is not calibrated, masks no scale bars and cannot tell "
    "an unfamiliar rock. Train it again to get these."
)
_FORMAT_2 = (
    "This model is from version 0.2, so it cannot tell another magnification, and knows little of "
    "other cameras. Train it again to get these."
)
_NOTES = {
    "synthetic": "The model learnt from the demo",
    "check": r"Check these labels|One picture is filed|The [a-z ]+ alone predicts",
}


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """What a model tells of its training. `Model` explains each. No answer depends on them."""

    date: datetime.date | None = None
    objectives: Sequence[float] = ()
    pixel_sizes_um: tuple[float, float] | None = None
    estimates: Sequence[tuple[float, float]] = ()
    outdated: str | None = None


class _Screen(TypedDict):
    shared: bool
    pixels: int


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """`manifest.json`."""

    format: str = "microfacies-model"
    format_version: int = FORMAT_VERSION
    written_by: str
    method: str
    settings: Mapping[str, Any]
    recipe: Recipe
    target: Mapping[str, Any]
    lights: Sequence[str]
    usual: TrainingRanges | None
    screen: _Screen | None
    #: Its gauges are null here, and lie in a member of their own.
    magnification: Magnification | None
    synthetic: bool
    provenance: Provenance
    run: Run


class ExampleList(TypedDict):
    """`examples.json`."""

    examples: Sequence[ExampleView]
    #: The keys of those that have a picture.
    pictures: list[str]


def read_manifest(stored: dict[str, Any], members: dict[str, bytes]) -> Manifest:
    """Type a parsed manifest. It and the file's `members` are first brought up to date in place.

    An upgraded model answers as it always did. A value of the wrong type raises a ValueError.
    """
    version, outdated = stored["format_version"], None
    if version == 1:
        stored["recipe"] |= {"masks_overlays": False, "tile_pixels": None, "digests": "sha256"}
        stored["target"]["calibration"] = {}
        stored["run"]["target"] = {"name": "label", "task": "classes", "log": False}
        stored |= {"lights": [], "usual": None}
        if stored["method"] == "texture":
            stored["settings"]["detail"] = None
        outdated = _FORMAT_1
    if version == 2 and not stored["settings"].get("scale_um"):
        outdated = _FORMAT_2
    if version <= 2:
        stored["recipe"] |= {"reduces_all": False, "mirrors_tiles": False}
        stored |= {"screen": None, "magnification": None, "synthetic": False}
        views = sum(len(member["digests"]) for member in json.loads(members["training.json"]))
        members["reliefs.npy"] = pack(join_reliefs([b""] * views))
    learnt = stored["magnification"]["objectives"] if stored["magnification"] else []
    stored.setdefault("provenance", {"objectives": learnt, "outdated": outdated})
    return replace(msgspec.convert(stored, Manifest), run=upgrade_run(stored["run"]))


def upgrade_run(stored: dict[str, Any]) -> Run:
    """Type the record of a run. Until 0.3.0, only its words told some facts."""
    if "note_codes" not in stored:
        found = ((c for c, w in _NOTES.items() if re.match(w, note)) for note in stored["notes"])
        stored["note_codes"] = [next(codes, None) for codes in found]
        for scoring in filter(None, (stored, stored["model"])):
            scoring["ungrouped"] = "its own specimen" in (scoring.get("grouping") or "")
    return Run.from_dict(stored)
