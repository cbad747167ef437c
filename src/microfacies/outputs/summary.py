"""A run as a few tables for the terminal. Users' text goes in as Text, never as markup."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

_MOST_ROWS = 20
Run = Mapping[str, Any]
Row = Mapping[str, Any]


def scores(run: Run) -> Iterator[RenderableType]:
    """The score, how it was earned, and the classes."""
    metrics, target = run["metrics"], run["target"]
    if not metrics:
        return
    view, specimen = ("slice", "plug") if run["kind"] == "ct" else ("image", "specimen")
    is_number = target["task"] == "number"
    cells = _number_cells if is_number else _class_cells
    rows = [
        [method, f"per {unit}", *cells(figures[level]).values()]
        for method, figures in metrics.items()
        for level, unit in (("specimens", specimen), ("views", view))
    ]
    counts, first = run["scored"], next(iter(metrics.values()))
    what = f" of {'log10 ' * target['log']}{target['name']}" * is_number
    yield Text(
        f"Score{what} on {counts['specimens']} unseen {specimen}s ({counts['views']} {view}s)",
        "bold",
    )
    yield Text(f"{run['scheme']}; {run['grouping']}.")
    yield table(["", "", *cells(first["views"])], rows, left=2)
    for method, figures in metrics.items():
        if not is_number:
            yield Text(f"{method}, per {specimen}; true class down, predicted across", "bold")
            yield _classes(figures["specimens"])
        yield from map(Text, _findings(figures))
    if "over_models" in first:
        yield from _paper_tables(metrics, view, specimen)


def _class_cells(figures: Run) -> dict[str, str]:
    return {
        "Accuracy (95%)": _with_interval(figures, "accuracy"),
        "Balanced (95%)": _with_interval(figures, "balanced_accuracy"),
        "Majority": _percent(figures["majority_baseline"]),
    }


def _number_cells(figures: Run) -> dict[str, str]:
    return {
        "R² (95%)": "{:.2f} ({:.2f} to {:.2f})".format(figures["r2"], *figures["r2_interval"]),
        "MAE": f"{figures['mae']:.3g}",
        "MAE of the median": f"{figures['median_baseline_mae']:.3g}",
        "In the 90% interval": _percent(figures["coverage"]),
    }


def _findings(figures: Run) -> Iterator[str]:
    pooled = figures["specimens"]
    if "within_one_class" in pooled:
        yield (
            f"Within one Dunham class: {_percent(pooled['within_one_class'])}. Right on "
            f"mud-supported rock: {_percent(pooled['mud_supported_accuracy'])}; on "
            f"grain-supported: {_percent(pooled['grain_supported_accuracy'])}."
        )
    if between := figures.get("transitional"):
        yield "Between two textures: {right} of {count} got one of the two.".format(**between)
    if decided := figures.get("decisions"):
        right = f" ({decided['accepted_right']} right)" if "accepted_right" in decided else ""
        yield (
            f"{decided['accepted']} accepted{right}, {decided['review']} to review, "
            f"{decided['unfamiliar']} unfamiliar."
        )


def description(facts: Run) -> Iterator[RenderableType]:
    """What `info` tells of a model."""
    from microfacies.fitting.display import word_facts  # `--help` must not wait for NumPy.

    grid = Table.grid(padding=(0, 2))
    grid.add_column()
    grid.add_column(overflow="fold")
    for heading, text in word_facts(facts).items():
        grid.add_row(Text(heading, "bold"), Text(text))
    yield grid
    yield Text()


def predictions(rows: Sequence[Row], classes: Sequence[str]) -> Iterator[RenderableType]:
    """Every answer where they are few, and the counts."""
    counts = Counter(row["status"] for row in rows)
    if 0 < len(rows) - counts["failed"] <= _MOST_ROWS:
        cells = [_answer(row, bool(classes)) for row in rows if row["status"] != "failed"]
        sureness = "Confidence" if classes else "90% interval"
        yield table(["Specimen", "Predicted", "Status", sureness, "Why"], cells, left=5)
    elif classes:
        pairs = Counter((row["predicted"], row["status"]) for row in rows)
        cells = [[c, pairs[c, "accepted"], pairs[c, "review"]] for c in classes]
        cells += [["No class", 0, pairs[None, "review"]]] * bool(pairs[None, "review"])
        yield table(["Predicted", "Accepted", "To review"], cells)
    yield Text(
        f"{counts['accepted']} accepted, {counts['review']} to review, "
        f"{counts['unfamiliar']} unfamiliar, {counts['failed']} failed."
    )


def _answer(row: Row, has_classes: bool) -> list[object]:
    """An unfamiliar specimen shows no class, because the model's guess there means nothing."""
    if row["status"] == "unfamiliar" or row["predicted"] is None:
        shown = ["–", "–"]
    elif has_classes:
        shown = [row["mixed"] or row["predicted"], _percent(row["confidence"])]
    else:
        shown = [_plain(row["predicted"]), f"{_plain(row['lower'])} to {_plain(row['upper'])}"]
    return [row["specimen"], shown[0], row["status"], shown[1], row["reason"] or ""]


def inventory(rows: Sequence[Row], run: Run) -> Iterator[RenderableType]:
    """What `inspect` found."""
    read = [row for row in rows if row["status"] == "ok"]
    what = "plugs" if run["kind"] == "ct" else "thin-section specimens"
    yield Text(f"{len(read)} {what}, with {sum(row['views'] for row in read)} views", "bold")
    if read:
        columns = ("specimen", "shape", "dtype", "pixel_size_um", "pixel_size_source")
        extra = ["objective"] * any(row["objective"] for row in read)
        cells = [
            [_plain(row[column]) for column in (*columns, *extra)] for row in read[:_MOST_ROWS]
        ]
        cells += [[f"and {len(read) - _MOST_ROWS} more"]] * (len(read) > _MOST_ROWS)
        titles = ["Specimen", "Shape", "Type", "Pixel (µm)", "Size from", *map(str.title, extra)]
        yield table(titles, cells, left=6)
    if classes := Counter(row["label"] for row in read if row["label"]):
        yield Text("Classes: " + ", ".join(f"{name} ({count})" for name, count in classes.items()))
        yield Text(f"Folds: {run['grouping']}.")
    findings = [f"{row['specimen']}: {row['notes']}" for row in read if row["notes"]]
    findings += [
        f"{row['specimen']} is a copy of {row['duplicate_of']}."
        for row in read
        if row["duplicate_of"]
    ]
    findings += [
        f"Skipped {n}: {reason}." for reason, n in Counter(run["skipped"].values()).items()
    ]
    yield from map(Text, findings[:_MOST_ROWS])
    if len(findings) > _MOST_ROWS:
        yield Text(f"{len(findings) - _MOST_ROWS} more findings are in the tables.")


def remarks(run: Run) -> Iterator[RenderableType]:
    """Notes, and the specimens that failed."""
    for note in run["notes"]:
        yield Text.assemble(("Note: ", "yellow"), note)
    failed = list(run["failed"].items())
    for name, reason in failed[:_MOST_ROWS]:
        cause = reason.removeprefix(f"{name.rpartition('/')[2]}: ")
        yield Text.assemble(("Failed: ", "red"), f"{name}: {cause}")
    if len(failed) > _MOST_ROWS:
        yield Text(f"{len(failed) - _MOST_ROWS} more specimens failed.")


def table(header: Sequence[str], rows: Sequence[Sequence[object]], left: int = 1) -> Table:
    """The first `left` columns are names; the rest are figures."""
    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for at, title in enumerate(header):
        grid.add_column(Text(title), justify="left" if at < left else "right", overflow="fold")
    for row in rows:
        grid.add_row(*(Text(str(cell)) for cell in row))
    return grid


def _classes(figures: Run) -> Table:
    """The confusion matrix. Classes are numbered, so that long names leave room for it."""
    rows = [
        [f"{at} {name}", *counts, *(_percent(shares[k]) for k in ("precision", "recall", "f1"))]
        for at, ((name, shares), counts) in enumerate(
            zip(figures["classes"].items(), figures["confusion"], strict=True), start=1
        )
    ]
    numbers = [str(at + 1) for at in range(len(rows))]
    return table(["", *numbers, "Precision", "Recall", "F1"], rows)


def _paper_tables(metrics: Run, view: str, specimen: str) -> Iterator[RenderableType]:
    first = next(iter(metrics.values()))
    classes = list(first["specimens"]["classes"])
    levels = (("views", view), ("votes", f"{specimen}, by majority vote"))
    for level, unit in levels:
        yield Text(f"Per {unit}: mean ± deviation over {first['models']} models (%)", "bold")
        tables = {method: figures["over_models"][level] for method, figures in metrics.items()}
        rows = [
            [method, *map(_spread, (each["accuracy"], *each["f1"].values()))]
            for method, each in tables.items()
        ]
        yield table(["", "Accuracy", *(f"F1 {name}" for name in classes)], rows)
    for method, figures in metrics.items():
        best = figures["best_validation_model"]
        yield Text(
            f"{method}: recall of the best model on validation "
            f"(test fold {best['fold']}, validation fold {best['validation_fold']})",
            "bold",
        )
        rows = [
            [name, f"per {unit}", *map(_percent, recall[level].values())]
            for name, recall in best["recall"].items()
            for level, unit in (("views", view), ("votes", specimen))
        ]
        yield table(["", "", *classes], rows, left=2)


def _plain(value: object) -> str:
    return "–" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)


def _percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


def _with_interval(figures: Run, name: str) -> str:
    low, high = figures[f"{name}_interval"]
    return f"{figures[name]:.1%} ({100 * low:.1f}–{100 * high:.1f})"


def _spread(pair: Sequence[float] | None) -> str:
    return "–" if pair is None else f"{100 * pair[0]:.1f} ± {100 * pair[1]:.1f}"
