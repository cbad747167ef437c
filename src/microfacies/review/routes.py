"""The page's addresses. Pictures go by number, so no request can name a file."""

import json
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, StringConstraints
from starlette.exceptions import HTTPException as Refusal

from microfacies.api.export import export_log
from microfacies.errors import MicrofaciesError, UnreadableError
from microfacies.logs.wells import Given, GivenError
from microfacies.results.changes import Annotate, AnyChange, Subject
from microfacies.results.decisions import Decisions
from microfacies.review import editing, grid, payloads
from microfacies.review.cards import Card
from microfacies.review.guards import Guard, Tokens
from microfacies.review.label_sheet import SHEET_NAME
from microfacies.review.plugs import route_plugs
from microfacies.review.session import Session
from microfacies.views.jpeg import encode_jpeg
from microfacies.views.view import Pixels

_STATIC = Path(__file__).parent / "static"
#: Stated here, because Windows takes them from its registry, which often has .js wrong.
_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}
Side = Annotated[int, Query(ge=16, le=4096)]
ClassName = Annotated[str, Field(max_length=80)]


class Order(BaseModel):
    """What the page sends with every POST."""

    run: str
    #: The last revision that the page has heard of.
    after: int = 0
    who: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]


class Seen(BaseModel):
    number: int
    #: The specimen's revision when the user looked at it.
    seen: int
    #: The model's answer as it was shown, which a refit may have changed since.
    predicted: str | None = None


class DecideOrder(Order):
    label: str | None
    mixed: bool = False
    specimens: list[Seen] = Field(min_length=1)


class NoteOrder(Order, Seen):
    note: str = Field(max_length=2000)


class UndoOrder(Order):
    own: list[int] = []


class ClassesOrder(Order):
    add: list[ClassName] = []
    remove: str | None = None
    rename: tuple[str, ClassName] | None = None


class LogOrder(Order):
    format: Literal["las", "csv", "xlsx", "png", "pdf"] = "las"
    well: str | None = None
    unit: str | None = None
    thickness: str | None = None
    depth_column: str | None = None
    well_column: str | None = None


def make_app(session: Session, keys: Tokens) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.add_middleware(Guard, keys)
    for kind in (MicrofaciesError, Refusal, RequestValidationError, OSError):
        app.add_exception_handler(kind, _explained)
    _add_reading(app, session)
    _add_changing(app, session)
    _add_exporting(app, session)
    app.include_router(grid.make_router(session))
    app.include_router(route_plugs(session))
    return app


def _add_reading(app: FastAPI, session: Session) -> None:
    files = {file.name: file for file in _STATIC.iterdir() if file.suffix in _TYPES}

    @app.get("/static/{name}")
    def static(name: str) -> Response:
        if name not in files:
            raise HTTPException(404)
        return Response(files[name].read_bytes(), media_type=_TYPES[files[name].suffix])

    @app.get("/")
    def front() -> Response:
        return static("index.html")

    @app.get("/api/collection")
    def collection() -> Response:
        return _json(payloads.describe_collection(session))

    @app.get("/api/news")
    def news(after: int = -1, advice: int = -1) -> Response:
        return _json(payloads.describe_news(session, after, advice))

    @app.get("/api/specimens/{number}")
    def details(number: int) -> Response:
        _card(session, number)
        return _json(payloads.describe_specimen(session, number))

    @app.get("/pictures/{number}/{view}")
    def picture(number: int, view: int, side: Side = 1280, evidence: int | None = None) -> Response:
        name = None if evidence is None else dict(enumerate(session.classes())).get(evidence, "")
        if not 0 <= view < len(_card(session, number).views):
            raise HTTPException(404)
        return _jpeg(session.picture(number, view, side, name))

    @app.get("/examples/{number}")
    def example(number: int, side: Side = 1280) -> Response:
        pixels = session.example(number, side) if number >= 0 else None
        if pixels is None:
            raise UnreadableError("To see them, add --examples with the model's training data.")
        return _jpeg(pixels)


def _add_changing(app: FastAPI, session: Session) -> None:
    def find_subject(seen: Seen) -> Subject:
        _card(session, seen.number)
        return editing.make_subject(session, seen.number, seen.seen, seen.predicted)

    def store(order: Order, make: Callable[[Decisions], AnyChange]) -> dict[str, Any]:
        _check_run(session, order)
        made = session.record(order.who, make)
        return payloads.describe_news(session, order.after) | {"made": made}

    @app.post("/api/decide")
    def decide(order: DecideOrder) -> Response:
        def make(_: Decisions) -> AnyChange:
            subjects = list(map(find_subject, order.specimens))
            return editing.make_decision(session, subjects, order.label, order.mixed)

        return _json(store(order, make))

    @app.post("/api/note")
    def annotate(order: NoteOrder) -> Response:
        return _json(store(order, lambda _: Annotate((find_subject(order),), order.note)))

    @app.post("/api/undo")
    def undo(order: UndoOrder) -> Response:
        news = store(order, lambda decisions: editing.make_undo(decisions, order.who, order.own))
        return _json(news | {"undone": payloads.describe_undo(session, news["made"])})

    @app.post("/api/classes")
    def classes(order: ClassesOrder) -> Response:
        wanted = order.add, order.remove, order.rename
        return _json(store(order, lambda _: editing.make_class_change(session, *wanted)))

    @app.post("/api/save")
    def save(order: Order) -> Response:
        _check_run(session, order)
        session.save()
        return _json(payloads.describe_news(session, order.after) | {"made": None})


def _add_exporting(app: FastAPI, session: Session) -> None:
    @app.get("/api/sheet")
    def sheet() -> Response:
        with tempfile.TemporaryDirectory() as scratch:
            session.write_sheet(Path(scratch, SHEET_NAME))
            return _download(Path(scratch, SHEET_NAME), SHEET_NAME)

    @app.post("/api/log")
    def log(order: LogOrder) -> Response:
        _check_run(session, order)
        name = f"log.{order.format}"
        given = Given(
            order.well, order.unit, order.thickness, order.depth_column, order.well_column
        )
        with tempfile.TemporaryDirectory() as scratch:
            try:
                _, files, notes = export_log(session.folder, [Path(scratch, "log", name)], given)
            except GivenError as error:
                columns = list(dict.fromkeys(key for card in session.cards for key in card.facts))
                return _json(
                    {"error": error.problem, "fields": error.fields, "columns": columns}, 400
                )
            if len(files) == 1:
                return _download(files[0], name, notes)
            archive = shutil.make_archive(f"{scratch}/logs", "zip", files[0].parent)
            return _download(Path(archive), "logs.zip", notes)


def _card(session: Session, number: int) -> Card:
    if not 0 <= number < len(session.cards):
        raise HTTPException(404)
    return session.cards[number]


def _check_run(session: Session, order: Order) -> None:
    if order.run != session.run:
        raise HTTPException(409, "The review command was started again. Reload this page.")


def _json(content: Any, status: int = 200) -> Response:
    """In ASCII, which can spell even a file name that is not UTF-8."""
    return Response(json.dumps(content), status, media_type="application/json")


def _jpeg(pixels: Pixels) -> Response:
    return Response(encode_jpeg(pixels, 92), media_type="image/jpeg")


def _download(path: Path, name: str, notes: list[str] | None = None) -> Response:
    headers = {
        "Content-Disposition": f'attachment; filename="{name}"',
        "Notes": json.dumps([note[:500] for note in (notes or [])[:8]]),
    }
    return Response(path.read_bytes(), headers=headers, media_type="application/octet-stream")


async def _explained(request: Request, error: Exception) -> Response:
    if isinstance(error, Refusal):
        return _json({"error": error.detail}, error.status_code)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return _json({"error": f"{first['loc'][-1]}: {first['msg']}."}, 422)
    status = 409 if isinstance(error, editing.ConflictError) else 400
    return _json({"error": str(error)}, 404 if isinstance(error, UnreadableError) else status)
