"""What a folder's entries are, and whether a tree holds CT, so that `--kind` is seldom needed."""

import os
import re
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from microfacies.errors import UnreadableError
from microfacies.readers.ct.dicom import is_dicom
from microfacies.readers.ct.formats import identify_format
from microfacies.readers.ct.slices import identify_log, split_series
from microfacies.readers.ct.tiff import MOST_SLICE_PIXELS, TIFF_SUFFIXES, is_pyramid, is_stack
from microfacies.readers.ct.volume import has_colour
from microfacies.readers.images import IMAGE_SUFFIXES, count_pixels, is_litter, read_picture
from microfacies.readers.pixels import measure_likeness, shrink_grey

Evidence = Literal["certain", "likely"]
_PREVIEW = re.compile(
    r"_(spr|arc|pp\d+)$|_prev_|(?<![a-z])(preview|thumb|thumbnail)s?(?![a-z])", re.IGNORECASE
)
#: What GE and Nikon scanners write beside their projections.
_ACQUISITION_SUFFIXES = (".pca", ".xtekct")
_FEWEST_SLICES = 20
# A tree is of one kind, so a sample of it is enough.
_MOST_FOLDERS = 60
_MOST_ENTRIES = 3000
_MOST_TIFFS = 12
_MOST_GLANCES = 12
_MOST_SERIES = 3
_PICTURES_A_SCAN = 3


def is_preview(file: Path) -> bool:
    """Whether a picture's name says that it only shows what other files hold."""
    return _PREVIEW.search(file.stem) is not None


@dataclass
class Entries:
    """Every entry of a folder, in exactly one list."""

    folders: list[Path] = field(default_factory=list)
    #: Files whose suffix names a format: volumes and their headers.
    volumes: list[Path] = field(default_factory=list)
    images: list[Path] = field(default_factory=list)
    dicoms: list[Path] = field(default_factory=list)
    #: Scanner files that describe projections.
    acquisitions: list[Path] = field(default_factory=list)
    #: Bruker logs that describe slices.
    logs: list[Path] = field(default_factory=list)
    previews: list[Path] = field(default_factory=list)
    skipped: list[tuple[Path, str]] = field(default_factory=list)

    def add_file(self, file: Path) -> Self:
        suffix = file.suffix.lower()
        if suffix in IMAGE_SUFFIXES:
            (self.previews if is_preview(file) else self.images).append(file)
        elif identify_format(file.name):
            self.volumes.append(file)
        elif suffix in _ACQUISITION_SUFFIXES:
            self.acquisitions.append(file)
        elif kind := identify_log(file):
            (self.acquisitions if kind == "acquisition" else self.logs).append(file)
        elif is_dicom(file):
            self.dicoms.append(file)
        else:
            self.skipped.append((file, "not a slice or a volume"))
        return self


def list_folder(folder: Path, most: int | None = None) -> Entries:
    """Sort the entries of `folder`, or only its first `most`. May raise `OSError`."""
    entries = Entries()
    with os.scandir(folder) as scanned:
        ordered = sorted(islice(scanned, most), key=lambda entry: entry.name)
    for entry in ordered:
        path = folder / entry.name
        if is_litter(entry.name):
            entries.skipped.append((path, "a hidden or system file"))
        elif entry.is_dir():
            previews = _PREVIEW.fullmatch(entry.name)
            (entries.previews if previews else entries.folders).append(path)
        elif entry.is_file() or not path.exists():  # A broken link must fail its plug, not vanish.
            entries.add_file(path)
        else:
            entries.skipped.append((path, "not a regular file"))
    return entries


def detect_ct(path: Path) -> Evidence | None:
    """How sure the files make it that `path` is CT.

    "certain" for volumes, stacks, DICOM and scanner logs. "likely" for a long series of grey
    images whose neighbours look alike, which overlapping fields of a thin section can be too.
    None where a few scans have strayed among photomicrographs.
    """
    tiffs_left = _MOST_TIFFS
    candidates: list[list[Path]] = []
    sample, scans = list(_sample_folders(path)), 0
    for entries in sample:
        scans += len({file.stem for file in entries.volumes}) + _is_scanner_folder(entries)
        tiffs = [file for file in entries.images if file.suffix.lower() in TIFF_SUFFIXES]
        for file in list(dict.fromkeys(tiffs[:1] + tiffs[-1:]))[:tiffs_left]:
            tiffs_left -= 1
            scans += is_stack(file, surely=True)
        if len(entries.images) >= _FEWEST_SLICES and len(candidates) < _MOST_SERIES:
            longest = split_series(entries.images)[0]
            if len(longest) >= _FEWEST_SLICES:
                candidates.append(longest)
    if scans:
        return None if _has_more_photographs(scans, sample) else "certain"
    for series in candidates:
        with suppress(UnreadableError, OSError):
            if has_colour(_read_small(series[len(series) // 2])):
                return None
            if _has_like_neighbours(series):
                return "likely"
    return None


def _is_scanner_folder(entries: Entries) -> bool:
    return bool(entries.dicoms or entries.logs or entries.acquisitions)


def _has_more_photographs(scans: int, sample: Sequence[Entries]) -> bool:
    """Whether there are more pictures in colour than a lab would keep beside so many scans."""
    folders = [each.images for each in sample if each.images and not _is_scanner_folder(each)]
    if sum(map(len, folders)) <= _PICTURES_A_SCAN * scans:
        return False
    photographs = 0
    for images in folders[:: 1 + len(folders) // _MOST_GLANCES]:
        with suppress(UnreadableError, OSError):
            if has_colour(_read_small(images[len(images) // 2])):
                photographs += len(images)
            else:
                scans += 1
    return photographs > _PICTURES_A_SCAN * scans


def _sample_folders(path: Path) -> Iterator[Entries]:
    """Folders' entries, depth first, so that a wide tree shows its leaves within the budget."""
    if not path.is_dir():
        yield Entries().add_file(path)
        return
    waiting, entries_left = deque([path]), _MOST_ENTRIES
    for _ in range(_MOST_FOLDERS):
        if not waiting or entries_left <= 0:
            return
        try:
            entries = list_folder(waiting.popleft(), _MOST_ENTRIES)
        except OSError:
            continue
        entries_left -= len(entries.images) + len(entries.skipped)
        waiting.extendleft(reversed(entries.folders))
        yield entries


def _read_small(file: Path) -> NDArray[Any]:
    if count_pixels(file) > MOST_SLICE_PIXELS or is_pyramid(file):
        raise UnreadableError(f"{file.name} is a whole-section scan, not a slice.")
    return read_picture(file, least_pixels=128 * 128).pixels


def _has_like_neighbours(series: Sequence[Path]) -> bool:
    """Whether most of three pairs of neighbours, away from the plug's ends, share their detail."""
    votes = 0
    for start in (len(series) // 2, len(series) // 3, 2 * len(series) // 3):
        one, other = (_read_small(file) for file in series[start : start + 2])
        if one.shape != other.shape:
            return False
        a, b = (shrink_grey(np.atleast_3d(each)[..., 0], 64) for each in (one, other))
        votes += measure_likeness(a, b, blur=4) > 0.5
    return votes >= 2
