"""The page's addresses. Pictures go by number, so no request can name a file."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException as Refusal

from microfacies.api.export import export_log
from microfacies.errors import MicrofaciesError, UnreadableError
from microfacies.logs.wells import Given
from microfacies.results import decisions
from microfacies.review import payloads
from microfacies.review.cards import Card
from microfacies.review.guards import Guard
from microfacies.review.label_sheet import SHEET_NAME
from microfacies.review.session import Session
from microfacies.views.jpeg import as_jpeg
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


class Change(BaseModel):
    run: str
    #: The last revision that the page has heard of.
    after: int = 0


class OfSpecimen(Change):
    number: int
    #: The specimen's revision when the user looked at it.
    seen: int


class Choice(OfSpecimen):
    label: str | None
    #: The model's answer as it was shown, which a refit may have changed since.
    predicted: str | None = None


class Note(OfSpecimen):
    note: str = Field(max_length=2000)


class NewClasses(Change):
    add: list[Annotated[str, Field(max_length=80)]] = []
    remove: str | None = None


class LogOrder(Change):
    format: Literal["las", "csv", "xlsx", "png", "pdf"] = "las"
    well: str | None = None
    unit: str | None = None
    thickness: str | None = None


def application(session: Session) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.add_middleware(Guard)
    for kind in (MicrofaciesError, Refusal, RequestValidationError, OSError):
        app.add_exception_handler(kind, _explained)
    _add_reading(app, session)
    _add_changing(app, session)
    _add_exporting(app, session)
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
        return _json(payloads.collection(session))

    @app.get("/api/news")
    def news(after: int = 0, advice: int = -1) -> Response:
        return _json(payloads.news(session, after, advice))

    @app.get("/api/specimens/{number}")
    def details(number: int) -> Response:
        _card(session, number)
        return _json(payloads.details(session, number))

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
    def subject(change: OfSpecimen) -> tuple[Path, str, int, str]:
        _check_run(session, change)
        return session.folder, _card(session, change.number).name, change.seen, session.reviewer

    def stored(change: Change, entry: decisions.Entry | None = None) -> Response:
        return _json(payloads.news(session, change.after) | {"made": entry and entry.revision})

    @app.post("/api/decide")
    def decide(choice: Choice) -> Response:
        if choice.label is not None and choice.label not in session.classes():
            raise MicrofaciesError(f'There is no class "{choice.label}". Add it first.')
        return stored(choice, decisions.decide(*subject(choice), choice.label, choice.predicted))

    @app.post("/api/note")
    def annotate(note: Note) -> Response:
        return stored(note, decisions.annotate(*subject(note), note.note))

    @app.post("/api/undo")
    def undo(change: OfSpecimen) -> Response:
        return stored(change, decisions.undo(*subject(change)))

    @app.post("/api/classes")
    def classes(change: NewClasses) -> Response:
        _check_run(session, change)
        session.change_classes(change.add, change.remove)
        return stored(change)

    @app.post("/api/save")
    def save(change: Change) -> Response:
        _check_run(session, change)
        session.save()
        return stored(change)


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
        given = Given(order.well, order.unit, order.thickness, None, None)
        with tempfile.TemporaryDirectory() as scratch:
            made, files = export_log(session.folder, [Path(scratch, "log", name)], given)
            if len(files) == 1:
                return _download(files[0], name, made.notes)
            archive = shutil.make_archive(f"{scratch}/logs", "zip", files[0].parent)
            return _download(Path(archive), "logs.zip", made.notes)


def _card(session: Session, number: int) -> Card:
    if not 0 <= number < len(session.cards):
        raise HTTPException(404)
    return session.cards[number]


def _check_run(session: Session, change: Change) -> None:
    if change.run != session.run:
        raise HTTPException(409, "The review command was started again. Reload this page.")


def _json(content: Any, status: int = 200) -> Response:
    """In ASCII, which can spell even a file name that is not UTF-8."""
    return Response(json.dumps(content), status, media_type="application/json")


def _jpeg(pixels: Pixels) -> Response:
    return Response(as_jpeg(pixels, 92), media_type="image/jpeg")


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
    status = 409 if isinstance(error, decisions.ConflictError) else 400
    return _json({"error": str(error)}, 404 if isinstance(error, UnreadableError) else status)
