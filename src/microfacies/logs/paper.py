"""A page to draw a log on, in points from its top left corner.

Matplotlib's axes and their ticks take most of a plot's time, and a report may have many wells.
So this draws straight on the figure, with one path for all the marks of one colour.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.transforms import Affine2D

INK, GREY, RULE = "#1a1a1a", "#666666", "#dcdcdc"
Point = tuple[float, float]
#: Left, top, right, bottom.
Corners = tuple[float, float, float, float]
_OTHER_SCRIPTS = ("Noto Sans CJK SC", "Microsoft YaHei", "Hiragino Sans", "Arial Unicode MS")
_LETTER_WIDTH = 0.6


class Paper:
    """A figure of `width` by `height` points."""

    def __init__(self, width: float, height: float) -> None:
        self.figure = Figure(figsize=(width / 72, height / 72), facecolor="white")
        flipped = Affine2D().scale(1 / width, -1 / height).translate(0, 1)
        self._points = flipped + self.figure.transFigure

    def write(
        self, x: float, y: float, text: str, size: float = 7, room: float = 1000, **style: Any
    ) -> None:
        """One line, exactly as typed, but shortened in its middle to fit `room`."""
        line = "".join(letter for letter in " ".join(text.split()) if letter.isprintable())
        most = max(int(room / (size * _LETTER_WIDTH)), 3)
        if len(line) > most:
            line = f"{line[: (most - 1) // 2]}…{line[-(most // 2) :]}"
        style = {"color": INK, "va": "center", "family": _list_fonts()} | style
        self.figure.text(
            x, y, line, size=size, transform=self._points, parse_math=False, usetex=False, **style
        )

    def draw_boxes(self, boxes: Iterable[Corners], colour: str, edge: str = "none") -> None:
        outlines = [[(a, b), (c, b), (c, d), (a, d), (a, b)] for a, b, c, d in boxes]
        self._draw_path(outlines, facecolor=colour, edgecolor=edge, linewidth=0.6, snap=False)

    def draw_lines(self, lines: Iterable[Sequence[Point]], colour: str, width: float = 0.4) -> None:
        self._draw_path(list(lines), fill=False, edgecolor=colour, linewidth=width)

    def draw_marks(
        self, points: Sequence[Point], shape: str, colour: str, size: float = 3.6
    ) -> None:
        if points:
            xs, ys = zip(*points, strict=True)
            edge = colour if shape == "x" else INK
            marks = Line2D(xs, ys, ls="", marker=shape, ms=size, mfc=colour, mec=edge, zorder=2)
            marks.set(markeredgewidth=0.8 if shape == "x" else size / 10, transform=self._points)
            self.figure.add_artist(marks)

    def _draw_path(self, pieces: Sequence[Sequence[Point]], **style: Any) -> None:
        if pieces:
            # A hundredth of a point cannot be seen, and more digits double an SVG's size.
            corners = [(round(x, 2), round(y, 2)) for piece in pieces for x, y in piece]
            steps = [Path.LINETO if at else Path.MOVETO for p in pieces for at in range(len(p))]
            self.figure.add_artist(PathPatch(Path(corners, steps), transform=self._points, **style))


@cache
def _list_fonts() -> list[str]:
    """Matplotlib's own font, then any that are installed for the scripts that it lacks."""
    installed = set(font_manager.get_font_names())
    return ["DejaVu Sans", *(name for name in _OTHER_SCRIPTS if name in installed), "sans-serif"]
