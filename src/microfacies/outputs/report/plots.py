"""The report's charts."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from microfacies.outputs.report.chart import Axis, Chart
from microfacies.outputs.report.rows import Run, has_answer, measured
from microfacies.outputs.report.words import percent, units
from microfacies.results.results import Results, Row
from microfacies.results.rows import Rows

_THRESHOLDS = np.linspace(0, 1, 101)
#: More points than this only make a blot.
_MOST_POINTS, _MOST_WHISKERS = 1000, 200


def outcomes(confidence: Sequence[float], right: Sequence[bool]) -> dict[str, list[float]]:
    """The shares that are correct, wrong and referred, at each threshold from 0 to 1."""
    sure, is_right = np.array(confidence), np.array(right, bool)

    def above(chosen: Any) -> Any:
        return (len(chosen) - np.searchsorted(np.sort(chosen), _THRESHOLDS, "right")) / len(sure)

    correct, wrong = above(sure[is_right]), above(sure[~is_right])
    shares = {"correct": correct, "wrong": wrong, "referred": 1 - correct - wrong}
    return {name: each.tolist() for name, each in shares.items()}


def referral_charts(results: Results, method: str) -> list[Chart]:
    """The thin-section paper's Figure 13, per specimen and per view, and then reliability."""
    run = results.run
    (unit, view), columns = units(run), {name: f"p_{name}" for name in run["classes"]}

    def scored(rows: Rows) -> Rows:
        own = (row for row in rows if row["method"] == method and row["predicted"] is not None)
        return Rows(row for row in own if row.get("label") in columns)

    rows, views = scored(results.specimen_rows), scored(results.view_rows)
    unfamiliar = {_test(row) for row in rows if not has_answer(row)}
    threshold, name = run["rule"]["confidence"], "the rule"
    if run["rule"]["max_error"] is not None:
        accepted = (row["confidence"] for row in rows if row["status"] == "accepted")
        threshold = min(accepted, default=1)
        name = (
            "lowest accepted"
            if run["metrics"][method]["decisions"]["accepted"]
            else "none accepted"
        )
    charts, levels = [], {unit: rows} | ({view: views} if len(views) > len(rows) else {})
    for level, own in levels.items():
        sure = [0 if _test(r) in unfamiliar else r[columns[r["predicted"]]] for r in own]
        chart = Chart(
            f"Referral, per {level}",
            Axis.of_shares("Threshold"),
            Axis.of_shares(f"Share of {level}s"),
        )
        for outcome, shares in outcomes(sure, [r["predicted"] == r["label"] for r in own]).items():
            chart.lines(outcome, [zip(_THRESHOLDS.tolist(), shares, strict=True)], outcome)
        chart.lines("guide", [[(threshold, 0), (threshold, 1)]], f"{name}, {percent(threshold)}")
        charts.append(chart)
    return [*charts, _reliability(run["metrics"][method], list(levels))]


def _test(row: Row) -> tuple[str, str | None]:
    return row["specimen"], row.get("validation_fold")


def _reliability(metrics: Run, levels: Sequence[str]) -> Chart:
    chart = Chart(
        "Reliability", Axis.of_shares("Confidence claimed"), Axis.of_shares("Share right")
    )
    chart.lines("guide", [[(0, 0), (1, 1)]])
    for level, key, style in zip(levels, ("specimens", "views"), ("first", "second"), strict=False):
        bins = metrics[key]["reliability"]
        name = f"per {level} (off by {100 * metrics[key]['calibration_error']:.1f} points)"
        chart.lines(style, [[(each["confidence"], each["accuracy"]) for each in bins]], name)
        for each in bins:
            size = "few" if each["count"] < 10 else "many"
            chart.dots(f"{style} {size}", [(each["confidence"], each["accuracy"])])
    return chart


def training_charts(curves: Sequence[Run]) -> list[Chart]:
    """A line for each model."""

    def lines(key: str) -> list[list[tuple[float, float]]]:
        return [
            list(zip(c.get("epoch") or range(1, len(c[key]) + 1), c[key], strict=True))
            for c in curves
            if c.get(key)
        ]

    training, validation = lines("training_loss"), lines("validation_loss")
    points = [point for line in training + validation for point in line]
    epochs = Axis.over("Epoch", [0, *(x for x, _ in points)], least=1)
    loss = Chart("Loss", epochs, Axis.over("Loss", [0, *(y for _, y in points)]))
    loss.lines("first thin", training, "training")
    loss.lines("second thin", validation, "validation")
    accuracy = Chart("Accuracy on validation", epochs, Axis.of_shares("Share right"))
    accuracy.lines("second thin", lines("validation_accuracy"), "validation")
    return [chart for chart in (loss, accuracy) if chart.paths]


def cross_plot(results: Results, method: str) -> Chart:
    """Estimates, with their intervals, against the measurements."""
    target = results.run["target"]
    own = {r["specimen"]: r for r in reversed(results.specimen_rows) if r["method"] == method}
    rows = [r for r in own.values() if measured(r) is not None and r["predicted"] is not None]
    rows.sort(key=lambda row: row["label"])
    shown = _thinned(rows, _MOST_POINTS)
    ranged = _thinned(
        [r for r in shown if has_answer(r) and r["lower"] is not None], _MOST_WHISKERS
    )
    labels, estimates = ([row[key] for row in shown] for key in ("label", "predicted"))
    x = Axis.over(f"Measured {target['name']}", labels, target["log"])
    y = Axis.over(f"Estimated {target['name']}", labels + estimates + _ends(ranged), target["log"])
    chart = Chart(_of_all(method, shown, rows), x, y, 520, 380)
    diagonal = max(x.ticks[0], y.ticks[0]), min(x.ticks[-1], y.ticks[-1])
    chart.lines(
        "whisker",
        ([(r["label"], r["lower"]), (r["label"], r["upper"])] for r in ranged),
        "90% interval",
    )
    chart.lines("guide", [[(end, end) for end in diagonal]], "perfect")
    chart.dots("first", ((r["label"], r["predicted"]) for r in shown if has_answer(r)), "estimate")
    chart.dots(
        "unfamiliar",
        ((r["label"], r["predicted"]) for r in shown if not has_answer(r)),
        "unfamiliar",
    )
    return chart


def estimates_chart(run: Run, rows: Sequence[Row]) -> Chart | None:
    """A number's answers from the least to the greatest."""
    answered = sorted(filter(has_answer, rows), key=lambda row: row["predicted"])
    if len(answered) < 2:
        return None
    shown = _thinned(list(enumerate(answered, start=1)), _MOST_WHISKERS)
    ranged = [(at, row) for at, row in shown if row["lower"] is not None]
    values = [row["predicted"] for _, row in shown] + _ends([row for _, row in ranged])
    x = Axis.over(f"{units(run)[0].capitalize()}s, from low to high", [0, len(answered)], least=1)
    y = Axis.over(run["target"]["name"], values, run["target"]["log"])
    chart = Chart(_of_all("Estimates", shown, answered), x, y, 980, 280)
    chart.lines(
        "whisker", ([(at, r["lower"]), (at, r["upper"])] for at, r in ranged), "90% interval"
    )
    chart.dots("first", ((at, row["predicted"]) for at, row in shown), "estimate")
    return chart


def _ends(rows: Sequence[Row]) -> list[float]:
    return [row[end] for row in rows for end in ("lower", "upper")]


def _thinned(items: list[Any], most: int) -> list[Any]:
    return items[:: math.ceil(len(items) / most) or 1]


def _of_all(title: str, shown: Sequence[object], every: Sequence[object]) -> str:
    return title + f" ({len(shown):,} of {len(every):,}, evenly spread)" * (len(shown) < len(every))


def class_profile(classes: Sequence[str], slices: Sequence[Row]) -> list[tuple[str, str]]:
    """Each class's band of probability along a plug, as a polygon in a square of side 100."""
    shares = np.array([[row[f"p_{name}"] for name in classes] for row in slices])
    shares = np.array([part.mean(axis=0) for part in np.array_split(shares, min(len(shares), 100))])
    edges = np.linspace(0, 100, len(shares) + 1).round(1).tolist()
    tops = (100 * shares.cumsum(axis=1)).round().astype(int)
    # Each hangs from the top edge, and is drawn over those that reach lower.
    return [
        (
            name,
            "M0,0"
            + "".join(f"V{y}H{x:g}" for x, y in zip(edges[1:], tops[:, at].tolist(), strict=True))
            + "V0z",
        )
        for at, name in reversed(list(enumerate(classes)))
        if shares[:, at].max() >= 0.005
    ]


def number_profile(run: Run, slices: Sequence[Row]) -> Chart:
    points = _thinned([(row["index"], row["predicted"]) for row in slices], 100)
    x = Axis.over("Slice", [at for at, _ in points], least=1)
    y = Axis.over("Estimate", [value for _, value in points], run["target"]["log"])
    chart = Chart("Along the plug", x, y, 940, 140)
    chart.lines("first", [points])
    return chart
