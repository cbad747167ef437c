"""Keep other sites and other users out. Any of them can send requests to a local port."""

import hmac
import os
import re
import secrets
from pathlib import Path
from tempfile import NamedTemporaryFile

from platformdirs import user_state_path
from starlette.datastructures import Headers, MutableHeaders, QueryParams
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

#: Any port, because an SSH tunnel may change it. Another name is a site's, pointed at this machine.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
#: Enough to label 20,000 specimens at once.
_MOST_BYTES = 3_000_000
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Tokens:
    """The token in a folder's address. It outlasts the command, so an open tab carries on."""

    def __init__(self, folder: Path) -> None:
        self.token = hmac.digest(_read_secret(), os.fsencode(folder.resolve()), "sha256").hex()[:32]
        #: Good for one visit. Other users can read the command line that starts the browser.
        self.once: str | None = secrets.token_hex(16)


def _read_secret() -> bytes:
    """The user's own, in a file that nobody else can read. Results folders are often shared."""
    path = user_state_path("microfacies") / "review-secret"
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with NamedTemporaryFile(dir=path.parent, delete=False) as file:  # Its mode is 600.
                file.write(secrets.token_bytes(32))
            Path(file.name).replace(path)
        return path.read_bytes()
    except OSError:  # With no home to write to, each run has an address of its own.
        return secrets.token_bytes(32)


class Guard:
    """Middleware that refuses foreign requests, and confines the page to this server."""

    def __init__(self, app: ASGIApp, tokens: Tokens) -> None:
        self._app, self._tokens = app, tokens

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self._choose(scope) if scope["type"] == "http" else self._app
        await app(scope, receive, guarded)

    def _choose(self, scope: Scope) -> ASGIApp:
        """The application, or else the response that stands in for it."""
        if refusal := _find_refusal(scope):
            return JSONResponse({"error": refusal}, 403)
        tokens, path = self._tokens, scope["path"]
        given = QueryParams(scope["query_string"]).get("token", "").encode()
        if hmac.compare_digest(given, tokens.token.encode()) or path.startswith("/static/"):
            return self._app
        if tokens.once and path == "/" and hmac.compare_digest(given, tokens.once.encode()):
            tokens.once = None
            return RedirectResponse(f"/?token={tokens.token}")
        text = "Open the whole address that `microfacies review` printed, with its token."
        return PlainTextResponse(text, 403) if path == "/" else JSONResponse({"error": text}, 403)


def _find_refusal(scope: Scope) -> str | None:
    headers = Headers(scope=scope)
    host = headers.get("host", "")
    if not _LOOPBACK.fullmatch(host):
        return "This page answers only as 127.0.0.1 or localhost. Use the address that it printed."
    # A link to the front page, as from a notebook, shows nothing to the site that it came from.
    is_link = scope["path"] == "/" and headers.get("sec-fetch-dest") == "document"
    is_own = headers.get("sec-fetch-site", "none") in ("same-origin", "none") or is_link
    if not is_own or headers.get("origin", f"http://{host}") != f"http://{host}":
        return "Requests from other sites are refused."
    if scope["method"] not in ("GET", "HEAD"):
        # No form can send JSON, and no script on another site can without asking first.
        if headers.get("content-type", "").partition(";")[0] != "application/json":
            return "A change must be sent as JSON."
        length = headers.get("content-length", "")
        if not length.isdecimal() or int(length) > _MOST_BYTES:
            return f"A change must state its length, of at most {_MOST_BYTES} bytes."
    return None
