"""Each specimen's well and depth. They come from the sheet or the flags, and are never assumed."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from natsort import natsorted

from microfacies.catalog.sheets.columns import find_headers
from microfacies.catalog.sheets.sheet import header_key, is_name
from microfacies.catalog.sheets.units import (
    METRES_IN,
    find_depth_units,
    parse_depth_unit,
    split_header,
)
from microfacies.catalog.specimen import spelling_key
from microfacies.errors import MicrofaciesError, join_names
from microfacies.logs.depths import Depth, read_depths
from microfacies.options import DEFAULTS, ExportOptions
from microfacies.record import Row, Run

THICKNESS_M = float(DEFAULTS["thickness"].removesuffix(" m"))
_THICKNESS_RANGE = (0.002, 1000.0)


class FlagError(MicrofaciesError):
    """A problem that a flag would mend. The review page has a field for each of those."""

    def __init__(self, problem: str, remedy: str, *fields: str) -> None:
        super().__init__(f"{problem} {remedy}")
        self.problem, self.fields = problem, fields


@dataclass(frozen=True)
class Placed:
    """One well's specimens, each with its depth. None stands for what nobody has said."""

    well: str | None
    unit: str | None
    thickness: float
    rows: list[tuple[float, Row]]


@dataclass(frozen=True)
class Unplaced:
    specimen: str
    problem: str
    typed: str = ""


def place_specimens(
    rows: Sequence[Row], run: Run, options: ExportOptions, strict: bool
) -> tuple[list[Placed], list[Unplaced]]:
    """Sort `rows` into wells. With `strict`, the well and the unit must be known."""
    given_well, given_unit = options.get("well"), options.get("depth_unit")
    if given_unit is not None and not parse_depth_unit(given_unit):
        raise FlagError(f'The unit is "{given_unit}".', "Give --depth-unit m or ft.", "unit")
    if given_well is not None and not given_well.strip():
        raise FlagError("The well's name is empty.", "Give it with --well.", "well")
    if in_sheet := run.sheet_rows:  # An unread file in a row's folder has no row itself.
        rows = [row for row in rows if row["specimen"] in in_sheet or row.get("status") != "failed"]
    columns = _Columns(run)
    column = columns.find_depth(options.get("depth_column"), given_unit)
    cells = [_read_cell(row, column) for row in rows]
    wells = _list_wells(rows, columns.find_well(options.get("well_column")), given_well)
    units = columns.find_units(column)
    unit_column = columns.find_unit_column()

    unplaced = []
    members: defaultdict[str | None, list[tuple[Row, Depth]]] = defaultdict(list)
    for row, cell, depth, names in zip(rows, cells, read_depths(cells), wells, strict=True):
        if depth.problem:
            unplaced.append(Unplaced(row["specimen"], depth.problem, cell))
        elif len(names) > 1:
            unplaced.append(Unplaced(row["specimen"], "several wells", "; ".join(names)))
        elif not names and strict and any(wells):
            unplaced.append(Unplaced(row["specimen"], "no well"))
        else:
            members[names[0] if names else None].append((row, depth))

    placed, unknown = [], {}
    for well in natsorted(members, key=lambda name: (name is None, str(name).casefold())):
        said = units.union(
            *(
                depth.units | find_depth_units(_read_cell(row, unit_column))
                for row, depth in members[well]
            )
        )
        unit = _choose_unit(said, given_unit, columns.headers[column], well)
        if well is None:
            unknown["well"] = "the well", "--well NAME"
        if unit is None:
            unknown["unit"] = "the depths' unit", "--depth-unit m or --depth-unit ft"
        # LAS knows only metres and feet.
        scale, unit = (METRES_IN[unit], "m") if unit in ("cm", "mm") else (1.0, unit)
        one = Placed(well, unit, _parse_thickness(options.get("thickness"), unit), [])
        for row, depth in members[well]:
            top, base = min(depth.values) * scale, max(depth.values) * scale
            if round(base - top, 6) > one.thickness:
                problem = "depths further apart than --thickness"
                unplaced.append(Unplaced(row["specimen"], problem, _read_cell(row, column)))
            else:
                one.rows.append(((top + base) / 2, row))
        placed += [one] if one.rows else []
    if strict and unknown:
        missing, flags = zip(*unknown.values(), strict=True)
        raise FlagError(
            f"The sheet does not name {' or '.join(missing)}, and microfacies never assumes "
            f"{'them' if len(unknown) > 1 else 'it'}.",
            f"Give {', and '.join(flags)}.",
            *unknown,
        )
    return placed, unplaced


def describe_unplaced(unplaced: Sequence[Unplaced], run: Run) -> list[str]:
    """One sentence for each kind of problem, which names the sheet's rows."""
    numbers = run.sheet_rows
    by_problem = defaultdict(list)
    for one in unplaced:
        by_problem[one.problem].append(one)
    sentences = []
    for problem, group in by_problem.items():
        where = join_names((one.specimen for one in group), 20)
        if all(one.specimen in numbers for one in group):
            at = join_names(sorted(numbers[one.specimen] for one in group), 20)
            names = join_names((one.specimen for one in group), 3)
            where = f"{run.sheet or 'The sheet'}, row{'s' * (len(group) > 1)} {at} ({names})"
        typed = join_names(dict.fromkeys(f'"{one.typed}"' for one in group if one.typed), 3)
        sentences.append(f"{where}: {problem}{f' ({typed})' if typed else ''}.")
    return sentences


class _Columns:
    """The sheet's columns that the rows carry."""

    def __init__(self, run: Run) -> None:
        self._units = run.units
        #: The sheet's own header for each.
        self.headers = {
            n: run.headers.get(n) or n.removeprefix("sheet_") for n in run.sheet_columns
        }

    def find_depth(self, named: str | None, unit: str | None) -> str:
        found = self._match("depth", named)
        if len(found) > 1 and unit:
            wanted = {parse_depth_unit(unit)}
            found = [name for name in found if self.find_units(name) == wanted] or found
        if not found:
            raise FlagError(
                f"The results have no depth column. {self._describe_others()}",
                "Name the right one with --depth-column, or predict again with a sheet (--labels) "
                "that has `depth`.",
                "depth_column",
            )
        return self._pick_only(found, "depth")

    def find_well(self, named: str | None) -> str | None:
        found = self._match("well", named)
        return self._pick_only(found, "well") if found else None

    def find_unit_column(self) -> str | None:
        """A bare "Unit" is more often a rock unit."""
        found = self._match("unit", None)
        return next((name for name in found if "depth" in split_header(name)), None)

    def find_units(self, column: str) -> set[str]:
        """Those in the header, and in a row of units under it."""
        header = self.headers[column]
        under = self._units.get(column) or self._units.get(header) or ""
        return find_depth_units(header) | find_depth_units(under)

    def _match(self, role: str, named: str | None) -> list[str]:
        if named is not None:
            found = [n for n, own in self.headers.items() if header_key(own) == header_key(named)]
            if not found and named not in self.headers:
                problem = f'The results have no column "{named}". {self._describe_others()}'
                raise FlagError(
                    problem, f"Name the right one with --{role}-column.", f"{role}_column"
                )
            return found or [named]
        if role in self.headers:
            return [role]
        found = find_headers(role, self.headers.values())
        return [name for name, header in self.headers.items() if header in found]

    def _pick_only(self, found: list[str], role: str) -> str:
        if len(found) > 1:
            names = join_names(f'"{self.headers[name]}"' for name in found)
            problem = f"{len(found)} columns could hold the {role}: {names}."
            raise FlagError(problem, f"Choose with --{role}-column.", f"{role}_column")
        return found[0]

    def _describe_others(self) -> str:
        if not self.headers:
            return "They carry no columns from a sheet."
        return f"From the sheet they carry {join_names(self.headers.values(), 20)}."


def _read_cell(row: Row, column: str | None) -> str:
    value = row.get(column) if column else None
    return "" if value is None else str(value)


def make_well_key(name: str) -> str:
    """Without case and spaces, except those between digits: 1 12 is not 11 2."""
    return re.sub(r"(?<!\d) | (?!\d)", "", "".join(filter(str.isprintable, spelling_key(name))))


def _list_wells(rows: Sequence[Row], column: str | None, given: str | None) -> list[list[str]]:
    """The wells that each row names, each in its first spelling."""
    spelled: dict[str, str] = {}
    wells = []
    for row in rows:
        names = (" ".join(name.split()) for name in _read_cell(row, column).split("; "))
        own = (spelled.setdefault(make_well_key(n), n) for n in names if is_name(n))
        wells.append(list(dict.fromkeys(own)))
    if given is None:
        return wells
    if spelled.keys() - {make_well_key(given)}:
        problem = (
            f'The well is given as "{given}", but the sheet names {join_names(spelled.values())}.'
        )
        raise FlagError(problem, "Leave --well out, or correct the sheet.", "well")
    return [[" ".join(given.split())] for _ in rows]


def _choose_unit(said: set[str], flag: str | None, header: str, well: str | None) -> str | None:
    where = f'"{header}"' + (f" for {well}" if well else "")
    if len(said) > 1:
        raise MicrofaciesError(
            f"The sheet gives {where} in both {' and '.join(sorted(said))}. "
            "Give a well's depths in one unit."
        )
    if said and flag and said != {parse_depth_unit(flag)}:
        problem = f"The unit is given as {flag}, but the sheet gives {where} in {min(said)}."
        raise FlagError(problem, "Leave --depth-unit out, or correct the sheet.", "unit")
    return min(said) if said else parse_depth_unit(flag or "")


def _parse_thickness(given: float | str | None, unit: str | None) -> float:
    """In the depths' unit, which is also that of a bare number."""
    metres = METRES_IN[unit or "m"]
    if given is None:
        return round(THICKNESS_M / metres, 3)
    (typed,) = read_depths([re.sub(r"^(?=[.,])", "0", str(given))])
    if len(typed.values) == 1:
        value = typed.values[0] * (METRES_IN[min(typed.units)] / metres if typed.units else 1)
        if _THICKNESS_RANGE[0] <= value <= _THICKNESS_RANGE[1]:
            return round(value, 3)
    raise FlagError(
        f'The thickness is "{given}". It can be {_THICKNESS_RANGE[0]} to {_THICKNESS_RANGE[1]:g} '
        "in the depths' unit, or a length such as 0.3m or 1ft.",
        "Give another --thickness.",
        "thickness",
    )
