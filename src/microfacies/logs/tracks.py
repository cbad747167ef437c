"""One page of a log plot: the heading, the tracks side by side, and the legend."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from microfacies.logs.intervals import make_intervals
from microfacies.logs.log import Log, WellLog
from microfacies.logs.paper import GREY, INK, RULE, Box, Paper
from microfacies.results.answers import Verdict
from microfacies.targets import dunham
from microfacies.version import __version__

#: A4, in points.
WIDTH, HEIGHT = 595.3, 841.9
_LEFT, _RIGHT, _HEAD, _TOP = 36.0, WIDTH - 36, 72.0, 170.0
_THINNEST_MARK, _LINE = 2.0, 6.5
_LEGEND_LINE, _MOST_IN_LEGEND = 10.5, 80
_SOURCES = {
    "review": ("D", INK, "Reviewed"),
    "sheet": ("s", "#9a9a9a", "From the sheet"),
    "model": ("o", "white", "From the model"),
    None: ("x", "#b00020", "No answer (null)"),
}
_BLUE, _PALE_BLUE = "#0072B2", "#a9d3ee"


class _Mark(NamedTuple):
    """A depth's place on the page."""

    top: float
    y: float
    base: float
    found: Verdict


def track_height(log: Log) -> float:
    """What the heading and the legend leave, in points."""
    lines = math.ceil(min(len(log.legend), _MOST_IN_LEGEND) / _legend_columns(log)) or 1
    return HEIGHT - _TOP - 74 - lines * _LEGEND_LINE


def draw_page(log: Log, well: WellLog, top: float, base: float, caption: str) -> Figure:
    """The part of `well` between the depths `top` and `base`."""
    return _Page(log, well, top, base).drawn(caption)


class _Page:
    def __init__(self, log: Log, well: WellLog, top: float, base: float) -> None:
        self.log, self.well, self.top, self.base = log, well, top, base
        self.paper = Paper(WIDTH, HEIGHT)
        self.bottom = _TOP + track_height(log)
        self.colours = dunham.choose_colours(log.legend)
        self.shown = max(well.thickness, _THINNEST_MARK * (base - top) / track_height(log))
        spans = make_intervals([cover.depth for cover, _ in well.intervals], self.shown)
        self.marks = [
            _Mark(self._y(span.top), self._y(span.depth), self._y(span.base), found)
            for span, (_, found) in zip(spans, well.intervals, strict=True)
            if top <= span.depth < base
        ]
        self.dot = 3.6 if len(self.marks) <= 300 else 1.8

    def drawn(self, caption: str) -> Figure:
        tracks: list[tuple[Callable[[float, float], None], float]] = [(self._depths, 46)]
        if self.log.quantity:
            tracks += [(self._numbers, 330), (self._sources, 28)]
        else:
            tracks += [(self._facies, 30), (self._classes, 170), (self._sources, 28)]
            if self.log.figures:
                tracks += [(self._confidence, 70), (self._probabilities, 100)]
        if len(self.marks) * _LINE < 0.55 * (self.bottom - _TOP):
            tracks.append((self._names, 90))
        stretch, left = (_RIGHT - _LEFT) / sum(width for _, width in tracks), _LEFT
        frames = []
        for draw, width in tracks:
            right = left + width * stretch
            draw(left, right)
            frames += [(left, _HEAD, right, _TOP), (left, _TOP, right, self.bottom)]
            left = right
        self.paper.boxes(frames, "none", edge=INK)
        self._heading(caption)
        self._legend()
        return self.paper.figure

    def _y(self, depth: float) -> float:
        y = _TOP + (depth - self.top) / (self.base - self.top) * (self.bottom - _TOP)
        return min(max(y, _TOP), self.bottom)

    def _of(self, name: str) -> list[_Mark]:
        return [mark for mark in self.marks if mark.found.answer == name]

    def _title(self, left: float, right: float, *lines: str) -> None:
        for at, line in enumerate(lines):
            style = {"color": GREY} if at else {"weight": "bold"}
            y = _HEAD + 9 + 10 * at
            self.paper.text((left + right) / 2, y, line, 7, right - left, ha="center", **style)

    def _upright(self, x: float, text: str, size: float = 7, **style: str) -> None:
        self.paper.text(x, _TOP - 4, text, size, 80, rotation=90, ha="center", va="bottom", **style)

    def _scale(self, ticks: Sequence[tuple[float, str]]) -> None:
        self.paper.lines(([(x, _TOP), (x, self.bottom)] for x, _ in ticks), RULE)
        for x, label in ticks:
            self.paper.text(x, _TOP - 6, label, 6.5, ha="center")

    def _depths(self, left: float, right: float) -> None:
        unit = [f"({self.well.unit})"] if self.well.unit else ["(unit", "unknown)"]
        self._title(left, right, "Depth", *unit)
        ticks = [d for d in _ticks(self.top, self.base, 14) if self.top <= d <= self.base]
        ys = [self._y(depth) for depth in ticks]
        self.paper.lines(([(right, y), (_RIGHT, y)] for y in ys), RULE)
        self.paper.lines(([(right - 4, y), (right, y)] for y in ys), INK)
        for depth, y in zip(ticks, ys, strict=True):
            inside = min(max(y, _TOP + 5), self.bottom - 4)
            self.paper.text(right - 6, inside, f"{depth:.10g}", 7.5, ha="right")

    def _facies(self, left: float, right: float) -> None:
        self._upright((left + right) / 2, "Facies", weight="bold")
        for name, colour in self.colours.items():
            self.paper.boxes(((left, m.top, right, m.base) for m in self._of(name)), colour)

    def _classes(self, left: float, right: float) -> None:
        """A column for each class, so that no reader has to tell classes by colour alone."""
        self._title(left, right, "Class")
        used = {found.answer for _, found in self.well.intervals}
        names = sorted((n for n in dunham.sort_classes(self.log.legend) if n in used), key=_grading)
        step = (right - left) / max(len(names), 1)
        xs = {name: left + (at + 0.5) * step for at, name in enumerate(names)}
        self._scale([(x, "") for x in xs.values()])
        for name, x in xs.items():
            self._upright(x, name, min(6.5, step))
            ys = [mark.y for mark in self._of(name)]
            self.paper.lines(([(left, y), (x, y)] for y in ys), self.colours[name], self.dot / 7)
            self.paper.marks([(x, y) for y in ys], "o", self.colours[name], self.dot * 1.25)

    def _sources(self, left: float, right: float) -> None:
        """Side by side, so that one kind of mark never hides another."""
        self._upright((left + right) / 2, "Source", weight="bold")
        for at, (source, (shape, colour, _)) in enumerate(_SOURCES.items(), start=1):
            x = left + at * (right - left) / (len(_SOURCES) + 1)
            points = [(x, mark.y) for mark in self.marks if mark.found.source == source]
            self.paper.marks(points, shape, colour, self.dot * 0.9)

    def _confidence(self, left: float, right: float) -> None:
        self._title(left, right, "Confidence", "where the model", "gave this class")
        start, width = left + 6, right - left - 12
        self._scale([(start + share * width, f"{share:g}") for share in (0, 0.5, 1)])
        shares = [(mark, mark.found.confidence) for mark in self.marks if mark.found.confidence]
        self.paper.boxes(((start, m.top, start + p * width, m.base) for m, p in shares), "#4d4d4d")

    def _probabilities(self, left: float, right: float) -> None:
        self._title(left, right, "Probabilities", "from the model")
        start, width = left + 6, right - left - 12
        self._scale([(start + share * width, f"{share:g}") for share in (0, 0.5, 1)])
        boxes: defaultdict[str, list[Box]] = defaultdict(list)
        for mark in self.marks:
            x = start
            for key, share in mark.found.figures.items():
                if share * width >= 0.1:
                    boxes[key.removeprefix("p_")].append(
                        (x, mark.top, x + share * width, mark.base)
                    )
                x += share * width
        for name, own in boxes.items():
            self.paper.boxes(own, self.colours[name])

    def _numbers(self, left: float, right: float) -> None:
        everything = [
            value
            for _, found in self.well.intervals
            for value in (found.answer, *found.figures.values())
            if isinstance(value, float)
        ] or [1.0]
        logarithmic = self.log.run.target.log and max(everything) > 0
        least = min(value for value in everything if value > 0 or not logarithmic)
        note = "log scale" if least == min(everything) else "log scale, with zero at its left end"

        def scaled(value: float) -> float:
            if not logarithmic:
                return value
            return math.log10(value) if value > 0 else math.floor(math.log10(least)) - 1

        low, high = scaled(min(everything)), scaled(max(everything))
        ticks = _ticks(math.floor(low), math.ceil(high), 10, True) if logarithmic else []
        ticks = ticks or _ticks(low, high, 7)
        self._title(left, right, str(self.log.quantity), note if logarithmic else "")

        def x(place: float) -> float:
            return left + 16 + (place - ticks[0]) / (ticks[-1] - ticks[0]) * (right - left - 32)

        self._scale([(x(tick), f"{10**tick if logarithmic else tick:g}") for tick in ticks])
        bands = (
            (x(scaled(figures["lower"])), mark.top, x(scaled(figures["upper"])), mark.base)
            for mark in self.marks
            if {"lower", "upper"} <= (figures := mark.found.figures).keys()
        )
        self.paper.boxes(bands, _PALE_BLUE)
        predicted = [(m.found.figures.get("predicted"), m.y) for m in self.marks]
        measured = [(m.found.answer, m.y) for m in self.marks if m.found.source != "model"]
        for values, shape, colour in ((predicted, "o", _BLUE), (measured, "^", INK)):
            points = [(x(scaled(value)), y) for value, y in values if isinstance(value, float)]
            self.paper.marks(points, shape, colour, self.dot)

    def _names(self, left: float, right: float) -> None:
        """Names that would overlap are moved apart, and joined to their depths by a line."""
        self._title(left, right, "Specimen")
        self.paper.boxes([(left, _TOP, right, self.bottom)], "white")  # Over the depth lines.
        ys = [_TOP - 2]
        for mark in self.marks:
            ys.append(max(mark.y, ys[-1] + _LINE))
        ys = [min(y, self.bottom - 4 - (len(ys) - 1 - at) * _LINE) for at, y in enumerate(ys)][1:]
        placed = list(zip(self.marks, ys, strict=True))
        self.paper.lines(([(left, m.y), (left + 2, m.y), (left + 8, y)] for m, y in placed), GREY)
        for mark, y in placed:
            self.paper.text(left + 10, y, ", ".join(mark.found.specimens), 5.5, right - left - 12)

    def _heading(self, caption: str) -> None:
        well, text = self.well, self.paper.text
        text(_LEFT, 40, well.name or "Well unknown", 16, 320, weight="bold")
        text(_RIGHT, 41, f"{self.log.quantity or 'Facies'} log", 11, 180, ha="right")
        count = sum(len(found.specimens) for _, found in well.intervals)
        first, last = well.intervals[0][0].depth, well.intervals[-1][0].depth
        extent = f"{round(first, 3):.10g} to {round(last, 3):.10g} {well.unit or '(unit unknown)'}"
        text(_LEFT, 59, f"{count:,} specimen{'s' * (count != 1)}, {extent}", 8, color=GREY)
        text(_RIGHT, 59, caption, 8, ha="right", color=GREY)

    def _legend(self) -> None:
        paper, well = self.paper, self.well
        columns, y = _legend_columns(self.log), self.bottom + 13

        def entry(at: int, top: float, label: str, colour: str, shape: str | None = None) -> None:
            across = len(_SOURCES) if shape else columns
            (line, column), step = divmod(at, across), (_RIGHT - _LEFT) / across
            x, middle = _LEFT + column * step, top + line * _LEGEND_LINE
            if shape:
                paper.marks([(x + 6, middle)], shape, colour)
            else:
                paper.boxes([(x, middle - 3.5, x + 12, middle + 3.5)], colour)
            paper.text(x + 16, middle, label, 6.5, step - 14)

        for at, (name, code) in enumerate(list(self.log.legend.items())[:_MOST_IN_LEGEND]):
            entry(at, y, f"{name} (code {code})", self.colours[name])
        if self.log.quantity:
            entry(0, y, "Measured", INK, "^")
            entry(1, y, "Predicted", _BLUE, "o")
            entry(2, y, "90% interval", _PALE_BLUE)
        for at, (shape, colour, label) in enumerate(_SOURCES.values()):
            entry(at, HEIGHT - 57, label, colour, shape)
        unit = well.unit or "depth units"
        note = f"A specimen covers {well.thickness:g} {unit}, and the rock between is left blank."
        if self.shown > 1.05 * well.thickness:
            note += f" At this scale, marks are up to {self.shown:,.2f} {unit} thick."
        paper.text(_LEFT, HEIGHT - 42, note, 6.5, color=GREY)
        made = f"microfacies {__version__}"
        if digest := self.log.run.model_sha256:
            made += f", model {digest[:12]}."
        elif self.log.run.command == "evaluate":
            made += ". The model's figures come from cross-validation."
        paper.text(_LEFT, HEIGHT - 32, made, 6.5, color=GREY)


def _legend_columns(log: Log) -> int:
    longest = max(map(len, log.legend), default=0)
    return 4 if longest <= 18 else 3 if longest <= 30 else 2


def _grading(name: str) -> float:
    """Puts a transitional class between its neighbours."""
    between = dunham.parse_between(name)
    rank = dunham.rank(between[0] if between else name)
    return math.inf if rank is None else rank + 0.5 * bool(between)


def _ticks(low: float, high: float, most: int, whole: bool = False) -> list[float]:
    locator = MaxNLocator(most, steps=[1, 2, 5, 10], integer=whole)
    return [float(tick) + 0.0 for tick in locator.tick_values(*locator.nonsingular(low, high))]
