"""The addresses of the plug view: whole slices, the lengthwise section and the class profile."""

import threading
from functools import lru_cache
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray
from starlette.responses import Response

from microfacies.record import Row
from microfacies.review.session import Session
from microfacies.review.web import Routes, Side, pick, send_jpeg
from microfacies.targets.beds import find_beds
from microfacies.views.plugs.overview import PlugOverview

#: The grey in the middle, and the span from black to white, where the rock's own span 0 to 1.
Middle = Annotated[float, Meta(ge=-10, le=10)]
Span = Annotated[float, Meta(ge=0.01, le=100)]


def add_plugs(routes: Routes, session: Session) -> None:
    """The routes of `static/plug.js`. Each names a scan by a specimen and one of its views."""
    if session.recipe.kind != "ct":
        return
    reading = threading.Lock()

    def list_slices(number: int, view: int) -> dict[int, Row]:
        """The views that were cut from the same scan as this one, by their numbers on the page."""
        views = pick(session.cards, number).views
        path = pick(views, view)["path"]
        return {at: row for at, row in enumerate(views) if row["path"] == path}

    @lru_cache(64)
    def survey(number: int, first: int, stamp: str | None) -> PlugOverview:
        """`stamp` changes with the scan's files, so that a replaced scan is read again."""
        rows = list(list_slices(number, first).values())
        slices, box = [row["index"] for row in rows], _get_box(rows[len(rows) // 2])
        return PlugOverview.of(session.find_source(rows[0]), session.recipe.axis, slices, box)

    def identify(number: int, view: int) -> tuple[int, int, str | None]:
        first, row = next(iter(list_slices(number, view).items()))
        return number, first, session.find_source(row).stamp()

    @lru_cache(8)
    def read_lengthwise(number: int, first: int, stamp: str | None) -> NDArray[Any]:
        return survey(number, first, stamp).read_lengthwise()

    @routes.add("/api/plugs/{number}/{view}")
    def describe(number: int, view: int) -> dict[str, Any]:
        plug, rows = survey(*identify(number, view)), list_slices(number, view)
        start, stop = plug.ends
        places = (plug.positions - start) / (stop - start)
        slices = [
            {"view": at, "index": row["index"], "place": places[row["index"]], "box": _get_box(row)}
            for at, row in rows.items()
        ]
        return _describe_profile(session, list(rows.values())) | {
            "width": plug.width,
            "height": plug.height,
            "length": stop - start,
            "hasLength": len(places) > 1,
            "row": plug.row,
            "pixelSize": plug.pixel_size_um,
            "isToScale": plug.is_to_scale,
            "slices": slices,
        }

    @routes.add("/{cut}/{number}/{view}")
    def draw(
        cut: Literal["slices", "lengthwise"],
        number: int,
        view: int,
        side: Side = 1280,
        middle: Middle = 0.5,
        span: Span = 1,
    ) -> Response:
        plug = survey(*(scan := identify(number, view)))
        if cut == "slices":
            values = plug.read_slice(session.cards[number].views[view]["index"])
        else:
            with reading:  # One pass through a scan at a time, so that keys stay quick.
                values = read_lengthwise(*scan)
        return send_jpeg(plug.draw(values, side, middle - span / 2, middle + span / 2))


def _describe_profile(session: Session, slices: list[Row]) -> dict[str, Any]:
    """Each slice's probabilities and, in a mixed plug, the beds, under today's class names."""
    shares: dict[str, NDArray[np.float64]] = {}
    for column in slices[0] if slices[0].get("predicted") else ():
        if column.startswith("p_"):
            name = session.decisions.rename(column.removeprefix("p_"))
            shares[name] = shares.get(name, 0) + np.array([row[column] for row in slices])
    names = list(shares)
    found = find_beds(np.column_stack(list(shares.values()))) if shares else []
    is_mixed = len({code for code, _, _ in found}) > 1
    return {
        "profile": [[name, each.round(3).tolist()] for name, each in shares.items()],
        "beds": [[names[code], first, last] for code, first, last in found if is_mixed],
    }


def _get_box(view: Row) -> tuple[int, int, int, int]:
    return view["x"], view["y"], view["width"], view["height"]
