"""The page's addresses. Pictures go by number, so no request can name a file."""

import json
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from microfacies.api.export import export_log
from microfacies.errors import MicrofaciesError, UnreadableError
from microfacies.logs.wells import FlagError
from microfacies.options import ExportOptions
from microfacies.results.changes import Annotate, AnyChange
from microfacies.review import editing, payloads
from microfacies.review.grid import add_grid
from microfacies.review.guards import Guard, Tokens
from microfacies.review.label_sheet import SHEET_NAME
from microfacies.review.plugs import add_plugs
from microfacies.review.session import Session
from microfacies.review.web import Routes, Side, pick, send_jpeg, send_json

_STATIC = Path(__file__).parent / "static"
#: Stated here, because Windows takes them from its registry, which often has .js wrong.
_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}
Name = Annotated[str, Meta(max_length=80)]


class Form(Struct, kw_only=True):
    """What the page sends with every POST."""

    run: str
    who: Annotated[str, Meta(max_length=80, pattern=r"\S")]
    #: The last revision that the page has heard of.
    after: int = 0


class DecideForm(Form):
    label: str | None
    specimens: Annotated[list[editing.Seen], Meta(min_length=1)]
    mixed: bool = False


class NoteForm(Form):
    number: int
    seen: int
    note: Annotated[str, Meta(max_length=2000)]


class UndoForm(Form):
    own: tuple[int, ...] = ()


class ClassesForm(Form):
    add: tuple[Name, ...] = ()
    remove: str | None = None
    rename: tuple[str, Name] | None = None


class LogForm(Form):
    format: Literal["las", "csv", "xlsx", "png", "pdf"] = "las"
    well: str | None = None
    unit: str | None = None
    thickness: str | None = None
    depth_column: str | None = None
    well_column: str | None = None


def make_app(session: Session, tokens: Tokens) -> Guard:
    routes = Routes()
    for add in (_add_reading, _add_changing, _add_exporting, add_grid, add_plugs):
        add(routes, session)
    handlers = dict.fromkeys((MicrofaciesError, HTTPException, OSError), _explain)
    return Guard(Starlette(routes=routes, exception_handlers=handlers), tokens)


def _add_reading(routes: Routes, session: Session) -> None:
    files = {file.name: file for file in _STATIC.iterdir() if file.suffix in _TYPES}

    def send_file(name: str) -> Response:
        if name not in files:
            raise HTTPException(404)
        return Response(files[name].read_bytes(), media_type=_TYPES[files[name].suffix])

    routes.add("/")(lambda: send_file("index.html"))
    routes.add("/static/{name}")(send_file)
    routes.add("/api/collection")(lambda: payloads.describe_collection(session))

    @routes.add("/api/news")
    def tell_news(after: int = -1, advice: int = -1) -> dict[str, Any]:
        return payloads.describe_news(session, after, advice)

    @routes.add("/api/specimens/{number}")
    def describe(number: int) -> dict[str, Any]:
        described = payloads.describe_card(session, pick(session.cards, number))
        return described | {"examples": session.list_examples(number)}

    @routes.add("/pictures/{number}/{view}")
    def draw(number: int, view: int, side: Side = 1280, evidence: int | None = None) -> Response:
        name = None if evidence is None else pick(list(session.list_classes()), evidence)
        return send_jpeg(session.draw(pick(pick(session.cards, number).views, view), side, name))

    @routes.add("/examples/{number}")
    def draw_example(number: int, side: Side = 1280) -> Response:
        if (pixels := session.draw_example(number, side)) is None:
            raise UnreadableError("To see them, add --examples with the model's training data.")
        return send_jpeg(pixels)


def _add_changing(routes: Routes, session: Session) -> None:
    def store(form: Form, make: Callable[[], AnyChange]) -> dict[str, Any]:
        _check_run(session, form)
        made = session.record(form.who.strip(), make)
        return payloads.describe_news(session, form.after) | {"made": made}

    @routes.add("/api/decide", "POST")
    def decide(form: DecideForm) -> dict[str, Any]:
        wanted = form.specimens, form.label, form.mixed
        return store(form, lambda: editing.make_decision(session, *wanted))

    @routes.add("/api/note", "POST")
    def annotate(form: NoteForm) -> dict[str, Any]:
        seen = editing.Seen(form.number, form.seen)
        return store(form, lambda: Annotate((editing.make_subject(session, seen),), form.note))

    @routes.add("/api/undo", "POST")
    def undo(form: UndoForm) -> dict[str, Any]:
        news = store(form, lambda: editing.make_undo(session.decisions, form.who.strip(), form.own))
        return news | {"undone": payloads.describe_undo(session, news["made"])}

    @routes.add("/api/classes", "POST")
    def change_classes(form: ClassesForm) -> dict[str, Any]:
        wanted = form.add, form.remove, form.rename
        return store(form, lambda: editing.make_class_change(session, *wanted))

    @routes.add("/api/save", "POST")
    def save(form: Form) -> dict[str, Any]:
        _check_run(session, form)
        session.save()
        return payloads.describe_news(session, form.after) | {"made": None}


def _add_exporting(routes: Routes, session: Session) -> None:
    @routes.add("/api/sheet")
    def send_sheet() -> Response:
        with tempfile.TemporaryDirectory() as scratch:
            session.write_sheet(Path(scratch, SHEET_NAME))
            return _send_download(Path(scratch, SHEET_NAME), SHEET_NAME, [])

    @routes.add("/api/log", "POST")
    def send_log(form: LogForm) -> Response:
        _check_run(session, form)
        name = f"log.{form.format}"
        given = ExportOptions(
            well=form.well,
            depth_unit=form.unit,
            thickness=form.thickness,
            depth_column=form.depth_column,
            well_column=form.well_column,
        )
        with tempfile.TemporaryDirectory() as scratch:
            try:
                _, files, notes = export_log(session.folder, [Path(scratch, "log", name)], given)
            except FlagError as error:
                columns = list(dict.fromkeys(key for card in session.cards for key in card.facts))
                told = {"error": error.problem, "fields": error.fields, "columns": columns}
                return send_json(told, 400)
            if len(files) == 1:
                return _send_download(files[0], name, notes)
            archive = shutil.make_archive(f"{scratch}/logs", "zip", files[0].parent)
            return _send_download(Path(archive), "logs.zip", notes)


def _check_run(session: Session, form: Form) -> None:
    if form.run != session.run:
        raise HTTPException(409, "The review command was started again. Reload this page.")


def _send_download(path: Path, name: str, notes: list[str]) -> Response:
    headers = {
        "Content-Disposition": f'attachment; filename="{name}"',
        "Notes": json.dumps([note[:500] for note in notes[:8]]),
    }
    return Response(path.read_bytes(), headers=headers, media_type="application/octet-stream")


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return send_json({"error": error.detail}, error.status_code)
    status = 409 if isinstance(error, editing.ConflictError) else 400
    return send_json({"error": str(error)}, 404 if isinstance(error, UnreadableError) else status)
