"""What `inspect` tells of scale bars: each distinct one, in a table to fill in and a picture."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from microfacies.catalog.bar_table import COLUMNS, read_bar_table
from microfacies.embedding.bar_scale import Measured
from microfacies.errors import MicrofaciesError
from microfacies.outputs.bar_picture import write_bar_picture
from microfacies.outputs.tables import write_csv
from microfacies.results.rows import Row
from microfacies.views.fields.bar_match import check_code, group_codes, is_tiny

TABLE, PICTURE = "bars.csv", "bars.png"
_MOST_NOTES = 8


def read_earlier_rows(folder: Path | None, given: Any) -> list[Row]:
    """The rows of the folder's own table, then those that only the table `given` fills in.

    Cells stay as they were typed, so that a slip in one is no reason to lose it.
    """
    rows: list[Row] = []
    if folder and (folder / TABLE).exists():
        try:
            rows = _read_rows(folder / TABLE)
        except MicrofaciesError as error:
            raise MicrofaciesError(
                f"{folder / TABLE} would be replaced, and may hold your lengths. Mend it, or give "
                f"-o another folder. {error}"
            ) from error
    own = {row["lettering"]: row for row in rows}
    for row in _read_rows(Path(given)) if given else ():
        if row["lettering"] not in own:
            rows += [row | {"bar": ""}] * bool(row["bar_um"])
        elif not own[row["lettering"]]["bar_um"]:
            own[row["lettering"]]["bar_um"] = row["bar_um"]
    return rows


def report_bars(
    measured: Sequence[Measured], earlier: list[Row], folder: Path | None, run: dict[str, Any]
) -> None:
    """Note the distinct bars in `run`. With a `folder`, write their table and picture."""
    barred = [(each.source, each.bar) for each in measured if each.bar]
    typed = [row for row in earlier if any(t for name, t in row.items() if name not in COLUMNS)]
    kept = [row for row in earlier if row["bar_um"] or row in typed]
    groups = group_codes([bar.code for _, bar in barred], [row["lettering"] for row in kept])
    known = {row["lettering"] for row in kept}
    rows = kept + [{"bar_um": "", "lettering": code} for code in groups if code not in known]
    shown = []
    for number, row in enumerate(rows, start=1):
        members = [barred[at] for at in groups.get(row["lettering"], ())]
        row |= {"bar": number, "images": len(members)}
        if members:
            lengths = sorted(round(bar.length) for _, bar in members)
            span = " to ".join(map(str, dict.fromkeys((lengths[0], lengths[-1]))))
            row |= {"pixels": span, "example": members[0][0].name}
            shown.append((row, members))
    run["bars"] = [{name: row[name] for name in COLUMNS[:-1]} for row, _ in shown]
    run["notes"] += [_describe(row) for row, _ in shown[:_MOST_NOTES]]
    if not (run["settings"].keys() & {"bars", "bar_um"} or all(s.bar_um for s, _ in barred)):
        run["notes"].append(_tell_how(len(shown), folder))
    if folder and rows:
        write_csv(rows, folder / TABLE, first=COLUMNS)
    if folder:
        write_bar_picture([(_title(row), each) for row, each in shown], folder / PICTURE)


def _read_rows(path: Path) -> list[Row]:
    table = read_bar_table(path)
    rows: list[Row] = []
    for row in table.sheet.rows:
        if code := table.code(row):
            check_code(code, table.sheet.at(row))
        rows.append({**row.cells, "lettering": code or row.cells["lettering"]})
    return rows


def _title(row: Row) -> str:
    count = f"{row['images']} image{'s' * (row['images'] > 1)}"
    return f"Bar {row['bar']}: {count}, {row['pixels']} pixels long"


def _describe(row: Row) -> str:
    given = f" Its bar_um is {row['bar_um']}." if row["bar_um"] else ""
    doubt = " Its letters are too small to tell one digit from another, so look at every one."
    return f"{_title(row)}, as in {row['example']}.{given}{doubt * is_tiny(row['lettering'])}"


def _tell_how(count: int, folder: Path | None) -> str:
    table = (
        f"look at {folder / PICTURE}, fill in bar_um in {folder / TABLE}, and give that file to "
        "any command with --bars."
        if folder
        else "give `inspect` an output folder, and fill in the bars.csv that it writes."
    )
    if count == 1:
        return f"To get the scale from the bar, give its length with --bar-um. Or {table}"
    return f"To get the scale from these {count} distinct bars, {table}"
