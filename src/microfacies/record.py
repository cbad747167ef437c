"""The record of a run, its notes, and the names of the result columns that the package looks up.

Inside the package the record is a `Run`. Users get it as a dict, which `run.json` also holds.
"""

from collections.abc import Mapping
from typing import Any, Literal, Self

import msgspec
from msgspec import Struct

RESULTS_FORMAT = 3
#: A row of `specimens.csv` or `views.csv`. A new column needs only its key, where the row is made.
Row = dict[str, Any]
NEAREST = ("nearest_1", "nearest_2", "nearest_3")
ANSWER_COLUMNS = ("answer", "answer_source", "review_by", "review_note")
#: No column of a sheet gets one of these names, even in a run that leaves them out.
RESERVED_COLUMNS = frozenset(
    {"label", "method", "fold", "validation_fold", "beds", "file_notes", *NEAREST, *ANSWER_COLUMNS}
)
#: The model is of the demo's rock; files are not in the sheet; a check of the labels found a fault.
NoteCode = Literal["synthetic", "not-in-sheet", "check"]


class Note(str):
    """A sentence for the user, with the code by which logic knows it. Other notes are plain str."""

    code: NoteCode | None

    def __new__(cls, text: str, code: NoteCode | None = None) -> Self:
        note = super().__new__(cls, text)
        note.code = code
        return note


class TargetRecord(Struct, frozen=True):
    """What is predicted: the sheet's header for it, and whether its logarithm is fitted."""

    name: str
    task: Literal["classes", "number"]
    log: bool

    @property
    def scored_name(self) -> str:
        """What the metrics of a number are of: the sheet's column, or its logarithm."""
        return f"{'log10 ' * self.log}{self.name}"


class Scored(Struct, frozen=True):
    """How much a score rests on."""

    specimens: int = 0
    views: int = 0


class Scoring(Struct, kw_only=True):
    """How a score was earned."""

    scored: Scored = Scored()
    #: In words, what was held out, and which files were kept together.
    scheme: str | None = None
    grouping: str | None = None
    #: Whether each file was taken as its own specimen, which may flatter the score.
    ungrouped: bool = False

    @property
    def scoring(self) -> str:
        return f"{self.scheme}; {self.grouping}"


class ModelRecord(Scoring):
    """The saved model that a run used, with its score from when it was trained."""

    path: str | None
    sha256: str
    method: str
    metrics: Mapping[str, Any] | None = None
    synthetic: bool = False


class Reading(Struct, frozen=True, omit_defaults=True):
    """What the user said of a file, as in `Source`, which it takes to read the file again."""

    pixel_size_um: float | None = None
    hints: dict[str, Any] = {}
    light: str | None = None
    objective: float | None = None


class Run(Scoring):
    """All that a command did and found, besides its rows. What does not apply to it is empty."""

    format_version: int = RESULTS_FORMAT
    command: str = ""
    kind: Literal["thin-section", "ct"] = "thin-section"
    #: The folder that paths are relative to; None for arrays.
    data: str | None = None
    settings: dict[str, Any] = {}
    seed: int = 0
    versions: dict[str, str] = {}
    #: The sheet's file name, headers and units, as in `Catalog`.
    sheet: str | None = None
    headers: dict[str, str] = {}
    units: dict[str, str] = {}
    #: The columns of `specimens.csv` that are the sheet's.
    sheet_columns: list[str] = []
    #: By specimen, its first row in the sheet, and its fold there.
    sheet_rows: dict[str, int] = {}
    sheet_folds: dict[str, str] = {}
    model: ModelRecord | None = None
    classes: list[str] = []
    target: TargetRecord = TargetRecord("label", "classes", False)
    #: The fields of the `Rule` for classes, and of the `Recipe`.
    rule: dict[str, Any] | None = None
    recipe: dict[str, Any] = {}
    #: By method, its metrics, and each fold's model as a key of the work store.
    metrics: dict[str, Any] = {}
    fold_models: dict[str, dict[str | None, str | None]] = {}
    checks: dict[str, list[dict[str, Any]]] = {}
    notes: list[str] = []
    #: The reason for each file that is not used, and each specimen that is not read or not scored.
    skipped: dict[str, str] = {}
    failed: dict[str, str] = {}
    left_out: dict[str, str] = {}
    #: The rows of the specimens that are left out.
    unscored: list[Row] = []
    unscored_views: list[Row] = []
    #: The training views that the `NEAREST` columns name.
    examples: dict[str, Any] = {}
    readings: dict[str, Reading] = {}
    #: Hashes of a few files, by which the data is known again, and of each specimen's files.
    samples: dict[str, str] = {}
    marks: dict[str, str] = {}
    #: The files of each specimen that has no view.
    paths: dict[str, list[str]] = {}
    #: From `inspect`: the distinct scale bars, and the contact sheets.
    bars: list[Row] = []
    contact_sheets: list[str] = []

    @property
    def model_sha256(self) -> str | None:
        return self.model.sha256 if self.model else None

    @property
    def nouns(self) -> tuple[str, str]:
        """The words for a specimen and for a view."""
        return ("plug", "slice") if self.kind == "ct" else ("specimen", "image")

    def find_notes(self, code: NoteCode) -> list[str]:
        return [note for note in self.notes if _get_code(note) == code]

    def omit_notes(self, code: NoteCode) -> list[str]:
        """The notes without those that have this code."""
        return [note for note in self.notes if _get_code(note) != code]

    def to_dict(self) -> dict[str, Any]:
        """The record in JSON's types, with `note_codes` beside `notes`.

        Write it with `json`, as msgspec's JSON has no NaN and no file name that is not UTF-8.
        """
        plain = msgspec.to_builtins(self, enc_hook=_make_plain)
        return {**plain, "note_codes": list(map(_get_code, self.notes))}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        """Undo `to_dict`. A value of the wrong type raises a ValueError."""
        run = msgspec.convert(stored, cls)
        run.notes = [Note(*pair) for pair in zip(run.notes, stored["note_codes"], strict=True)]
        return run


def _make_plain(value: object) -> float | str:
    """msgspec takes no subclass of str or float, such as a note or one of NumPy's."""
    return float(value) if isinstance(value, float) else str(value)


def _get_code(note: str) -> NoteCode | None:
    return note.code if isinstance(note, Note) else None
