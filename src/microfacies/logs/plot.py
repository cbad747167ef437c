"""The log plot: a PNG of a well, a PDF with pages at true scale as well, and SVG for the report."""

import io
import math
import re
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from matplotlib import style
from matplotlib.figure import Figure

from microfacies.catalog.sheets.units import METRES_IN
from microfacies.logs.log import Log, WellLog
from microfacies.logs.tracks import LogPage, measure_tracks

_WRITER = "microfacies log"
_SCALES = (20, 50, 100, 200, 500, 1000)
_METRES_IN_POINT = 0.0254 / 72
#: A specimen's cover should be this many points thick on a page at true scale.
_LEGIBLE = 4
_MOST_PAGES = 40
_SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": _WRITER, "pdf.fonttype": 42}
_DRAWING = threading.Lock()


def draw_svg(log: Log, well: WellLog) -> str:
    """A well's plot, to go inside a page."""
    text, unsigned = io.StringIO(), dict.fromkeys(("Creator", "Date", "Format", "Type"))
    with _use_own_style():
        _draw_overview(log, well).savefig(text, format="svg", metadata=unsigned)
    # Every figure numbers its groups alike, and a page's ids must differ.
    svg = re.sub(r'<g id="\w+"', "<g", text.getvalue())
    return svg[svg.index("<svg") :]


def write_plot(log: Log, wells: Sequence[WellLog], suffix: str, path: Path) -> None:
    """A PNG takes one well, and a PDF any number."""
    with _use_own_style():
        if suffix == ".png":
            figure = _draw_overview(log, wells[0])
            figure.savefig(path, format="png", dpi=200, metadata={"Software": _WRITER})
            return
        from matplotlib.backends.backend_pdf import PdfPages

        # In memory, since Matplotlib cannot close a PDF that it failed to write.
        content = io.BytesIO()
        with PdfPages(content, metadata={"Creator": _WRITER, "CreationDate": None}) as pdf:
            for well in wells:
                pdf.savefig(_draw_overview(log, well))
                for page in _draw_at_true_scale(log, well):
                    pdf.savefig(page)
        path.write_bytes(content.getvalue())


@contextmanager
def _use_own_style() -> Iterator[None]:
    """Matplotlib's settings are global, and a user's own should not change a log."""
    with _DRAWING, style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def _find_extent(well: WellLog) -> tuple[float, float]:
    top, base = well.intervals[0][0].top, well.intervals[-1][0].base
    margin = max((base - top) / 50, well.thickness)
    return top - margin, base + margin


def _draw_overview(log: Log, well: WellLog) -> Figure:
    caption = f"Left out for want of a depth or well: {len(log.unplaced)}" if log.unplaced else ""
    return LogPage(log, well, *_find_extent(well)).draw(caption)


def _draw_at_true_scale(log: Log, well: WellLog) -> Iterator[Figure]:
    """Pages at a usual scale, where the overview is too small. Empty ones are omitted."""
    top, base = _find_extent(well)
    per_point = _METRES_IN_POINT / METRES_IN[str(well.unit)]
    legible = sum(scale * per_point * _LEGIBLE <= well.thickness for scale in _SCALES)
    for scale in _SCALES[max(legible - 1, 0) :]:
        span = scale * per_point * measure_tracks(log)
        if span >= base - top:
            return
        starts = [-math.inf]
        for cover, _ in well.intervals:
            if cover.base > starts[-1] + span:
                starts.append(cover.top - span / 50)
        if len(starts) - 1 <= _MOST_PAGES:
            for number, start in enumerate(starts[1:], start=1):
                caption = f"Scale 1:{scale} on A4, part {number} of {len(starts) - 1}"
                yield LogPage(log, well, start, start + span).draw(caption)
            return
