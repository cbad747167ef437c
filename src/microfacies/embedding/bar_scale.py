"""From the lengths that a user gives for scale bars to the pixel sizes of a catalog's fields."""

import json
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import msgspec

from microfacies.catalog.bar_table import read_bar_table, read_code, read_length_um
from microfacies.catalog.sheets.sheet import Sheet
from microfacies.catalog.sheets.units import parse_bar_length
from microfacies.catalog.specimen import Catalog, Source
from microfacies.errors import MicrofaciesError, UnreadableError, join_names
from microfacies.runtime.resources import Runtime
from microfacies.runtime.workstore import digest
from microfacies.views.fields.bar_match import (
    PLAIN,
    check_code,
    compare_codes,
    group_codes,
    is_tiny,
)
from microfacies.views.fields.scale_bar import BARS_VERSION, RECIPE, Bar, read_bar
from microfacies.views.reading import VIEWS_VERSION
from microfacies.views.scale import BAR, OTHER_BAR, Scale, attach_scale, decide_scale
from microfacies.views.scans.tiles import read_scan_header

#: No light microscope has smaller pixels, so a length that gives them was probably millimetres.
_LEAST_UM = 0.03


class MeasuredField(NamedTuple):
    """A field whose scale only a bar can give, and its bar if it has one."""

    source: Source
    bar: Bar | None
    #: The field's width and height.
    size: tuple[int, int]


def scale_by_bars(
    catalog: Catalog,
    runtime: Runtime,
    bar_um: float | str | None = None,
    bars: str | PathLike[str] | None = None,
) -> Catalog:
    """`catalog` with a pixel size for each field that has none, and has a bar of a given length.

    A sheet's `bar_um` wins over the table `bars`, which wins over the argument `bar_um`. Notes tell
    what remains unknown. No file is opened where no length is given.
    """
    sources = [source for specimen in catalog.specimens for source in specimen.sources]
    usual = _parse_option(bar_um)
    if not (usual or bars or any(source.bar_um for source in sources)):
        return catalog
    if catalog.kind == "ct":
        return replace(catalog, notes=(*catalog.notes, "Bar lengths are not used for scans."))
    rows = _list_lengths(read_bar_table(Path(bars))) if bars else []
    measured = measure_bars(sources, runtime)
    barred = [(each.source, each.bar) for each in measured if each.bar]
    lengths = {id(s): s.bar_um or _look_up_length(bar.code, rows, runtime) for s, bar in barred}
    if usual:
        _check_one_lettering([each for each in barred if not lengths[id(each[0])]], usual)
    scales = {
        id(source): Scale(float(f"{um / bar.length:.4g}"), BAR)
        for source, bar in barred
        if (um := lengths[id(source)] or usual)
    }
    fields, specimens = {id(each.source): each for each in measured}, []
    for specimen in catalog.specimens:
        scales |= _share_scales([f for s in specimen.sources if (f := fields.get(id(s)))], scales)
        scaled = tuple(attach_scale(source, scales.get(id(source))) for source in specimen.sources)
        specimens.append(replace(specimen, sources=scaled))
    notes = *catalog.notes, *_describe_scales(measured, scales)
    return replace(catalog, specimens=tuple(specimens), notes=notes)


def measure_bars(sources: Sequence[Source], runtime: Runtime) -> list[MeasuredField]:
    """Each field that can be read and has no pixel size, with its bar. Reruns use the cache."""

    def measure(source: Source) -> MeasuredField | None:
        if decide_scale(source, None):
            return None
        stamp = source.stamp()
        key = stamp and digest("bar", BARS_VERSION, VIEWS_VERSION, stamp)
        if key and (kept := runtime.store.get(key)):
            bar, size = msgspec.json.decode(kept, type=tuple[Bar | None, tuple[int, int]])
            return MeasuredField(source, bar, size)
        try:
            header = read_scan_header(source, RECIPE)
            if header and (header.is_section or decide_scale(source, header.pixel_size)):
                return None
            found = read_bar(source)
        except UnreadableError:
            return None  # It is reported when the source is read.
        if key:
            runtime.store.put(key, json.dumps(found).encode())
        return MeasuredField(source, *found)

    measured = []
    with runtime.progress.task("Measuring scale bars", len(sources)) as advance:
        for each in runtime.executor.map(measure, sources):
            measured += [each] if each else []
            advance()
    return measured


def _list_lengths(table: Sheet) -> list[tuple[str, float | None]]:
    """The code of each bar in `table`, and its length where that is filled in."""
    rows = [(row, code) for row in table.rows if (code := read_code(table, row))]
    for row, code in rows:
        check_code(code, table.locate(row))
    return [(code, read_length_um(table, row)) for row, code in rows]


def _parse_option(bar_um: float | str | None) -> float | None:
    try:
        return None if bar_um is None else parse_bar_length(str(bar_um), "", "")
    except ValueError as error:
        raise MicrofaciesError(f"--bar-um: {error}") from error


def _look_up_length(
    code: str, rows: list[tuple[str, float | None]], runtime: Runtime
) -> float | None:
    """The length in the row that best fits `code`. None if another length fits nearly as well."""
    if not rows:
        return None
    key = digest("bar match", BARS_VERSION, code, [each for each, _ in rows])
    if not (kept := runtime.store.get(key)):
        kept = json.dumps([compare_codes(code, each) for each, _ in rows]).encode()
        runtime.store.put(key, kept)
    scores = json.loads(kept)
    limit = min(1, 1.5 * min(scores) + 0.01)
    lengths = {um for score, (_, um) in zip(scores, rows, strict=True) if score < limit and um}
    return lengths.pop() if len(lengths) == 1 else None


def _check_one_lettering(barred: list[tuple[Source, Bar]], um: float) -> None:
    """Refuse one length, `um`, for bars that say different things."""
    codes = [PLAIN if bar.code.startswith(PLAIN) else bar.code for _, bar in barred]
    if len(groups := group_codes(codes)) > 1:
        kinds = (f"{len(members)} like {barred[members[0]][0].name}" for members in groups.values())
        raise MicrofaciesError(
            f"--bar-um {um:g} cannot hold for bars with {len(groups)} letterings: "
            f"{join_names(kinds)}. Run `microfacies inspect DATA -o DIR` without it, fill in "
            "bar_um in DIR/bars.csv, and give that file with --bars."
        )


def _share_scales(fields: Sequence[MeasuredField], scales: Mapping[int, Scale]) -> dict[int, Scale]:
    """Scales for a specimen's fields with no bar, from its others of one objective and shape."""
    alike: defaultdict[object, list[float]] = defaultdict(list)
    for source, bar, size in fields:
        if source.objective and bar:
            scale = scales.get(id(source))
            alike[source.objective, size].append(scale.um if scale else math.nan)
    return {
        id(source): Scale(others[0], OTHER_BAR)
        for source, bar, size in fields
        if not bar
        and (others := alike[source.objective, size])
        and all(abs(um / others[0] - 1) <= 0.03 for um in others)
    }


def _describe_scales(fields: Sequence[MeasuredField], scales: Mapping[int, Scale]) -> list[str]:
    """Notes on which `fields` got a scale and which did not. `scales` are by each source's id."""
    sizes = [scale.um for field in fields if (scale := scales.get(id(field.source)))]
    unknown = [field for field in fields if id(field.source) not in scales]
    notes = []
    if sizes:
        span = " to ".join(dict.fromkeys(f"{um:.3g}" for um in (min(sizes), max(sizes))))
        notes.append(
            f"Scale bars give the pixel size of {len(sizes)} of {len(fields)} images: {span} µm."
            + " That is finer than light can show. For millimetres, write a length as `1 mm`."
            * (min(sizes) < _LEAST_UM)
        )
    if any(id(s) in scales and not s.bar_um and bar and is_tiny(bar.code) for s, bar, _ in fields):
        notes.append(
            "The bars' letters are too small to tell one digit from another. Check them in the "
            "bars.png that `microfacies inspect` writes."
        )
    if names := [field.source.name for field in unknown if field.bar]:
        notes.append(
            f"The pixel size is unknown where a bar has no length, or two: {join_names(names, 3)}. "
            "Run `microfacies inspect` on this data with --bars, and fill in its bars.csv."
        )
    if names := [field.source.name for field in unknown if not field.bar]:
        notes.append(
            f"The pixel size is unknown where no bar was measured: {join_names(names, 3)}. "
            "Give it in a sheet's pixel_size_um column."
        )
    return notes
