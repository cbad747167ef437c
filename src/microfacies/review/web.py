"""Typed Python functions as the page's addresses."""

import json
from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeVar

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from microfacies.views.jpeg import encode_jpeg
from microfacies.views.view import Pixels

Item = TypeVar("Item")
#: The longer side of a picture that is asked for.
Side = Annotated[int, msgspec.Meta(ge=16, le=4096)]


class Routes(list[Route]):
    def add(self, path: str, method: str = "GET") -> Callable[[Callable[..., Any]], None]:
        """Serve a function at `path`. What it returns is sent as JSON, unless it is a response.

        Its arguments come from the path and the query, and `form` from the body. Each is checked
        against its annotation.
        """

        def register(function: Callable[..., Any]) -> None:
            types = {k: v for k, v in function.__annotations__.items() if k != "return"}

            async def answer(request: Request) -> Response:
                given = {**request.query_params, **request.path_params}
                try:
                    given["form"] = await request.json() if method == "POST" else None
                    names = types.keys() & given.keys()
                    checked = {n: msgspec.convert(given[n], types[n], strict=False) for n in names}
                except ValueError as error:
                    raise HTTPException(422, f"{error}.") from error
                result = await run_in_threadpool(function, **checked)
                return result if isinstance(result, Response) else send_json(result)

            self.append(Route(path, answer, methods=[method]))

        return register


def pick(items: Sequence[Item], number: int) -> Item:
    """The item that a request names by its number."""
    if not 0 <= number < len(items):
        raise HTTPException(404)
    return items[number]


def send_json(content: Any, status: int = 200) -> Response:
    """In ASCII, which can spell even a file name that is not UTF-8."""
    return Response(json.dumps(content, default=vars), status, media_type="application/json")


def send_jpeg(pixels: Pixels, quality: int = 92) -> Response:
    return Response(encode_jpeg(pixels, quality), media_type="image/jpeg")
