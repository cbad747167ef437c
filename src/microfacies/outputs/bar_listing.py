"""What `inspect` tells of scale bars: each distinct one, in a table to fill in and a picture."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from PIL import Image, ImageOps

from microfacies.catalog.bar_table import COLUMNS, read_bar_table, read_code
from microfacies.catalog.specimen import Source
from microfacies.embedding.bar_scale import MeasuredField
from microfacies.errors import MicrofaciesError, UnreadableError
from microfacies.outputs.drawing import draw_grid, stack_parts, write_png
from microfacies.outputs.tables import write_csv
from microfacies.record import Row
from microfacies.runtime.writing import remove
from microfacies.views.fields.bar_match import check_code, group_codes, is_tiny
from microfacies.views.fields.field import read_fields
from microfacies.views.fields.rectangle import Rectangle
from microfacies.views.fields.scale_bar import RECIPE, Bar

TABLE, PICTURE = "bars.csv", "bars.png"
_MOST_NOTES, _MOST_BARS, _MOST_TINY = 8, 200, 100
_ACROSS, _WIDTH, _HEIGHT = 5, 260, 76

#: The fields that have one distinct bar, the most typical first.
Members = Sequence[tuple[Source, Bar]]


def read_earlier_rows(folder: Path | None, given: str | PathLike[str] | None) -> list[Row]:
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


def list_bars(
    measured: Sequence[MeasuredField], earlier: list[Row], folder: Path | None
) -> list[Row]:
    """A row for each distinct bar. With a `folder`, also write their table and their picture."""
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
    if folder and rows:
        write_csv(rows, folder / TABLE, first=COLUMNS)
    if folder and shown:
        write_png(_draw_bars(shown[:_MOST_BARS]), folder / PICTURE)
    elif folder:
        remove(folder / PICTURE)
    return [row for row, _ in shown]


def describe_bars(rows: Sequence[Row], folder: Path | None, has_lengths: bool) -> list[str]:
    """Notes on the `rows` of `list_bars`, and on how to give their lengths if the user has not."""
    notes = []
    for row in rows[:_MOST_NOTES]:
        given = f" Its bar_um is {row['bar_um']}." if row["bar_um"] else ""
        doubt = " Its letters are too small to tell one digit from another, so look at every one."
        doubt *= is_tiny(row["lettering"])
        notes.append(f"{_name_bar(row)}, as in {row['example']}.{given}{doubt}")
    if has_lengths:
        return notes
    how = (
        f"look at {folder / PICTURE}, fill in bar_um in {folder / TABLE}, and give that file to "
        "any command with --bars."
        if folder
        else "give `inspect` an output folder, and fill in the bars.csv that it writes."
    )
    if len(rows) == 1:
        return [*notes, f"To get the scale from the bar, give its length with --bar-um. Or {how}"]
    return [*notes, f"To get the scale from these {len(rows)} distinct bars, {how}"]


def _read_rows(path: Path) -> list[Row]:
    table = read_bar_table(path)
    rows: list[Row] = []
    for row in table.rows:
        if code := read_code(table, row):
            check_code(code, table.locate(row))
        rows.append({**row.cells, "lettering": code or row.cells["lettering"]})
    return rows


def _name_bar(row: Row) -> str:
    count = f"{row['images']} image{'s' * (row['images'] > 1)}"
    return f"Bar {row['bar']}: {count}, {row['pixels']} pixels long"


def _draw_bars(bars: Sequence[tuple[Row, Members]]) -> Image.Image:
    """Under each bar's title, its most typical member and those least like it."""
    grids = []
    for row, members in bars:
        # Where the letters are too small to be compared, the user must see them all.
        most = _MOST_TINY if is_tiny(members[0][1].code) else _ACROSS
        shown = [members[0], *members[:0:-1]][:most]
        pictures = [(_cut_out(s, bar), s.name, f"{bar.length:.0f} px") for s, bar in shown]
        grids.append((_name_bar(row), draw_grid(pictures, _WIDTH, _ACROSS)))
    return stack_parts(grids, 15)


def _cut_out(source: Source, bar: Bar) -> Image.Image:
    """The bar with its lettering, laid level. It is blank where the file can no longer be read."""
    try:
        field = next(read_fields(source, replace(RECIPE, masks_overlays=False)))
    except UnreadableError:
        return Image.new("RGB", (_WIDTH, _HEIGHT), "white")
    zoom, margin = field.whole.shape[1] / field.width, 3 + max(field.whole.shape) // 80
    place = Rectangle(*(round(side * zoom) for side in bar.place))
    cut = Image.fromarray(field.whole[place.grow(margin, margin, field.whole).slices])
    cut = cut.rotate(-90, expand=True) if cut.height > cut.width else cut
    return ImageOps.contain(cut, (_WIDTH, _HEIGHT))
