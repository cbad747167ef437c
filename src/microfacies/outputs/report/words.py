"""Figures and names as the report spells them."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from microfacies.record import Run

_FOLDERS = re.compile(r"""(?<![^\s"'(])(?:[A-Za-z]:|\\)?[\\/](?:[^\s\\/"']+[\\/])+""")


def format_percent(share: float | None) -> str:
    """A share in whole percent, but never rounded to all or to nothing.

    >>> format_percent(0.964), format_percent(0.998), format_percent(1), format_percent(0.002)
    ('96%', '>99%', '100%', '<1%')
    """
    if share is None:
        return "–"
    return ">99%" if 0.995 <= share < 1 else "<1%" if 0 < share <= 0.005 else f"{share:.0%}"


def format_chance(probability: float) -> str:
    """A probability in percent. It never reads 0% or 100%, since a model is never certain."""
    return format_percent(min(max(probability, 1e-6), 1 - 1e-6))


def format_interval(ends: Sequence[float]) -> str:
    """The interval of a share, such as 43–65%."""
    return f"{100 * ends[0]:.0f}–{ends[1]:.0%}"


def format_number(value: float | None) -> str:
    """A number to three figures, with no exponent where a geologist would write none.

    >>> format_number(1453.52), format_number(0.0052004), format_number(-0.5)
    ('1,450', '0.0052', '−0.5')
    """
    if value is None:
        return "–"
    text = f"{value:.3g}"
    return (f"{float(text):,.0f}" if 999 < abs(value) < 1e9 else text).replace("-", "−")


def format_r2(value: float) -> str:
    return f"{value:.2f}".replace("-", "−")


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def hide_paths(text: str, run: Run) -> str:
    """Cut absolute paths out of `text`, since a report is passed around."""
    if "/" not in text and "\\" not in text:
        return text
    root = run.data
    if root and root in text and (name := PurePath(root).name):
        text = text.replace(root, name)
    return _FOLDERS.sub("…/", text)
