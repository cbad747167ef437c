"""A sheet's rows to specimens."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, replace

from microfacies.catalog.files import Listing
from microfacies.catalog.sheet import Row, Sheet, number_in, to_decimal_points
from microfacies.catalog.specimen import Catalog, Source, Specimen, spelling_key
from microfacies.errors import MicrofaciesError, UnreadableError, listed
from microfacies.readers.ct import Hints, parse_shape


@dataclass(frozen=True)
class Columns:
    """The sheet's own names for the columns that have a meaning. None takes the usual name."""

    path: str | None = None
    label: str | None = None
    specimen: str | None = None
    fold: str | None = None
    pixel_size_um: str | None = None
    well: str | None = None
    depth: str | None = None
    light: str | None = None
    group_by: str | None = None


_FLAGS = {
    "path": "--path-column",
    "label": "--target",
    "specimen": "--specimen-column",
    "fold": "--fold-column",
    "pixel_size_um": "--pixel-size-column",
    "well": "--well-column",
    "depth": "--depth-column",
    "light": "--light-column",
}
_CARRIED = ("well", "depth", "light")
_HINT_COLUMNS = ("raw_shape", "raw_dtype", "raw_offset", "variable")
#: What people and spreadsheets put in a cell that has no value. "NA" may be a class.
_NO_VALUE = re.compile(r"[-–—?.]*|#(N/A|REF!|VALUE!|NAME\?|DIV/0!)|n/a", re.IGNORECASE)
_UNIT = re.compile(
    r"[(\[]?(m|met(er|re)s?|ft|feet|[uμnmc]m|microns?|%|pu|md|v/v|frac(tion)?|g/c(c|m3))[)\]]?"
)
_UM_PER_UNIT = {"nm": 1e-3, "um": 1.0, "μm": 1.0, "micron": 1.0, "microns": 1.0, "mm": 1e3}
_LIGHTS = {
    "plane": re.compile(
        r"pp?l?|lp[on]?a?|pln|//|\|\||(plane?|plain|parallel)( ?(pol|nicol|light).*)?"
    ),
    "crossed": re.compile(r"x|[xc]pl?|[xc]n|nx|xpol|\+|(cross(ed)?|x)( ?(pol|nicol|light).*)?"),
}


def catalog_of_sheet(sheet: Sheet, listing: Listing, columns: Columns, labelled: bool) -> Catalog:
    """Match the rows to `listing`. With `labelled`, the sheet must have a label column."""
    reader = _RowReader(sheet, listing, columns, labelled)
    sheet = reader.sheet
    specimens, pathless = reader.specimens()
    if not any(specimen.sources for specimen in specimens):
        problem = specimens[0].problem if specimens else None
        raise MicrofaciesError(
            f"No row of {sheet.name} names a file. "
            + (problem or "Fill in its paths; a formula has no value until a spreadsheet saves it.")
        )
    used = {source.name for specimen in specimens for source in specimen.sources}
    unlisted = [source.name for source in listing.sources if source.name not in used]
    notes = []
    if pathless:
        notes.append(f"{sheet.at(*pathless)}: no path, so left out.")
    if unlisted:
        notes.append(f"Not in {sheet.name}, so left out: {listed(unlisted, 3)}.")
    skipped = listing.skipped + [(name, f"not in {sheet.name}") for name in unlisted]
    found = (listing.root, listing.kind, tuple(specimens), tuple(skipped), tuple(notes))
    headers = {r: name for r in ("label", "well", "depth") if (name := reader.header[r])}
    units = {reader.carried[c]: unit for c, unit in reader.units.items() if c in reader.carried}
    return Catalog(*found, sheet.name, headers, units)


class _RowReader:
    def __init__(self, sheet: Sheet, listing: Listing, columns: Columns, labelled: bool) -> None:
        self.sheet, self.listing = sheet, listing
        self.header = {role: sheet.column(role) for role in _HINT_COLUMNS}
        for role, flag in _FLAGS.items():
            given = getattr(columns, role)
            needed = given or (role == "label" and labelled)
            self.header[role] = sheet.require(given or role, flag) if needed else sheet.column(role)
        used = {header for role, header in self.header.items() if role not in _CARRIED}
        standard = {self.header[role]: role for role in _CARRIED}
        self.carried = {c: standard.get(c, c) for c in sheet.columns if c not in used}
        self.units = self._units(sheet.rows[0]) if sheet.rows else {}
        self.sheet = replace(sheet, rows=sheet.rows[bool(self.units) :])
        for column in filter(None, [*self.carried, self.header["label"]]):
            to_decimal_points(self.sheet.rows, column)
        if columns.group_by:
            by = columns.group_by
            self.header["group"] = self.header.get(by.lower()) or sheet.require(by, "--group-by")

    def _units(self, row: Row) -> dict[str, str]:
        """The cells of `row` that are units, where it is a row of units and names no file."""
        units = {c: text for c, text in row.cells.items() if _UNIT.fullmatch(spelling_key(text))}
        # "M" under the label, beside a mistyped path, is a mudstone.
        is_class = list(units) == [self.header["label"]] and self.cell(row, "path")
        if is_class or any(number_in(text) is not None for text in row.cells.values()):
            return {}
        try:
            self.listing.match(self.cell(row, "path") or "-")
        except UnreadableError:
            return units
        return {}

    def cell(self, row: Row, role: str) -> str:
        text = row.cells.get(self.header.get(role) or "", "")
        return "" if _NO_VALUE.fullmatch(text) else text

    def specimens(self) -> tuple[list[Specimen], list[Row]]:
        """The specimens in the sheet's order, and the rows that have no path."""
        rows = [row for row in self.sheet.rows if self.cell(row, "path")]
        named = any(self.cell(row, "specimen") for row in rows)
        read = [(row, self._of_row(row)) for row in rows]
        blank = [row for row, part in read if part.sources and not self.cell(row, "specimen")]
        if named and blank:
            raise MicrofaciesError(
                f"{self.sheet.at(*blank)}: no specimen name. Fill it in on every row, so that "
                "the fields of one specimen stay in one fold."
            )
        self._check_no_file_is_shared(read)
        parts: defaultdict[str, list[tuple[Row, Specimen]]] = defaultdict(list)
        for row, part in read:
            parts[spelling_key(part.name) if named else part.name].append((row, part))
        pathless = [row for row in self.sheet.rows if not self.cell(row, "path")]
        return [self._joined(group) for group in parts.values()], pathless

    def _check_no_file_is_shared(self, read: list[tuple[Row, Specimen]]) -> None:
        owners: dict[str, tuple[Row, Specimen]] = {}
        for row, part in read:
            for source in part.sources:
                first_row, first = owners.setdefault(source.name, (row, part))
                if spelling_key(first.name) != spelling_key(part.name):
                    raise MicrofaciesError(
                        f"{self.sheet.at(first_row, row)}: {source.name} is in two specimens, "
                        f'"{first.name}" and "{part.name}". Keep it in one.'
                    )

    def _of_row(self, row: Row) -> Specimen:
        typed, given = self.cell(row, "path"), self.cell(row, "specimen")
        try:
            name, sources = self.listing.match(typed)
        except UnreadableError as error:
            problem = f"{self.sheet.at(row)}: {error}"
            return Specimen(given or typed, (), named=bool(given), problem=problem)
        is_folder = name != sources[0].name and (self.listing.kind != "ct" or len(sources) > 1)
        described = tuple(self._described(source, row) for source in sources)
        return Specimen(given or name, described, named=bool(given) or is_folder)

    def _described(self, source: Source, row: Row) -> Source:
        size, shape, offset = (
            self.cell(row, role) for role in ("pixel_size_um", "raw_shape", "raw_offset")
        )
        try:
            hints = Hints(
                raw_shape=parse_shape(shape) if shape else None,
                raw_dtype=self.cell(row, "raw_dtype") or None,
                raw_offset=int(offset) if offset else None,
                variable=self.cell(row, "variable") or None,
            )
            unit = self.units.get(self.header["pixel_size_um"] or "", "um")
            um = _micrometres(size, unit) if size else None
            light = _light(self.cell(row, "light"))
            return replace(source, pixel_size_um=um, hints=hints, light=light)
        except (ValueError, MicrofaciesError) as error:
            raise MicrofaciesError(f"{self.sheet.at(row)}: {error}") from error

    def _joined(self, parts: list[tuple[Row, Specimen]]) -> Specimen:
        rows, first = [row for row, _ in parts], parts[0][1]
        sources = {source.name: source for _, part in parts for source in part.sources}
        group = self._one_value(rows, "group", first.name)
        if group is None and "group" in self.header:
            raise MicrofaciesError(
                f'{self.sheet.at(*rows)}: no value under "{self.header["group"]}", which '
                "--group-by needs on every row."
            )
        return replace(
            first,
            sources=tuple(sources.values()),
            label=self._one_value(rows, "label", first.name),
            fold=self._one_value(rows, "fold", first.name),
            group=group,
            row=rows[0].number,
            facts={
                name: "; ".join(dict.fromkeys(filter(None, (row.cells[column] for row in rows))))
                for column, name in self.carried.items()
            },
            problem=next((part.problem for _, part in parts if part.problem), None),
        )

    def _one_value(self, rows: list[Row], role: str, specimen: str) -> str | None:
        """The value that a specimen's rows share. Blank cells do not count."""
        firsts: dict[str, Row] = {}
        for row in rows:
            if self.cell(row, role):
                firsts.setdefault(spelling_key(self._value(row, role)), row)
        values = [self._value(row, role) for row in firsts.values()]
        if len(values) > 1:
            raise MicrofaciesError(
                f'{self.sheet.at(*firsts.values())}: specimen "{specimen}" has {len(values)} '
                f'values under "{self.header[role]}" ({listed(values)}). Give it one, or give '
                "different specimens different names."
            )
        return values[0] if values else None

    def _value(self, row: Row, role: str) -> str:
        # A column of whole numbers with one gap comes out of pandas as 1.0, 2.0.
        return re.sub(r"^(\d+)[.,]0+$", r"\1", " ".join(self.cell(row, role).split()))


def _light(text: str) -> str | None:
    """One name for all the ways to write plane-polarised light, and one for crossed polars."""
    key = re.sub(r"[-_.\s]+", " ", spelling_key(text)).strip()
    return next((name for name, form in _LIGHTS.items() if form.fullmatch(key)), key or None)


def _micrometres(text: str, unit: str) -> float:
    factor = _UM_PER_UNIT.get(spelling_key(unit).strip("()[]"))
    if factor is None:
        raise ValueError(f'the pixel size is in "{unit}". Give it in micrometres.')
    number = re.sub(r"\s*[uμ]m$", "", spelling_key(text)).replace(",", ".")
    try:
        if 0 < float(number) < math.inf:
            return float(number) * factor
    except ValueError:
        pass
    raise ValueError(f'"{text}" is not a pixel size. Give micrometres, as a number above zero.')
