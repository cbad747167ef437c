"""A folder with one image for each slice: its numbering, its Bruker log, and its pixels."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

from numpy.typing import NDArray

from microfacies.errors import join_names
from microfacies.readers.ct.scan import Hints, Scan
from microfacies.readers.ct.text_headers import parse_numbers, read_sections
from microfacies.readers.ct.tiff import TIFF_SUFFIXES, read_spacing
from microfacies.readers.ct.volume import Volume, check_alike, check_shape, take_grey
from microfacies.readers.errors import explain_errors
from microfacies.readers.images import identify_container, read_picture
from microfacies.readers.tiff import open_tiff_file
from microfacies.readers.units import Spacing

_DIGITS = re.compile(r"[0-9]+")
_RECONSTRUCTED = re.compile(r"(?<![a-z])(rec|recon|reconstruction|slices?)(?![a-z])", re.IGNORECASE)


def _list_numbers(file: Path) -> list[int]:
    return [int(digits) for digits in _DIGITS.findall(file.stem)]


def _find_counter(rows: Sequence[Sequence[int]]) -> int:
    """Which of the numbers in like names counts the slices: the one that varies most."""
    distinct = [len(set(column)) for column in zip(*rows, strict=True)]
    if len(rows) in distinct:
        return distinct.index(len(rows))
    return max(range(len(distinct)), key=lambda place: (distinct[place], place))


def split_series(files: Sequence[Path]) -> list[list[Path]]:
    """Group files that differ only in their counter, each in order and the longest first.

    >>> names = ["P1_10.tif", "P1_9.tif", "P2_9.tif", "P2_10.tif", "P2_11.tif", "photo.jpg"]
    >>> [[file.stem for file in series] for series in split_series([Path(n) for n in names])]
    [['P2_9', 'P2_10', 'P2_11'], ['P1_9', 'P1_10'], ['photo']]
    """
    alike: dict[tuple[str, str], list[Path]] = defaultdict(list)
    for file in files:
        alike[_DIGITS.sub("0", file.stem.lower()), file.suffix.lower()].append(file)
    found = []
    for group in alike.values():
        rows = [_list_numbers(file) for file in group]
        if not rows[0]:
            found.append(group)
            continue
        place = _find_counter(rows)
        # After a counter that never repeats, a number is a depth or a time, not a series.
        unique = len({row[place] for row in rows}) == len(rows)
        series: dict[tuple[int, ...], list[Path]] = defaultdict(list)
        for row, file in sorted(zip(rows, group, strict=True), key=lambda pair: pair[0][place]):
            series[(*row[:place], *(() if unique else row[place + 1 :]))].append(file)
        found.extend(series.values())
    return sorted(found, key=len, reverse=True)


def _describe_numbering(files: Sequence[Path]) -> list[str]:
    """What is odd about the numbers of one series, which is in order."""
    rows = [_list_numbers(file) for file in files]
    if len(files) < 2:
        return []
    if len({len(row) for row in rows}) > 1 or not rows[0]:
        return ["The slices are not numbered; they are taken in the order of their names."]
    place = _find_counter(rows)
    steps = [after[place] - before[place] for before, after in pairwise(rows)]
    usual = min((step for step in steps if step > 0), default=1)
    notes = []
    if usual > 1:
        notes.append(f"The slice numbers rise in steps of {usual}.")
    if gaps := [file.name for file, step in zip(files, steps, strict=False) if step > usual]:
        notes.append(f"Gaps in the slice numbers after {join_names(gaps)}.")
    if twice := [file.name for file, step in zip(files, steps, strict=False) if step == 0]:
        notes.append(f"Slice numbers are repeated at {join_names(twice)}.")
    return notes


def _read_slice(file: Path) -> NDArray[Any]:
    with explain_errors(file):
        if identify_container(file) != "tiff":
            return take_grey(file, read_picture(file).pixels)
        with open_tiff_file(file) as tiff:
            plane = tiff.pictures[0].levels[0]
            check_shape(file, (plane.height, plane.width))
            tiff.check_whole()
            return take_grey(file, plane.read(false_colour=False))


def open_slices(scan: Scan, hints: Hints) -> Volume:
    """Open a series. `scan.files` holds its slices in order, then any Bruker log."""
    files = scan.slices
    log = scan.files[-1] if scan.files[-1] != files[-1] else None
    first = _read_slice(files[0])
    shape, dtype = (len(files), *first.shape), first.dtype
    spacing, notes = None, _describe_numbering(files)
    if log:
        with explain_errors(log):
            spacing, doubts = read_log(log, shape)
        notes += doubts
    elif files[0].suffix.lower() in TIFF_SUFFIXES:
        with explain_errors(files[0]), open_tiff_file(files[0]) as tiff:
            spacing = read_spacing(files[0], tiff, tiff.series[0].key)

    def fetch(index: int) -> NDArray[Any]:
        pixels = _read_slice(files[index])
        check_alike(files[index], "this", (pixels.shape, pixels.dtype), (shape[1:], dtype))
        return pixels

    return Volume(scan.path, shape, dtype, fetch, spacing, notes=notes)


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
