"""One page of a log plot: the heading, the tracks side by side, and the legend."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from microfacies.logs.intervals import make_intervals
from microfacies.logs.log import Log, WellLog
from microfacies.logs.paper import GREY, INK, RULE, Corners, Paper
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


def measure_tracks(log: Log) -> float:
    """The height that the heading and the legend leave to the tracks, in points."""
    lines = math.ceil(min(len(log.legend), _MOST_IN_LEGEND) / _count_columns(log)) or 1
    return HEIGHT - _TOP - 74 - lines * _LEGEND_LINE


class LogPage(Paper):
    """The part of `well` between the depths `top` and `base`."""

    def __init__(self, log: Log, well: WellLog, top: float, base: float) -> None:
        super().__init__(WIDTH, HEIGHT)
        self.log, self.well, self.top, self.base = log, well, top, base
        self.bottom = _TOP + measure_tracks(log)
        self.colours = dunham.choose_colours(log.legend)
        self.shown = max(well.thickness, _THINNEST_MARK * (base - top) / measure_tracks(log))
        spans = make_intervals([cover.depth for cover, _ in well.intervals], self.shown)
        self.marks = [
            _Mark(self._to_y(span.top), self._to_y(span.depth), self._to_y(span.base), found)
            for span, (_, found) in zip(spans, well.intervals, strict=True)
            if top <= span.depth < base
        ]
        self.dot = 3.6 if len(self.marks) <= 300 else 1.8

    def draw(self, caption: str) -> Figure:
        # Each track's painter, which takes its left and right side, and its share of the width.
        tracks = {self._draw_depths: 46}
        if self.log.quantity:
            tracks |= {self._draw_numbers: 330, self._draw_sources: 28}
        else:
            tracks |= {self._draw_facies: 30, self._draw_classes: 170, self._draw_sources: 28}
            if self.log.figures:
                tracks |= {self._draw_confidence: 70, self._draw_probabilities: 100}
        if len(self.marks) * _LINE < 0.55 * (self.bottom - _TOP):
            tracks[self._draw_names] = 90
        stretch, left = (_RIGHT - _LEFT) / sum(tracks.values()), _LEFT
        frames = []
        for draw, width in tracks.items():
            right = left + width * stretch
            draw(left, right)
            frames += [(left, _HEAD, right, _TOP), (left, _TOP, right, self.bottom)]
            left = right
        self.draw_boxes(frames, "none", edge=INK)
        self._write_heading(caption)
        self._draw_legend()
        return self.figure

    def _to_y(self, depth: float) -> float:
        y = _TOP + (depth - self.top) / (self.base - self.top) * (self.bottom - _TOP)
        return min(max(y, _TOP), self.bottom)

    def _select(self, name: str) -> list[_Mark]:
        return [mark for mark in self.marks if mark.found.answer == name]

    def _write_title(self, left: float, right: float, *lines: str) -> None:
        for at, line in enumerate(lines):
            style = {"color": GREY} if at else {"weight": "bold"}
            y = _HEAD + 9 + 10 * at
            self.write((left + right) / 2, y, line, 7, right - left, ha="center", **style)

    def _write_upright(self, x: float, text: str, size: float = 7, **style: str) -> None:
        self.write(x, _TOP - 4, text, size, 80, rotation=90, ha="center", va="bottom", **style)

    def _draw_scale(self, ticks: Sequence[tuple[float, str]]) -> None:
        self.draw_lines(([(x, _TOP), (x, self.bottom)] for x, _ in ticks), RULE)
        for x, label in ticks:
            self.write(x, _TOP - 6, label, 6.5, ha="center")

    def _draw_depths(self, left: float, right: float) -> None:
        unit = [f"({self.well.unit})"] if self.well.unit else ["(unit", "unknown)"]
        self._write_title(left, right, "Depth", *unit)
        ticks = [d for d in _choose_ticks(self.top, self.base, 14) if self.top <= d <= self.base]
        ys = [self._to_y(depth) for depth in ticks]
        self.draw_lines(([(right, y), (_RIGHT, y)] for y in ys), RULE)
        self.draw_lines(([(right - 4, y), (right, y)] for y in ys), INK)
        for depth, y in zip(ticks, ys, strict=True):
            inside = min(max(y, _TOP + 5), self.bottom - 4)
            self.write(right - 6, inside, f"{depth:.10g}", 7.5, ha="right")

    def _draw_facies(self, left: float, right: float) -> None:
        self._write_upright((left + right) / 2, "Facies", weight="bold")
        for name, colour in self.colours.items():
            self.draw_boxes(((left, m.top, right, m.base) for m in self._select(name)), colour)

    def _draw_classes(self, left: float, right: float) -> None:
        """A column for each class, so that no reader has to tell classes by colour alone."""
        self._write_title(left, right, "Class")
        used = {found.answer for _, found in self.well.intervals}
        names = [name for name in dunham.sort_classes(self.log.legend) if name in used]
        names.sort(key=_rank_class)
        step = (right - left) / max(len(names), 1)
        xs = {name: left + (at + 0.5) * step for at, name in enumerate(names)}
        self._draw_scale([(x, "") for x in xs.values()])
        for name, x in xs.items():
            self._write_upright(x, name, min(6.5, step))
            ys = [mark.y for mark in self._select(name)]
            self.draw_lines(([(left, y), (x, y)] for y in ys), self.colours[name], self.dot / 7)
            self.draw_marks([(x, y) for y in ys], "o", self.colours[name], self.dot * 1.25)

    def _draw_sources(self, left: float, right: float) -> None:
        """A column for each source of an answer, so that one kind of mark never hides another."""
        self._write_upright((left + right) / 2, "Source", weight="bold")
        for at, (source, (shape, colour, _)) in enumerate(_SOURCES.items(), start=1):
            x = left + at * (right - left) / (len(_SOURCES) + 1)
            points = [(x, mark.y) for mark in self.marks if mark.found.source == source]
            self.draw_marks(points, shape, colour, self.dot * 0.9)

    def _draw_confidence(self, left: float, right: float) -> None:
        self._write_title(left, right, "Confidence", "where the model", "gave this class")
        start, width = left + 6, right - left - 12
        self._draw_scale([(start + share * width, f"{share:g}") for share in (0, 0.5, 1)])
        shares = [(mark, mark.found.confidence) for mark in self.marks if mark.found.confidence]
        self.draw_boxes(((start, m.top, start + p * width, m.base) for m, p in shares), "#4d4d4d")

    def _draw_probabilities(self, left: float, right: float) -> None:
        self._write_title(left, right, "Probabilities", "from the model")
        start, width = left + 6, right - left - 12
        self._draw_scale([(start + share * width, f"{share:g}") for share in (0, 0.5, 1)])
        boxes: defaultdict[str, list[Corners]] = defaultdict(list)
        for mark in self.marks:
            x = start
            for key, share in mark.found.figures.items():
                if share * width >= 0.1:
                    boxes[key].append((x, mark.top, x + share * width, mark.base))
                x += share * width
        for key, own in boxes.items():
            self.draw_boxes(own, self.colours[key.removeprefix("p_")])

    def _draw_numbers(self, left: float, right: float) -> None:
        found = [each for _, each in self.well.intervals]
        cells = (value for each in found for value in (each.answer, *each.figures.values()))
        everything = [value for value in cells if isinstance(value, float)] or [1.0]
        logarithmic = self.log.run.target.log and max(everything) > 0
        least = min(value for value in everything if value > 0 or not logarithmic)
        note = "log scale" if least == min(everything) else "log scale, with zero at its left end"

        def scale(value: float) -> float:
            if not logarithmic:
                return value
            return math.log10(value) if value > 0 else math.floor(math.log10(least)) - 1

        low, high = scale(min(everything)), scale(max(everything))
        ticks = _choose_ticks(math.floor(low), math.ceil(high), 10, True) if logarithmic else []
        ticks = ticks or _choose_ticks(low, high, 7)
        self._write_title(left, right, str(self.log.quantity), note if logarithmic else "")

        def to_x(place: float) -> float:
            return left + 16 + (place - ticks[0]) / (ticks[-1] - ticks[0]) * (right - left - 32)

        self._draw_scale([(to_x(tick), f"{10**tick if logarithmic else tick:g}") for tick in ticks])
        bands = (
            (to_x(scale(figures["lower"])), mark.top, to_x(scale(figures["upper"])), mark.base)
            for mark in self.marks
            if {"lower", "upper"} <= (figures := mark.found.figures).keys()
        )
        self.draw_boxes(bands, _PALE_BLUE)
        predicted = [(m.found.figures.get("predicted"), m.y) for m in self.marks]
        measured = [(m.found.answer, m.y) for m in self.marks if m.found.source != "model"]
        for values, shape, colour in ((predicted, "o", _BLUE), (measured, "^", INK)):
            points = [(to_x(scale(value)), y) for value, y in values if isinstance(value, float)]
            self.draw_marks(points, shape, colour, self.dot)

    def _draw_names(self, left: float, right: float) -> None:
        """Names that would overlap are moved apart, and joined to their depths by a line."""
        self._write_title(left, right, "Specimen")
        self.draw_boxes([(left, _TOP, right, self.bottom)], "white")  # Over the depth lines.
        ys = [_TOP - 2]
        for mark in self.marks:
            ys.append(max(mark.y, ys[-1] + _LINE))
        ys = [min(y, self.bottom - 4 - (len(ys) - 1 - at) * _LINE) for at, y in enumerate(ys)][1:]
        placed = list(zip(self.marks, ys, strict=True))
        self.draw_lines(([(left, m.y), (left + 2, m.y), (left + 8, y)] for m, y in placed), GREY)
        for mark, y in placed:
            self.write(left + 10, y, ", ".join(mark.found.specimens), 5.5, right - left - 12)

    def _write_heading(self, caption: str) -> None:
        well = self.well
        self.write(_LEFT, 40, well.name or "Well unknown", 16, 320, weight="bold")
        self.write(_RIGHT, 41, f"{self.log.quantity or 'Facies'} log", 11, 180, ha="right")
        count = sum(len(found.specimens) for _, found in well.intervals)
        first, last = well.intervals[0][0].depth, well.intervals[-1][0].depth
        extent = f"{round(first, 3):.10g} to {round(last, 3):.10g} {well.unit or '(unit unknown)'}"
        self.write(_LEFT, 59, f"{count:,} specimen{'s' * (count != 1)}, {extent}", 8, color=GREY)
        self.write(_RIGHT, 59, caption, 8, ha="right", color=GREY)

    def _draw_legend(self) -> None:
        well = self.well
        columns, y = _count_columns(self.log), self.bottom + 13

        def add(at: int, top: float, label: str, colour: str, shape: str | None = None) -> None:
            across = len(_SOURCES) if shape else columns
            (line, column), step = divmod(at, across), (_RIGHT - _LEFT) / across
            x, middle = _LEFT + column * step, top + line * _LEGEND_LINE
            if shape:
                self.draw_marks([(x + 6, middle)], shape, colour)
            else:
                self.draw_boxes([(x, middle - 3.5, x + 12, middle + 3.5)], colour)
            self.write(x + 16, middle, label, 6.5, step - 14)

        for at, (name, code) in enumerate(list(self.log.legend.items())[:_MOST_IN_LEGEND]):
            add(at, y, f"{name} (code {code})", self.colours[name])
        if self.log.quantity:
            add(0, y, "Measured", INK, "^")
            add(1, y, "Predicted", _BLUE, "o")
            add(2, y, "90% interval", _PALE_BLUE)
        for at, (shape, colour, label) in enumerate(_SOURCES.values()):
            add(at, HEIGHT - 57, label, colour, shape)
        unit = well.unit or "depth units"
        note = f"A specimen covers {well.thickness:g} {unit}, and the rock between is left blank."
        if self.shown > 1.05 * well.thickness:
            note += f" At this scale, marks are up to {self.shown:,.2f} {unit} thick."
        self.write(_LEFT, HEIGHT - 42, note, 6.5, color=GREY)
        made = f"microfacies {__version__}"
        if digest := self.log.run.model_sha256:
            made += f", model {digest[:12]}."
        elif self.log.run.command == "evaluate":
            made += ". The model's figures come from cross-validation."
        self.write(_LEFT, HEIGHT - 32, made, 6.5, color=GREY)


def _count_columns(log: Log) -> int:
    longest = max(map(len, log.legend), default=0)
    return 4 if longest <= 18 else 3 if longest <= 30 else 2


def _rank_class(name: str) -> float:
    """A sort key from mud to grains, with a transitional class between its neighbours."""
    between = dunham.parse_between(name)
    rank = dunham.rank(between[0] if between else name)
    return math.inf if rank is None else rank + 0.5 * bool(between)


def _choose_ticks(low: float, high: float, most: int, whole: bool = False) -> list[float]:
    locator = MaxNLocator(most, steps=[1, 2, 5, 10], integer=whole)
    return [float(tick) + 0.0 for tick in locator.tick_values(*locator.nonsingular(low, high))]
