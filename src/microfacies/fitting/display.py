"""How a model or a score is shown: as lines of text, in a notebook, and as a plot."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from microfacies.fitting.magnification import name_objectives

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def word_facts(facts: Mapping[str, Any]) -> dict[str, str]:
    """Put the facts from `Model.describe` into words, by heading."""
    target, rule = facts["target"], facts["rule"]
    classes = ", ".join(f"{name} ({count})" for name, count in facts["classes"].items())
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
        "Predicts": classes or f"{target['name']}{', fitted as its log' * target['log']}",
        "Pixel sizes": sizes and f"{sizes} µm",
        "Scale": f"{facts['scale_um']:.3g} µm a pixel" if facts["scale_um"] else "none",
        "Objectives": seen + f" (enough to learn only {learnt})" * (learnt not in ("", seen)),
        "Light": ", ".join(facts["lights"]) or "not stated",
        "Refers": referral,
        "Unfamiliar rock": "is noticed" if facts["knows_unfamiliar"] else "is not noticed",
        "Pictures of rock": str(facts["pictures"] or "none"),
        "Written by": f"microfacies {facts['run']['versions']['microfacies']}",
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


def format_html(lines: Mapping[str, str]) -> str:
    """A table of headings and their text for a notebook, in which all of it stays text."""
    row = '<tr><th scope="row">{}</th><td style="text-align: left">{}</td></tr>'
    # Without these classes, a notebook sets what lies between two dollar signs as mathematics.
    table = '<table class="tex2jax_ignore mathjax_ignore">{}</table>'
    return table.format("".join(row.format(*map(escape, line)) for line in lines.items()))


def plot_confusion(figures: Mapping[str, Any], ax: "Axes | None" = None) -> "Axes":
    """Draw the confusion matrix of a method's metrics, shaded by the share of each true class."""
    ax = ax or _make_axes()
    counts, names = np.array(figures["confusion"]), list(figures["classes"])
    shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for down, across in np.argwhere(counts):
        ink = "white" if shares[down, across] > 0.6 else "black"
        ax.text(across, down, str(counts[down, across]), color=ink, ha="center", va="center")
    ax.set_xticks(range(len(names)), names, parse_math=False, rotation=40, ha="right")
    ax.set_yticks(range(len(names)), names, parse_math=False)
    ax.set(xlabel="Predicted", ylabel="Label")
    return ax


def plot_estimates(
    pairs: Sequence[tuple[float, float]], target: Mapping[str, Any], ax: "Axes | None" = None
) -> "Axes":
    """Draw (measured, predicted) `pairs` of a number. `target` is that of the run's record."""
    ax, scale = ax or _make_axes(), "log" if target["log"] else "linear"
    ends = [np.min(pairs), np.max(pairs)]
    ax.plot(ends, ends, color="grey", linestyle="--", linewidth=1)
    measured, predicted = np.transpose(pairs)
    ax.scatter(measured, predicted, s=16, color="#0072B2")
    ax.set(xscale=scale, yscale=scale, aspect="equal")
    ax.set_xlabel(f"Measured {target['name']}", parse_math=False)
    ax.set_ylabel(f"Predicted {target['name']}", parse_math=False)
    return ax


def _make_axes() -> "Axes":
    from matplotlib import pyplot

    return pyplot.figure(layout="constrained").add_subplot()
