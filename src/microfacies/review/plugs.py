"""The addresses of the plug view: whole slices, the lengthwise section and the class profile."""

import threading
from functools import lru_cache
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, HTTPException, Query, Response
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from microfacies.results.results import Row
from microfacies.review.session import Session
from microfacies.targets.beds import find_beds
from microfacies.views.jpeg import encode_jpeg
from microfacies.views.plugs.overview import PlugOverview


class Display(BaseModel):
    """How a picture is asked for. The greys are on a scale where the rock's own span 0 to 1."""

    side: int = Field(1280, ge=16, le=4096)
    middle: float = Field(0.5, ge=-10, le=10)
    span: float = Field(1, ge=0.01, le=100)


def route_plugs(session: Session) -> APIRouter:
    """The routes of `static/plug.js`. Each names a scan by a specimen and one of its views."""
    router, reading = APIRouter(), threading.Lock()

    def list_slices(number: int, view: int) -> dict[int, Row]:
        """The views that were cut from the same scan as this one, by their numbers on the page."""
        is_plug = session.recipe.kind == "ct" and 0 <= number < len(session.cards)
        views = session.cards[number].views if is_plug else ()
        if not 0 <= view < len(views):
            raise HTTPException(404)
        return {at: row for at, row in enumerate(views) if row["path"] == views[view]["path"]}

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

    @router.get("/api/plugs/{number}/{view}")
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

    @router.get("/slices/{number}/{view}")
    def draw_slice(number: int, view: int, display: Annotated[Display, Query()]) -> Response:
        plug = survey(*identify(number, view))
        return _send(plug, plug.read_slice(session.cards[number].views[view]["index"]), display)

    @router.get("/lengthwise/{number}/{view}")
    def draw_lengthwise(number: int, view: int, display: Annotated[Display, Query()]) -> Response:
        scan = identify(number, view)
        with reading:  # One pass through a scan at a time, so that keys stay quick.
            return _send(survey(*scan), read_lengthwise(*scan), display)

    return router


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


def _send(plug: PlugOverview, values: NDArray[Any], display: Display) -> Response:
    black, white = display.middle - display.span / 2, display.middle + display.span / 2
    pixels = plug.draw(values, display.side, black, white)
    return Response(encode_jpeg(pixels, 92), media_type="image/jpeg")
