"""A sheet's rows to specimens."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import PurePosixPath

from microfacies.catalog.files import Listing, UnreadFileError
from microfacies.catalog.objectives import parse_objective
from microfacies.catalog.sheets.columns import Columns, LabelTable
from microfacies.catalog.sheets.sheet import (
    Sheet,
    SheetRow,
    has_value,
    is_numeral,
    is_unmeasured,
    parse_light,
)
from microfacies.catalog.sheets.units import parse_bar_length, parse_size
from microfacies.catalog.specimen import Catalog, Source, Specimen, spelling_key
from microfacies.catalog.unused_files import describe_skipped, fail_unread
from microfacies.errors import MicrofaciesError, UnreadableError, join_names
from microfacies.readers.ct.scan import Hints, parse_shape
from microfacies.record import Note


def catalog_sheet(sheet: Sheet, listing: Listing, columns: Columns, labelled: bool) -> Catalog:
    """Match the rows to `listing`. With `labelled`, the sheet must have a label column."""
    table = LabelTable(sheet, listing, columns, labelled)
    reader = _SpecimenReader(table, listing)
    specimens = reader.read_specimens()
    if not any(specimen.sources for specimen in specimens):
        problem = specimens[0].problem if specimens else None
        raise MicrofaciesError(
            f'No row of {sheet.name} names a file under "{table.header["path"]}". If the paths are '
            f"in another column, give --path-column. {problem or 'Otherwise, fill them in.'}"
        )
    used = {source.name for specimen in specimens for source in specimen.sources}
    unlisted = [source.name for source in listing.sources if source.name not in used]
    meant = reader.names | used
    # What lies in a folder that a row names was meant to be read. The rest was left out.
    unread = {name: problem for name, problem in listing.unread.items() if name not in meant}
    missed = {n: p for n, p in unread.items() if meant & set(map(str, PurePosixPath(n).parents))}
    unlisted += [name for name in unread if name not in missed]
    # A row may name slices that the listing skipped, as a scan's copy in a second format.
    files = {file for each in specimens for source in each.sources for file in source.files}
    skipped = [(name, why) for name, why in listing.skipped if listing.root / name not in files]
    specimens += fail_unread(missed, listing.kind == "ct")
    notes = [*table.notes, *describe_skipped(skipped)]
    if odd := list(reader.unread_objectives.values()):
        notes.append(
            f'{sheet.locate(*odd)}: "{table.cell(odd[0], "objective")[:30]}" is not taken as an '
            "objective. Write its power, such as 10X."
        )
    if unlisted:
        text = f"Not in {sheet.name}, so left out: {join_names(unlisted, 3)}."
        notes.append(Note(text, "not-in-sheet"))
    failed = (listing.unread.keys() - used).difference(unlisted)
    skipped += [(name, why.rstrip(".")) for name, why in listing.unread.items() if name in failed]
    skipped += [(name, f"not in {sheet.name}") for name in unlisted]
    found = (listing.root, listing.kind, tuple(specimens), tuple(skipped), tuple(notes))
    headers = {r: name for r in ("label", "well", "depth") if (name := table.header[r])}
    units = {table.carried[c]: unit for c, unit in table.units.items() if c in table.carried}
    return Catalog(*found, sheet.name, headers, units)


class _SpecimenReader:
    def __init__(self, table: LabelTable, listing: Listing) -> None:
        self.sheet, self.header, self.cell = table.sheet, table.header, table.cell
        self.carried, self.units, self.listing = table.carried, table.units, listing
        #: By number, the rows whose objective neither the cell nor the path gives.
        self.unread_objectives: dict[int, SheetRow] = {}
        #: The true names of the files and folders that the rows mean.
        self.names: set[str] = set()

    def read_specimens(self) -> list[Specimen]:
        """The specimens in the sheet's order."""
        rows = self.sheet.rows
        named = any(self.cell(row, "specimen") for row in rows)
        read = [(row, self._read_row(row)) for row in rows]
        blank = [row for row, part in read if part.sources and not self.cell(row, "specimen")]
        if named and blank:
            raise MicrofaciesError(
                f"{self.sheet.locate(*blank)}: no specimen name. Fill it in on every row, so that "
                "the fields of one specimen stay in one fold."
            )
        self._check_no_file_is_shared(read)
        parts: defaultdict[str, list[tuple[SheetRow, Specimen]]] = defaultdict(list)
        for row, part in read:
            parts[spelling_key(part.name) if named else part.name].append((row, part))
        return [self._join_rows(group) for group in parts.values()]

    def _check_no_file_is_shared(self, read: list[tuple[SheetRow, Specimen]]) -> None:
        owners: dict[str, tuple[SheetRow, Specimen]] = {}
        for row, part in read:
            for source in part.sources:
                first_row, first = owners.setdefault(source.name, (row, part))
                if first is not part and spelling_key(first.name) != spelling_key(part.name):
                    raise MicrofaciesError(
                        f"{self.sheet.locate(first_row, row)}: {source.name} is in two specimens, "
                        f'"{first.name}" and "{part.name}". Keep it in one.'
                    )

    def _read_row(self, row: SheetRow) -> Specimen:
        typed, given = self.cell(row, "path"), self.cell(row, "specimen")
        try:
            name, sources = self.listing.match(typed)
        except UnreadableError as error:
            if isinstance(error, UnreadFileError):
                self.names |= error.names
            problem = f"{self.sheet.locate(row)}: {error}"
            return Specimen(given or typed, (), named=bool(given), problem=problem)
        self.names.add(name)
        is_folder = name != sources[0].name and (self.listing.kind != "ct" or len(sources) > 1)
        described = tuple(self._describe_source(source, row) for source in sources)
        return Specimen(given or name, described, named=bool(given) or is_folder)

    def _describe_source(self, source: Source, row: SheetRow) -> Source:
        """`source` with what `row` says of it."""
        shape, offset = self.cell(row, "raw_shape"), self.cell(row, "raw_offset")
        # A scan has no objective. Where a cell's is not understood, the path's stands.
        typed = self.cell(row, "objective") if self.listing.kind != "ct" else ""
        power = (parse_objective(typed) if typed else None) or source.objective
        if typed and power is None:
            self.unread_objectives[row.number] = row

        def read_length(role: str, parse: Callable[[str, str, str], float]) -> float | None:
            header, text = self.header[role] or "", self.cell(row, role)
            return parse(text, header, self.units.get(header, "")) if text else None

        try:
            return replace(
                source,
                hints=Hints(
                    raw_shape=parse_shape(shape) if shape else None,
                    raw_dtype=self.cell(row, "raw_dtype") or None,
                    raw_offset=int(offset) if offset else None,
                    variable=self.cell(row, "variable") or None,
                ),
                pixel_size_um=read_length("pixel_size_um", parse_size),
                bar_um=read_length("bar_um", parse_bar_length),
                light=parse_light(self.cell(row, "light")),
                objective=power,
            )
        except (ValueError, MicrofaciesError) as error:
            raise MicrofaciesError(f"{self.sheet.locate(row)}: {error}") from error

    def _join_rows(self, parts: list[tuple[SheetRow, Specimen]]) -> Specimen:
        rows, first = [row for row, _ in parts], parts[0][1]
        sources = {source.name: source for _, part in parts for source in part.sources}
        group = self._require_one_value(rows, "group", first.name)
        if group is None and "group" in self.header:
            raise MicrofaciesError(
                f'{self.sheet.locate(*rows)}: no value under "{self.header["group"]}", which '
                "--group-by needs on every row."
            )
        return replace(
            first,
            sources=tuple(sources.values()),
            label=self._require_one_value(rows, "label", first.name),
            fold=self._require_one_value(rows, "fold", first.name),
            group=group,
            well=_join_cells([self.cell(row, "well") for row in rows]) or None,
            row=rows[0].number,
            facts={
                name: _join_cells([row.cells[column] for row in rows])
                for column, name in self.carried.items()
            },
            problem=next((part.problem for _, part in parts if part.problem), None),
        )

    def _require_one_value(self, rows: list[SheetRow], role: str, specimen: str) -> str | None:
        """The value that a specimen's rows share. Blank cells do not count."""
        if len(rows) == 1:
            return self._read_value(rows[0], role) or None
        firsts: dict[str, SheetRow] = {}
        for row in rows:
            if self.cell(row, role):
                firsts.setdefault(spelling_key(self._read_value(row, role)), row)
        values = [self._read_value(row, role) for row in firsts.values()]
        if len(values) > 1:
            raise MicrofaciesError(
                f'{self.sheet.locate(*firsts.values())}: specimen "{specimen}" has {len(values)} '
                f'values under "{self.header[role]}" ({join_names(values)}). Give it one, or give '
                "different specimens different names."
            )
        return values[0] if values else None

    def _read_value(self, row: SheetRow, role: str) -> str:
        # A column of whole numbers with one gap comes out of pandas as 1.0, 2.0.
        text = " ".join(self.cell(row, role).split())
        return whole[1] if (whole := re.fullmatch(r"(\d+)(\.0+|,00?)", text)) else text


def _join_cells(cells: list[str]) -> str:
    """The different things that a specimen's rows say in one column. A gap yields to a value."""
    if len(cells) == 1:
        return cells[0]
    said: dict[str, str] = {}
    for text in filter(None, cells):
        said.setdefault(spelling_key(text), text)
    values = [text for text in said.values() if has_value(text) and not is_unmeasured(text)]
    return "; ".join(values if any(map(is_numeral, values)) else said.values())
