"""The geometry of a small SVG chart. Importing matplotlib would double a short `predict`."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

from microfacies.outputs.report.words import format_percent

_Point = tuple[float, float]


def _format_tick(value: float) -> str:
    return f"{value:,.10g}".replace("-", "−")


@dataclass(frozen=True)
class ChartAxis:
    """An axis of a chart, with its ticks."""

    title: str
    #: The first and the last are its ends.
    ticks: Sequence[float]
    log: bool = False
    spell: Callable[[float], str] = _format_tick

    @classmethod
    def fit(cls, title: str, values: Iterable[float], log: bool = False, least: float = 0) -> Self:
        """An axis with round ticks, at least `least` apart, that takes in the finite `values`."""
        known = [math.log10(v) if log else v for v in values if _is_plottable(v, log)] or [0]
        low, high = min(known), max(known)
        rough = max((high - low) / (8 if log else 6), abs(high) * 1e-6, 1 if log else least)
        rough = rough if rough > 1e-200 else 1
        decade = 10.0 ** math.floor(math.log10(rough))
        step = next(decade * each for each in (1, 2, 5, 10) if decade * each >= rough * 0.999)
        first = math.floor(low / step)
        ticks = [at * step for at in range(first, max(math.ceil(high / step), first + 1) + 1)]
        return cls(title, [10 ** min(tick, 308) for tick in ticks] if log else ticks, log)

    @classmethod
    def of_shares(cls, title: str) -> Self:
        return cls(title, [at / 5 for at in range(6)], spell=format_percent)

    @property
    def longest_label(self) -> int:
        """In letters."""
        return max(len(self.spell(tick)) for tick in self.ticks)

    def locate(self, value: float) -> float:
        """How far along the axis `value` lies, from 0 to 1."""
        low, high = self.ticks[0], self.ticks[-1]
        value = min(max(value, low), high)
        if self.log:
            low, high, value = map(math.log10, (low, high, value))
        return (value - low) / (high - low)


def _is_plottable(value: float, log: bool) -> bool:
    return math.isfinite(value) and (value > 1e-200 or not log)


@dataclass
class Chart:
    """Lines and dots on two axes. The style sheet gives each style of mark its look."""

    title: str
    x: ChartAxis
    y: ChartAxis
    #: In screen pixels. The width gives way to the page's, while the lettering keeps its size.
    width: int = 330
    height: int = 250
    #: Each is a style and an SVG path, in a square of side 1000.
    paths: list[tuple[str, str]] = field(default_factory=list)
    #: The name of each style that the legend explains.
    legend: dict[str, str] = field(default_factory=dict)

    def _place(self, points: Iterable[_Point]) -> list[_Point]:
        return [
            (round(1000 * self.x.locate(x)), round(1000 * (1 - self.y.locate(y))))
            for x, y in points
            if math.isfinite(x) and math.isfinite(y)
        ]

    def add_lines(self, style: str, lines: Iterable[Iterable[_Point]], name: str = "") -> None:
        pieces = (" ".join(f"{x:g},{y:g}" for x, y in self._place(line)) for line in lines)
        # The step of no length makes a lone point show, as a dot.
        if path := "".join(f"M{piece}h0" for piece in pieces if piece):
            self.paths.append((style, path))
            self.legend |= {style: name} if name else {}

    def add_dots(self, style: str, points: Iterable[_Point], name: str = "") -> None:
        self.add_lines(f"dots {style}", ([point] for point in points), name)
