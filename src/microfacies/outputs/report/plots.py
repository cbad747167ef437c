"""The report's charts."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any

import numpy as np

from microfacies.outputs.report.chart import Chart, ChartAxis
from microfacies.outputs.report.rows import get_measurement, has_answer
from microfacies.outputs.report.words import format_percent
from microfacies.record import Row, Run
from microfacies.results.results import Results
from microfacies.results.rows import Rows
from microfacies.targets.rule import Rule

_THRESHOLDS = np.linspace(0, 1, 101)
#: More points than this only make a blot.
_MOST_POINTS, _MOST_WHISKERS = 1000, 200


def share_outcomes(confidence: Sequence[float], right: Sequence[bool]) -> dict[str, list[float]]:
    """The shares that are correct, wrong and referred, at each threshold from 0 to 1."""
    sure, is_right = np.array(confidence), np.array(right, bool)

    def share_above(chosen: Any) -> Any:
        return (len(chosen) - np.searchsorted(np.sort(chosen), _THRESHOLDS, "right")) / len(sure)

    correct, wrong = share_above(sure[is_right]), share_above(sure[~is_right])
    shares = {"correct": correct, "wrong": wrong, "referred": 1 - correct - wrong}
    return {name: each.tolist() for name, each in shares.items()}


def plot_score(results: Results, method: str) -> list[Chart]:
    """The thin-section paper's Figure 13 and reliability or, for a number, a cross-plot."""
    if not results.record.classes:
        return [_plot_against_measured(results, method)]
    run, metrics = results.record, results.record.metrics[method]
    (unit, view), columns = run.nouns, {name: f"p_{name}" for name in run.classes}

    def select(rows: Rows) -> Rows:
        own = (row for row in rows if row["method"] == method and row["predicted"] is not None)
        return Rows(row for row in own if row.get("label") in columns)

    rows, views = select(results.specimen_rows), select(results.view_rows)
    unfamiliar = {_identify_test(row) for row in rows if not has_answer(row)}
    rule = Rule(**run.rule or {})
    threshold, name = rule.confidence, "the rule"
    if rule.max_error is not None:
        accepted = (row["confidence"] for row in rows if row["status"] == "accepted")
        threshold = min(accepted, default=1)
        name = "lowest accepted" if metrics["decisions"]["accepted"] else "none accepted"
    charts, levels = [], {unit: rows} | ({view: views} if len(views) > len(rows) else {})
    for level, own in levels.items():
        sure = [0 if _identify_test(r) in unfamiliar else r[columns[r["predicted"]]] for r in own]
        right = [row["predicted"] == row["label"] for row in own]
        x, y = map(ChartAxis.of_shares, ("Threshold", f"Share of {level}s"))
        chart = Chart(f"Referral, per {level}", x, y)
        for outcome, shares in share_outcomes(sure, right).items():
            chart.add_lines(outcome, [zip(_THRESHOLDS.tolist(), shares, strict=True)], outcome)
        legend = f"{name}, {format_percent(threshold)}"
        chart.add_lines("guide", [[(threshold, 0), (threshold, 1)]], legend)
        charts.append(chart)
    return [*charts, _plot_reliability(metrics, list(levels))]


def _identify_test(row: Row) -> tuple[str, str | None]:
    return row["specimen"], row.get("validation_fold")


def _plot_reliability(metrics: Mapping[str, Any], levels: Sequence[str]) -> Chart:
    x, y = map(ChartAxis.of_shares, ("Confidence claimed", "Share right"))
    chart = Chart("Reliability", x, y)
    chart.add_lines("guide", [[(0, 0), (1, 1)]])
    for level, key, style in zip(levels, ("specimens", "views"), ("first", "second"), strict=False):
        bins = metrics[key]["reliability"]
        name = f"per {level} (off by {100 * metrics[key]['calibration_error']:.1f} points)"
        chart.add_lines(style, [[(each["confidence"], each["accuracy"]) for each in bins]], name)
        for each in bins:
            size = "few" if each["count"] < 10 else "many"
            chart.add_dots(f"{style} {size}", [(each["confidence"], each["accuracy"])])
    return chart


def plot_training(curves: Sequence[Mapping[str, Any]]) -> list[Chart]:
    """Loss and accuracy by epoch, with a line for each model."""

    def trace(key: str) -> list[list[tuple[float, float]]]:
        return [
            list(zip(c.get("epoch") or range(1, len(c[key]) + 1), c[key], strict=True))
            for c in curves
            if c.get(key)
        ]

    training, validation = trace("training_loss"), trace("validation_loss")
    points = [point for line in training + validation for point in line]
    epochs = ChartAxis.fit("Epoch", [0, *(x for x, _ in points)], least=1)
    loss = Chart("Loss", epochs, ChartAxis.fit("Loss", [0, *(y for _, y in points)]))
    loss.add_lines("first thin", training, "training")
    loss.add_lines("second thin", validation, "validation")
    accuracy = Chart("Accuracy on validation", epochs, ChartAxis.of_shares("Share right"))
    accuracy.add_lines("second thin", trace("validation_accuracy"), "validation")
    return [chart for chart in (loss, accuracy) if chart.paths]


def _plot_against_measured(results: Results, method: str) -> Chart:
    """Estimates, with their intervals, against the measurements."""
    target = results.record.target
    own = {r["specimen"]: r for r in reversed(results.specimen_rows) if r["method"] == method}
    estimated = (row for row in own.values() if row["predicted"] is not None)
    rows = sorted((r for r in estimated if get_measurement(r) is not None), key=itemgetter("label"))
    shown = [(row["label"], row) for row in _thin(rows, _MOST_POINTS)]
    title, labels = _make_title(method, shown, rows), [at for at, _ in shown]
    x = ChartAxis.fit(f"Measured {target.name}", labels, target.log)
    chart = _plot_intervals(title, x, f"Estimated {target.name}", shown, labels, target.log)
    ends = max(x.ticks[0], chart.y.ticks[0]), min(x.ticks[-1], chart.y.ticks[-1])
    chart.add_lines("guide", [[(end, end) for end in ends]], "perfect")
    return replace(chart, width=520, height=380)


def plot_estimates(run: Run, rows: Sequence[Row]) -> Chart | None:
    """A number's answers from the least to the greatest."""
    answered = sorted(filter(has_answer, rows), key=lambda row: row["predicted"])
    if len(answered) < 2:
        return None
    shown = _thin(list(enumerate(answered, start=1)), _MOST_WHISKERS)
    unit, target = run.nouns[0].capitalize(), run.target
    x = ChartAxis.fit(f"{unit}s, from low to high", [0, len(answered)], least=1)
    title = _make_title("Estimates", shown, answered)
    chart = _plot_intervals(title, x, target.name, shown, [], target.log)
    return replace(chart, width=980, height=280)


def _plot_intervals(
    title: str, x: ChartAxis, name: str, rows: list[tuple[Any, Row]], also: list[float], log: bool
) -> Chart:
    """Each row's estimate and interval at its place on `x`, on an axis that takes in `also`."""
    known = [(at, row) for at, row in rows if has_answer(row) and row["lower"] is not None]
    whiskers = [[(at, r["lower"]), (at, r["upper"])] for at, r in _thin(known, _MOST_WHISKERS)]
    values = [*also, *(row["predicted"] for _, row in rows), *(y for w in whiskers for _, y in w)]
    chart = Chart(title, x, ChartAxis.fit(name, values, log))
    chart.add_lines("whisker", whiskers, "90% interval")
    for style, legend in (("first", "estimate"), ("unfamiliar", "unfamiliar")):
        points = ((at, r["predicted"]) for at, r in rows if has_answer(r) == (style == "first"))
        chart.add_dots(style, points, legend)
    return chart


def _thin(items: list[Any], most: int) -> list[Any]:
    return items[:: math.ceil(len(items) / most) or 1]


def _make_title(title: str, shown: Sequence[object], every: Sequence[object]) -> str:
    return title + f" ({len(shown):,} of {len(every):,}, evenly spread)" * (len(shown) < len(every))


def trace_class_profile(classes: Sequence[str], slices: Sequence[Row]) -> list[tuple[str, str]]:
    """Each class's band of probability along a plug, as a polygon in a square of side 100."""
    shares = np.array([[row[f"p_{name}"] for name in classes] for row in slices])
    shares = np.array([part.mean(axis=0) for part in np.array_split(shares, min(len(shares), 100))])
    edges = np.linspace(0, 100, len(shares) + 1).round(1).tolist()
    tops = (100 * shares.cumsum(axis=1)).round().astype(int)
    # Each hangs from the top edge, and is drawn over those that reach lower.
    bands = []
    for at, name in enumerate(classes):
        steps = (f"V{y}H{x:g}" for x, y in zip(edges[1:], tops[:, at].tolist(), strict=True))
        if shares[:, at].max() >= 0.005:
            bands.append((name, f"M0,0{''.join(steps)}V0z"))
    return bands[::-1]


def plot_number_profile(run: Run, slices: Sequence[Row]) -> Chart:
    """A number's estimate, slice by slice along a plug."""
    points = _thin([(row["index"], row["predicted"]) for row in slices], 100)
    x = ChartAxis.fit("Slice", [at for at, _ in points], least=1)
    y = ChartAxis.fit("Estimate", [value for _, value in points], run.target.log)
    chart = Chart("Along the plug", x, y, 940, 140)
    chart.add_lines("first", [points])
    return chart
