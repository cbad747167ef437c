"""A run as a few tables for the terminal. Users' text goes in as Text, never as markup."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import RenderableType
from rich.table import Column, Table
from rich.text import Text

from microfacies.record import Row, Run

if TYPE_CHECKING:
    from microfacies.logs.log import Log

_MOST_ROWS = 20
Figures = Mapping[str, Any]


def format_scores(run: Run) -> Iterator[RenderableType]:
    """The score, how it was earned, and the classes."""
    metrics, target = run.metrics, run.target
    if not metrics:
        return
    specimen, view = run.nouns
    is_number = target.task == "number"
    cells = _format_errors if is_number else _format_accuracy
    rows = [
        [method, f"per {unit}", *cells(figures[level]).values()]
        for method, figures in metrics.items()
        for level, unit in (("specimens", specimen), ("views", view))
    ]
    counts, first = run.scored, next(iter(metrics.values()))
    what = f" of {target.scored_name}" * is_number
    yield Text(
        f"Score{what} on {counts.specimens} unseen {specimen}s ({counts.views} {view}s)",
        "bold",
    )
    yield Text(f"{run.scoring}.")
    yield _tabulate(["", "", *cells(first["views"])], rows, left=2)
    for method, figures in metrics.items():
        if not is_number:
            yield Text(f"{method}, per {specimen}; true class down, predicted across", "bold")
            yield _tabulate_classes(figures["specimens"])
        yield from map(Text, _list_findings(figures))
    if "over_models" in first:
        yield from _format_nested(metrics, view, specimen)


def _format_accuracy(figures: Figures) -> dict[str, str]:
    return {
        "Accuracy (95%)": _format_interval(figures, "accuracy"),
        "Balanced (95%)": _format_interval(figures, "balanced_accuracy"),
        "Majority": _to_percent(figures["majority_baseline"]),
    }


def _format_errors(figures: Figures) -> dict[str, str]:
    return {
        "R² (95%)": "{:.2f} ({:.2f} to {:.2f})".format(figures["r2"], *figures["r2_interval"]),
        "MAE": f"{figures['mae']:.3g}",
        "MAE of the median": f"{figures['median_baseline_mae']:.3g}",
        "In the 90% interval": _to_percent(figures["coverage"]),
    }


def _list_findings(figures: Figures) -> Iterator[str]:
    pooled = figures["specimens"]
    if "within_one_class" in pooled:
        yield (
            f"Within one Dunham class: {_to_percent(pooled['within_one_class'])}. Right on "
            f"mud-supported rock: {_to_percent(pooled['mud_supported_accuracy'])}; on "
            f"grain-supported: {_to_percent(pooled['grain_supported_accuracy'])}."
        )
    if between := figures.get("transitional"):
        yield "Between two textures: {right} of {count} got one of the two.".format(**between)
    if decided := figures.get("decisions"):
        right = f" ({decided['accepted_right']} right)" if "accepted_right" in decided else ""
        yield (
            f"{decided['accepted']} accepted{right}, {decided['review']} to review, "
            f"{decided['unfamiliar']} unfamiliar."
        )


def format_facts(facts: Mapping[str, str]) -> Iterator[RenderableType]:
    """What `info` tells of a model, by heading."""
    grid = Table.grid(Column(), Column(overflow="fold"), padding=(0, 2))
    for heading, text in facts.items():
        grid.add_row(Text(heading, "bold"), Text(text))
    yield grid
    yield Text()


def format_predictions(rows: Sequence[Row], classes: Sequence[str]) -> Iterator[RenderableType]:
    """Every answer where they are few, and the counts."""
    counts = Counter(row["status"] for row in rows)
    if 0 < len(rows) - counts["failed"] <= _MOST_ROWS:
        cells = [_format_answer(row, bool(classes)) for row in rows if row["status"] != "failed"]
        sureness = "Confidence" if classes else "90% interval"
        yield _tabulate(["Specimen", "Predicted", "Status", sureness, "Why"], cells, left=5)
    elif classes:
        pairs = Counter((row["predicted"], row["status"]) for row in rows)
        cells = [[c, pairs[c, "accepted"], pairs[c, "review"]] for c in classes]
        cells += [["No class", 0, pairs[None, "review"]]] * bool(pairs[None, "review"])
        yield _tabulate(["Predicted", "Accepted", "To review"], cells)
    yield Text(
        f"{counts['accepted']} accepted, {counts['review']} to review, "
        f"{counts['unfamiliar']} unfamiliar, {counts['failed']} failed."
    )


def _format_answer(row: Row, has_classes: bool) -> list[object]:
    """A specimen's row. An unfamiliar one shows no class, as the guess there means nothing."""
    if row["status"] == "unfamiliar" or row["predicted"] is None:
        shown = ["–", "–"]
    elif has_classes:
        shown = [row["mixed"] or row["predicted"], _to_percent(row["confidence"])]
    else:
        value, lower, upper = (_format(row[name]) for name in ("predicted", "lower", "upper"))
        shown = [value, f"{lower} to {upper}"]
    return [row["specimen"], shown[0], row["status"], shown[1], row["reason"] or ""]


def format_inventory(rows: Sequence[Row], run: Run) -> Iterator[RenderableType]:
    """What `inspect` found."""
    read = [row for row in rows if row["status"] == "ok"]
    what = "plugs" if run.kind == "ct" else "thin-section specimens"
    yield Text(f"{len(read)} {what}, with {sum(row['views'] for row in read)} views", "bold")
    if read:
        columns = ("specimen", "shape", "dtype", "pixel_size_um", "pixel_size_source")
        extra = ["objective"] * any(row["objective"] for row in read)
        cells = [
            [_format(row[column]) for column in (*columns, *extra)] for row in read[:_MOST_ROWS]
        ]
        cells += [[f"and {len(read) - _MOST_ROWS} more"]] * (len(read) > _MOST_ROWS)
        titles = ["Specimen", "Shape", "Type", "Pixel (µm)", "Size from", *map(str.title, extra)]
        yield _tabulate(titles, cells, left=6)
    if classes := Counter(row["label"] for row in read if row["label"]):
        yield Text("Classes: " + ", ".join(f"{name} ({count})" for name, count in classes.items()))
        yield Text(f"Folds: {run.grouping}.")
    findings = [f"{row['specimen']}: {row['notes']}" for row in read if row["notes"]]
    findings += [
        f"{row['specimen']} is a copy of {row['duplicate_of']}."
        for row in read
        if row["duplicate_of"]
    ]
    findings += [f"Skipped {n}: {reason}." for reason, n in Counter(run.skipped.values()).items()]
    yield from map(Text, findings[:_MOST_ROWS])
    if len(findings) > _MOST_ROWS:
        yield Text(f"{len(findings) - _MOST_ROWS} more findings are in the tables.")


def format_log(log: "Log") -> Iterator[RenderableType]:
    """Each well of an exported log, its legend, and why depths are null."""
    rows = []
    for well in log.wells:
        sources = Counter(found.source for _, found in well.intervals)
        first, last = well.intervals[0][0].depth, well.intervals[-1][0].depth
        extent = (f"{first} to {last} {well.unit}", f"{well.thickness:g} {well.unit}")
        rows.append([well.name, *extent, *(sources[s] for s in ("review", "sheet", "model", None))])
    header = ["Well", "Depths", "Each covers", "From review", "From sheet", "From model", "Null"]
    yield _tabulate(header, rows, left=2)
    everything = [found for well in log.wells for _, found in well.intervals]
    if log.legend:
        counts = Counter(found.answer for found in everything)
        legend = [[code, name, counts[name]] for name, code in log.legend.items()]
        yield _tabulate(["Code", "Facies", "Depths"], legend, left=2)
    if reasons := Counter(found.reason for found in everything if found.reason):
        yield f"Null: {', '.join(f'{count} {reason}' for reason, count in reasons.items())}."
        if log.legend:
            yield "A decision in `microfacies review` fills in a null."


def format_notes(run: Run) -> Iterator[RenderableType]:
    """Notes, and the specimens that failed."""
    for note in run.notes:
        yield Text.assemble(("Note: ", "yellow"), note)
    failed = list(run.failed.items())
    for name, reason in failed[:_MOST_ROWS]:
        cause = reason.removeprefix(f"{name.rpartition('/')[2]}: ")
        yield Text.assemble(("Failed: ", "red"), f"{name}: {cause}")
    if len(failed) > _MOST_ROWS:
        yield Text(f"{len(failed) - _MOST_ROWS} more specimens failed.")


def _tabulate(header: Sequence[str], rows: Sequence[Sequence[object]], left: int = 1) -> Table:
    """The first `left` columns are names; the rest are figures."""
    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for at, title in enumerate(header):
        grid.add_column(Text(title), justify="left" if at < left else "right", overflow="fold")
    for row in rows:
        grid.add_row(*(Text(str(cell)) for cell in row))
    return grid


def _tabulate_classes(figures: Figures) -> Table:
    """The confusion matrix. Classes are numbered, so that long names leave room for it."""
    keys = ("precision", "recall", "f1")
    rows = [
        [f"{at} {name}", *counts, *(_to_percent(shares[key]) for key in keys)]
        for at, ((name, shares), counts) in enumerate(
            zip(figures["classes"].items(), figures["confusion"], strict=True), start=1
        )
    ]
    numbers = [str(at + 1) for at in range(len(rows))]
    return _tabulate(["", *numbers, "Precision", "Recall", "F1"], rows)


def _format_nested(metrics: Figures, view: str, specimen: str) -> Iterator[RenderableType]:
    """The micro-CT paper's tables, over the models of a nested cross-validation."""
    first = next(iter(metrics.values()))
    classes = list(first["specimens"]["classes"])
    levels = (("views", view), ("votes", f"{specimen}, by majority vote"))
    for level, unit in levels:
        yield Text(f"Per {unit}: mean ± deviation over {first['models']} models (%)", "bold")
        tables = {method: figures["over_models"][level] for method, figures in metrics.items()}
        rows = [
            [method, *map(_format_spread, (each["accuracy"], *each["f1"].values()))]
            for method, each in tables.items()
        ]
        yield _tabulate(["", "Accuracy", *(f"F1 {name}" for name in classes)], rows)
    for method, figures in metrics.items():
        best = figures["best_validation_model"]
        yield Text(
            f"{method}: recall of the best model on validation "
            f"(test fold {best['fold']}, validation fold {best['validation_fold']})",
            "bold",
        )
        rows = [
            [name, f"per {unit}", *map(_to_percent, recall[level].values())]
            for name, recall in best["recall"].items()
            for level, unit in (("views", view), ("votes", specimen))
        ]
        yield _tabulate(["", "", *classes], rows, left=2)


def _format(value: object) -> str:
    return "–" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)


def _to_percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


def _format_interval(figures: Figures, name: str) -> str:
    low, high = figures[f"{name}_interval"]
    return f"{figures[name]:.1%} ({100 * low:.1f}–{100 * high:.1f})"


def _format_spread(pair: Sequence[float] | None) -> str:
    return "–" if pair is None else f"{100 * pair[0]:.1f} ± {100 * pair[1]:.1f}"
