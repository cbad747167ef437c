"""Bruker / SkyScan logs: which is which, which belongs to a series, and what it measured."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from microfacies.readers.ct.spacing import Spacing
from microfacies.readers.ct.text_headers import parse_numbers, read_sections

_RECONSTRUCTED = re.compile(r"(?<![a-z])(rec|recon|reconstruction|slices?)(?![a-z])", re.IGNORECASE)


def is_named_as_slices(name: str) -> bool:
    """Whether a name says "reconstructed", as in `P1_Rec` or `P1_rec0042.bmp`."""
    return _RECONSTRUCTED.search(name) is not None


def identify_log(path: Path) -> Literal["reconstruction", "acquisition"] | None:
    """What a Bruker log describes; None for any other file."""
    if path.suffix.lower() != ".log":
        return None
    try:
        sections = read_sections(path)
    except OSError:
        return None
    acquired = any("pixel size (um)" in key for key in sections.get("acquisition", {}))
    reconstructed = "pixel size (um)" in sections.get("reconstruction", {})
    # NRecon appends [Reconstruction] to the projections' log too, so that section does not decide.
    if acquired and not is_named_as_slices(path.stem) and "file name convention" not in sections:
        return "acquisition"
    return "reconstruction" if acquired or reconstructed else None


def find_log(first_slice: Path) -> Path | None:
    """The reconstruction log of a series, from its own folder or the one above."""
    folder = first_slice.parent
    name = folder.absolute().name.lower()
    above = folder.parent if folder.name not in ("", "..") else folder / ".."
    for place in (folder, above):
        logs = [log for log in sorted(place.glob("*.[lL][oO][gG]")) if not log.name.startswith(".")]
        logs = [log for log in logs if identify_log(log) == "reconstruction"]
        named = [
            log
            for log in logs
            if first_slice.name.lower().startswith(log.stem.lower()) or log.stem.lower() == name
        ]
        if named:
            return max(named, key=lambda log: len(log.stem))
        # The folder above may hold other plugs, unless this one is called just "Rec".
        if len(logs) == 1 and (place == folder or _RECONSTRUCTED.fullmatch(name.strip("_"))):
            return logs[0]
    return None


def read_log(log: Path, shape: Sequence[int]) -> tuple[Spacing, list[str]]:
    """The voxel size, and notes where the slices are not those that the log describes."""
    fields = read_sections(log).get("reconstruction", {})
    # The key must match whole: "Camera Pixel Size" and "Image Pixel Size" are other things.
    steps = parse_numbers(fields.get("pixel size (um)", "")) * 2
    notes = []
    if (count := fields.get("sections count", str(shape[0]))) != str(shape[0]):
        notes.append(f"{log.name} lists {count} slices; {shape[0]} were found.")
    if (width := fields.get("result image width (pixels)", str(shape[2]))) != str(shape[2]):
        notes.append(
            f"{log.name} lists slices {width} pixels wide, and these are {shape[2]}. "
            "If they were resized, give --pixel-size-um."
        )
    return Spacing(steps, "um", log.name, one_is_default=False), notes
