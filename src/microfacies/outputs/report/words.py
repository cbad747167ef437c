"""Figures and names as the report spells them."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from microfacies.outputs.report.rows import Run

_FOLDERS = re.compile(r"""(?<![^\s"'(])(?:[A-Za-z]:|\\)?[\\/](?:[^\s\\/"']+[\\/])+""")


def percent(share: float | None) -> str:
    """Whole numbers, but never rounded to all or to nothing.

    >>> percent(0.964), percent(0.998), percent(1), percent(0.002)
    ('96%', '>99%', '100%', '<1%')
    """
    if share is None:
        return "–"
    return ">99%" if 0.995 <= share < 1 else "<1%" if 0 < share <= 0.005 else f"{share:.0%}"


def chance(probability: float) -> str:
    """A model is never certain, though its probability may be rounded to 0 or 1."""
    return percent(min(max(probability, 1e-6), 1 - 1e-6))


def span(ends: Sequence[float]) -> str:
    return f"{100 * ends[0]:.0f}–{ends[1]:.0%}"


def number(value: float | None) -> str:
    """Three figures, with no exponent where a geologist would write none.

    >>> number(1453.52), number(0.0052004), number(-0.5)
    ('1,450', '0.0052', '−0.5')
    """
    if value is None:
        return "–"
    text = f"{value:.3g}"
    return (f"{float(text):,.0f}" if 999 < abs(value) < 1e9 else text).replace("-", "−")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def units(run: Run) -> tuple[str, str]:
    """The words for a specimen and for a view."""
    return ("plug", "slice") if run["kind"] == "ct" else ("specimen", "image")


def without_paths(text: str, run: Run) -> str:
    """A report is passed around, so it does not tell where the lab keeps its files."""
    if "/" not in text and "\\" not in text:
        return text
    root = run["data"]
    if root and root in text and (name := PurePath(root).name):
        text = text.replace(root, name)
    return _FOLDERS.sub("…/", text)
