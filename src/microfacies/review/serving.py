"""The verb that opens the page, and the server behind it."""

import gc
import getpass
import os
import signal
import socket
import sys
import threading
import time
import webbrowser
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Unpack

import uvicorn

from microfacies.api.delivery import update_outputs
from microfacies.api.keywords import takes_options
from microfacies.errors import MicrofaciesError
from microfacies.options import DEFAULTS, PathLike, ReviewOptions
from microfacies.results.decisions import OUTDATED
from microfacies.review.guards import Tokens
from microfacies.review.opening import open_session
from microfacies.review.routes import make_app
from microfacies.review.session import Session
from microfacies.runtime.resources import limit_blas_threads

#: Tried first, so that a tab left open finds the command when it is started again.
USUAL_PORT: int = DEFAULTS["port"]
_LOOPBACK = "127.0.0.1"


@takes_options
def review(
    data: PathLike, output: PathLike | None = None, **options: Unpack[ReviewOptions]
) -> None:
    """Serve the review page on this computer until interrupted.

    Parameters
    ----------
    data
        A results folder to review, or specimens to label.
    output
        Where the labels and the model of unlabelled `data` go.

    Examples
    --------
    >>> review("results", reviewer="Ana")  # doctest: +SKIP
    """
    labels, examples = options.pop("labels", None), options.pop("examples", None)
    reviewer, port = options.pop("reviewer", None) or _find_login(), options.pop("port", None)
    browser = options.pop("browser", DEFAULTS["browser"])
    if not isinstance(labels, str | os.PathLike | None):
        raise MicrofaciesError("With a folder, `labels` is the path of a CSV, TSV or xlsx sheet.")
    if not isinstance(data, str | os.PathLike):
        raise MicrofaciesError("review shows files. Give it a folder, not arrays.")
    folder, sheet, training = (None if p is None else Path(p) for p in (output, labels, examples))
    # The port comes first: reading a collection may take minutes.
    with listen(port) as listener:
        session = open_session(Path(data), folder, sheet, training, reviewer, options)
        tokens = Tokens(session.folder)
        with _end_on_signal(), serve(session, listener, tokens) as address:
            _say(f"The review page is at {address}")
            _say(*(f"Note: {note}" for note in (*session.notes, *session.decisions.notes)))
            _say("Each decision is stored at once. Press Ctrl+C here to finish.")
            if browser:
                once = address.replace(tokens.token, tokens.once or tokens.token)
                threading.Thread(target=webbrowser.open, args=(once,), daemon=True).start()
            while True:
                time.sleep(1)
    if session.saving:
        _say("Finishing the model's save. Press Ctrl+C again to give it up.")
        session.finish_saving()
    if session.saved:
        _say(session.saved["text"], *(f"Note: {note}" for note in session.saved["warnings"]))
    _say(*(f"Note: {note}" for note in [OUTDATED] * session.is_outdated))
    _say(*(f"Note: {note}" for note in update_outputs(session.folder)))
    if session.sheet:
        _say(f"Label sheet: {session.sheet}")


@contextmanager
def _end_on_signal() -> Iterator[None]:
    """End quietly at Ctrl+C, and likewise when the process is asked to end."""
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
            stack.callback(signal.signal, signal.SIGTERM, usual)
        yield


def _say(*lines: str) -> None:
    for line in lines:
        print(line, flush=True)


def listen(port: int | None) -> socket.socket:
    """A socket on loopback only. With 0, or with None where the usual one is taken, any port."""
    try:
        return socket.create_server((_LOOPBACK, USUAL_PORT if port is None else port))
    except (OSError, OverflowError) as error:
        if port is None:
            return listen(0)
        reason = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else error
        raise MicrofaciesError(
            f"Cannot listen on port {port}: {reason}. Give another --port, or leave it out."
        ) from error


@contextmanager
def serve(session: Session, listener: socket.socket, tokens: Tokens | None = None) -> Iterator[str]:
    """Serve in a thread, which also works in a notebook, and yield the page's address."""
    # Connections inherit this. Without it, each small answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    tokens = tokens or Tokens(session.folder)
    address = f"http://{_LOOPBACK}:{listener.getsockname()[1]}/?token={tokens.token}"
    config = uvicorn.Config(
        make_app(session, tokens),
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        timeout_graceful_shutdown=2,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    with limit_blas_threads(), _favour_requests(), session.follow_changes():
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def _favour_requests() -> Iterator[None]:
    """Keep a refit from holding up a key, which needs the interpreter's lock dozens of times."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(0.0005)
    gc.freeze()  # Or the garbage collector stops every thread to look through all specimens.
    try:
        yield
    finally:
        gc.unfreeze()
        sys.setswitchinterval(usual)


def _find_login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may have no name for its user.
        return "unknown"
