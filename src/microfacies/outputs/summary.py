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
    metrics = run["metrics"]
    if not metrics:
        return
    view, specimen = ("slice", "plug") if run["kind"] == "ct" else ("image", "specimen")
    rows = [
        [
            method,
            f"per {unit}",
            _with_interval(figures[level], "accuracy"),
            _with_interval(figures[level], "balanced_accuracy"),
            _percent(figures[level]["majority_baseline"]),
        ]
        for method, figures in metrics.items()
        for level, unit in (("specimens", specimen), ("views", view))
    ]
    counts = run["scored"]
    yield Text(
        f"Score on {counts['specimens']} unseen {specimen}s ({counts['views']} {view}s)", "bold"
    )
    yield Text(f"{run['scheme']}; {run['grouping']}.")
    yield table(["", "", "Accuracy (95%)", "Balanced (95%)", "Majority"], rows, left=2)
    for method, figures in metrics.items():
        yield Text(f"{method}, per {specimen}; true class down, predicted across", "bold")
        yield _classes(figures["specimens"])
    if run["settings"].get("nested"):
        yield from _paper_tables(metrics, view, specimen)


def predictions(rows: Sequence[Row]) -> Iterator[RenderableType]:
    """Every answer where they are few, and the counts."""
    answered = [row for row in rows if row["status"] != "failed"]
    if 0 < len(answered) <= _MOST_ROWS:
        cells = [
            [r["specimen"], r["mixed"] or r["predicted"], r["status"], _percent(r["confidence"])]
            for r in answered
        ]
        yield table(["Specimen", "Predicted", "Status", "Confidence"], cells, left=3)
    elif answered:
        pairs = Counter((row["predicted"], row["status"]) for row in answered)
        classes = [column[2:] for column in rows[0] if column.startswith("p_")]
        cells = [[c, pairs[c, "accepted"], pairs[c, "review"]] for c in classes]
        yield table(["Predicted", "Accepted", "To review"], cells)
    counts = Counter(row["status"] for row in rows)
    yield Text(
        f"{counts['accepted']} accepted, {counts['review']} to review, {counts['failed']} failed."
    )


def inventory(rows: Sequence[Row], run: Run) -> Iterator[RenderableType]:
    """What `inspect` found."""
    read = [row for row in rows if row["status"] == "ok"]
    what = "plugs" if run["kind"] == "ct" else "thin-section specimens"
    yield Text(f"{len(read)} {what}, with {sum(row['views'] for row in read)} views", "bold")
    if read:
        columns = ("specimen", "shape", "dtype", "pixel_size_um", "pixel_size_source")
        cells = [[_plain(row[column]) for column in columns] for row in read[:_MOST_ROWS]]
        cells += [[f"and {len(read) - _MOST_ROWS} more"]] * (len(read) > _MOST_ROWS)
        yield table(["Specimen", "Shape", "Type", "Pixel (µm)", "Size from"], cells, left=5)
    if classes := Counter(row["label"] for row in read if row["label"]):
        yield Text("Classes: " + ", ".join(f"{name} ({count})" for name, count in classes.items()))
        yield Text(f"Folds: {run['grouping']}.")
    findings = [f"{row['specimen']}: {row['notes']}" for row in read if row["notes"]]
    findings += [
        f"{row['specimen']} shows the same rock as {row['duplicate_of']}."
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
