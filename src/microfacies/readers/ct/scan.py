"""A scan that has been found but not opened, and what a user can say about it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from microfacies.errors import MicrofaciesError


@dataclass(frozen=True)
class Scan:
    """The files of one plug."""

    #: The file or folder that names the plug; the header, where the data lie in another file.
    path: Path
    #: Every file that the result depends on, headers and logs too.
    files: tuple[Path, ...]
    format: str
    #: Why opening will fail, where the names already show it.
    problem: str | None = None

    @property
    def slices(self) -> list[Path]:
        """The files of a series, without its log."""
        return [file for file in self.files if file.suffix.lower() != ".log"]


@dataclass(frozen=True)
class FoundScans:
    """The scans under a path, and every file left out, with the reason."""

    scans: list[Scan] = field(default_factory=list)
    skipped: list[tuple[Path, str]] = field(default_factory=list)
    #: Those of the skipped files that are pictures in their own right, which a user would miss.
    strays: list[Path] = field(default_factory=list)

    def skip(self, files: Iterable[Path], reason: str, *, stray: bool = False) -> None:
        for file in files:
            self.skipped.append((file, reason))
            self.strays.extend([file] * stray)


@dataclass(frozen=True)
class Hints:
    """What the files do not say. A format ignores the hints that it has no use for."""

    #: Columns, rows, slices.
    raw_shape: tuple[int, int, int] | None = None
    #: In NumPy's spelling; little-endian unless it says otherwise (">u2").
    raw_dtype: str | None = None
    #: Bytes before the first voxel.
    raw_offset: int | None = None
    #: The HDF5 or NetCDF dataset that holds the scan.
    variable: str | None = None


NO_HINTS = Hints()


def parse_shape(text: str) -> tuple[int, int, int]:
    """Read columns, rows and slices.

    >>> parse_shape("500x500x900")
    (500, 500, 900)
    """
    parts = re.split(r"\s*[xX×,]\s*|\s+", text.strip())
    if len(parts) != 3 or not all(part.isdecimal() and int(part) > 0 for part in parts):
        raise MicrofaciesError(
            f'"{text}" is not a RAW shape. Give --raw-shape (or the raw_shape column) as '
            "columns, rows and slices, such as 500x500x900."
        )
    return int(parts[0]), int(parts[1]), int(parts[2])
