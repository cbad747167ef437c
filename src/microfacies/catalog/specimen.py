"""Specimens, with their files and their facts."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from numpy.typing import NDArray

from microfacies.readers.ct.scan import NO_HINTS, Hints, Scan
from microfacies.runtime.workstore import digest, stamp_file

Kind = Literal["thin-section", "ct"]


@dataclass(frozen=True, slots=True)
class Source:
    """One photomicrograph or one scan."""

    #: The path relative to the data folder, with forward slashes.
    name: str
    content: Path | Scan | NDArray[Any]
    #: As the user gave it, or from a bar of a given length. It wins over what the files say.
    pixel_size_um: float | None = None
    hints: Hints = NO_HINTS
    #: "plane", "crossed" or a lab's own word, where the sheet has a `light` column.
    light: str | None = None
    #: The objective's power, such as 10 for `10X`, where a sheet, the name or a folder states it.
    objective: float | None = None
    #: The length of its scale bar, where a sheet gives it.
    bar_um: float | None = None
    #: Where `pixel_size_um` is from.
    pixel_size_source: str = "given"

    @property
    def files(self) -> tuple[Path, ...]:
        """Every file that the pixels depend on; none for an array."""
        if isinstance(self.content, Scan):
            return self.content.files
        return (self.content,) if isinstance(self.content, Path) else ()

    def stamp(self) -> str | None:
        """A key that is the same for as long as the files are untouched, found without reading.

        An array has none, nor has a file that is gone.
        """
        try:
            stamps = [stamp_file(file) for file in self.files]
        except OSError:
            return None
        return digest((stamps, self.pixel_size_um, self.hints)) if stamps else None


@dataclass(frozen=True, slots=True)
class Specimen:
    """One plug or one thin section: the unit that gets an answer."""

    name: str
    sources: tuple[Source, ...]
    label: str | None = None
    #: Whether the user said which files belong together, by a sheet's column or by a folder.
    named: bool = False
    fold: str | None = None
    #: The value of the `group_by` column.
    group: str | None = None
    #: Under whatever header the sheet has it.
    well: str | None = None
    #: The sheet's other columns, which are carried into the results.
    facts: Mapping[str, str] = field(default_factory=dict)
    #: Why it cannot be read, where that is known before any file is opened.
    problem: str | None = None
    #: Its first row in the sheet, for messages.
    row: int | None = None

    @property
    def is_passed_over(self) -> bool:
        """Whether it only stands for a picture or a scan that is in no specimen."""
        return not self.sources and self.row is None


@dataclass(frozen=True)
class Catalog:
    """The specimens in a user's data, and what was left out."""

    #: The folder that source names are relative to; None for arrays.
    root: Path | None
    kind: Kind
    specimens: tuple[Specimen, ...]
    #: Files that are not used, each with the reason.
    skipped: tuple[tuple[str, str], ...] = ()
    notes: tuple[str, ...] = ()
    #: The sheet's file name, its own headers for `label`, `well` and `depth`, and what its units
    #: row says of the carried columns.
    sheet: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)


def spelling_key(text: str) -> str:
    """What stays of a typed name without its letter case, accent encoding and stray spaces."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
