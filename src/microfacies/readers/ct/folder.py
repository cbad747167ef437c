"""One folder's entries, sorted by what their names and first bytes say they are."""

import os
import re
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Self

from microfacies.readers.ct.bruker import identify_log
from microfacies.readers.ct.dicom import is_dicom
from microfacies.readers.ct.formats import identify_format
from microfacies.readers.images import IMAGE_SUFFIXES, is_litter

_PREVIEW = re.compile(
    r"_(spr|arc|pp\d+)$|_prev_|(?<![a-z])(preview|thumb|thumbnail)s?(?![a-z])", re.IGNORECASE
)
#: What GE and Nikon scanners write beside their projections.
_ACQUISITION_SUFFIXES = (".pca", ".xtekct")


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
