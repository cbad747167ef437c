"""The report's logs by depth: a plot of each well and, for a narrow screen, a table."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from microfacies.errors import MicrofaciesError
from microfacies.logs.log import build_log
from microfacies.logs.plot import draw_svg
from microfacies.logs.wells import make_well_key
from microfacies.outputs.report.rows import get_fact
from microfacies.record import Row
from microfacies.results.results import Results
from microfacies.results.rows import Rows
from microfacies.runtime.workstore import WorkStore, digest

_MOST_WELLS = 12
#: A longer well has no table. Its plot scrolls sideways instead.
_MOST_DEPTHS = 400


class DrawnWell(NamedTuple):
    """One well's log, ready for the page."""

    name: str
    unit: str | None
    svg: str
    #: Each is a depth, its answer, and the answer's source or the reason that there is none.
    depths: list[tuple[float, str | float | None, str]]


def draw_logs(
    results: Results, rows: Sequence[Row], folder: Path, store: WorkStore
) -> tuple[list[DrawnWell], int]:
    """The first wells' logs, and how many wells are left out. Drawing one loads matplotlib."""
    run = results.record
    if not (run.sheet or run.sheet_rows):
        return [], 0

    def find_well(row: Row) -> str:
        return make_well_key(get_fact(row, "well", run))

    unscored = run.unscored
    if more := set(list(dict.fromkeys(map(find_well, rows)))[_MOST_WELLS:]):
        rows = [row for row in rows if find_well(row) not in more]
        unscored = [row for row in unscored if find_well(row) not in more]
    run, history = structs.replace(run, unscored=unscored, examples={}), results.decisions.history
    key = digest("report logs 3", run, history, *map(digest, rows))
    if kept := store.get(key):
        wells = [DrawnWell(*each) for each in json.loads(kept)]
    elif wells := _draw_wells(Results(run, Rows(rows), decisions=results.decisions), folder):
        store.put(key, json.dumps(wells).encode())
    return wells, len(more) if wells else 0


def _draw_wells(results: Results, folder: Path) -> list[DrawnWell]:
    try:
        log = build_log(results, folder, {}, deliver=False)
    except MicrofaciesError:  # `export` is where the user learns what a log lacks.
        return []
    wells = []
    for well in log.wells:
        # Inside HTML an SVG needs no namespaces, and they read like links.
        svg = re.sub(r' xmlns(:xlink)?="[^"]*"', "", draw_svg(log, well), count=2)
        listed = well.intervals if len(well.intervals) <= _MOST_DEPTHS else []
        depths = [(at.depth, one.answer, one.source or one.reason or "") for at, one in listed]
        wells.append(DrawnWell(well.name or "Well unknown", well.unit, svg, depths))
    return wells
