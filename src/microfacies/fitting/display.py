"""How a model or a run's results are shown: as lines of text, in a notebook, and as a plot."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from microfacies.fitting.magnification import name_objectives
from microfacies.record import Row, Run, TargetRecord

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SOURCES = {"review": "reviewed", "label": "labelled", "model": "accepted"}
#: An accepted class is no answer once the review has dropped it.
_OPEN = {
    "accepted": "to review",
    "review": "to review",
    "unfamiliar": "unfamiliar",
    "failed": "failed",
}
_COLOURS = {"reviewed": "#009E73", "labelled": "#56B4E9", "accepted": "#0072B2"}
_COLOURS |= {"to review": "#E69F00", "unfamiliar": "#CC79A7", "failed": "#999999"}


def word_facts(facts: Mapping[str, Any], run: Run) -> dict[str, str]:
    """Put the facts from `Model.describe` into words, by heading."""
    target, rule = run.target, facts["rule"]
    classes = word_counts(facts["classes"])
    referral = rule and (
        f"so that at most {100 * rule['max_error']:g}% of accepted answers are wrong"
        if rule["max_error"]
        else f"at {rule['confidence']:.0%} or less, or a lead under {rule['lead']:.0%}"
    )
    sizes = " to ".join(dict.fromkeys(f"{um:.3g}" for um in facts["pixel_sizes_um"] or ()))
    seen, learnt = name_objectives(facts["objectives_seen"]), name_objectives(facts["objectives"])
    lines = {
        "Method": " on ".join(filter(None, (facts["method"], facts["backbone"]))),
        "Date": facts["date"] or "not recorded",
        "Trained on": f"{facts['specimens']} {'synthetic ' * facts['synthetic']}{facts['kind']} "
        f"specimens ({facts['views']} views)",
        "Predicts": classes or f"{target.name}{', fitted as its log' * target.log}",
        "Pixel sizes": sizes and f"{sizes} µm",
        "Scale": f"{facts['scale_um']:.3g} µm a pixel" if facts["scale_um"] else "none",
        "Objectives": seen + f" (enough to learn only {learnt})" * (learnt not in ("", seen)),
        "Light": ", ".join(facts["lights"]) or "not stated",
        "Refers": referral,
        "Unfamiliar rock": "is noticed" if facts["knows_unfamiliar"] else "is not noticed",
        "Pictures of rock": str(facts["pictures"] or "none"),
        "Written by": f"microfacies {run.versions['microfacies']}",
        "SHA-256": facts["sha256"],
    }
    return {heading: text for heading, text in lines.items() if text}


def word_score(figures: Mapping[str, Any]) -> str:
    """The main figure of a method's metrics per specimen.

    >>> word_score({"count": 40, "r2": 0.613, "r2_interval": [0.4, 0.75]})
    'R² 0.61 (0.40 to 0.75) on 40 unseen specimens'
    """
    key = "accuracy" if "accuracy" in figures else "r2"
    words = (
        "{:.1%} right ({:.1%} to {:.1%})" if key == "accuracy" else "R² {:.2f} ({:.2f} to {:.2f})"
    )
    score = words.format(figures[key], *figures[f"{key}_interval"])
    return f"{score} on {figures['count']} unseen specimens"


def word_counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} ({count})" for name, count in counts.items())


def format_html(lines: Mapping[str, str | None]) -> str:
    """A table of headings and their text for a notebook, in which all of it stays text."""
    row = '<tr><th scope="row">{}</th><td style="text-align: left">{}</td></tr>'
    # Without these classes, a notebook sets what lies between two dollar signs as mathematics.
    table = '<table class="tex2jax_ignore mathjax_ignore">{}</table>'
    rows = (row.format(escape(heading), escape(text)) for heading, text in lines.items() if text)
    return table.format("".join(rows)).encode(errors="replace").decode()


def plot_score(
    run: Run, method: str, pairs: Sequence[tuple[float, float]], ax: "Axes | None"
) -> "Axes":
    """Draw a method's confusion matrix or, for a number, the (measured, predicted) `pairs`."""
    ax, figures = ax or _make_axes(), run.metrics[method]["specimens"]
    if run.classes:
        _plot_confusion(figures, ax)
    else:
        _plot_estimates(pairs, run.target, ax)
    caution = "\nEach file was taken as its own specimen" * run.ungrouped
    ax.set_title(word_score(figures) + caution, fontsize="medium")
    return ax


def _plot_confusion(figures: Mapping[str, Any], ax: "Axes") -> None:
    """Each cell is shaded by its share of the true class."""
    counts, names = np.array(figures["confusion"]), list(figures["classes"])
    shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for down, across in np.argwhere(counts):
        ink = "white" if shares[down, across] > 0.6 else "black"
        ax.text(across, down, str(counts[down, across]), color=ink, ha="center", va="center")
    ax.set_xticks(range(len(names)), names, parse_math=False, rotation=40, ha="right")
    ax.set_yticks(range(len(names)), names, parse_math=False)
    ax.set(xlabel="Predicted", ylabel="Label")


def _plot_estimates(pairs: Sequence[tuple[float, float]], target: TargetRecord, ax: "Axes") -> None:
    scale = "log" if target.log else "linear"
    ends = [np.min(pairs), np.max(pairs)]
    ax.plot(ends, ends, color="grey", linestyle="--", linewidth=1)
    measured, predicted = np.transpose(pairs)
    ax.scatter(measured, predicted, s=16, color="#0072B2")
    ax.set(xscale=scale, yscale=scale, aspect="equal")
    ax.set_xlabel(f"Measured {target.name}", parse_math=False)
    ax.set_ylabel(f"Predicted {target.name}", parse_math=False)


def plot_answers(
    rows: Sequence[Row], run: Run, rename: Callable[[str], str], ax: "Axes | None"
) -> "Axes":
    """Count specimens by class, in bars that show which answers are settled, and by whom."""
    ax, counts = ax or _make_axes(), Counter[tuple[str, str]]()
    for row in rows:
        guess = row["status"] in ("accepted", "review") and row["predicted"]
        name = row["answer"] or (guess and not row["answer_source"] and rename(guess))
        counts[name or "No answer", _SOURCES.get(row["answer_source"]) or _OPEN[row["status"]]] += 1
    found = sorted({name for name, _ in counts}, key=lambda name: (name == "No answer", name))
    names, left = list(dict.fromkeys([*map(rename, run.classes), *found])), 0
    for part, colour in _COLOURS.items():
        if (widths := np.array([counts[name, part] for name in names])).any():
            ax.barh(range(len(names)), widths, left=left, color=colour, label=part)
            left += widths
    ax.set_yticks(range(len(names)), names, parse_math=False)
    ax.set(xlabel=f"{run.nouns[0].title()}s", ylim=(len(names) - 0.5, -0.5))
    ax.locator_params(axis="x", integer=True)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax


def plot_intervals(rows: Sequence[Row], run: Run, ax: "Axes | None") -> "Axes":
    """Draw a number's estimates from low to high, each with its 90% interval."""
    ax = ax or _make_axes()
    known = (r for r in rows if r["status"] != "unfamiliar" and r["predicted"] is not None)
    ranked = list(enumerate(sorted(known, key=lambda row: row["predicted"]), start=1))
    for status in ("accepted", "review"):
        own = [
            (n, r["predicted"], r["lower"], r["upper"]) for n, r in ranked if r["status"] == status
        ]
        if own:
            at, value, lower, upper = np.array(own, float).T
            part = "accepted" if status == "accepted" else "to review"
            ax.vlines(at, lower, upper, _COLOURS[part], alpha=0.4)
            ax.scatter(at, value, s=16, color=_COLOURS[part], label=part)
            ax.legend(loc="upper left", frameon=False)
    ax.locator_params(axis="x", integer=True)
    ax.set_xlabel(
        f"{len(ranked)} of {len(rows)} {run.nouns[0]}s have an estimate, from low to high"
    )
    ax.set_ylabel(f"Predicted {run.target.name}, with its 90% interval", parse_math=False)
    ax.set_yscale("log" if run.target.log else "linear")
    return ax


def _make_axes() -> "Axes":
    from matplotlib import pyplot

    return pyplot.figure(layout="constrained").add_subplot()
